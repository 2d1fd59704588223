"""Counting off the via points that UAVs pass, and sending back those that miss one."""

import math

import numpy as np

from uav_core.fleet.model import Fleet
from uav_core.mission.routes import Route
from uav_core.numeric.vectors import Vec
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER
from uav_sim.world.dynamics import Physics
from uav_sim.world.stepping import ask_for_route

_MISSED = 3.0  # so many times its reach past a via point along the route, a UAV has missed it


class Vias:
    """Keeps each UAV's `vias_left` and `vias_until_m`. A point is passed within `arrival_m`."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._world = fleet, fleet.mission.settings.world
        self._ahead: dict[int, list[tuple[Vec, float]]] = {}  # by row, each point and its arc

    def note_route(self, row: int, route: Route) -> None:
        """Find a row's via points along its route, as that takes effect."""
        uav, via_m = self._fleet.uavs[row], self._fleet.vias_ahead_m(row)
        self._ahead.pop(row, None)
        uav["vias_until_m"] = 0.0
        if via_m:
            arcs_m = route.via_arcs_m(via_m)
            self._ahead[row] = list(zip(via_m, arcs_m, strict=True))
            uav["vias_until_m"] = arcs_m[-1] - self._world.arrival_m

    def advance(self, physics: Physics) -> None:
        """Count the via points that were passed in the step just flown."""
        fleet, uavs = self._fleet, self._fleet.uavs
        for row in fleet.airborne_rows().tolist() if self._ahead else ():
            if not (ahead := self._ahead.get(row)) or not uavs["vias_left"][row]:
                continue
            uav = uavs[row]
            reach_m = max(
                self._world.arrival_m, math.hypot(*uav["planned_mps"]) * self._world.step_s
            )
            while ahead and math.dist(uav["planned_m"], ahead[0][0]) <= reach_m:
                del ahead[0]
                uav["vias_left"] -= 1
            if not ahead:
                uav["vias_until_m"] = 0.0
                del self._ahead[row]
            elif uav["progress_m"] > ahead[0][1] + _MISSED * reach_m:
                uav["vias_until_m"] = np.inf
                if uav["route_due_step"] == NEVER and uav["phase"] == Phase.CRUISING:
                    ask_for_route(uav, physics.onboard)
