"""Departure planning: in timetable order, each flight takes the first free slot and level."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats
from uav_core.mission.flights import Flight, Interval
from uav_core.mission.hours import Trip, passages, take_off_window
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.support import interrupts
from uav_core.vehicle.columns import APPROACH_REACHES
from uav_core.vehicle.motion import reach_m
from uav_planner.levels import raised_route
from uav_planner.reservations import Reservations

FlyAlone = Callable[[Flight, Route], Floats]  # returns the position at each step
RouteFrom = Callable[[int, float], Route]  # for a row's flight, if it may leave from a time on

_PAD_Z_M = -1000.0  # holding a column is reserved as a stay at this height below it
_LEVEL_COST_S = 2.0  # a level up is taken only if it saves more than this


class _Slot(NamedTuple):
    time_s: float
    level_m: float
    track: Floats


def plan_departures(
    mission: Mission, flights: Sequence[Flight], route_from: RouteFrom, fly_alone: FlyAlone
) -> list[Flight]:
    """Return the flights with slots and levels that keep them clear of each other and of zones.

    `mission` must be the onboard one.
    """
    reservations = Reservations(_spacing_m(mission), mission.settings.departures.slack_s)
    planned = list(flights)
    free_from_s: dict[str, float] = {}  # by aircraft
    for row in sorted(range(len(flights)), key=lambda row: flights[row].depart_s):
        interrupts.check()
        flight = flights[row]
        from_s = max(flight.depart_s, free_from_s.get(flight.aircraft, 0.0))
        while True:
            route = route_from(row, from_s)
            slot = _best_slot(mission, reservations, flight, route, from_s, fly_alone)
            if (
                not slot
                or slot.level_m
                or slot.time_s <= _window(mission, flight, route, from_s)[1]
            ):
                break
            from_s = slot.time_s  # a zone closes or opens by then, so it needs another route
        update = {"routed_for_s": from_s if mission.spec.timed_zones else 0.0}
        if slot:
            reservations.reserve(slot.track, slot.time_s)
            update |= {"slot_s": slot.time_s, "level_m": slot.level_m}
            if flight.aircraft:
                lands_s = slot.time_s + slot.track[:, 0].max()
                free_from_s[flight.aircraft] = lands_s + mission.settings.world.step_s
        planned[row] = flight.model_copy(update=update)
    return planned


def _spacing_m(mission: Mission) -> float:
    return mission.settings.departures.spacing * mission.settings.separation.hard_m


def _window(mission: Mission, flight: Flight, route: Route, from_s: float) -> Interval:
    return take_off_window(mission, passages(mission, route, Trip.of(flight)), from_s)


def _best_slot(
    mission: Mission,
    reservations: Reservations,
    flight: Flight,
    route: Route,
    from_s: float,
    fly_alone: FlyAlone,
) -> _Slot | None:
    """Return the earliest free slot. A higher level counts only if the zones' hours allow it."""
    rules, radius_m = mission.settings.departures, _spacing_m(mission)
    best, least_s = None, math.inf
    for level in range(rules.levels + 1 if route.code == Code.OK else 0):
        if least_s <= level * _LEVEL_COST_S:
            break
        if not (raised := raised_route(mission, route, level * radius_m, flight.via_m)):
            continue
        first_s, last_s = _window(mission, flight, raised, from_s)
        if not level:
            earliest_s = first_s
        elif first_s > earliest_s:
            continue
        track = _samples(mission, flight, fly_alone(flight, raised), radius_m)
        wait_s = reservations.least_delay_s(
            track, earliest_s, flight.depart_s, rules.longest_delay_s
        )
        is_allowed = not level or earliest_s + wait_s <= last_s
        if is_allowed and wait_s + level * _LEVEL_COST_S < least_s:
            least_s = wait_s + level * _LEVEL_COST_S
            best = _Slot(earliest_s + wait_s, level * radius_m, track)
    return best


def _samples(mission: Mission, flight: Flight, positions_m: Floats, radius_m: float) -> Floats:
    """Return rows of t, x, y and z: the flight itself, and its hold on each column."""
    settings = mission.settings
    times_s = np.arange(len(positions_m)) * settings.world.step_s
    rows = [np.column_stack([times_s, positions_m])]
    left_m = np.linalg.norm(np.diff(positions_m, axis=0, append=positions_m[-1:]), axis=1)
    left_m = np.cumsum(left_m[::-1])[::-1]
    approach_m = APPROACH_REACHES * reach_m(
        flight.max_speed_mps, mission.limits, mission.packed_settings
    )
    for place, is_held in (
        (flight.start, left_m[0] - left_m <= flight.start.column_m),
        (flight.goal, left_m <= flight.goal.column_m + settings.column.queue_m + approach_m),
    ):
        if place.column_m:
            pad_m = np.tile([*place.point_m[:2], _PAD_Z_M], (is_held.sum(), 1))
            rows.append(np.column_stack([times_s[is_held], pad_m]))
    stride = max(int(radius_m / 2.0 / (flight.max_speed_mps * settings.world.step_s)), 1)
    stride = min(stride, max(int(settings.departures.slack_s / settings.world.step_s), 1))
    return np.vstack([part for own in rows for part in (own[::stride], own[-1:])])
