"""The world stage. It owns time, the true state, and the step at which a route takes effect."""

import bisect
import math
from collections.abc import Mapping

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.fleet.intruders import Intruders
from uav_core.fleet.model import ANNOUNCING, Fleet
from uav_core.mission.flights import Change, Episode
from uav_core.mission.routes import Code, Route, RouteKey, route_key
from uav_core.mission.timing import leg_times_s
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER, NOBODY
from uav_planner.narrows import first_narrows_m
from uav_sim.world.batteries import Batteries
from uav_sim.world.changes import carry_out
from uav_sim.world.coordination import Coordination
from uav_sim.world.dispatch import Dispatch
from uav_sim.world.disturbances import aim_at_hazards
from uav_sim.world.diversions import Diversions
from uav_sim.world.dynamics import Physics
from uav_sim.world.holds import set_outside_holds
from uav_sim.world.hours import ZoneHours
from uav_sim.world.obstructions import Obstructions
from uav_sim.world.outcomes import crash_into_intruders
from uav_sim.world.outside import OutsideVehicles
from uav_sim.world.stepping import fly_episodes, settle_episodes
from uav_sim.world.vias import Vias

_ROUTE_TIMES_ALLOWED = 3
_MOST_EXTENSIONS = 10  # of a time limit by a group's plans, so that every flight ends


