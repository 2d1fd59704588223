"""What a user's own reward term is given. docs/rewards.md lists it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import room_m
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import find_neighbours, neighbours_of, offset_m
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import norm, vec
from uav_core.settings import Settings
from uav_core.vehicle.phases import CRASHED, Phase
from uav_core.vehicle.records import ShieldReason

RANGE_M = 100.0  # whatever is further away counts as this far


class Step:
    """The step that n UAVs have just flown, in one episode or many, as it truly was.

    Vectors are in the map frame. Every array is a copy.
    """

    def __init__(self, fleet: Fleet, flown: Records, rows: Ints) -> None:
        self._fleet, self._flown, self._rows = fleet, flown, rows
        self.settings: Settings = fleet.mission.settings
        self.step_s = self.settings.world.step_s

    def __len__(self) -> int:
        return len(self._rows)

    def _own(self, field: str) -> Floats:
        return self._fleet.uavs[field][self._rows]

    def _action(self, field: str) -> Floats:
        return np.nan_to_num(self._flown[field][self._rows]).clip(-1.0, 1.0)

    @property
    def time_s(self) -> Floats:
        """(n,), the time of each UAV's episode after the step, in seconds."""
        return self._own("step") * self.step_s

    @property
    def position_m(self) -> Floats:
        """(n, 3), positions after the step, in metres."""
        return self._own("position_m")

    @property
    def velocity_mps(self) -> Floats:
        """(n, 3), velocities after the step, in m/s."""
        return self._own("velocity_mps")

    @property
    def goal_m(self) -> Floats:
        """(n, 3), each flight's goal, in metres."""
        return self._own("goal_m")

    @property
    def wanted_action(self) -> Floats:
        """(n, 3), the controller's actions, as shares of each axis's acceleration limit."""
        return self._action("wanted_action")

    @property
    def executed_action(self) -> Floats:
        """(n, 3), those actions after the shield."""
        return self._action("executed_action")

    @property
    def reference_action(self) -> Floats:
        """(n, 3), what the path tracker would have done."""
        return self._action("reference_action")

    @property
    def deviation_m(self) -> Floats:
        """(n,), each UAV's distance from its route, in metres."""
        return self._fleet.commands["deviation_m"][self._rows]

    @property
    def is_shielded(self) -> NDArray[np.bool_]:
        """(n,), whether the shield changed the action."""
        return self._flown["shield"][self._rows] != ShieldReason.NONE

    @property
    def has_arrived(self) -> NDArray[np.bool_]:
        """(n,), whether the step ended the flight at its goal."""
        return self._own("phase") == Phase.ARRIVED

    @property
    def has_crashed(self) -> NDArray[np.bool_]:
        """(n,), whether it ended in a collision, outside the airspace, or out of energy."""
        return CRASHED[self._fleet.uavs["phase"][self._rows]]

    @property
    def nearest_uav_m(self) -> Floats:
        """(n,), the distance to the nearest other UAV in the air, up to RANGE_M."""
        return _nearest_uavs_m(self._fleet.uavs, self._rows, self._present)

    @property
    def nearest_wall_m(self) -> Floats:
        """(n,), the distance to the nearest obstacle, up to RANGE_M."""
        return _rooms_m(self._fleet.mission.space, self.position_m)

    @cached_property
    def _present(self) -> Ints:
        return self._fleet.present_rows()


@allocating_kernel
def _nearest_uavs_m(uavs: Records, rows: Ints, present: Ints) -> Floats:
    nearest_m, near = np.full(len(rows), RANGE_M), find_neighbours(uavs, rows, present, RANGE_M)
    for index, row in enumerate(rows):
        for other in neighbours_of(near, index):
            nearest_m[index] = min(nearest_m[index], norm(offset_m(uavs[row], uavs[other])))
    return nearest_m


@allocating_kernel
def _rooms_m(space: Space, points_m: Floats) -> Floats:
    rooms_m = np.empty(len(points_m))
    for index in range(len(points_m)):
        rooms_m[index] = room_m(space, vec(points_m[index]), RANGE_M)
    return rooms_m
