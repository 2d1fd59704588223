"""Where a route is too narrow for two UAVs to pass each other."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import ROUNDING_M, in_airspace, is_clear
from uav_core.numeric.kernels import kernel, outlined_kernel
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add_scaled,
    between,
    distance,
    right_of,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.separation import height_ratio, kept_separation_m

_SAME_PASSAGE = 20.0  # separations; narrow spots that are nearer together count as one passage
_PARTS = 4  # of the separation, in which the room to each side is measured


@outlined_kernel
def first_narrows_m(space: Space, points_m: Floats, settings: Settings) -> tuple[float, float]:
    """Return how far along (n, 3) waypoints their first single-file passage begins and ends.

    Both are infinite if there is none. `settings` are the onboard ones.
    """
    apart_m, from_m, to_m, arc_m = kept_separation_m(settings), math.inf, math.inf, 0.0
    for leg in range(len(points_m) - 1):
        a, b = vec(points_m[leg]), vec(points_m[leg + 1])
        is_wide = is_clear(space, a, b, settings.shield.wall_margin_m + apart_m / 2.0)
        samples = 0 if is_wide else math.ceil(distance(a, b) / apart_m)
        for sample in range(samples):
            share = (sample + 0.5) / samples
            here_m = arc_m + share * distance(a, b)
            if here_m > to_m + _SAME_PASSAGE * apart_m:
                return from_m, to_m
            if not _has_room_abreast(space, between(a, b, share), unit(sub(b, a)), settings):
                from_m, to_m = min(from_m, here_m), here_m
        arc_m += distance(a, b)
    return from_m, to_m


@outlined_kernel
def _has_room_abreast(space: Space, point: Vec, direction: Vec, settings: Settings) -> bool:
    """Tell whether two UAVs fit side by side at a point, or one above the other."""
    apart_m, right = kept_separation_m(settings), right_of(direction)
    up = (0.0, 0.0, height_ratio(settings)) if right != ZERO else (0.0, 1.0, 0.0)
    for across in (right if right != ZERO else (1.0, 0.0, 0.0), up):
        for part in range(_PARTS + 1):
            a = add_scaled(point, across, -apart_m * part / _PARTS)
            b = add_scaled(a, across, apart_m)
            is_inside = in_airspace(space, a, ROUNDING_M) and in_airspace(space, b, ROUNDING_M)
            if is_inside and is_clear(space, a, b, settings.shield.wall_margin_m):
                return True
    return False


@kernel
def tightest_m(settings: Settings) -> float:
    """Return the least clearance that a path is planned with."""
    return settings.shield.wall_margin_m + 0.25 * settings.world.length_scale
