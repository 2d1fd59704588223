"""Fixed rules for the arena. They show how much its observation and barrier filter do unaided."""

import numpy as np

from uav_core.arrays import Floats
from uav_core.controller import Batch
from uav_marl.barrier import filtered
from uav_marl.sensing.observer import observe
from uav_marl.sensing.own import least_free_turns_rad
from uav_marl.sensing.poses import Senses


def _steered(batch: Batch, turns_rad: Floats | float) -> Floats:
    """Accelerate towards top speed, so far to the left of the goal's bearing."""
    settings, to_goal_m = batch.mission.settings, batch.goal_m - batch.position_m
    bearings = np.arctan2(to_goal_m[:, 1], to_goal_m[:, 0]) + turns_rad
    directions = np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(len(batch))])
    change_mps = directions * batch.max_speed_mps[:, None] - batch.velocity_mps
    actions = change_mps / (settings.vehicle.max_accel_mps2 * settings.world.step_s)
    return actions / np.linalg.norm(actions, axis=1, keepdims=True).clip(min=1.0)


class Straight:
    """Blind flight: straight at the goal."""

    def act(self, batch: Batch) -> Floats:
        return _steered(batch, 0.0)


class FilteredStraight:
    def act(self, batch: Batch) -> Floats:
        return filtered(batch.perception.scene, batch.perception.neighbours, _steered(batch, 0.0))


class LeastFreeTurn:
    """Take the smaller of the two turns that the learners observe. It ignores other UAVs."""

    def act(self, batch: Batch) -> Floats:
        left, right = least_free_turns_rad(
            observe(batch.perception.scene, batch.perception.neighbours, Senses()).own
        )
        return _steered(batch, np.where(left < right, left, -right))


class FilteredLeastFreeTurn(LeastFreeTurn):
    def act(self, batch: Batch) -> Floats:
        return filtered(batch.perception.scene, batch.perception.neighbours, super().act(batch))
