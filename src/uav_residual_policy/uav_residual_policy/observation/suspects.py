"""Ruling out, cheaply, most of the neighbours that are no threat.

It only spares work: none that it leaves out would get a rank in `threats`. Its loops write a row
first and count it after, since a branch could not be predicted.
"""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import ROUNDING_M
from uav_core.fleet.neighbours import Neighbours, closest_approach, neighbours_of
from uav_core.fleet.scene import Scene
from uav_core.numeric.geometry import boxes_are_within, boxes_overlap
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import Vec, add, add_scaled, dot, highest, lowest, scale, sub, vec
from uav_core.vehicle.motion import past_claim
from uav_residual_policy.observation.body import unit_time_s
from uav_residual_policy.observation.threats import HORIZON, Caution


class _Sweeps(NamedTuple):
    """For each row, the box that holds its claim from now until the horizon, once it is needed."""

    boxes_m: Floats  # the lowest x, y and z, and then the highest
    is_made: Records
    ahead_s: float


@allocating_kernel
def find_suspects(scene: Scene, near: Neighbours, caution: Caution) -> Neighbours:
    """Return those of each UAV's neighbours that may be threats."""
    unit_s, views = 0.0, len(scene.uavs)
    for index, row in enumerate(scene.rows):
        if near.starts[index + 1] > near.starts[index]:
            unit_s = max(unit_s, unit_time_s(scene.uavs[row], scene.settings))
    ahead_s = HORIZON * unit_s + caution.late_s
    sweeps = _Sweeps(np.empty((views, 6)), np.zeros(views, np.uint8), ahead_s)
    suspects = Neighbours(np.empty_like(near.starts), np.empty_like(near.rows))
    _fill_suspects(scene, near, caution, sweeps, suspects)
    return suspects


@outlined_kernel
def _fill_suspects(
    scene: Scene, near: Neighbours, caution: Caution, sweeps: _Sweeps, suspects: Neighbours
) -> None:
    count = suspects.starts[0] = 0
    for index, row in enumerate(scene.rows):
        others = neighbours_of(near, index)
        if len(others):
            kept = suspects.rows[count:]
            crossing = _keep_crossing(scene, row, others, caution, sweeps, kept)
            count += _keep_close(scene, row, kept[:crossing], caution)
        suspects.starts[index + 1] = count


@kernel
def _sweep(uavs: Records, row: int, sweeps: _Sweeps) -> tuple[Vec, Vec]:
    box_m = sweeps.boxes_m[row]
    if not sweeps.is_made[row]:
        a, b = vec(uavs[row].position_m), past_claim(uavs[row], sweeps.ahead_s)
        box_m[0], box_m[1], box_m[2] = lowest(a, b)
        box_m[3], box_m[4], box_m[5] = highest(a, b)
        sweeps.is_made[row] = True
    return (box_m[0], box_m[1], box_m[2]), (box_m[3], box_m[4], box_m[5])


@kernel
def _keep_crossing(
    scene: Scene, row: int, others: Ints, caution: Caution, sweeps: _Sweeps, kept: Ints
) -> int:
    """Write the `others` whose sweeps come near a UAV's own or its course, and count them."""
    count, limit_m = 0, caution.miss_m + ROUNDING_M
    position, course_mps = vec(scene.uavs[row].position_m), vec(scene.commands[row].course_mps)
    low, high = _sweep(scene.uavs, unsigned(row), sweeps)
    end, margin_m = add_scaled(position, course_mps, sweeps.ahead_s), (limit_m, limit_m, limit_m)
    low, high = sub(lowest(low, end), margin_m), add(highest(high, end), margin_m)
    for other in others:
        kept[unsigned(count)] = other
        count += boxes_overlap(low, high, *_sweep(scene.uavs, unsigned(other), sweeps))
    return count


@kernel
def _keep_close(scene: Scene, row: int, others: Ints, caution: Caution) -> int:
    """Move to the front the `others` that pass near, or whose claims may, and count them."""
    uav, count, limit_m = scene.uavs[row], 0, caution.miss_m + ROUNDING_M
    position, velocity_mps = vec(uav.position_m), vec(uav.velocity_mps)
    tip, course_mps = past_claim(uav, caution.late_s), vec(scene.commands[row].course_mps)
    soon_s = unit_time_s(uav, scene.settings)
    for other_row in others:
        other = scene.uavs[unsigned(other_row)]
        miss_m = closest_approach(uav, velocity_mps, other, HORIZON * soon_s)[0]
        course_miss_m = closest_approach(uav, course_mps, other, HORIZON * soon_s)[0]
        a, b = vec(other.position_m), past_claim(other, caution.late_s)
        drift_m = scale(sub(vec(other.velocity_mps), velocity_mps), soon_s)
        others[unsigned(count)] = other_row
        count += (
            (min(dot(miss_m, miss_m), dot(course_miss_m, course_miss_m)) < limit_m**2)
            | boxes_are_within(position, tip, a, b, limit_m)
            | boxes_are_within(position, tip, add(a, drift_m), add(b, drift_m), limit_m)
        )
    return count
