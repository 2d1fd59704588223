"""Path smoothing: shortcutting a grid path without giving up its clearance."""

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import in_airspace, is_clear_over_ground, kept_margin_m, over_ground, room_m
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel
from uav_core.numeric.vectors import add, add_scaled, level, store, sub, unit, vec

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


@allocating_kernel
def widened(space: Space, points_m: Floats, clearance_m: float, wanted_m: float) -> Floats:
    """Move the corners of a taut path outwards, as far as that gains room, up to `wanted_m`."""
    points_m = points_m.copy()
    for index in range(1, len(points_m) - 1):
        a, here, c = vec(points_m[index - 1]), vec(points_m[index]), vec(points_m[index + 1])
        outside = unit(level(add(unit(sub(here, a)), unit(sub(here, c)))))
        most_m = room_m(space, over_ground(space, here), wanted_m)
        for share in (1.0, 0.5, 0.25, 0.12, 0.06):
            moved = add_scaled(here, outside, share * (wanted_m - clearance_m))
            room = room_m(space, over_ground(space, moved), wanted_m)
            if (
                room > most_m
                and in_airspace(space, over_ground(space, moved), _SLACK_M)
                and is_clear_over_ground(space, a, moved, clearance_m)
                and is_clear_over_ground(space, moved, c, clearance_m)
            ):
                store(points_m[index], moved)
                most_m = room
    return points_m


@outlined_kernel
def keeps_clear(space: Space, points_m: Floats, clearance_m: float) -> bool:
    """Tell whether a path keeps a clearance. Its first and last legs keep what its ends have."""
    for leg in range(len(points_m) - 1):
        a, b, margin_m = vec(points_m[leg]), vec(points_m[leg + 1]), clearance_m
        if leg == 0:
            margin_m = kept_margin_m(space, over_ground(space, a), margin_m)
        if leg == len(points_m) - 2:
            margin_m = kept_margin_m(space, over_ground(space, b), margin_m)
        if not is_clear_over_ground(space, a, b, margin_m):
            return False
    return True
