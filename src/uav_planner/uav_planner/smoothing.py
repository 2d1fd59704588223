"""Path smoothing: shortcutting a grid path without giving up its clearance."""

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import is_clear_over_ground, over_ground, room_m
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import store, vec

_SLACK_M = 1e-6


@allocating_kernel
def smoothed(space: Space, points_m: Floats, clearance_m: float, comfort_m: float) -> Floats:
    """Replace runs of points by straight legs, first from one end and then from the other.

    The (n, 3) points hold heights above the ground, and a leg follows the terrain.
    """
    for _ in range(2):
        rooms_m = np.empty(len(points_m))
        for index in range(len(points_m)):
            rooms_m[index] = room_m(space, over_ground(space, vec(points_m[index])), comfort_m)
        kept, count, index = np.empty_like(points_m), 0, 0
        while True:
            count += 1
            store(kept[len(kept) - count], vec(points_m[index]))
            if index == len(points_m) - 1:
                break
            index = _furthest(space, points_m, rooms_m, index, clearance_m)
        points_m = kept[len(kept) - count :]
    return points_m


@kernel
def _furthest(
    space: Space, points_m: Floats, rooms_m: Floats, first: int, clearance_m: float
) -> int:
    """Return a far point that a straight leg from `first` may reach, by doubling and halving."""
    good, stride, last = first + 1, 1, len(points_m) - 1
    is_growing = True
    while stride > 0 and good < last:
        candidate = min(good + stride, last)
        if _may_join(space, points_m, rooms_m, first, candidate, clearance_m):
            good = candidate
        else:
            is_growing = False
        stride = stride * 2 if is_growing else stride // 2
    return good


@kernel
def _may_join(
    space: Space, points_m: Floats, rooms_m: Floats, first: int, last: int, clearance_m: float
) -> bool:
    """Tell whether a leg has about the room of the tightest point that it replaces."""
    tightest_m = rooms_m[first]
    for index in range(first + 1, last + 1):
        tightest_m = min(tightest_m, rooms_m[index])
    if tightest_m >= clearance_m:
        margin_m = (clearance_m + tightest_m) / 2.0
    elif last - first > 4:
        return False  # an end that lies near a wall is no reason to stay near one
    else:
        margin_m = tightest_m
    a, b = vec(points_m[first]), vec(points_m[last])
    return is_clear_over_ground(space, a, b, margin_m - _SLACK_M)
