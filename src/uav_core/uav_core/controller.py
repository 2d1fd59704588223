"""What a controller is given, what it returns, and how one is loaded."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uav_core.arrays import Floats, Ints
from uav_core.errors import InputError, suggest
from uav_core.mission import Mission
from uav_core.perception import Perception
from uav_core.routes import points_ahead
from uav_core.state import Phase
from uav_core.weights import SUFFIX, read_weights

DEFAULT_CONTROLLER = "td3"
BUILT_IN = {
    "reference": "uav_residual_policy.reference:Reference",
    "teacher": "uav_residual_policy.teacher:Teacher",
    "orca": "uav_residual_policy.orca:Orca",
    "td3": "uav_residual_policy.trained:Td3",
    "td3-no-walls": "uav_residual_policy.trained:Td3NoWalls",
    "td3-paper": "uav_residual_policy.trained:Td3Paper",
    "ddpg": "uav_residual_policy.trained:Ddpg",
    "bc": "uav_residual_policy.trained:Bc",
}
# A weights file names only its kind. It cannot make this program import anything else.
_FLYING_WEIGHTS = {"actor": "uav_residual_policy.actor:Actor"}


class Nearby(NamedTuple):
    """The m UAVs near one UAV, in id order."""

    uav: Ints  # (m,)
    position_m: Floats  # (m, 3)
    velocity_mps: Floats  # (m, 3)
    is_waiting: NDArray[np.bool_]  # (m,), still on its pad, where nothing can hit it


class Batch:
    """The n airborne UAVs of one step, from one episode or many. Vectors are in the map frame.

    Every array is a copy. `perception` holds the fleet's own records, for compiled controllers.
    """

    def __init__(self, perception: Perception) -> None:
        self.perception = perception
        self.mission: Mission = perception.fleet.mission

    def __len__(self) -> int:
        return len(self.perception.rows)

    def _own(self, field: str) -> Floats:
        return self.perception.uavs[field][self.perception.rows]

    def _tracked(self, field: str) -> Floats:
        return self.perception.fleet.commands[field][self.perception.rows]

    @property
    def time_s(self) -> Floats:
        return self._own("step") * self.mission.settings.world.step_s

    @property
    def episode(self) -> Ints:
        return self._own("episode").astype(np.int64)

    @property
    def uav(self) -> Ints:
        """Each UAV's index among its episode's flights."""
        return self._own("uav").astype(np.int64)

    @property
    def position_m(self) -> Floats:
        return self._own("position_m")

    @property
    def velocity_mps(self) -> Floats:
        return self._own("velocity_mps")

    @property
    def goal_m(self) -> Floats:
        return self._own("goal_m")

    @property
    def max_speed_mps(self) -> Floats:
        return self._own("max_speed_mps")

    @property
    def reference_action(self) -> Floats:
        """(n, 3), what each tracker would do."""
        return self._tracked("reference_action")

    @property
    def reference_velocity_mps(self) -> Floats:
        return self._tracked("reference_velocity_mps")

    def path_ahead_m(self, distances_m: Sequence[float]) -> Floats:
        """Return the (n, k, 3) points that lie these k distances further along each route."""
        seen = self.perception
        arcs_m = self._tracked("progress_m")[:, None] + np.asarray(distances_m, float)
        return points_ahead(seen.uavs, seen.rows, seen.fleet.routes.waypoints, arcs_m)

    def nearby(self, index: int) -> Nearby:
        """Return the neighbours of the batch's UAV `index`."""
        starts, rows = self.perception.neighbours
        near = self.perception.uavs[rows[starts[index] : starts[index + 1]]]
        is_waiting = near["phase"] <= Phase.WAITING.value
        return Nearby(near["uav"], near["position_m"], near["velocity_mps"], is_waiting)

    def fuse(self, residual: ArrayLike) -> Floats:
        """Add a bounded correction to the reference action."""
        bound = self.mission.settings.residual.bound
        return np.clip(self.reference_action + np.clip(residual, -bound, bound), -1.0, 1.0)


class Controller(Protocol):
    """Made with no arguments. If it has a `reset()`, that is called before new episodes begin."""

    def act(self, batch: Batch) -> ArrayLike | None:
        """Return the (n, 3) wanted accelerations, as shares (-1 to 1) of each axis's limit."""


def load_controller(name: str) -> Controller:
    """Make the controller with this built-in name, weights file or `module:Class`."""
    if is_weights_file(name):
        weights = read_weights(Path(name), _FLYING_WEIGHTS)
        return _made(name, _FLYING_WEIGHTS[weights.kind], weights)
    return _made(name, BUILT_IN.get(name, name))


def is_weights_file(name: str) -> bool:
    return name not in BUILT_IN and (name.endswith(SUFFIX) or os.path.isfile(name))  # noqa: PTH113


def _made(name: str, target: str, *arguments: object) -> Controller:
    module_name, _, class_name = target.partition(":")
    if not module_name or module_name.startswith(".") or not class_name:
        raise InputError(
            f"controller '{name}' is not a weights file, module:Class or one of "
            f"{', '.join(BUILT_IN)}." + suggest(name, BUILT_IN)
        )
    try:
        make = getattr(importlib.import_module(module_name), class_name)
        controller: Controller = make(*arguments)
    except (ImportError, AttributeError, SyntaxError, TypeError) as error:
        raise InputError(f"controller '{name}' cannot be loaded: {error}") from error
    if not callable(getattr(controller, "act", None)):
        raise InputError(f"controller '{name}' has no act(batch) method")
    return controller
