"""Departure planning: by priority and then by time, each flight takes a free slot and level.

A quiet pad is reserved for the whole of each landing. A busy one is reserved for the least that it
needs, and its order is left to the clearances, which know how things really stand.
"""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats
from uav_core.mission.flights import Episode, Flight, Interval, Place
from uav_core.mission.hours import Trip, passages, take_off_window
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route
from uav_core.numeric.vectors import Vec
from uav_core.support import interrupts
from uav_core.vehicle.columns import columns_apart_m, landing_spacing_s
from uav_core.vehicle.separation import height_ratio
from uav_planner.levels import level_ramps_m, raised_route
from uav_planner.reservations import TICK_S, WINDOW_TICKS, Reservations

# For a row's flight on a route: its position at each step, or None if it will not fly.
FlyAlone = Callable[[int, Route], Floats | None]
RouteFrom = Callable[[int, float], Route]  # for a row's flight, if it may leave from a time on

_LEVEL_COST_S = 2.0  # a level up is taken only if it saves more than this
_MOST_IF_QUIET, _AROUND_S = 16, 300.0  # a pad's take-offs and landings, so long before and after
_PAD_SAMPLE_S = 0.5  # between the samples of a hold on a pad, and so their slack


class _Tracks(NamedTuple):
    """A flight's samples, as (n, 4) rows of t, x, y and z. A z is stretched as a cylinder's is."""

    air: Floats
    rises_m: Floats  # (levels, n), what each level adds to `air`
    pads: Floats
    duration_s: float


class _Slot(NamedTuple):
    time_s: float
    level: int
    early_s: float = 0.0  # it may leave so much sooner, and queue for its pad


def plan_departures(
    mission: Mission, episode: Episode, route_from: RouteFrom, fly_alone: FlyAlone
) -> list[Flight]:
    """Return the flights with slots and levels that keep them clear of each other and of zones.

    `mission` must be the onboard one.
    """
    flights, step_s = list(episode.flights), mission.settings.world.step_s
    before = episode.rows_before(step_s)
    row_after = {first: row for row, first in enumerate(before) if first is not None}
    queue = [(-f.priority, f.depart_s, row) for row, f in enumerate(flights) if before[row] is None]
    heapq.heapify(queue)
    table = _SlotTable(mission, flights)
    while queue:
        interrupts.check()
        _, from_s, row = heapq.heappop(queue)
        flights[row], free_s = table.planned(flights[row], row, from_s, route_from, fly_alone)
        if (later := row_after.get(row)) is not None:
            next_one, stop_s = flights[later], max(flights[row].return_after_s or 0.0, step_s)
            # A return leg is planned at once, so that no aircraft is stranded behind later orders.
            rank = -math.inf if next_one.returns_from else -next_one.priority
            heapq.heappush(queue, (rank, max(next_one.depart_s, free_s + stop_s), later))
    return flights


