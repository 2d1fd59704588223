"""Checking routes against the zones' hours as time passes, since flights run later than planned."""

import math
from dataclasses import dataclass, field

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import FOREVER_S
from uav_core.mission.hours import (
    BEFORE_TAKE_OFF,
    IN_FLIGHT,
    Passage,
    Trip,
    next_ban,
    next_closure,
    passages,
    route_time_s,
    take_off_window,
    waypoint_times_s,
)
from uav_core.mission.routes import Code, Route
from uav_core.numeric.kernels import allocating_kernel
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.phases import AIRBORNE, PENDING, Phase, is_airborne
from uav_core.vehicle.records import NEVER
from uav_sim.world.dynamics import Physics
from uav_sim.world.outcomes import end_flight
from uav_sim.world.stepping import ask_for_route

_REVIEW_S = 1.0  # between two reviews of a flight that is near a closing
_SLOWEST = 5.0  # the most by which a slow flight's remaining time is stretched
_STARTING_S = 10.0  # lost in gathering speed, which says nothing of its pace
_LANDING_S = 25.0  # how long each UAV ahead may hold the goal's column


@dataclass
class _Timing:
    """A route in force, timed. `begun_s` is when it was planned to begin, or took effect."""

    route: Route
    begun_s: float
    times_s: Floats
    passages: list[Passage]
    diverted: set[tuple[int, float]] = field(default_factory=set)  # zones, and when they close


