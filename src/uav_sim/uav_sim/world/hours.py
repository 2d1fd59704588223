"""Zones with hours: closing and opening them, and keeping every flight clear of them in time."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from uav_core.clearance import meets_obstacle
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Change
from uav_core.mission.hours import GUARD_S, next_closure
from uav_core.mission.routes import Route
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import Hold
from uav_sim.world.changes import redirect, shut_out
from uav_sim.world.dynamics import Physics
from uav_sim.world.outcomes import end_flight
from uav_sim.world.route_reviews import RouteReviews


class ZoneHours:
    """Carries out the hours of a fleet's `timed_zones`, as changes that the bag records.

    With the shield on, a zone closes for it GUARD_S early, so that no UAV that dodges another is
    inside when the hour strikes. Only from then on is it a violation to be there.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, mission = fleet, fleet.initial_mission
        self._zones, self._step_s = mission.spec.timed_zones, mission.settings.world.step_s
        self._guard_s = GUARD_S * mission.spec.shield
        self._reviews = RouteReviews(fleet)
        self._next_change_s = 0.0

    def keep(self, physics: Physics) -> Physics:
        """Bring the zones and the flights up to the present step. Return the physics for it."""
        fleet, time_s = self._fleet, round(self._fleet.time_s, 6)
        if time_s >= self._next_change_s:
            physics = self._close_and_open(time_s, physics)
        if fleet.closed_timed:
            self._end_trespassers(time_s)
        for row, zones in self._reviews.review().items():
            self._apply("divert", zones, uav=row)
            redirect(fleet, [row], physics)
        return physics

    def note_answer(self, row: int, route: Route) -> None:
        """Take note of the planner's answer to a row's request, as it takes effect."""
        self._reviews.note_answer(row, route)

    def _close_and_open(self, time_s: float, physics: Physics) -> Physics:
        fleet, closures = self._fleet, [next_closure(zone, time_s) for zone in self._zones]
        closed = {n for n, (from_s, _) in enumerate(closures) if from_s - self._guard_s <= time_s}
        self._next_change_s = min(
            until_s if index in closed else from_s - self._guard_s
            for index, (from_s, until_s) in enumerate(closures)
        )
        opening, closing = fleet.closed_timed.keys() - closed, closed - fleet.closed_timed.keys()
        self._apply("open", opening)
        self._apply("close", closing)
        if not (opening or closing):
            return physics
        physics, uavs = Physics.of(fleet.mission), fleet.uavs
        if opening:
            redirect(fleet, np.flatnonzero(uavs["barred_by"] == Hold.NO_FLY).tolist(), physics)
        if closing:
            rows = shut_out(fleet, fleet.airborne_rows().tolist(), fleet.tick[1] + 1, physics)
            is_nearly_down = (uavs["phase"] == Phase.APPROACHING) & (uavs["leaving_step"] > 0)
            redirect(fleet, [row for row in rows if not is_nearly_down[row]], physics)
        return physics

    def _apply(self, kind: Any, zones: Iterable[int], uav: int = -1) -> None:
        by_name = defaultdict(list)
        for index in sorted(zones):
            by_name[self._zones[index].name].append(index)
        for name, own in by_name.items():
            step = self._fleet.tick[1]
            self._fleet.apply(Change(step=step, kind=kind, uav=uav, name=name, timed=tuple(own)))

    def _end_trespassers(self, time_s: float) -> None:
        """A UAV that is leaving a zone passes as if it were open, but the hours were known."""
        fleet, rows = self._fleet, self._fleet.airborne_rows()
        for row in rows[np.flatnonzero(fleet.uavs["leaving_step"][rows])].tolist():
            uav, space = fleet.uavs[row], fleet.initial_mission.timed_space
            point_m = as_vec(uav["position_m"])
            if any(
                next_closure(zone, time_s)[0] <= time_s
                and meets_obstacle(space, index, point_m, point_m, 0.0)
                for index, zone in fleet.closed_timed.items()
            ):
                end_flight(uav, Phase.ENTERED_NO_FLY)
