"""The planes that keep two UAVs' claims, or stopping segments, a hard separation apart.

A claim's tip is its stopping point. docs/safety.md gives the argument.
"""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.fleet.neighbours import offset_m
from uav_core.numeric.geometry import boxes_are_within, closest_points
from uav_core.numeric.kernels import kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add,
    distance,
    dot,
    level,
    norm,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.motion import claim, past_claim, reach_m
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.records import NOBODY, is_intruder
from uav_core.vehicle.separation import kept_along_m, widest_kept_m, within_cylinder

# A claim's tip must satisfy normal . tip <= limit_m.
PLANE = np.dtype([("normal", "f8", 3), ("limit_m", "f8"), ("neighbour", "i8")])

_SLACK_M = 0.1  # for rounding
_ROUNDING_M = 1e-7
_ROUNDS = 6

_Ends = tuple[Vec, Vec, Vec, Vec]  # of two claims


@outlined_kernel
def fill_planes(
    uavs: Records, uav: Record, others: Ints, settings: Settings, planes: Records
) -> int:
    """Write a plane for each neighbour that could matter in this step, and count them."""
    own_reach_m, count = reach_m(norm(vec(uav.velocity_mps)), uav.limits, settings), 0
    for row in others:
        other = uavs[row]
        if not _shares_the_gap(other):
            continue
        both_reach_m = own_reach_m + reach_m(norm(vec(other.velocity_mps)), other.limits, settings)
        if norm(offset_m(uav, other)) > both_reach_m + widest_kept_m(settings):
            continue
        normal, limit_m, _ = own_side(
            claim(uav, settings), claim(other, settings), uav.uav < other.uav, 0.5, settings
        )
        count += add_plane(uav, own_reach_m, normal, limit_m, other.uav, planes[count])
    return count


@kernel
def crosses_a_plane(uavs: Records, uav: Record, others: Ints, tip: Vec, settings: Settings) -> bool:
    """Tell whether a new stopping point `tip` crosses the separating plane of any neighbour.

    Claims whose bounding boxes lie well apart need no plane for that.
    """
    if not len(others):
        return False
    position, old_tip = own = claim(uav, settings)
    # A plane lies half of the spare distance away from the claim.
    needed_m = widest_kept_m(settings) + 2.0 * distance(tip, old_tip) + _SLACK_M
    for row in others:
        other = uavs[unsigned(row)]
        a, b = vec(other.position_m), past_claim(other, 0.0)
        if boxes_are_within(position, old_tip, a, b, needed_m) and _shares_the_gap(other):
            normal, limit_m, _ = own_side(
                own, claim(other, settings), uav.uav < other.uav, 0.5, settings
            )
            if dot(normal, tip) > limit_m:
                return True
    return False


@kernel
def _shares_the_gap(other: Record) -> bool:
    return is_airborne(other) and not is_intruder(other)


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
    own: tuple[Vec, Vec], other: tuple[Vec, Vec], is_first: bool, portion: float, settings: Settings
) -> tuple[Vec, float, float]:
    """Return the direction from one's own claim to another, and how far it may reach along that.

    It takes `portion` of the room to spare, and the other UAV must take no more than the rest.
    The last value is by how much the two claims fall short of the separation.

    Two UAVs that each keep to their side keep the hard separation of eq. 14.
    """
    # Both UAVs work out the plane from the same side, so that they agree to the last bit.
    (a, b), (c, d) = (own, other) if is_first else (other, own)
    on_first, on_second = closest_points(a, b, c, d)
    normal = unit(sub(on_second, on_first))
    if settings.separation.vertical_m:
        normal = _best_for_cylinder(normal, (a, b, c, d), settings)
    front_m, back_m, spare_m = _slab(normal, (a, b, c, d), settings)
    share_m, shortfall_m = max(spare_m, 0.0) * portion, max(-spare_m, 0.0)
    if settings.separation.vertical_m and shortfall_m > _ROUNDING_M:
        share_m = -np.inf  # the search found no plane, and braking needs none
    if is_first:
        return normal, front_m + share_m, shortfall_m
    return scale(normal, -1.0), -(back_m - share_m), shortfall_m


@kernel
def _slab(normal: Vec, ends: _Ends, settings: Settings) -> tuple[float, float, float]:
    """Return where two claims end and begin along a normal, and the room to spare between.

    Measured from the claims' ends, these hold even if rounding has tilted the normal.
    """
    a, b, c, d = ends
    front_m, back_m = max(dot(normal, a), dot(normal, b)), min(dot(normal, c), dot(normal, d))
    return front_m, back_m, back_m - front_m - kept_along_m(normal, settings)


@outlined_kernel
def _best_for_cylinder(normal: Vec, ends: _Ends, settings: Settings) -> Vec:
    """Return the normal with the most room to spare: this one, a level, upright or slanted one."""
    (a, b, c, d), offset = ends, ZERO
    for _ in range(_ROUNDS):  # back and forth between the claims' offsets and the cylinder
        near, far = closest_points(add(a, offset), add(b, offset), c, d)
        gap = add(sub(far, near), offset)
        offset = within_cylinder(gap, settings)
    near, far = closest_points(level(a), level(b), level(c), level(d))
    upright = (0.0, 0.0, 1.0 if c[2] > a[2] else -1.0)
    for other in (unit(sub(far, near)), upright, unit(sub(gap, offset))):
        if other != ZERO and _slab(other, ends, settings)[2] > _slab(normal, ends, settings)[2]:
            normal = other
    return normal


@kernel
def crossed_neighbour(tip: Vec, planes: Records, count: int) -> int:
    """Return the neighbour whose plane a claim with this tip crosses, or NOBODY."""
    for index in range(count):
        if dot(vec(planes[index].normal), tip) > planes[index].limit_m:
            return int(planes[index].neighbour)
    return NOBODY