class _SlotTable:
    """The reservations so far, of the air and of the pads."""

    def __init__(self, mission: Mission, flights: list[Flight]) -> None:
        self._uses_s: dict[Vec, list[float]] = defaultdict(list)  # each pad's flights' departures
        for flight in sorted(flights, key=lambda own: own.depart_s):
            for end in (flight.start, flight.goal):
                self._uses_s[end.point_m].append(flight.depart_s)
        self._mission, self._rules = mission, mission.settings.departures
        self._radius_m = self._rules.spacing * mission.settings.separation.hard_m
        self._ratio = height_ratio(mission.packed_settings)
        self._air = Reservations(self._radius_m, self._rules.slack_s)
        self._pads = Reservations(columns_apart_m(mission.packed_settings), _PAD_SAMPLE_S)

    def planned(
        self, flight: Flight, row: int, from_s: float, route_from: RouteFrom, fly_alone: FlyAlone
    ) -> tuple[Flight, float]:
        """Reserve a slot for a flight. Return the flight with it, and when it will be down."""
        while True:
            route, slot = route_from(row, from_s), None
            if (positions_m := fly_alone(row, route)) is None:
                break
            tracks = self._tracks(flight, route, positions_m)
            first_s, last_s = self._window(flight, route, from_s)
            slot = self._best_slot(flight, route, tracks, from_s, first_s)
            if not slot or slot.level or slot.time_s <= last_s:
                break
            from_s = slot.time_s  # a zone closes or opens by then, so it needs another route
        update = {"routed_for_s": from_s if self._mission.spec.timed_zones else 0.0}
        if not slot:
            flown_s = 0.0 if positions_m is None else tracks.duration_s
            return flight.model_copy(update=update), from_s + flown_s
        air = tracks.air.copy()
        air[:, 3] += tracks.rises_m[slot.level]
        self._air.reserve(air, slot.time_s)
        self._pads.reserve(tracks.pads, slot.time_s)
        # With no wait there is no slot to keep, so an aircraft that is back early may leave.
        slot_s = slot.time_s - slot.early_s
        waits = slot_s > from_s or from_s == flight.depart_s or self._mission.spec.timed_zones
        update |= {"slot_s": slot_s * bool(waits), "level_m": self._level_m(slot.level)}
        return flight.model_copy(update=update), slot.time_s + tracks.duration_s

    def _is_busy(self, place: Place, flight: Flight) -> bool:
        """Tell whether a pad has so many flights around this one's time that it must never idle."""
        uses_s, time_s = self._uses_s[place.point_m], flight.depart_s
        count = bisect_right(uses_s, time_s + _AROUND_S) - bisect_left(uses_s, time_s - _AROUND_S)
        return count > _MOST_IF_QUIET

    def _level_m(self, level: int) -> float:
        return level * self._radius_m * self._ratio

    def _window(self, flight: Flight, route: Route, from_s: float) -> Interval:
        found = passages(self._mission, route, Trip.of(self._mission, flight))
        return take_off_window(self._mission, found, from_s)

    def _best_slot(
        self, flight: Flight, route: Route, tracks: _Tracks, from_s: float, first_s: float
    ) -> _Slot | None:
        """Return the best slot from `first_s` on. With none that is clear, the pads' first."""
        free_s, flat_m = math.inf, np.zeros((1, len(tracks.pads)))
        is_open, are_taken, times_s = [], [], np.empty(0)
        window_s, begin_s = WINDOW_TICKS * TICK_S, first_s
        while begin_s <= min(first_s + self._rules.longest_delay_s, free_s + self._rules.wait_s):
            if (is_free := ~self._pads.taken(tracks.pads, flat_m, begin_s)[0]).any():
                times_s = np.append(times_s, begin_s + TICK_S * np.flatnonzero(is_free))
                are_taken.append(self._air.taken(tracks.air, tracks.rises_m, begin_s)[:, is_free])
                free_s = times_s[0]
                if not are_taken[-1][0].all():
                    break
            begin_s += window_s
        if not are_taken or free_s > first_s + self._rules.longest_delay_s:
            return None
        is_open = ~np.hstack(are_taken) & (times_s <= free_s + self._rules.wait_s)
        slots = [
            _Slot(float(times_s[own.argmax()]), n) for n, own in enumerate(is_open) if own.any()
        ]
        slots.sort(key=lambda slot: slot.time_s + slot.level * _LEVEL_COST_S)
        allowed = (own for own in slots if self._allows(flight, route, own, from_s, first_s))
        best = next(allowed, _Slot(float(free_s), 0))
        is_busy = self._is_busy(flight.start, flight) or self._is_busy(flight.goal, flight)
        return best._replace(early_s=min(float(free_s) - first_s, self._rules.queue_s) * is_busy)

    def _allows(
        self, flight: Flight, route: Route, slot: _Slot, from_s: float, first_s: float
    ) -> bool:
        """Tell whether a slot's level is free of obstacles, and allowed by the zones' hours."""
        if not slot.level:
            return True
        if not (raised := raised_route(self._mission, route, flight, self._level_m(slot.level))):
            return False
        opens_s, last_s = self._window(flight, raised, from_s)
        return opens_s <= first_s and slot.time_s <= last_s

    def _tracks(self, flight: Flight, route: Route, positions_m: Floats) -> _Tracks:
        settings, step_s = self._mission.settings, self._mission.settings.world.step_s
        flown_m = np.cumsum([0.0, *np.linalg.norm(np.diff(positions_m, axis=0), axis=1)])
        along_m = flown_m - flight.start.column_m
        left_m = flown_m[-1] - flown_m - flight.goal.column_m
        # Near a pad the clearances keep order, and reserving the air too would only idle the pad.
        near_m = settings.column.queue_m
        is_in_the_open = (along_m >= near_m) | (not flight.start.column_m)
        is_in_the_open &= (left_m >= near_m) | (not flight.goal.column_m)
        stride_s = min(self._radius_m / 2.0 / flight.max_speed_mps, self._rules.slack_s)
        steps = np.flatnonzero(is_in_the_open)
        steps = np.append(steps[:: max(int(stride_s / step_s), 1)], steps[-1:])
        air = np.column_stack([steps * step_s, positions_m[steps] / (1.0, 1.0, self._ratio)])
        rises_m = np.zeros((self._rules.levels + 1, len(steps)))
        for level in range(1, len(rises_m)):
            if ramps_m := level_ramps_m(self._mission, route, flight, self._level_m(level)):
                rises_m[level] = np.interp(along_m[steps], *ramps_m) / self._ratio
        holds_s: list[tuple[Place, float, float]] = []
        if flight.start.column_m:
            holds_s.append((flight.start, 0.0, int((along_m <= 0).sum()) * step_s))
        duration_s = (len(positions_m) - 1) * step_s
        if flight.goal.column_m and self._is_busy(flight.goal, flight):  # one follows another down
            top_s = int((left_m > 0).sum()) * step_s
            holds_s.append(
                (flight.goal, top_s - landing_spacing_s(self._mission.packed_settings), top_s)
            )
        elif flight.goal.column_m:
            holds_s.append((flight.goal, int((left_m > near_m).sum()) * step_s, duration_s))
        pads = [
            (time_s, *place.point_m[:2], 0.0)
            for place, from_s, until_s in holds_s
            for time_s in np.arange(from_s, until_s - _PAD_SAMPLE_S, _PAD_SAMPLE_S).tolist()
        ]
        return _Tracks(air, rises_m, np.reshape(pads, (-1, 4)), duration_s)
