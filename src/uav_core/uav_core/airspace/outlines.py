"""The obstacles as a whole, for planning on their outlines instead of asking point by point."""

import numpy as np
import shapely

from uav_core.airspace.height_map import HeightMap, ground_range_m
from uav_core.airspace.obstacles import Datum, Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec

_STORED_M = 0.012  # a city file rounds corners to about this


def boxes_m(space: Space) -> Floats:
    """Return the (n, 4) west, south, east and north bounds of the obstacles."""
    return np.hstack([space.prisms["low_m"][:, :2], space.prisms["high_m"][:, :2]])


def filled_heights_m(space: Space) -> Floats:
    """Return the (n, 2) heights above the ground between which each obstacle fills its outline."""
    spans_m = np.column_stack([space.prisms["low_m"][:, 2], space.prisms["high_m"][:, 2]])
    if space.ground.cell_m:
        _take_off_ground(space.prisms, space.edges_m, space.ground, spans_m)
    return spans_m


@kernel
def _take_off_ground(prisms: Records, edges_m: Floats, ground: HeightMap, spans_m: Floats) -> None:
    for index in range(len(prisms)):
        own = prisms[index]
        lowest_m, highest_m = ground_range_m(ground, edges_m[own.first_edge : own.end_edge], True)
        spans_m[index, 0] = own.base_m - lowest_m * (own.base_datum != Datum.GROUND)
        spans_m[index, 1] = own.top_m - highest_m * (own.top_datum != Datum.GROUND)
        for axis in range(2):
            slope = own.top_slope[axis]
            spans_m[index, 1] += min(slope * own.low_m[axis], slope * own.high_m[axis])


def outlines_m(space: Space, prisms: Ints) -> Records:
    """Return the shapely outlines of these obstacles."""
    outlines = np.empty(len(prisms), object)
    for index, (first, end) in enumerate(space.prisms[["first_edge", "end_edge"]][prisms].tolist()):
        edges_m = space.edges_m[first:end]
        ends = np.flatnonzero((edges_m[1:, :2] != edges_m[:-1, 2:]).any(axis=1))
        if len(ends):  # several rings
            lines = shapely.multilinestrings(shapely.linestrings(edges_m.reshape(-1, 2, 2)))
            outlines[index] = shapely.build_area(lines)
        else:
            outlines[index] = shapely.polygons(edges_m[:, :2])
    return outlines


def lattice_m(space: Space, least_m: float) -> tuple[float, Vec] | None:
    """Tell whether the obstacles are made of equal cubes, of this size or more.

    If so, return their size and the centre of one. Prisms outside the airspace's heights and
    zones that closed in flight have no say.
    """
    prisms, floor_m, ceiling_m = space.prisms, space.low_m[2], space.high_m[2]
    prisms = prisms[prisms["since_step"] == 0]
    if space.ground.cell_m or not len(prisms):
        return None
    corners_m = space.edges_m[: prisms["end_edge"].max(), :2]
    heights_m = np.append(prisms["low_m"][:, 2], prisms["high_m"][:, 2])
    heights_m = heights_m[(floor_m < heights_m) & (heights_m < ceiling_m)]
    planes_m = [np.unique(own) for own in (*corners_m.T, heights_m if len(heights_m) else [0.0])]
    steps_m = np.concatenate([np.diff(own) for own in planes_m])
    steps_m = steps_m[steps_m > 2 * _STORED_M]
    if not len(steps_m) or steps_m.min() < least_m:
        return None
    size_m = steps_m.sum() / np.round(steps_m / (steps_m.min() + _STORED_M / 2)).sum()
    for own in planes_m:
        if np.abs((own - own[0] + size_m / 2) % size_m - size_m / 2).max() > size_m / 20:
            return None
    x_m, y_m, z_m = (float(own[0] + size_m / 2) for own in planes_m)
    return float(size_m), (x_m, y_m, z_m)
