"""The monitor stage: the conflicts of the step that led to a state."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.clearance import ROUNDING_M
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import (
    closest_approach,
    least_distance_m,
    neighbours_along_step,
    neighbours_of,
    offset_m,
    separation_in_step_m,
)
from uav_core.fleet.perception import Perception
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.phases import Phase, is_airborne, was_flying
from uav_core.vehicle.records import CONFLICT, NOBODY, Alarm, ConflictKind
from uav_core.vehicle.separation import separation_m

_NO_CONFLICT = -1


def find_conflicts(fleet: Fleet) -> Records:
    """Return the CONFLICT records of the step just flown: pairs, crashes and broken bounds."""
    separation = fleet.mission.settings.separation
    predicted_m = separation.hard_m + 2.0 * fleet.top_speed_mps * separation.prediction_s
    range_m = max(separation.soft_m, predicted_m)
    present, settings = fleet.present_rows(), fleet.mission.packed_settings
    margins = fleet.mission.margins
    found = [_conflicts(fleet.uavs, present, range_m, settings)]
    if len(fleet.intruders):
        found.append(_with_intruders(fleet.uavs, present, fleet.intruders.records, settings))
    if margins.error_m:
        found.append(_beyond_bounds(fleet.uavs, present, margins.error_m))
    if margins.oldest_steps:
        found.append(_unheard(Perception(fleet, fleet.airborne_rows()), margins.oldest_steps))
    return found[0] if len(found) == 1 else np.concatenate(found, dtype=CONFLICT)


def _unheard(perception: Perception, oldest_steps: int) -> Records:
    """Return a conflict for each UAV whose last broadcast from an airborne neighbour is too old.

    It names the first such neighbour.
    """
    uavs, (starts, others) = perception.fleet.uavs, perception.in_range
    is_lost = (perception.ages > oldest_steps) & np.isin(others, perception.rows)
    listeners, firsts = np.unique(
        np.repeat(perception.rows, np.diff(starts))[is_lost], return_index=True
    )
    speakers, found = others[is_lost][firsts], np.zeros(len(listeners), CONFLICT)
    found["kind"] = ConflictKind.UNHEARD
    found["uav"], found["other"] = uavs["uav"][listeners], uavs["uav"][speakers]
    gaps_m = uavs["position_m"][listeners] - uavs["position_m"][speakers]
    found["distance_m"] = np.linalg.norm(gaps_m, axis=1)
    return found


@allocating_kernel
def _beyond_bounds(uavs: Records, present: Ints, error_m: float) -> Records:
    found, count = np.empty(2 * len(present) + 1, CONFLICT), 0
    for row in present:
        uav = uavs[row]
        if not was_flying(uav):
            continue
        if uav.alarm != Alarm.NONE:
            kind = ConflictKind.WIND if uav.alarm == Alarm.WIND else ConflictKind.POSITION
            count += _note(found[count], kind.value, uav.uav, NOBODY, 0.0, 0.0)
        off_m = uav.off_plan_m
        if off_m > error_m + 10.0 * ROUNDING_M:  # it is stored in single precision
            count += _note(found[count], ConflictKind.OFF_PLAN.value, uav.uav, NOBODY, off_m, 0.0)
    return found[:count]


@allocating_kernel
def _with_intruders(
    uavs: Records, present: Ints, intruders: Records, settings: Settings
) -> Records:
    found, count = np.empty(len(present) * len(intruders) + 1, CONFLICT), 0
    for row in present:
        uav = uavs[row]
        for intruder in intruders[uav.first_intruder : uav.end_intruder]:
            if is_airborne(intruder):
                kind, distance_m, in_s = _pair_conflict(uav, intruder, settings)
                count += _note(found[count], kind, uav.uav, intruder.uav, distance_m, in_s)
    return found[:count]


@allocating_kernel
def _conflicts(uavs: Records, present: Ints, range_m: float, settings: Settings) -> Records:
    near = neighbours_along_step(uavs, present, range_m, settings)
    found, count = np.empty(len(near.rows) + len(present), CONFLICT), 0
    for index, row in enumerate(present):
        uav = uavs[row]
        count += _note(found[count], _own_conflict(uav), uav.uav, NOBODY, 0.0, 0.0)
        for other_row in neighbours_of(near, index):
            other = uavs[other_row]
            if uav.uav < other.uav:
                kind, distance_m, in_s = _pair_conflict(uav, other, settings)
                count += _note(found[count], kind, uav.uav, other.uav, distance_m, in_s)
    return found[:count]


@kernel
def _note(slot: Record, kind: int, uav: int, other: int, distance_m: float, in_s: float) -> int:
    slot.kind, slot.uav, slot.other, slot.distance_m, slot.in_s = kind, uav, other, distance_m, in_s
    return kind != _NO_CONFLICT


@kernel
def _own_conflict(uav: Record) -> int:
    if uav.ended_step != uav.step:
        return _NO_CONFLICT
    if uav.phase == Phase.ODOMETRY_LOST:
        return ConflictKind.ODOMETRY_LOST.value
    if uav.phase == Phase.BUILDING_COLLISION:
        return ConflictKind.BUILDING.value
    if uav.phase == Phase.LEFT_AIRSPACE:
        return ConflictKind.AIRSPACE.value
    return ConflictKind.NO_FLY.value if uav.phase == Phase.ENTERED_NO_FLY else _NO_CONFLICT


@kernel
def _pair_conflict(uav: Record, other: Record, settings: Settings) -> tuple[int, float, float]:
    """Return a pair's gravest kind of conflict, its least distance, and the time until that.

    It tests the collision distance, the hard separation (eq. 14) and the soft one (eq. 15) along
    the whole step, and then predicts at constant velocities.
    """
    separation, least_m = settings.separation, least_distance_m(uav, other, settings)
    if least_m < separation.collision_m:
        return ConflictKind.COLLISION.value, least_m, 0.0
    if separation.vertical_m:
        # Most pairs are too far apart to need their exact separation along the step.
        drift_mps = sub(vec(other.velocity_mps), vec(uav.velocity_mps))
        least_m = separation_m(offset_m(uav, other), settings) - ROUNDING_M
        least_m -= separation_m(drift_mps, settings) * settings.world.step_s
        if least_m < separation.soft_m:
            least_m = separation_in_step_m(uav, other, settings)
    if least_m < separation.hard_m:
        return ConflictKind.HARD.value, least_m, 0.0
    if least_m < separation.soft_m:
        return ConflictKind.SOFT.value, least_m, 0.0
    gap_m, in_s = closest_approach(uav, vec(uav.velocity_mps), other, separation.prediction_s)
    miss_m = separation_m(gap_m, settings)
    is_coming = miss_m < separation.hard_m and is_airborne(uav) and is_airborne(other)
    return (ConflictKind.PREDICTED.value if is_coming else _NO_CONFLICT), miss_m, in_s
