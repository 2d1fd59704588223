"""Departure planning: in timetable order, each flight takes the first free slot and level."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from uav_core.arrays import Floats
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.support import interrupts
from uav_core.vehicle.columns import APPROACH_REACHES
from uav_core.vehicle.motion import reach_m
from uav_planner.levels import raised_route
from uav_planner.reservations import Reservations

FlyAlone = Callable[[Flight, Route], Floats]  # returns the position at each step

_PAD_Z_M = -1000.0  # holding a column is reserved as a stay at this height below it
_LEVEL_COST_S = 2.0  # a level up is taken only if it saves more than this


def plan_departures(
    mission: Mission, flights: Sequence[Flight], routes: Sequence[Route], fly_alone: FlyAlone
) -> list[Flight]:
    """Return the flights with take-off slots and levels that keep them clear of each other.

    `mission` must be the onboard one.
    """
    rules = mission.settings.departures
    radius_m = rules.spacing * mission.settings.separation.hard_m
    reservations, planned = Reservations(radius_m, rules.slack_s), list(flights)
    free_from_s: dict[str, float] = {}  # by aircraft
    for row in sorted(range(len(flights)), key=lambda row: flights[row].depart_s):
        interrupts.check()
        flight, best = flights[row], None
        earliest_s = max(flight.depart_s, free_from_s.get(flight.aircraft, 0.0))
        least_s = math.inf
        for level in range(rules.levels + 1 if routes[row].code == Code.OK else 0):
            if least_s <= level * _LEVEL_COST_S:
                break
            if not (route := raised_route(mission, routes[row], level * radius_m)):
                continue
            track = _samples(mission, flight, fly_alone(flight, route), radius_m)
            wait_s = reservations.least_delay_s(
                track, earliest_s, flight.depart_s, rules.longest_delay_s
            )
            if wait_s + level * _LEVEL_COST_S < least_s:
                least_s, best = wait_s + level * _LEVEL_COST_S, (track, earliest_s + wait_s, level)
        if best:
            track, slot_s, level = best
            reservations.reserve(track, slot_s)
            planned[row] = flight.model_copy(update={"slot_s": slot_s, "level_m": level * radius_m})
            if flight.aircraft:
                free_from_s[flight.aircraft] = (
                    slot_s + track[:, 0].max() + mission.settings.world.step_s
                )
    return planned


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
