"""The planes that keep two UAVs' claims apart. docs/safety.md gives the argument."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.geometry import closest_points
from uav_core.kernels import kernel
from uav_core.motion import claim, kept_separation_m, reach_m
from uav_core.neighbours import offset_m
from uav_core.settings import Settings
from uav_core.state import NOBODY, is_airborne, is_intruder
from uav_core.vectors import Vec, dot, norm, scale, store, sub, unit, vec

# A claim's tip must satisfy normal . tip <= limit_m.
PLANE = np.dtype([("normal", "f8", 3), ("limit_m", "f8"), ("neighbour", "i8")])


@kernel
def fill_planes(
    uavs: Records, uav: Record, others: Ints, settings: Settings, planes: Records
) -> int:
    """Write a plane for each neighbour that could matter in this step, and count them."""
    own_reach_m, count = reach_m(norm(vec(uav.velocity_mps)), settings), 0
    for row in others:
        other = uavs[row]
        if not is_airborne(other) or is_intruder(other):
            continue
        both_reach_m = own_reach_m + reach_m(norm(vec(other.velocity_mps)), settings)
        if norm(offset_m(uav, other)) > both_reach_m + kept_separation_m(settings):
            continue
        normal, limit_m, _ = own_side(
            claim(uav, settings), claim(other, settings), uav.uav < other.uav, settings
        )
        count += add_plane(uav, own_reach_m, normal, limit_m, other.uav, planes[count])
    return count


@kernel
def add_plane(
    uav: Record, reach_m: float, normal: Vec, limit_m: float, neighbour: int, plane: Record
) -> bool:
    """Write a plane, and tell whether it is within the UAV's reach."""
    store(plane.normal, normal)
    plane.limit_m, plane.neighbour = limit_m, neighbour
    return dot(normal, vec(uav.position_m)) + reach_m > limit_m


@kernel
def own_side(
    own: tuple[Vec, Vec], other: tuple[Vec, Vec], is_first: bool, settings: Settings
) -> tuple[Vec, float, float]:
    """Return the direction from one's own claim to another, and how far it may reach along that.

    The last value is by how much the two claims fall short of the separation.
    """
    # Both UAVs work out the plane from the same side, so that they agree to the last bit.
    (a, b), (c, d) = (own, other) if is_first else (other, own)
    on_first, on_second = closest_points(a, b, c, d)
    normal = unit(sub(on_second, on_first))
    # Measured from the claims' ends, the limits hold even if rounding has tilted the normal.
    front_m, back_m = max(dot(normal, a), dot(normal, b)), min(dot(normal, c), dot(normal, d))
    spare_m = back_m - front_m - kept_separation_m(settings)
    share_m, shortfall_m = max(spare_m, 0.0) / 2.0, max(-spare_m, 0.0)
    if is_first:
        return normal, front_m + share_m, shortfall_m
    return scale(normal, -1.0), -(back_m - share_m), shortfall_m


@kernel
def crossed_neighbour(tip: Vec, planes: Records, count: int) -> int:
    """Return the neighbour whose plane a claim with this tip crosses, or NOBODY."""
    for index in range(count):
        if dot(vec(planes[index].normal), tip) > planes[index].limit_m:
            return int(planes[index].neighbour)
    return NOBODY
