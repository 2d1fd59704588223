"""Cutting large areas into small prisms: a query near a prism goes through all of its edges."""

from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Ints, Records

_MOST_CORNERS = 24
_LEAST_SIDE_M = 10.0


def small_pieces(areas_m: Any, side_m: float) -> tuple[Records, Ints]:
    """Halve areas until each polygon has few corners, and is at most `side_m` across.

    Return the polygons in the areas' order, and the index of the area that each came from.
    """
    pieces, owners = shapely.get_parts(areas_m, return_index=True)
    while True:
        has_area = shapely.area(pieces) > 0
        pieces, owners = pieces[has_area], owners[has_area]
        bounds_m = shapely.bounds(pieces).reshape(-1, 2, 2)
        sizes_m = bounds_m[:, 1] - bounds_m[:, 0]
        is_simple = shapely.get_num_coordinates(pieces) <= _MOST_CORNERS
        is_small = sizes_m.max(axis=1) <= np.where(is_simple, side_m, _LEAST_SIDE_M)
        if is_small.all():
            return pieces, owners
        large, small = np.flatnonzero(~is_small), np.flatnonzero(is_small)
        rows, axes = np.arange(len(large)), sizes_m[large].argmax(axis=1)
        halves_m = np.stack([bounds_m[large]] * 2, axis=1)  # piece, half, corner, axis
        middles_m = bounds_m[large, :, axes].mean(axis=1)
        halves_m[rows, 0, 1, axes] = halves_m[rows, 1, 0, axes] = middles_m
        cut = shapely.intersection(pieces[large].repeat(2), shapely.box(*halves_m.reshape(-1, 4).T))
        parts, half_of = shapely.get_parts(cut, return_index=True)
        parents = np.append(small, large[half_of // 2])
        order = np.argsort(parents, kind="stable")
        pieces, owners = np.append(pieces[small], parts)[order], owners[parents[order]]
