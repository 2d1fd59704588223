"""What the UAVs know of the fleet. Trackers, controllers and the shield read it only here."""

from functools import cached_property

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet import Fleet
from uav_core.motion import reach_m
from uav_core.neighbours import Neighbours, find_neighbours
from uav_core.state import Phase


class Perception:
    """The view of the UAVs in `rows` at one step. It is exact and immediate."""

    def __init__(self, fleet: Fleet, rows: Ints) -> None:
        self.fleet = fleet
        self.rows = rows
        self.uavs: Records = fleet.uavs

    @cached_property
    def neighbours(self) -> Neighbours:
        """The UAVs in range of each row, those still on their pads included."""
        mission = self.fleet.mission
        reach = reach_m(self.fleet.top_speed_mps, mission.packed_settings)
        shield_needs_m = 2.0 * reach + mission.settings.separation.hard_m + 1.0
        range_m = max(mission.settings.world.sensing_m, shield_needs_m)
        others = np.flatnonzero(self.uavs["phase"] < Phase.ARRIVED.value)
        return find_neighbours(self.uavs, self.rows, others, range_m)
