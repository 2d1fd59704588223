"""The world stage. It owns time, the true state, and the step at which a route takes effect."""

import math
from collections.abc import Mapping

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet import ANNOUNCING, Fleet
from uav_core.kernels import allocating_kernel
from uav_core.mission import Episode
from uav_core.routes import Code, Route, RouteKey, route_key
from uav_core.state import NEVER, NOBODY
from uav_sim.world.stepping import advance_episodes

_ROUTE_TIMES_ALLOWED = 3


class World:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.is_finished = False
        self._queue = self._by_departure()

    def _by_departure(self) -> Ints:
        return np.lexsort((self.fleet.uavs["depart_step"], self.fleet.uavs["episode"]))

    def replace_episode(
        self, index: int, episode: Episode, routes: Mapping[RouteKey, Route]
    ) -> None:
        """Begin an episode in the place of one with the same number and size, while others fly."""
        fleet, fresh = self.fleet, Fleet(self.fleet.mission, [episode])
        first, end = fleet.episode_starts[index : index + 2]
        fresh.uavs["follows_row"][fresh.uavs["follows_row"] != NOBODY] += first
        fleet.uavs[first:end], fleet.commands[first:end] = fresh.uavs, fresh.commands
        fleet.episodes[index], self._queue = episode, self._by_departure()
        others = {key: r for key, r in fleet.routes.routes.items() if key[0] != episode.number}
        fleet.routes.routes = {**others, **routes}
        self.take_first_routes()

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
            self._queue,
            mission.spec.shield,
            mission.space,
            mission.packed_settings,
        )
        for row in _rows_due(fleet.uavs, 0):
            self._take_new_route(row)

    def take_first_routes(self) -> None:
        """Load each route and set its flight's time limit. A flight left without one ends."""
        uavs, table, world = self.fleet.uavs, self.fleet.routes, self.fleet.mission.settings.world
        for row in np.flatnonzero(uavs["step"] == ANNOUNCING).tolist():
            uav = uavs[row]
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
