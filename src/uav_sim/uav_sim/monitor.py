"""The monitor stage: the conflicts of the step that led to a state."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.fleet import Fleet
from uav_core.geometry import closest_time
from uav_core.kernels import allocating_kernel, kernel
from uav_core.neighbours import least_distance_m, neighbours_along_step, offset_m
from uav_core.settings import Settings
from uav_core.state import CONFLICT, NOBODY, Kind, Phase, is_airborne
from uav_core.vectors import add_scaled, norm, sub, vec

_NO_CONFLICT = -1


def find_conflicts(fleet: Fleet) -> Records:
    separation = fleet.mission.settings.separation
    predicted_m = separation.hard_m + 2.0 * fleet.top_speed_mps * separation.prediction_s
    range_m = max(separation.soft_m, predicted_m)
    return _conflicts(fleet.uavs, fleet.present_rows(), range_m, fleet.mission.packed_settings)


@allocating_kernel
def _conflicts(uavs: Records, present: Ints, range_m: float, settings: Settings) -> Records:
    starts, rows = neighbours_along_step(uavs, present, range_m, settings)
    found, count = np.empty(len(rows) + len(present), CONFLICT), 0
    for index, row in enumerate(present):
        uav = uavs[row]
        count += _note(found[count], _own_mishap(uav), uav.uav, NOBODY, 0.0, 0.0)
        for near in range(starts[index], starts[index + 1]):
            other = uavs[rows[near]]
            if uav.uav < other.uav:
                kind, distance_m, in_s = _pair_conflict(uav, other, settings)
                count += _note(found[count], kind, uav.uav, other.uav, distance_m, in_s)
    return found[:count]


@kernel
def _note(slot: Record, kind: int, uav: int, other: int, distance_m: float, in_s: float) -> int:
    slot.kind, slot.uav, slot.other, slot.distance_m, slot.in_s = kind, uav, other, distance_m, in_s
    return kind != _NO_CONFLICT


@kernel
def _own_mishap(uav: Record) -> int:
    if uav.phase == Phase.BUILDING_COLLISION:
        return Kind.BUILDING.value
    if uav.phase == Phase.LEFT_AIRSPACE:
        return Kind.AIRSPACE.value
    return Kind.NO_FLY.value if uav.phase == Phase.ENTERED_NO_FLY else _NO_CONFLICT


@kernel
def _pair_conflict(uav: Record, other: Record, settings: Settings) -> tuple[int, float, float]:
    separation, least_m = settings.separation, least_distance_m(uav, other, settings)
    if least_m < separation.collision_m:
        return Kind.COLLISION.value, least_m, 0.0
    if least_m < separation.hard_m:
        return Kind.HARD.value, least_m, 0.0
    if least_m < separation.soft_m:
        return Kind.SOFT.value, least_m, 0.0
    gap_m, drift_mps = offset_m(uav, other), sub(vec(other.velocity_mps), vec(uav.velocity_mps))
    in_s = closest_time(gap_m, drift_mps, separation.prediction_s)
    miss_m = norm(add_scaled(gap_m, drift_mps, in_s))
    is_coming = miss_m < separation.hard_m and is_airborne(uav) and is_airborne(other)
    return (Kind.PREDICTED.value if is_coming else _NO_CONFLICT), miss_m, in_s
