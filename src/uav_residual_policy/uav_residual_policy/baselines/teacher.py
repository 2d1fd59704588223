"""The rule-based teacher: sidestep early, with right of way by priority.

Like the paper's, it does not look at walls.
"""

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.controller import Batch
from uav_core.fleet.neighbours import Neighbours, closest_approach, offset_m
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import (
    TINY,
    ZERO,
    Vec,
    add,
    add_scaled,
    at_most,
    clamp,
    dot,
    norm,
    right_of,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.columns import has_right_of_way, outranks
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.steering import between_floor_and_ceiling, steer
from uav_core.vehicle.wind import top_speed_mps

_LEVEL_M = 0.5  # UAVs nearer in height than this count as level
_SLACK_M = 0.01  # for rounding


class Teacher:
    """The rule-based controller that sidesteps predicted conflicts, and that training clones."""

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) reference actions with the teacher's residuals added."""
        return batch.fuse(teacher_residuals(batch))


def teacher_residuals(batch: Batch) -> Floats:
    """Return the (n, 3) corrections to the reference action. They are zero away from conflict."""
    residuals = np.zeros((len(batch), 3))
    _fill_residuals(batch.perception.scene, batch.perception.neighbours, residuals)
    return residuals


@kernel
def _fill_residuals(scene: Scene, neighbours: Neighbours, residuals: Floats) -> None:
    uavs, commands, rows, _, space, settings = scene
    for index, row in enumerate(rows):
        uav, command = uavs[row], commands[row]
        is_alone = neighbours.starts[index] == neighbours.starts[index + 1]
        if is_alone or has_right_of_way(uav, settings):
            continue
        # What lies beyond the route's end is no conflict.
        course_mps, push = vec(command.course_mps), ZERO
        horizon_s = min(
            settings.teacher.horizon_s, 2.0 * command.remaining_m / (norm(course_mps) + TINY)
        )
        for near in range(neighbours.starts[index], neighbours.starts[index + 1]):
            other = uavs[unsigned(neighbours.rows[unsigned(near)])]
            is_near = _lines_pass_near(uav, course_mps, other, settings) & is_airborne(other)
            if is_near and not outranks(uav, other, settings):
                push = add(push, _sidestep(uav, course_mps, other, horizon_s, settings))
        if push != ZERO:
            teacher = settings.teacher
            sidestep_mps = at_most(scale(push, teacher.sidestep_mps), teacher.largest_mps)
            velocity_mps = add(vec(command.reference_velocity_mps), sidestep_mps)
            velocity_mps = between_floor_and_ceiling(uav, velocity_mps, space, settings)
            velocity_mps = at_most(velocity_mps, top_speed_mps(uav, velocity_mps, settings))
            action = steer(uav, velocity_mps, settings)
            store(residuals[index], sub(action, vec(command.reference_action)))


@kernel
def _lines_pass_near(uav: Record, course_mps: Vec, other: Record, settings: Settings) -> bool:
    """Tell whether two UAVs' straight courses pass near, at any time: a quick first test."""
    gap_m, closing_mps = offset_m(uav, other), sub(vec(other.velocity_mps), course_mps)
    near_m = settings.separation.hard_m + settings.teacher.buffer_m + _SLACK_M
    along = dot(gap_m, closing_mps)
    return (dot(gap_m, gap_m) - near_m**2) * dot(closing_mps, closing_mps) <= along * along


@kernel
def _sidestep(
    uav: Record, course_mps: Vec, other: Record, horizon_s: float, settings: Settings
) -> Vec:
    """Return the way out of another UAV's path, with a length from 0 to 1 for its urgency."""
    teacher = settings.teacher
    gap_m, closing_mps = offset_m(uav, other), sub(vec(other.velocity_mps), course_mps)
    away_m = scale(closest_approach(uav, course_mps, other, horizon_s)[0], -1.0)
    shortfall_m = settings.separation.hard_m + teacher.buffer_m - norm(away_m)
    if shortfall_m <= 0.0:
        return ZERO
    # The higher UAV climbs; of two level ones, the one listed first does.
    climbs = gap_m[2] < 0.0 if abs(gap_m[2]) > _LEVEL_M else uav.uav < other.uav
    away_m = add(away_m, (0.0, 0.0, teacher.vertical_m if climbs else -teacher.vertical_m))
    # Right of the relative motion, so that both UAVs widen the same gap.
    right = right_of(scale(closing_mps, -1.0))
    if right == ZERO:  # one is straight above the other
        right = (1.0 if uav.uav < other.uav else -1.0, 0.0, 0.0)
    away_m = add_scaled(away_m, right, teacher.right_m)
    return scale(unit(away_m), clamp(2.0 * shortfall_m / teacher.buffer_m, 0.0, 1.0))
