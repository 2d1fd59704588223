"""What an agent sees and does, both in an environment and later as a controller."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from numpy.typing import ArrayLike

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.controller import Batch
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, clamp, store, vec
from uav_core.vehicle.records import NEVER
from uav_residual_policy.observation.body import heading_of, turned
from uav_residual_policy.observation.layout import (
    OWN_INPUTS,
    THREAT_WIDTH,
    FeatureSet,
    Observations,
)
from uav_residual_policy.observation.observer import observe
from uav_sim.envs.features import FEATURE_NAMES

WIDTH = len(FEATURE_NAMES)
_TRUE_NAMES = (
    *(
        f"{name}.{axis}"
        for name in ("position", "velocity", "goal")
        for axis in ("east", "north", "up")
    ),
    "has_departed",
    "has_ended",
)
_LARGEST_FEATURE = 20.0


def _box(bound: float, size: int) -> Any:
    return Box(-bound, bound, (size,), np.float32)


def observation_space() -> Space[Singles]:
    """Return the space of one agent's observation: a vector of WIDTH features."""
    return _box(_LARGEST_FEATURE, WIDTH)


def action_space() -> Space[Singles]:
    """Return the space of one agent's action: a residual of three shares, from -1 to 1."""
    return _box(1.0, 3)


def state_space(agents: int) -> Space[Singles]:
    """Return the space of `global_state` for so many agents."""
    return _box(_LARGEST_FEATURE, agents * (len(_TRUE_NAMES) + WIDTH))


def state_names(ids: Sequence[str]) -> tuple[str, ...]:
    """Return the name of each column of `global_state`, for the agents with these ids."""
    names = (*(f"true_{name}" for name in _TRUE_NAMES), *FEATURE_NAMES)
    return tuple(f"{agent}.{name}" for agent in ids for name in names)


def global_state(uavs: Records, bounds: tuple[Vec, Vec], observed: Singles) -> Singles:
    """Return one vector: for each UAV in turn, its true state and then its observation.

    Points count from the airspace's middle, in halves of its longest side.
    """
    low_m, high_m = np.array(bounds)
    middle_m, unit_m = (low_m + high_m) / 2, (high_m - low_m).max() / 2
    columns = [
        (uavs["position_m"] - middle_m) / unit_m,
        uavs["velocity_mps"] / uavs["max_speed_mps"][:, None],
        (uavs["goal_m"] - middle_m) / unit_m,
        uavs["departed_step"] != NEVER,
        uavs["ended_step"] != NEVER,
        observed,
    ]
    state = np.column_stack(columns).astype(np.float32).ravel()
    return state.clip(-_LARGEST_FEATURE, _LARGEST_FEATURE)


def observations(batch: Batch) -> Singles:
    """Return a row for each UAV: the residual policy's own features, and then its threats."""
    seen = observe(batch.perception, FeatureSet(always=True, lateness=True))
    flat = np.zeros((len(batch), WIDTH), np.float32)
    _flatten(seen, flat)
    return flat


@kernel
def _flatten(seen: Observations, flat: Singles) -> None:
    for index, count in enumerate(seen.counts):
        _copy_clipped(seen.own[index, :OWN_INPUTS], flat[index])
        for place in range(count):
            first = OWN_INPUTS + place * THREAT_WIDTH
            _copy_clipped(seen.threats[index, place], flat[index, first:])


@kernel
def _copy_clipped(features: Singles, target: Singles) -> None:
    for column in range(len(features)):
        target[column] = clamp(features[column], -_LARGEST_FEATURE, _LARGEST_FEATURE)


def wanted_actions(batch: Batch, residuals: ArrayLike) -> Floats:
    """Turn agents' (n, 3) residuals into wanted actions in the map frame.

    A residual is in shares of `residual.bound`: along the course, to its right, and up.
    """
    shares = np.array(residuals, float).reshape(len(batch), 3).clip(-1.0, 1.0)
    _turn_to_map(batch.perception.fleet.commands, batch.perception.rows, shares)
    return batch.fuse(batch.mission.settings.residual.bound * shares)


@kernel
def _turn_to_map(commands: Records, rows: Ints, vectors: Floats) -> None:
    for index, row in enumerate(rows):
        store(vectors[index], turned(vec(vectors[index]), heading_of(commands[row])))