class World:
    """The simulator: it flies a fleet's commands, and applies changes, crashes and clearances."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.is_finished = False
        self._physics = Physics.of(fleet.mission)
        self.coordination = Coordination(fleet)
        self.diversions = Diversions(fleet)
        self._obstructions, self._vias = Obstructions(fleet), Vias(fleet)
        self._pending = list(fleet.episodes[0].changes)
        self._outside = OutsideVehicles(fleet) if fleet.mission.settings.bridge.enabled else None
        self._hours = ZoneHours(fleet) if fleet.mission.spec.timed_zones else None
        has_types = bool(fleet.mission.spec.vehicles)
        self._batteries = Batteries(fleet, self.diversions) if has_types else None
        is_dispatched = (
            has_types or fleet.mission.spec.fleets or fleet.mission.settings.wind.speed_mps
        )
        self._dispatch = Dispatch(fleet) if is_dispatched else None

    def replace_episode(
        self, index: int, episode: Episode, routes: Mapping[RouteKey, Route]
    ) -> None:
        """Begin an episode in the place of one with the same number and size, while others fly."""
        fleet, fresh = self.fleet, Fleet(self.fleet.mission, [episode])
        first, end = fleet.episode_starts[index : index + 2]
        fresh.uavs["follows_row"][fresh.uavs["follows_row"] != NOBODY] += first
        fleet.uavs[first:end], fleet.commands[first:end] = fresh.uavs, fresh.commands
        fleet.episodes[index] = episode
        for keeper in (self.coordination, self.diversions, self._obstructions):
            keeper.forget(first, end)
        if self._dispatch:
            self._dispatch.forget(first, end)
        fleet.reorder()
        fleet.log[first:end] = fresh.log
        fleet.intruders = Intruders(fleet.episodes, fleet.episode_starts, fleet.uavs)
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
        rows = self._unplanned_rows() if self.step == ANNOUNCING else self._rows_due(1)
        return all(route_key(uavs[row], "asked_revision") in routes for row in rows)

    def _rows_due(self, in_steps: int) -> list[int]:
        uavs, asking = self.fleet.uavs, self.fleet.asking_rows()
        return [r for r in asking if uavs["route_due_step"][r] == uavs["step"][r] + in_steps]

    def submit(self, change: Change) -> None:
        """Schedule a change for the next step."""
        stamped = change.model_copy(update={"step": self.step + 1})
        bisect.insort(self._pending, stamped, key=lambda pending: pending.step)

    @property
    def submitted(self) -> list[Change]:
        """The changes that will happen at the next step."""
        return [change for change in self._pending if change.step <= self.step + 1]

    def advance(self) -> None:
        """Fly one step by the fleet's commands. The first call leads to step 0, and needs none."""
        fleet, has_intruders = self.fleet, len(self.fleet.intruders.records) > 0
        if self.step == ANNOUNCING:
            self.take_first_routes()
        if fleet.mission.settings.actual.aimed:
            aim_at_hazards(fleet.uavs, fleet.airborne_rows(), *self._physics[:2])
        if self._outside:
            self._outside.before_step()
        fly_episodes(fleet.uavs, fleet.commands, fleet.trails_m, *fleet.active[:2], self._physics)
        fleet.update_active()
        self._vias.advance(self._physics)
        while self._pending and self._pending[0].step <= self.step:
            carry_out(fleet, self._pending.pop(0).model_copy(update={"step": self.step}))
            self._physics = Physics.of(fleet.mission)
        if self._hours:
            self._physics = self._hours.keep(self._physics)
        if self._outside:
            self._outside.after_step()
        if has_intruders:
            fleet.intruders.follow(fleet.uavs, self._physics.settings)
            crash_into_intruders(fleet.uavs, fleet.intruders.records, self._physics.settings)
        if has_intruders or self._outside:
            self._obstructions.review(self._physics)
        if self._batteries:
            self._batteries.advance()
        self.diversions.advance(self._pending)
        if self._dispatch:
            self._dispatch.advance()
        if has_intruders or fleet.changes or self._outside or self._hours:
            set_outside_holds(fleet.uavs, fleet.active.rows, fleet.intruders.records, self._physics)
        if self._outside:
            self._outside.hold_take_offs()
        going_on = settle_episodes(fleet.uavs, fleet.commands, fleet.active, self._physics)
        self.is_finished = not going_on
        if self._outside:
            self._outside.mark_hovering()
            self.is_finished &= self._outside.have_stopped()
        if due := self._rows_due(0):
            self._take_new_routes(due)
        self.coordination.advance()
        fleet.note_step()

    def take_first_routes(self) -> None:
        """Load each route and set its flight's time limit. A flight left without one ends."""
        uavs, table = self.fleet.uavs, self.fleet.routes
        for row in self._unplanned_rows():
            route = table.in_force(uavs, row)
            if route and route.code == Code.OK:
                table.load(uavs, [row])
                _allow_time(uavs, row, route.points_m, self._physics)
                _note_narrows(uavs, row, route.points_m, self._physics)
                self._vias.note_route(row, route)

    def _unplanned_rows(self) -> list[int]:
        uavs = self.fleet.uavs
        is_unplanned = (uavs["step"] == ANNOUNCING) & (uavs["phase"] == Phase.SCHEDULED)
        return np.flatnonzero(is_unplanned).tolist()

    def _take_new_routes(self, rows: list[int]) -> None:
        uavs, routes = self.fleet.uavs, self.fleet.routes.routes
        answers = {row: routes.get(route_key(uavs[row], "asked_revision")) for row in rows}
        for row, route in answers.items():
            if route:
                self._take_new_route(row, route)
            else:  # the planner is lost
                uavs["route_due_step"][row] += 1
        self.coordination.take_routes([row for row, route in answers.items() if route])

    def _take_new_route(self, row: int, route: Route) -> None:
        """Put a route that was asked for in force. If none was found, the old one stays."""
        uavs, uav = self.fleet.uavs, self.fleet.uavs[row]
        self.diversions.note_answer(row, route)
        if route.code == Code.OK:
            self._vias.note_route(row, route)
            uav["route_revision"] = uav["asked_revision"]
            uav["progress_m"] = uav["stall_from_m"] = uav["stall_steps"] = 0
            uav["is_dispatched"], uav["review_wh"] = False, 0.0
            uav["cleared_m"] = 0.0 if uav["step"] < uav["slot_step"] else np.inf
            if uav["is_redirected"] and (uav["leaving_step"] or not uav["barred_by"]):
                _allow_time(uavs, row, route.points_m, self._physics)
            ordered_m = route.ordered_m * (uav["route_revision"] <= _MOST_EXTENSIONS)
            ordered_s = _ROUTE_TIMES_ALLOWED * ordered_m / uav["max_speed_mps"]
            uav["steps_left"] += int(ordered_s / self.fleet.mission.settings.world.step_s)
            _note_narrows(uavs, row, route.beyond_m(route.ordered_m), self._physics)
            uav["narrows_m"] += route.ordered_m
        uav["route_due_step"], uav["is_redirected"] = NEVER, False
        if self._hours:
            self._hours.note_answer(row, route)


@allocating_kernel
def _allow_time(uavs: Records, row: int, points_m: Floats, physics: Physics) -> None:
    uav, world = uavs[row], physics.settings.world
    climb_mps = min(uav.airframe.max_climb_mps, uav.max_speed_mps)
    way_s = (uav.start_column_m + uav.goal_column_m) / climb_mps
    for leg_s in leg_times_s(
        points_m, uav.max_speed_mps, climb_mps, physics.space, physics.settings
    ):
        way_s += leg_s
    uav.way_s = way_s
    uav.steps_left = math.ceil((world.patience_s + _ROUTE_TIMES_ALLOWED * way_s) / world.step_s)


@kernel
def _note_narrows(uavs: Records, row: int, points_m: Floats, physics: Physics) -> None:
    uavs[row].narrows_m = first_narrows_m(physics.space, points_m, physics.onboard)[0]