class RouteReviews:
    """Holds or reroutes flights on the ground, and finds those in the air that run too late."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._mission = fleet, fleet.initial_mission.onboard
        self._step_s = fleet.mission.settings.world.step_s
        self._longest_slot_s = fleet.mission.settings.departures.longest_delay_s
        self._timings: dict[int, _Timing] = {}

    def review(self) -> dict[int, list[int]]:
        """Review the flights that are due for it. Return the zones that each row must now avoid."""
        fleet, late = self._fleet, {}
        for row in _rows_to_review(fleet.uavs, fleet.active.queue).tolist():
            uav = fleet.uavs[row]
            if row not in self._timings:
                flight, route = (
                    fleet.episodes[0].flights[row],
                    fleet.routes.in_force(fleet.uavs, row),
                )
                if not route or route.code != Code.OK:
                    continue
                self._time(row, route, max(flight.depart_s, flight.routed_for_s))
            if PENDING[uav["phase"]]:
                self._before_take_off(row, self._timings[row])
            elif zones := self._in_flight(uav, self._timings[row]):
                late[row] = zones
        return late

    def note_answer(self, row: int, route: Route) -> None:
        """Time a row's new route. If none was found, its old one counts from now."""
        uav = self._fleet.uavs[row]
        from_s = route_time_s(uav, int(uav["step"]), self._step_s)
        uav["review_step"] = 0
        if route.code == Code.OK:
            self._time(row, route, from_s)
        elif PENDING[uav["phase"]] and row in self._timings:
            self._timings[row].begun_s = from_s

    def _time(self, row: int, route: Route, begun_s: float) -> None:
        trip, mission = Trip.of_uav(self._fleet.uavs[row]), self._mission
        timing = _Timing(
            route, begun_s, waypoint_times_s(mission, route, trip), passages(mission, route, trip)
        )
        if row in self._timings:
            timing.diverted = self._timings[row].diverted
        self._timings[row] = timing

    def _before_take_off(self, row: int, timing: _Timing) -> None:
        uav, time_s = self._fleet.uavs[row], self._fleet.time_s
        first_s, last_s = take_off_window(self._mission, timing.passages, timing.begun_s)
        if first_s >= FOREVER_S:
            end_flight(uav, Phase.TIMED_OUT)
            return
        first_step = steps_in(first_s, self._step_s)
        if uav["step"] < first_step:
            is_for_a_zone = first_s > timing.begun_s or first_s - time_s > self._longest_slot_s
            uav["review_step"], uav["held_until_step"] = first_step, first_step * is_for_a_zone
        elif uav["step"] > first_step and time_s >= last_s:
            uav["is_redirected"] = True
            ask_for_route(uav, Physics.of(self._fleet.mission).onboard)
        else:
            spare_s = self._spare_at_goal_s(row, timing)
            self._review_in(uav, min(last_s - time_s, max(spare_s / 20, _REVIEW_S)))
            uav["held_until_step"] = uav["review_step"] if spare_s < 0 else 0

    def _spare_at_goal_s(self, row: int, timing: _Timing) -> float:
        """Return the time to spare before the goal closes, if all that are ahead land first."""
        uavs, time_s = self._fleet.uavs, self._fleet.time_s
        over_goal = [passage for passage in timing.passages if passage.holds_goal]
        if not over_goal or not uavs["goal_column_m"][row]:
            return math.inf
        bans = (
            next_ban(self._mission, p.zone, p.span_s(BEFORE_TAKE_OFF), time_s) for p in over_goal
        )
        return min(bans)[0] - time_s - _LANDING_S * _ahead(uavs, self._fleet.active.queue, row)

    def _in_flight(self, uav: Record, timing: _Timing) -> list[int]:
        time_s, zones = self._fleet.time_s, self._mission.spec.timed_zones
        flown_s = float(np.interp(uav["progress_m"], timing.route.arcs_m, timing.times_s))
        taken_s = time_s - max(timing.begun_s, uav["departed_step"] * self._step_s)
        pace = min(max(taken_s / (flown_s + _STARTING_S), 1.0), _SLOWEST)
        allowance = IN_FLIGHT._replace(
            stretch=pace * IN_FLIGHT.stretch, goal_stretch=pace * IN_FLIGHT.goal_stretch
        )
        late, calm_s = [], math.inf
        for passage in timing.passages:
            is_cleared = passage.holds_goal and uav["phase"] in (Phase.APPROACHING, Phase.LANDING)
            if passage.leaves_s < flown_s or (is_cleared and passage.enters_s <= flown_s):
                continue
            span_s = passage.span_s(allowance, flown_s)
            closes_s = next_closure(zones[passage.zone], time_s)[0]
            calm_s = min(calm_s, closes_s - time_s - _SLOWEST * span_s[1])
            is_banned = next_ban(self._mission, passage.zone, span_s, time_s)[0] <= time_s
            if is_banned and (passage.zone, closes_s) not in timing.diverted:
                timing.diverted.add((passage.zone, closes_s))
                late.append(passage.zone)
        self._review_in(uav, max(calm_s, _REVIEW_S))
        return late

    def _review_in(self, uav: Record, delay_s: float) -> None:
        uav["review_step"] = uav["step"] + max(int(min(delay_s, FOREVER_S) / self._step_s), 1)


@allocating_kernel
def _rows_to_review(uavs: Records, queue: Ints) -> Ints:
    rows, count = np.empty(len(queue), np.int64), 0
    for row in queue:
        uav = uavs[row]
        is_due = is_airborne(uav) or (PENDING[uav.phase] and uav.depart_step <= uav.step)
        has_just_left = uav.departed_step == uav.step - 1 and is_airborne(uav)
        if (
            is_due
            and uav.route_due_step == NEVER
            and (uav.review_step <= uav.step or has_just_left)
        ):
            rows[count], count = row, count + 1
    return rows[:count]


@allocating_kernel
def _ahead(uavs: Records, queue: Ints, row: int) -> int:
    """Count the flights to a row's pad that are in the air, or free to leave before it."""
    count, is_earlier, goal_m = 0, True, uavs[row].goal_m
    for other in queue:
        uav, is_earlier = uavs[other], is_earlier and other != row
        is_ready = is_earlier and PENDING[uav.phase] and uav.held_until_step <= uav.step
        is_same_pad = uav.goal_m[0] == goal_m[0] and uav.goal_m[1] == goal_m[1]
        count += is_same_pad and (AIRBORNE[uav.phase] or is_ready)
    return count
