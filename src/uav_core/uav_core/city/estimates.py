"""Conservative height estimates for buildings that have no height or levels in the map.

Too low an estimate is a crash that nobody sees. Too high a one only closes some airspace.
"""

import numpy as np
from scipy.spatial import KDTree

from uav_core.arrays import Floats, Ints, Records

_NEIGHBOURS = 30
_HEADROOM_M = 3.0
_METRES_PER_DOUBLING = 300.0  # so far apart is as unlike as twice the footprint, or another type
_CANDIDATES = 3 * _NEIGHBOURS
_BLOCK = 10_000  # buildings estimated at a time, which bounds the memory

_FOOTPRINT_STEPS_M2 = (50, 150, 500, 1500)
_FOOTPRINT_HEIGHTS_M = np.array([15.0, 22.0, 28.0, 35.0, 45.0])
_SPIRED_TYPES = ("church", "cathedral", "mosque", "minaret", "tower", "bell_tower", "silo")
_SPIRED_HEIGHT_M = 70.0
_LOW_TYPES = (
    *("house", "detached", "semidetached_house", "terrace", "bungalow", "cabin"),
    *("garage", "garages", "carport", "shed", "hut"),
)
_LARGEST_LOW_M2 = 400.0
_ENOUGH_LOW = 10

# Stairs and lifts take more of each floor the taller a building is, so a footprint bounds it.
_TALLEST_BASE_M, _TALLEST_M_PER_M2 = 20.0, 0.2
_ONE_STOREY_TYPES = (
    *("garage", "garages", "carport", "shed", "hut", "roof", "kiosk", "toilets", "shelter"),
    *("guardhouse", "security_booth", "service", "greenhouse", "container", "static_caravan"),
)
_LOW_RISE_TYPES = (
    *("barn", "cowshed", "stable", "farm", "farm_auxiliary", "warehouse", "supermarket"),
    *("school", "kindergarten", "fire_station", "pavilion", "parking", "train_station"),
)
# The tallest of these types in metres, up to `_LARGEST_LOW_M2` and beyond. The lowest counts.
_TALLEST_BY_TYPE_M = {_ONE_STOREY_TYPES: (15, 45), _LOW_TYPES: (30, 80), _LOW_RISE_TYPES: (30, 80)}


def estimate_heights_m(
    centres_m: Floats, areas_m2: Floats, types: Records, heights_m: Floats
) -> Floats:
    """Return the (n,) `heights_m` with each NaN estimated from similar buildings nearby.

    `centres_m` is (n, 2) in the map frame, and `types` has each building's `building` tag.
    """
    filled_m = _from_similar_m(centres_m, areas_m2, types, heights_m, _NEIGHBOURS)
    # The towers next door say nothing of a house. Some mappers call a block of flats one, though.
    is_low = np.isin(types, _LOW_TYPES) & (areas_m2 < _LARGEST_LOW_M2)
    is_doubtful = is_low & np.isnan(heights_m)
    if np.count_nonzero(~np.isnan(heights_m)) >= _NEIGHBOURS:
        is_doubtful &= filled_m > _FOOTPRINT_HEIGHTS_M[-1]
    if is_doubtful.any():
        traits = centres_m[is_low], areas_m2[is_low], types[is_low]
        by_houses_m = _from_similar_m(*traits, heights_m[is_low], _ENOUGH_LOW)
        filled_m[is_doubtful] = np.minimum(filled_m[is_doubtful], by_houses_m[is_doubtful[is_low]])
    return filled_m


def tallest_likely_m(areas_m2: Floats, types: Records) -> Floats:
    """Return the (n,) bounds that footprint and type put on the estimates of whole buildings.

    Mappers give tall buildings a height first, so the tagged ones overstate the others.
    """
    tallest_m = _TALLEST_BASE_M + _TALLEST_M_PER_M2 * areas_m2
    for alike, (small_m, large_m) in _TALLEST_BY_TYPE_M.items():
        by_type_m = np.where(areas_m2 < _LARGEST_LOW_M2, small_m, large_m)
        tallest_m = np.minimum(tallest_m, np.where(np.isin(types, alike), by_type_m, np.inf))
    return np.maximum(tallest_m, _SPIRED_HEIGHT_M * np.isin(types, _SPIRED_TYPES))


def _from_similar_m(
    centres_m: Floats, areas_m2: Floats, types: Records, heights_m: Floats, enough: int
) -> Floats:
    """Fill each NaN with the second tallest of the most similar buildings, plus headroom.

    With fewer than `enough` known heights, the footprint's area sets a least height too.
    """
    known, missing = np.flatnonzero(~np.isnan(heights_m)), np.flatnonzero(np.isnan(heights_m))
    estimates_m = np.where(np.isin(types[missing], _SPIRED_TYPES), _SPIRED_HEIGHT_M, 0.0)
    if len(known) < enough:
        by_footprint = np.searchsorted(_FOOTPRINT_STEPS_M2, areas_m2[missing], side="right")
        estimates_m = np.maximum(estimates_m, _FOOTPRINT_HEIGHTS_M[by_footprint])
    if len(known) > 1:
        traits = np.column_stack([centres_m / _METRES_PER_DOUBLING, np.log2(areas_m2.clip(1))])
        type_codes = np.unique(types, return_inverse=True)[1]
        tree = KDTree(traits[known])
        for first in range(0, len(missing), _BLOCK):
            block = slice(first, first + _BLOCK)
            alike = _most_similar(tree, known, missing[block], traits, type_codes)
            second_tallest_m = np.sort(heights_m[alike], axis=1)[:, -2]
            estimates_m[block] = np.maximum(estimates_m[block], second_tallest_m + _HEADROOM_M)
    filled_m = heights_m.copy()
    filled_m[missing] = estimates_m
    return filled_m


def _most_similar(tree: KDTree, known: Ints, missing: Ints, traits: Floats, types: Ints) -> Ints:
    """Return, for each missing building, the known ones most like it in place, size and type."""
    candidates = known[tree.query(traits[missing], k=min(_CANDIDATES, len(known)))[1]]
    gaps = np.abs(traits[candidates] - traits[missing, None])
    unlikeness = np.hypot(gaps[..., 0], gaps[..., 1]) + gaps[..., 2]
    unlikeness += types[candidates] != types[missing, None]
    nearest = np.argsort(unlikeness, axis=1, kind="stable")[:, :_NEIGHBOURS]
    return np.take_along_axis(candidates, nearest, axis=1)
