"""What a controller is given, and what it returns."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.perception import Perception
from uav_core.mission.model import Mission
from uav_core.mission.routes import points_ahead
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import store, vec
from uav_core.settings import Settings
from uav_core.settings.flight import FlightOptions
from uav_core.vehicle.columns import has_right_of_way
from uav_core.vehicle.phases import PENDING


class Nearby(NamedTuple):
    """The m UAVs near one UAV, in id order."""

    uav: Ints  # (m,); from 1,000,000 on, an intruder
    position_m: Floats  # (m, 3)
    velocity_mps: Floats  # (m, 3)
    is_waiting: NDArray[np.bool_]  # (m,), still on its pad, where nothing can hit it
    priority: Floats  # (m,); the built-in controllers let a higher one keep its course


class Batch:
    """The n airborne UAVs of one step, from one episode or many. Vectors are in the map frame.

    Every array is a copy. `perception` holds the fleet's own records, for compiled controllers.
    """

    def __init__(self, perception: Perception) -> None:
        self.perception = perception
        self.mission: Mission = perception.mission

    def __len__(self) -> int:
        return len(self.perception.rows)

    def __getattr__(self, name: str) -> Floats:
        """Return the (n,) values of a field of `FlightOptions`, such as `max_speed_mps`."""
        if name not in FlightOptions.model_fields:
            raise AttributeError(f"a batch has no '{name}'")
        return self._own(name)

    def _own(self, field: str) -> Floats:
        return self.perception.uavs[field][self.perception.rows]

    def _tracked(self, field: str) -> Floats:
        return self.perception.fleet.commands[field][self.perception.rows]

    @property
    def time_s(self) -> Floats:
        """(n,), the time of each UAV's episode, in seconds."""
        return self._own("step") * self.mission.settings.world.step_s

    @property
    def episode(self) -> Ints:
        """(n,), the number of each UAV's episode."""
        return self._own("episode").astype(np.int64)

    @property
    def uav(self) -> Ints:
        """(n,), each UAV's index among its episode's flights."""
        return self._own("uav").astype(np.int64)

    @property
    def position_m(self) -> Floats:
        """(n, 3), positions in metres. They are the plan's, which the UAV follows."""
        return self._own("position_m")

    @property
    def velocity_mps(self) -> Floats:
        """(n, 3), velocities in m/s. They are the plan's too."""
        return self._own("velocity_mps")

    @property
    def goal_m(self) -> Floats:
        """(n, 3), each flight's goal, in metres."""
        return self._own("goal_m")

    @property
    def reference_action(self) -> Floats:
        """(n, 3), the path tracker's actions, as shares of each axis's acceleration limit."""
        return _reference_actions(self.perception.fleet.commands, self.perception.rows)

    @property
    def reference_velocity_mps(self) -> Floats:
        """(n, 3), the velocities that the reference actions steer towards, in m/s."""
        return self._tracked("reference_velocity_mps")

    @property
    def has_right_of_way(self) -> NDArray[np.bool_]:
        """(n,), whether each UAV should fly its reference action, as the others count on that."""
        return _have_right_of_way(
            self.perception.uavs, self.perception.rows, self.mission.packed_settings
        )

    def path_ahead_m(self, distances_m: Sequence[float]) -> Floats:
        """Return the (n, k, 3) points that lie these k distances further along each route."""
        perception = self.perception
        arcs_m = self._tracked("progress_m")[:, None] + np.asarray(distances_m, float)
        return points_ahead(
            perception.uavs, perception.rows, perception.fleet.routes.waypoints, arcs_m
        )

    def nearby(self, index: int) -> Nearby:
        """Return the neighbours of the batch's UAV `index`."""
        starts, rows = self.perception.neighbours
        near = self.perception.uavs[rows[starts[index] : starts[index + 1]]]
        is_waiting = PENDING[near["phase"]]
        return Nearby(
            near["uav"], near["position_m"], near["velocity_mps"], is_waiting, near["priority"]
        )

    def fuse(self, residual: ArrayLike) -> Floats:
        """Add (n, 3) residuals to the reference actions, and return the sums (eq. 18, eq. 44).

        Each axis of a residual is clipped to `residual.bound` (eq. 32), and of a sum to ±1
        (eq. 33).
        """
        perception, actions = self.perception, np.empty((len(self), 3))
        actions[:] = residual
        _fuse(
            perception.fleet.commands,
            perception.rows,
            self.mission.settings.residual.bound,
            actions,
        )
        return actions


@kernel
def _fuse(commands: Records, rows: Ints, bound: float, actions: Floats) -> None:
    for index, row in enumerate(rows):
        for axis in range(3):
            reference = commands[row].reference_action[axis]
            actions[index, axis] = fused(reference, actions[index, axis], bound)


@kernel
def fused(reference: float, residual: float, bound: float) -> float:
    """Return one axis of what `Batch.fuse` does."""
    return _within(reference + _within(residual, bound), 1.0)


@kernel
def _within(value: float, bound: float) -> float:
    """Clip a value, and keep it NaN if it is: the UAV then brakes."""
    return bound if value > bound else -bound if value < -bound else value


@allocating_kernel
def _reference_actions(commands: Records, rows: Ints) -> Floats:
    actions = np.empty((len(rows), 3))
    for index, row in enumerate(rows):
        store(actions[index], vec(commands[row].reference_action))
    return actions


@allocating_kernel
def _have_right_of_way(uavs: Records, rows: Ints, settings: Settings) -> Records:
    return np.array([has_right_of_way(uavs[row], settings) for row in rows], np.bool_)


class Controller(Protocol):
    """What a controller must offer: `act`, and a constructor that takes only its parameters.

    If it has a `reset()`, that is called before new episodes begin.

    If it has a `check(mission)`, that may raise InputError to refuse a mission.
    """

    def act(self, batch: Batch) -> ArrayLike | None:
        """Return the (n, 3) wanted accelerations, as shares (-1 to 1) of each axis's limit."""
