"""Threats: the neighbours that a UAV may come into conflict with, and its features of each."""

import math
from typing import NamedTuple

from uav_core.arrays import Floats, Ints, Record
from uav_core.fleet.neighbours import closest_approach, offset_m
from uav_core.fleet.scene import Scene
from uav_core.numeric.geometry import closest_points
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import (
    TINY,
    Vec,
    add_scaled,
    distance,
    dot,
    norm,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.columns import goes_before, has_right_of_way, outranks
from uav_core.vehicle.motion import claim
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.separation import is_layered
from uav_residual_policy.observation.body import (
    asinh,
    compressed,
    nearness,
    tanh,
    turned,
    unit_speed_mps,
    unit_time_s,
)

# In the observation's units.
HORIZON = 6.5
_THREATENING_LAYERS = 1.5  # vertical separations
_MISS_PER_TIME = 0.3  # a later approach ranks as a wider one
_MISS_PER_DISTANCE = 0.05


class Caution(NamedTuple):
    """How early a neighbour counts as a threat."""

    miss_m: float  # it passes nearer than this
    # With late messages, the shield keeps claims apart that are longer by about so much flight.
    late_s: float


@kernel
def rank_threats(
    scene: Scene, row: int, others: Ints, caution: Caution, rows: Ints, ranks: Floats
) -> int:
    """Write a UAV's most urgent `others` into `rows`, in order, and count them."""
    count, course_mps = 0, vec(scene.commands[row].course_mps)
    for other in others:
        rank = _rank_m(scene.uavs[row], course_mps, scene.uavs[other], caution, scene.settings)
        if rank == math.inf or (count == len(rows) and rank >= ranks[count - 1]):
            continue
        count = min(count + 1, len(rows))
        place = count - 1
        while place > 0 and ranks[place - 1] > rank:
            rows[place], ranks[place] = rows[place - 1], ranks[place - 1]
            place -= 1
        rows[place], ranks[place] = other, rank
    return count


@kernel
def _approach(
    uav: Record, velocity_mps: Vec, other: Record, settings: Settings
) -> tuple[Vec, float]:
    """Return the offset to another UAV at the closest approach, and how soon that is."""
    return closest_approach(uav, velocity_mps, other, HORIZON * unit_time_s(uav, settings))


@kernel
def _claim_gap_m(
    uav: Record, other: Record, ahead_s: float, late_s: float, settings: Settings
) -> Vec:
    """Return the shortest way between two claims, once both UAVs have coasted for a while."""
    (a, b), (c, d) = claim(uav, settings), claim(other, settings)
    b = add_scaled(b, vec(uav.velocity_mps), late_s)
    d = add_scaled(d, vec(other.velocity_mps), late_s)
    drift_mps = sub(vec(other.velocity_mps), vec(uav.velocity_mps))
    c, d = add_scaled(c, drift_mps, ahead_s), add_scaled(d, drift_mps, ahead_s)
    on_own, on_other = closest_points(a, b, c, d)
    return sub(on_other, on_own)


@kernel
def _is_in_another_layer(uav: Record, course_mps: Vec, other: Record, settings: Settings) -> bool:
    """Tell whether a neighbour stays well above or below, however near it comes on the map."""
    above_m, horizon_s = offset_m(uav, other)[2], HORIZON * unit_time_s(uav, settings)
    least_m, side = abs(above_m), math.copysign(1.0, above_m)
    for climb_mps in (uav.velocity_mps[2], course_mps[2]):
        least_m = min(least_m, side * (above_m + (other.velocity_mps[2] - climb_mps) * horizon_s))
    return bool(least_m > _THREATENING_LAYERS * settings.separation.vertical_m)


@kernel
def _rank_m(
    uav: Record, course_mps: Vec, other: Record, caution: Caution, settings: Settings
) -> float:
    """Return a distance that is the smaller the more urgent a neighbour is; or infinity."""
    if not is_airborne(other) or outranks(uav, other, settings):
        return math.inf
    if is_layered(settings) and _is_in_another_layer(uav, course_mps, other, settings):
        return math.inf
    limit_m, rank_m = caution.miss_m, math.inf
    later_m_per_s = _MISS_PER_TIME * unit_speed_mps(uav, settings)
    for velocity_mps in (vec(uav.velocity_mps), course_mps):
        miss_m, in_s = _approach(uav, velocity_mps, other, settings)
        if norm(miss_m) < limit_m:
            rank_m = min(rank_m, norm(miss_m) + later_m_per_s * in_s)
    # Claims can meet though the UAVs never will, and the shield would then act.
    for ahead_s in (0.0, unit_time_s(uav, settings)):
        apart_m = norm(_claim_gap_m(uav, other, ahead_s, caution.late_s, settings))
        if apart_m < limit_m:
            rank_m = min(rank_m, apart_m + later_m_per_s * ahead_s)
    return rank_m + _MISS_PER_DISTANCE * distance(vec(uav.position_m), vec(other.position_m))


@kernel
def _direction(a_m: Vec, settings: Settings) -> Vec:
    """Return a unit vector, or less for a vector too short to have a steady direction."""
    return scale(a_m, 1.0 / math.sqrt(dot(a_m, a_m) + (settings.separation.hard_m / 8.0) ** 2))


@kernel
def fill_threat(
    uav: Record, course_mps: Vec, heading: Vec, other: Record, settings: Settings, threat: Record
) -> None:
    """Write one neighbour's THREAT features, in the body frame, other than those of claims.

    They hold its offset, relative velocity (eq. 41) and closing speed (eq. 42), each compressed to
    stay near 1, and its closest approach and priority.
    """
    size_m, size_s = settings.separation.hard_m, unit_time_s(uav, settings)
    size_mps = unit_speed_mps(uav, settings)
    gap_m, relative_mps = offset_m(uav, other), sub(vec(other.velocity_mps), vec(uav.velocity_mps))
    store(threat.offset, compressed(turned(gap_m, heading), 2.0 * size_m))
    store(threat.relative_velocity, compressed(turned(relative_mps, heading), size_mps))
    threat.closing_speed = asinh(-dot(unit(gap_m), relative_mps) / size_mps)
    threat.nearness = 3.0 * nearness(norm(gap_m), size_m)

    miss_m, in_s = _approach(uav, vec(uav.velocity_mps), other, settings)
    if norm(miss_m) < size_m:
        inside_s = math.sqrt(size_m**2 - dot(miss_m, miss_m)) / (norm(relative_mps) + TINY)
        threat.conflict_soonness = 2.0 * nearness(in_s - inside_s, size_s)
    threat.approach_soonness = 2.0 * nearness(in_s, size_s)
    store(threat.miss_direction, turned(_direction(miss_m, settings), heading))
    threat.miss_nearness = tanh(2.0 * (1.0 - norm(miss_m) / size_m))
    course_miss_m = _approach(uav, course_mps, other, settings)[0]
    store(threat.course_miss, compressed(turned(course_miss_m, heading), size_m / 2.0))
    threat.priority = 1.0 if uav.uav < other.uav else -1.0
    threat.cannot_yield = has_right_of_way(other, settings) or goes_before(other, uav)


@kernel
def fill_claims(
    uav: Record, heading: Vec, other: Record, late_s: float, settings: Settings, threat: Record
) -> None:
    """Write the THREAT features of the gap between two UAVs' claims, now and a little later."""
    size_m, gap_m = settings.separation.hard_m, _claim_gap_m(uav, other, 0.0, late_s, settings)
    store(threat.claim_direction, turned(_direction(gap_m, settings), heading))
    threat.claim_slack = asinh(4.0 * (norm(gap_m) / size_m - 1.0)) / 2.0
    later_m = norm(_claim_gap_m(uav, other, unit_time_s(uav, settings) / 2.0, late_s, settings))
    threat.claim_slack_soon = asinh(4.0 * (later_m / size_m - 1.0)) / 2.0
