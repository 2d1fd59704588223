"""Laying a path over the terrain, as few straight legs that stay near its planned heights."""

import math
from itertools import pairwise

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import (
    ROUNDING_M,
    bounds_m,
    ground_bend,
    has_terrain,
    heights_along_m,
    is_clear,
    over_ground,
    room_m,
)
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import Vec, as_vec, between, level, norm, store, sub, vec

# These are multiplied by `world.length_scale`.
_BELOW_M, _ABOVE_M = 2.5, 15.0  # how far a leg may be off the planned height
_INSIDE_M = 2.5  # kept from the floor and the ceiling, unless the plan itself is nearer


def draped(space: Space, path_m: Floats, clearance_m: float, scale: float) -> Floats:
    """Turn (n, 3) points with heights above the ground into waypoints of the map frame."""
    if not has_terrain(space):
        return path_m
    points = list(map(as_vec, path_m))
    legs_m = (_draped_leg(space, a, b, clearance_m, scale) for a, b in pairwise(points))
    return np.vstack([over_ground(space, points[0]), *legs_m])


@allocating_kernel
def _draped_leg(space: Space, a: Vec, b: Vec, clearance_m: float, scale: float) -> Floats:
    """Return the waypoints after a. They are chosen among those where the ground bends."""
    shares = [0.0]
    while shares[-1] < 1.0:
        shares.append(ground_bend(space, a, b, shares[-1]))
    points_m = np.empty((len(shares), 4))  # x, y, z and the clearance there
    for index, share in enumerate(shares):
        point = over_ground(space, b if share == 1.0 else between(a, b, share))
        store(points_m[index], point)
        points_m[index, 3] = room_m(space, point, clearance_m)
    low_m, high_m = bounds_m(space)
    inside_m = _INSIDE_M * scale
    band_m = min(low_m[2] + inside_m, a[2], b[2]), max(high_m[2] - inside_m, a[2], b[2])
    kept, first = [], 0
    while first < len(shares) - 1:
        last = first + 1
        while last + 1 < len(shares) and _keeps_height(points_m[first : last + 2], scale):
            last += 1
        while last > first + 1 and not _is_free(space, points_m[first : last + 1], band_m, scale):
            last = first + 3 * (last - first) // 4
        kept.append(last)
        first = last
    return points_m[np.array(kept), :3]


@kernel
def _keeps_height(points_m: Floats, scale: float) -> bool:
    """Tell whether the leg from the first point to the last passes near all the others."""
    a, b = vec(points_m[0]), vec(points_m[-1])
    run_m = norm(level(sub(b, a)))
    for index in range(1, len(points_m) - 1):
        share = norm(level(sub(vec(points_m[index]), a))) / run_m
        if not -_BELOW_M <= (between(a, b, share)[2] - points_m[index, 2]) / scale <= _ABOVE_M:
            return False
    return True


@kernel
def _is_free(space: Space, points_m: Floats, band_m: tuple[float, float], scale: float) -> bool:
    """Tell whether that leg also keeps within a band of heights, and the points' clearance."""
    a, b, margin_m = vec(points_m[0]), vec(points_m[-1]), math.inf
    for index in range(len(points_m)):
        margin_m = min(margin_m, points_m[index, 3] - ROUNDING_M)
    least_m, most_m = heights_along_m(space, a, b)
    is_in_band = band_m[0] - ROUNDING_M <= least_m and most_m <= band_m[1] + ROUNDING_M
    return is_in_band and _keeps_height(points_m, scale) and is_clear(space, a, b, margin_m)
