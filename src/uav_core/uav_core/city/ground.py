"""The area that a map covers, and the simplified surroundings that a crop leaves around it.

All shapes here are in degrees, with longitudes that do not jump at the antimeridian.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats, Records
from uav_core.city.frame import metres_per_degree
from uav_core.city.model import City
from uav_core.city.outlines import GLOBE, unwrapped, unwrapped_area, valid_area
from uav_core.city.survey import Survey, is_only_a_structure

BLOCK = "block"  # the kind of a prism that stands for several distant buildings

_HANDFUL = 10  # so few buildings were drawn or picked, not cut out of a town
_FILLED_SHARE = 0.85  # a round extract fills 79% of its box
_LEAST_INNER_SHARE = 0.1
_STRAY_REACHES = 4.0
_BETWEEN_POLES = shapely.box(-720, -90, 720, 90)
_EXACT_M = 250.0
_REMEMBERED_M = 150_000.0  # past the largest margin


def mapped_ground(survey: Survey, outlines: Records, crop: Any, near_lon: float) -> Any:
    """Return the area whose buildings are all known: stated or inferred, and cut to `crop`.

    `outlines` are the survey's, with longitudes unwrapped to lie near `near_lon`.
    """
    if survey.ground is None:
        is_structure = np.array([is_only_a_structure(own.tags) for own in survey.footprints])
        ground = _inferred_ground(outlines, is_structure)
    elif survey.ground.equals(GLOBE):
        return crop or GLOBE
    else:
        ground = unwrapped_area(survey.ground, near_lon)
    return ground if crop is None else valid_area(ground.intersection(crop))


def _inferred_ground(outlines: Records, is_structure: Records) -> Any:
    """Infer the area that a file covers from its buildings, for a file that states none.

    An extract holds the buildings that touch its box, each whole, so they stick out of the box
    among others that are missing. The smallest box that touches them all lies within it.
    """
    if np.count_nonzero(~is_structure) < _HANDFUL:
        return shapely.box(*shapely.total_bounds(outlines))
    outlines = outlines[~is_structure]  # pylons come along with a line that leaves the extract
    outlines = outlines[~_is_stray(outlines)]
    bounds, extent = shapely.bounds(outlines), shapely.box(*shapely.total_bounds(outlines))
    (west, south), (east, north) = bounds[:, 2:].min(axis=0), bounds[:, :2].max(axis=0)
    box = shapely.box(west, south, east, north)
    if west >= east or south >= north or box.area < _LEAST_INNER_SHARE * extent.area:
        return extent  # one row of buildings, say
    hull = shapely.linestrings(shapely.get_coordinates(outlines)).convex_hull.intersection(box)
    return box if hull.area >= _FILLED_SHARE * box.area else hull


def _is_stray(outlines: Records) -> Records:
    """Mark the odd building far from all others, which says nothing of the land between."""
    corners = shapely.bounds(outlines)[:, :2]
    reach = np.abs(corners - np.median(corners, axis=0)).max(axis=1)
    return reach > _STRAY_REACHES * np.quantile(reach, 0.95)


def ground_in_degrees(city: City) -> Any:
    """Return a city's mapped ground, or for a made-up world the box around its obstacles."""
    if city.ground_m is None:
        return shapely.box(*shapely.total_bounds(unwrapped(city.outlines, city.frame.lon)))
    return unwrapped_area(city.ground, city.frame.lon)


def box_around(area: Any, margin_m: float) -> Any:
    """Return the box in degrees that reaches `margin_m` past an area."""
    margins = margin_m / metres_per_degree(area.centroid.y)
    return shapely.box(*np.add(area.bounds, [*-margins, *margins])).intersection(_BETWEEN_POLES)


def surroundings_of(removed: City, crop: Any) -> City:
    """Return the buildings that a crop removed: exact nearby, in ever larger blocks beyond."""
    scale_m = metres_per_degree(removed.frame.lat)
    boxes_m = shapely.bounds(removed.outlines).reshape(-1, 2, 2) * scale_m
    low_m, high_m = np.reshape(crop.bounds, (2, 2)) * scale_m
    away_m = np.maximum(low_m - boxes_m[:, 1], boxes_m[:, 0] - high_m).max(axis=1)
    cell_m = 2.0 ** np.floor(np.log2(away_m.clip(_EXACT_M) / 2))
    is_exact = (away_m < _EXACT_M) | ((boxes_m[:, 1] - boxes_m[:, 0]).max(axis=1) > cell_m)
    is_kept = away_m < _REMEMBERED_M
    far = np.flatnonzero(is_kept & ~is_exact)
    cells = np.column_stack([cell_m, boxes_m.mean(axis=1) // cell_m[:, None]])[far]
    return removed.only(np.flatnonzero(is_kept & is_exact)).plus(_blocks(removed.only(far), cells))


def _blocks(city: City, cells: Floats) -> City:
    """Put one box, as tall as the tallest, around the buildings of each cell."""
    if not len(city):
        return city
    block_of = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(block_of, kind="stable")
    starts = np.flatnonzero(np.diff(block_of[order], prepend=-1))
    bounds = shapely.bounds(city.outlines)[order]
    low, high = np.minimum.reduceat(bounds, starts), np.maximum.reduceat(bounds, starts)
    ids = [f"around {city.ids[index].removeprefix('around ')}" for index in order[starts]]
    return replace(
        city,
        ids=ids,
        outlines=shapely.box(*low[:, :2].T, *high[:, 2:].T),
        heights_m=np.maximum.reduceat(city.heights_m[order], starts),
        min_heights_m=np.zeros(len(ids)),
        height_sources=["estimated"] * len(ids),
        kinds=dict.fromkeys(ids, BLOCK),
    )
