"""When a route passes the zones that have hours, and so when it may be flown.

The planner and the world judge by these same functions. `mission` is always the onboard one, and
a zone is known by its index in `spec.timed_zones`.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from uav_core.airspace.obstacles import CELL_M, Space
from uav_core.arrays import Floats, Record
from uav_core.clearance import meets_obstacle, obstacles_near
from uav_core.mission.flights import FOREVER_S, Flight, Interval, Zone
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.mission.timing import leg_times_s
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, as_vec, between, distance, vec
from uav_core.vehicle.phases import AT_START

GUARD_S = 10.0  # the shield keeps UAVs out of a zone from so long before it closes

_MARGIN_SHARE = 1.2  # of the shield's margin; every planned route keeps more
_PIECE_M = CELL_M / 2


class Allowance(NamedTuple):
    """How far from its timing at top speed a flight is assumed to stray."""

    early_s: float
    late_s: float
    stretch: float  # on the time that it needs to pass a zone
    goal_stretch: float  # on the time that it needs to reach a goal in one


# A flight may leave only with more to spare than it needs in the air, so few are turned away.
BEFORE_TAKE_OFF = Allowance(8.0, GUARD_S + 10.0, 1.25, 1.75)
IN_FLIGHT = Allowance(0.0, GUARD_S + 3.0, 1.1, 1.1)


class Trip(NamedTuple):
    """What a route and its timing need to know of its flight."""

    speed_mps: float
    climb_mps: float
    start_column_m: float  # 0 once it has left that column
    goal_column_m: float
    goal_m: Vec
    via_m: tuple[Vec, ...] = ()  # those still to pass

    @classmethod
    def of(cls, mission: Mission, flight: Flight) -> "Trip":
        """Describe a flight that has not left yet."""
        start, goal = flight.start, flight.goal
        speeds_mps = flight.max_speed_mps, mission.vehicle_of(flight).max_climb_mps
        return cls(*speeds_mps, start.column_m, goal.column_m, goal.point_m, flight.via_m)

    @classmethod
    def of_uav(cls, uav: Record, via_m: tuple[Vec, ...] = ()) -> "Trip":
        """Describe what is left of the flight in a UAV record."""
        column_m = float(uav["start_column_m"]) * bool(AT_START[uav["phase"]])
        speeds_mps = float(uav["max_speed_mps"]), float(uav["limits"]["max_climb_mps"])
        return cls(*speeds_mps, column_m, float(uav["goal_column_m"]), as_vec(uav["goal_m"]), via_m)


class Passage(NamedTuple):
    """A route's first entry into a zone and last exit from it, in seconds at top speed."""

    zone: int
    enters_s: float
    leaves_s: float  # for a goal in the zone, this includes the time to turn back from there
    holds_start: bool
    holds_goal: bool

    def span_s(self, allowance: Allowance, flown_s: float = 0.0) -> Interval:
        """Return how soon and how late it may be in the zone, from `flown_s` along the route."""
        stretch = allowance.goal_stretch if self.holds_goal else allowance.stretch
        soonest_s = max(self.enters_s - flown_s - allowance.early_s, 0.0)
        return soonest_s, stretch * (self.leaves_s - flown_s) + allowance.late_s


def route_time_s(uav: Record, due_step: int, step_s: float) -> float:
    """Return the time for which a new route is planned, given the step when it takes effect."""
    is_waiting = uav["departed_step"] < 0
    return step_s * int(max(due_step, *(is_waiting * uav[n] for n in ("depart_step", "slot_step"))))


def next_closure(zone: Zone, time_s: float) -> Interval:
    """Return a zone's first closed interval that ends after a time; if none does, infinities."""
    index = bisect_right(zone.closed_s, time_s, key=lambda interval: interval[1])
    return zone.closed_s[index] if index < len(zone.closed_s) else (math.inf, math.inf)


def waypoint_times_s(mission: Mission, route: Route, trip: Trip) -> Floats:
    """Return the least time from take-off, or from the route's start, to each of its waypoints."""
    climb_mps, settings = min(trip.climb_mps, trip.speed_mps), mission.packed_settings
    legs_s = leg_times_s(route.points_m, trip.speed_mps, climb_mps, mission.space, settings)
    return np.cumsum([trip.start_column_m / climb_mps, *legs_s])


