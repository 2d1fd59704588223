"""The world stage. It owns time, the true state, and the step at which a route takes effect."""

import math

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet import ANNOUNCING, Fleet
from uav_core.kernels import allocating_kernel
from uav_core.routes import Code, route_key
from uav_core.state import NEVER
from uav_sim.world.stepping import advance_episodes

_ROUTE_TIMES_ALLOWED = 3


class World:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.is_finished = False
        self.queue = np.lexsort((fleet.uavs["depart_step"], fleet.uavs["episode"]))

    @property
    def step(self) -> int:
        """The step of the first episode."""
        return self.fleet.tick[1]

    def has_due_routes(self) -> bool:
        """Tell whether the planner has answered for all routes that the next step needs."""
        uavs, routes = self.fleet.uavs, self.fleet.routes.routes
        rows = range(len(uavs)) if self.step == ANNOUNCING else _rows_due(uavs, 1)
        return all(route_key(uavs[row], "asked_revision") in routes for row in rows)

    def advance(self) -> None:
        """Execute the fleet's commands. The first call leads to step 0, and needs none."""
        fleet, mission = self.fleet, self.fleet.mission
        if self.step == ANNOUNCING:
            self.take_first_routes()
        self.is_finished = not advance_episodes(
            fleet.uavs,
            fleet.commands,
            fleet.episode_starts,
            self.queue,
            mission.spec.shield,
            mission.space,
            mission.packed_settings,
        )
        for row in _rows_due(fleet.uavs, 0):
            self._take_new_route(row)

    def take_first_routes(self) -> None:
        """Load each route and set its flight's time limit. A flight left without one ends."""
        uavs, table, world = self.fleet.uavs, self.fleet.routes, self.fleet.mission.settings.world
        for row, uav in enumerate(uavs):
            route = table.routes[route_key(uav, "route_revision")]
            if route.code == Code.OK:
                table.load(uavs, [row])
                way_m = route.length_m + uav["start_column_m"] + uav["goal_column_m"]
                allowed_s = world.patience_s + _ROUTE_TIMES_ALLOWED * way_m / uav["max_speed_mps"]
                uav["steps_left"] = math.ceil(allowed_s / world.step_s)

    def _take_new_route(self, row: int) -> None:
        """Put a route that was asked for in force. If none was found, the old one stays."""
        uav = self.fleet.uavs[row]
        uav["route_due_step"] = NEVER
        if self.fleet.routes.routes[route_key(uav, "asked_revision")].code == Code.OK:
            uav["route_revision"] = uav["asked_revision"]
            uav["progress_m"] = uav["stall_from_m"] = uav["stall_steps"] = 0


@allocating_kernel
def _rows_due(uavs: Records, in_steps: int) -> Ints:
    due = [
        row
        for row in range(len(uavs))
        if uavs[row].route_due_step == uavs[row].step + in_steps != NEVER
    ]
    return np.array(due, np.int64)
