"""The space that each UAV keeps to itself: a sphere, or with `separation.vertical_m` a cylinder.

A pair's "separation" is measured so that it equals `separation.hard_m` on that surface.
"""

import math

from uav_core.numeric.geometry import closest_time
from uav_core.numeric.kernels import kernel, outlined_kernel
from uav_core.numeric.vectors import Vec, add_scaled, at_most, clamp, dot, level, norm
from uav_core.settings import Settings

_LAYERED_RATIO = 0.5


@kernel
def kept_separation_m(settings: Settings) -> float:
    """Return the separation kept between claims: the hard one, and a little for rounding."""
    return settings.separation.hard_m + 0.01 * settings.world.length_scale


@kernel
def height_ratio(settings: Settings) -> float:
    """Return the vertical separation as a multiple of the horizontal one."""
    vertical_m = settings.separation.vertical_m
    return vertical_m / settings.separation.hard_m if vertical_m else 1.0


@kernel
def is_layered(settings: Settings) -> bool:
    """Tell whether the separation is so flat a cylinder that UAVs pass each other in layers."""
    return height_ratio(settings) < _LAYERED_RATIO


@kernel
def separation_m(gap_m: Vec, settings: Settings) -> float:
    """Return the separation of two UAVs with this offset. For a sphere, it is their distance."""
    if not settings.separation.vertical_m:
        return norm(gap_m)
    return max(norm(level(gap_m)), abs(gap_m[2]) / height_ratio(settings))


@kernel
def furthest_m(apart_m: float, settings: Settings) -> float:
    """Return the greatest distance between two UAVs that have this separation."""
    if not settings.separation.vertical_m:
        return apart_m
    return apart_m * math.sqrt(1.0 + height_ratio(settings) ** 2)


@kernel
def widest_kept_m(settings: Settings) -> float:
    """Return the distance beyond which two UAVs are sure to keep their separation."""
    return furthest_m(kept_separation_m(settings), settings)


@kernel
def least_separation_m(gap_m: Vec, change_m: Vec, settings: Settings) -> float:
    """Return the least separation while an offset changes along a straight line."""
    if not settings.separation.vertical_m:
        return norm(add_scaled(gap_m, change_m, closest_time(gap_m, change_m, 1.0)))
    return _least_in_cylinder_m(gap_m, change_m, settings)


@outlined_kernel
def _least_in_cylinder_m(gap_m: Vec, change_m: Vec, settings: Settings) -> float:
    """Return `least_separation_m` for a cylinder.

    The separation is the greater of a level and an upright part, and both are convex. So it is
    least where one of them is least, or where the two are equal.
    """
    gap, change, ratio = level(gap_m), level(change_m), height_ratio(settings)
    above, rise = (0.0, 0.0, gap_m[2] / ratio), (0.0, 0.0, change_m[2] / ratio)
    # They are equal where a t² + 2 b t + c = 0. This form of the roots holds for a small a too.
    a, b = dot(change, change) - dot(rise, rise), dot(gap, change) - dot(above, rise)
    c = dot(gap, gap) - dot(above, above)
    q = -b - math.copysign(math.sqrt(max(b * b - a * c, 0.0)), b)
    least_m = math.inf
    for share in (closest_time(gap, change, 1.0), closest_time(above, rise, 1.0), q / a, c / q):
        if 0.0 <= share <= 1.0:
            least_m = min(least_m, separation_m(add_scaled(gap_m, change_m, share), settings))
    return least_m


@kernel
def kept_along_m(normal: Vec, settings: Settings) -> float:
    """Return the width of the slab with this unit normal that keeps two UAVs separated."""
    if not settings.separation.vertical_m:
        return kept_separation_m(settings)
    share = norm(level(normal)) + abs(normal[2]) * height_ratio(settings)
    return share * kept_separation_m(settings)


@kernel
def within_cylinder(gap_m: Vec, settings: Settings) -> Vec:
    """Return the offset within the kept cylinder that is nearest to this one."""
    x, y, _ = at_most(level(gap_m), kept_separation_m(settings))
    height_m = kept_separation_m(settings) * height_ratio(settings)
    return (x, y, clamp(gap_m[2], -height_m, height_m))