def passages(mission: Mission, route: Route, trip: Trip) -> list[Passage]:
    """Return a route's passages through the zones that have hours, with its columns."""
    zones, settings = mission.spec.timed_zones, mission.settings
    if not zones or route.code != Code.OK:
        return []
    space, margin_m = mission.timed_space, _MARGIN_SHARE * settings.shield.wall_margin_m
    times_s, spans_s = waypoint_times_s(mission, route, trip), np.full((len(zones), 2), np.nan)
    _mark_spans(space, route.points_m, times_s, margin_m, spans_s)

    def zones_at(top_m: Vec, column_m: float) -> set[int]:
        reach_m = margin_m + bool(column_m) * max(
            settings.column.radius_m, settings.column.overlap_m
        )
        pad_m = (top_m[0], top_m[1], top_m[2] - column_m)
        near = obstacles_near(space, pad_m, top_m, reach_m).tolist()
        return {zone for zone in near if meets_obstacle(space, zone, pad_m, top_m, reach_m)}

    at_start = zones_at(as_vec(route.points_m[0]), trip.start_column_m)
    at_goal = zones_at(as_vec(route.points_m[-1]), trip.goal_column_m)
    lands_s = times_s[-1] + trip.goal_column_m / trip.climb_mps
    found = []
    for zone in sorted({*np.flatnonzero(spans_s[:, 1] >= 0).tolist(), *at_start, *at_goal}):
        enters_s, leaves_s = spans_s[zone]
        if zone in at_start:
            enters_s, leaves_s = 0.0, np.fmax(leaves_s, times_s[0])
        if zone in at_goal:
            depth_m = zones[zone].outline.boundary.distance(shapely.Point(trip.goal_m[:2]))
            enters_s, leaves_s = np.fmin(enters_s, times_s[-1]), lands_s + depth_m / trip.speed_mps
        ends = zone in at_start, zone in at_goal
        found.append(Passage(zone, float(enters_s), float(leaves_s), *ends))
    return found


@kernel
def _mark_spans(
    space: Space, points_m: Floats, times_s: Floats, margin_m: float, spans_s: Floats
) -> None:
    for leg in range(len(points_m) - 1):
        a, b, leg_s = vec(points_m[leg]), vec(points_m[leg + 1]), times_s[leg + 1] - times_s[leg]
        pieces = 1 + int(distance(a, b) / _PIECE_M)
        for piece in range(pieces):
            start, end = between(a, b, piece / pieces), between(a, b, (piece + 1) / pieces)
            for zone in obstacles_near(space, start, end, margin_m):
                if meets_obstacle(space, zone, start, end, margin_m):
                    if math.isnan(spans_s[zone, 0]):
                        spans_s[zone, 0] = times_s[leg] + leg_s * piece / pieces
                    spans_s[zone, 1] = times_s[leg] + leg_s * (piece + 1) / pieces


def next_ban(mission: Mission, zone: int, span_s: Interval, time_s: float) -> Interval:
    """Return the first interval, not over at a time, in which a flight may not set out for a zone.

    `span_s` is how soon and how late after setting out it may be in there.
    """
    closures = mission.spec.timed_zones[zone].closed_s
    index = bisect_right(closures, time_s, key=lambda closure: closure[1] - span_s[0])
    if index == len(closures):
        return math.inf, math.inf
    closes_s, opens_s = closures[index]
    return closes_s - span_s[1], opens_s - span_s[0] if opens_s < FOREVER_S else math.inf


def banned(
    mission: Mission, found: Iterable[Passage], allowance: Allowance, time_s: float
) -> list[Passage]:
    """Return the passages that could meet a closed zone, if the route is begun at this time."""
    return [p for p in found if next_ban(mission, p.zone, p.span_s(allowance), time_s)[0] <= time_s]


def take_off_window(mission: Mission, found: Sequence[Passage], from_s: float) -> Interval:
    """Return the first and last time, from `from_s` on, to take off on a route with these passages.

    The window ends when a zone on the route is about to close, or one beside it opens, since a
    shorter route may then exist. With no such time, both are infinite.
    """
    while from_s < math.inf:
        bans = [next_ban(mission, p.zone, p.span_s(BEFORE_TAKE_OFF), from_s) for p in found]
        if in_force := [until_s for since_s, until_s in bans if since_s <= from_s]:
            from_s = max(in_force)
            continue
        passed, zones = {passage.zone for passage in found}, enumerate(mission.spec.timed_zones)
        openings_s = (next_closure(zone, from_s)[1] for n, zone in zones if n not in passed)
        return from_s, min([math.inf, *(since_s for since_s, _ in bans), *openings_s])
    return math.inf, math.inf
