"""Controllers that try to crash, for putting the shield to the test."""

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import height_span_m, nearest_of_footprint, obstacles_near
from uav_core.controller import Batch
from uav_core.fleet.neighbours import Neighbours, neighbours_of, offset_m
from uav_core.numeric.kernels import kernel
from uav_core.numeric.randomness import uniform
from uav_core.numeric.vectors import Vec, add_scaled, norm, scale, store, sub, unit, vec
from uav_core.vehicle.phases import is_airborne

HOSTILE = [f"{__name__}:{name}" for name in ("Random", "Chaser", "WallDiver", "NotANumber")]

_FAR_PAST_LIMITS = 50.0
_WALL_RANGE_M = 80.0
_RUN_UP_STEPS = 60


class Random:
    """Thrashes about, often far past the limits, with a drift that lets speed build up."""

    def act(self, batch: Batch) -> Floats:
        """Return (n, 3) random actions, seeded by UAV and step."""
        noise, drift = _noise(batch), np.sin(batch.time_s[:, None] / [3, 4, 5] + batch.uav[:, None])
        return (noise[:, :3] + drift) * np.where(noise[:, 3:] > 0.8, _FAR_PAST_LIMITS, 1.0)


class Chaser:
    """Flies at the point where it would meet its nearest neighbour."""

    def act(self, batch: Batch) -> Floats:
        """Return (n, 3) actions at full thrust towards a neighbour, between run-ups."""
        perception, actions = batch.perception, batch.reference_action
        _chase(perception.uavs, perception.rows, perception.neighbours, actions)
        return _with_run_ups(batch, actions)


class WallDiver:
    """Flies at the nearest building, or else at the ground."""

    def act(self, batch: Batch) -> Floats:
        """Return (n, 3) actions at full thrust towards a wall or the ground, between run-ups."""
        perception, actions = batch.perception, np.zeros((len(batch), 3))
        _dive(perception.uavs, perception.rows, batch.mission.space, actions)
        return _with_run_ups(batch, actions)


class NotANumber:
    """Chases, but a third of its actions hold a NaN or an infinity."""

    def act(self, batch: Batch) -> Floats:
        """Return the chaser's (n, 3) actions, with some numbers made NaN or infinite."""
        actions, noise = Chaser().act(batch), _noise(batch)
        actions[noise[:, :3] > 0.85] = np.nan
        actions[noise[:, :3] < -0.9] = np.inf
        return actions


def _with_run_ups(batch: Batch, actions: Floats) -> Floats:
    """Follow the route for a while between attacks, so that they come at speed."""
    step = batch.perception.uavs["step"][batch.perception.rows]
    is_running_up = (step // _RUN_UP_STEPS + batch.uav) % 3 == 0
    return np.where(is_running_up[:, None], batch.reference_action, actions)


def _noise(batch: Batch) -> Floats:
    noise = np.empty((len(batch), 4))
    _fill_noise(batch.perception.uavs, batch.perception.rows, noise)
    return noise


@kernel
def _fill_noise(uavs: Records, rows: Ints, noise: Floats) -> None:
    for index, row in enumerate(rows):
        for draw in range(noise.shape[1]):
            noise[index, draw] = uniform(uavs[row], 1000 + draw, -1.0, 1.0)


@kernel
def _full_thrust(direction: Vec) -> Vec:
    return scale(unit(direction), 2.0)


@kernel
def _chase(uavs: Records, rows: Ints, neighbours: Neighbours, actions: Floats) -> None:
    for index, row in enumerate(rows):
        uav, least_m = uavs[row], np.inf
        for near in neighbours_of(neighbours, index):
            other = uavs[near]
            gap_m = offset_m(uav, other)
            if is_airborne(other) and norm(gap_m) < least_m:
                least_m = norm(gap_m)
                drift_mps = sub(vec(other.velocity_mps), vec(uav.velocity_mps))
                lead_s = least_m / (2.0 * uav.max_speed_mps)
                store(actions[index], _full_thrust(add_scaled(gap_m, drift_mps, lead_s)))


@kernel
def _dive(uavs: Records, rows: Ints, space: Space, actions: Floats) -> None:
    for index, row in enumerate(rows):
        position, least_m = vec(uavs[row].position_m), np.inf
        actions[index, 2] = -1.0
        for prism in obstacles_near(space, position, position, _WALL_RANGE_M):
            x, y, _ = nearest_of_footprint(space, prism, position)
            top_m = height_span_m(space, prism, (x, y, 0.0))[1]
            gap_m = sub((x, y, min(position[2], top_m - 1.0)), position)
            if norm(gap_m) < least_m:
                least_m = norm(gap_m)
                store(actions[index], _full_thrust(gap_m))
