"""Planned routes, and points along them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.mission.flights import Place
from uav_core.numeric.kernels import allocating_kernel, kernel, unsigned
from uav_core.numeric.vectors import (
    TINY,
    ZERO,
    Vec,
    between,
    clamp,
    distance,
    dot,
    store,
    sub,
    unit,
    vec,
)

RouteKey = tuple[int, int, int]  # episode, UAV, revision

# A waypoint is x, y, z and the distance along the route, in metres. The tracker notes beside that
# the speed for its corner and the top speed along its leg, with the UAV's for which they hold.
CORNER_MPS, LEG_MPS, NOTED_FOR_MPS = 4, 5, 6
REVERSAL_M, _WIDTH = 7, 8  # how far along the route it next turns back on itself; or infinity
_REVERSING = -0.3  # the cosine of such a turn
_SAME_M = 1e-4
NEARLY = 0.95  # of the gap that a cruising flight keeps from walls, this is enough


class Code(IntEnum):
    """The planner's result codes: success, or why there is no route."""

    OK = 0
    OUTSIDE_AIRSPACE = 1
    START_BLOCKED = 2
    GOAL_BLOCKED = 3
    NO_PATH = 4
    SEARCH_LIMIT = 5


@dataclass(frozen=True)
class Route:
    """A planner's answer: a code, a sentence for users, and the reference path (eq. 21).

    `points_m` holds the (n, 3) waypoints in the map frame. It is empty unless the code is OK.
    In a group, `times_s` says when the UAV reaches and leaves each of the first waypoints.
    """

    code: Code
    message: str
    points_m: Floats = field(default_factory=lambda: np.empty((0, 3)))
    times_s: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @cached_property
    def arcs_m(self) -> Floats:
        """The distance along the route to each waypoint."""
        arcs_m = np.zeros(len(self.points_m))
        _fill_arcs(np.array(self.points_m, float, order="C"), arcs_m)
        return arcs_m

    @cached_property
    def length_m(self) -> float:
        """The length of the route along its legs, in metres."""
        return path_length_m(np.array(self.points_m, float, order="C"))

    @property
    def ordered_m(self) -> float:
        """The length of the part that has `times_s`."""
        return float(self.arcs_m[: len(self.times_s)].max(initial=0.0))

    def beyond_m(self, arc_m: float) -> Floats:
        """Return the waypoints from this distance along the route."""
        if not len(self.points_m):
            return self.points_m
        return np.vstack([self.points_at_m([arc_m]), self.points_m[self.arcs_m > arc_m]])

    def points_at_m(self, arcs_m: ArrayLike) -> Floats:
        """Return the (n, 3) points at these distances along the route."""
        along_m = np.asarray(arcs_m, float)
        return np.column_stack([np.interp(along_m, self.arcs_m, axis) for axis in self.points_m.T])

    def via_arcs_m(self, via_m: Iterable[Vec]) -> list[float]:
        """Return how far along the route each via point lies; infinity for one that it lacks."""
        arcs_m, first = [], 0
        for point_m in via_m:
            found = np.flatnonzero(np.abs(self.points_m[first:] - point_m).max(axis=1) < _SAME_M)
            first += found[0] if len(found) else len(self.points_m)
            arcs_m.append(float(self.arcs_m[first]) if len(found) else np.inf)
        return arcs_m

    def with_columns(self, start: Place | None, goal: Place | None) -> Floats:
        """Return the waypoints from pad to pad."""
        if self.code != Code.OK:
            return self.points_m
        before = [start.point_m] if start and start.column_m else []
        after = [goal.point_m] if goal and goal.column_m else []
        return np.array([*before, *self.points_m, *after])


class RouteTable:
    """Every route received, with those in force packed into one array for kernels."""

    def __init__(self) -> None:
        self.routes: dict[RouteKey, Route] = {}
        self.waypoints = np.empty((256, _WIDTH))
        self._used = 0

    def add(self, routes: Mapping[RouteKey, Route]) -> None:
        """Store new routes. A known one never changes, even if a restarted planner resends it."""
        for key, route in routes.items():
            self.routes.setdefault(key, route)

    def in_force(self, uavs: Records, row: int) -> Route | None:
        """Return the route that a row's UAV flies now, or None if it has not come yet."""
        return self.routes.get(_key_in_force(uavs, row))

    def load(self, uavs: Records, rows: Iterable[int]) -> bool:
        """Point each row at its route in force. Return False if one has not come yet."""
        for row in rows:
            route = self.in_force(uavs, row)
            if route is None:
                return False
            end = self._used + len(route.points_m)
            if end > len(self.waypoints):
                self.waypoints = np.resize(self.waypoints, (2 * end, _WIDTH))
            _load(uavs, row, route.points_m, route.arcs_m, self.waypoints, self._used)
            self._used = end
        return True


def route_key(uav: Record, revision_field: str) -> RouteKey:
    """Return the key of a UAV's route, by its `route_revision` or its `asked_revision`."""
    return (int(uav["episode"]), int(uav["uav"]), int(uav[revision_field]))


@kernel
def path_length_m(points_m: Floats) -> float:
    """Return the length of the straight legs between (n, 3) points."""
    length_m = 0.0
    for index in range(1, len(points_m)):
        length_m += distance(vec(points_m[index - 1]), vec(points_m[index]))
    return length_m


@kernel
def _fill_arcs(points_m: Floats, arcs_m: Floats) -> None:
    for index in range(1, len(points_m)):
        arcs_m[index] = arcs_m[index - 1] + distance(vec(points_m[index]), vec(points_m[index - 1]))


@kernel
def _key_in_force(uavs: Records, row: int) -> RouteKey:
    return (uavs[row].episode, uavs[row].uav, uavs[row].route_revision)


@kernel
def _load(
    uavs: Records, row: int, points_m: Floats, arcs_m: Floats, waypoints: Floats, first: int
) -> None:
    for index in range(len(points_m)):
        store(waypoints[first + index], vec(points_m[index]))
        waypoints[first + index, 3], waypoints[first + index, NOTED_FOR_MPS] = arcs_m[index], 0.0
    reversal_m, onward = np.inf, ZERO
    for index in range(len(points_m) - 1, 0, -1):
        waypoints[first + index, REVERSAL_M] = reversal_m
        inward = unit(sub(vec(points_m[index]), vec(points_m[index - 1])))
        reversal_m = arcs_m[index] if dot(inward, onward) < _REVERSING else reversal_m
        onward = onward if inward == ZERO else inward
    waypoints[first, REVERSAL_M] = reversal_m
    uav = uavs[row]
    uav.first_waypoint, uav.last_waypoint = first, first + len(points_m) - 1
    uav.loaded_revision, uav.leg, uav.leg_to_m = uav.route_revision, -1, -np.inf


@kernel
def waypoint(waypoints: Floats, index: int) -> Vec:
    """Return the position of one waypoint of `RouteTable.waypoints`, in metres."""
    return vec(waypoints[unsigned(index)])


@kernel
def leg_at(uav: Record, waypoints: Floats, arc_m: float) -> int:
    """Return the waypoint that begins the leg at this distance along the UAV's route."""
    if uav.leg_from_m <= arc_m < uav.leg_to_m:
        return int(uav.leg)
    low, high = uav.first_waypoint, uav.last_waypoint
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if waypoints[middle, 3] <= arc_m else (low, middle)
    return int(low)


@kernel
def point_at(uav: Record, waypoints: Floats, arc_m: float) -> Vec:
    """Return the point at this distance along the UAV's route, or the nearer end."""
    leg = leg_at(uav, waypoints, arc_m)
    share = (arc_m - waypoints[leg, 3]) / max(waypoints[leg + 1, 3] - waypoints[leg, 3], TINY)
    return between(waypoint(waypoints, leg), waypoint(waypoints, leg + 1), clamp(share, 0.0, 1.0))


@allocating_kernel
def points_ahead(uavs: Records, rows: Ints, waypoints: Floats, arcs_m: Floats) -> Floats:
    """Return (rows, k, 3) points at the (rows, k) distances along each row's route."""
    points = np.empty((arcs_m.shape[0], arcs_m.shape[1], 3))
    for index, row in enumerate(rows):
        for k in range(arcs_m.shape[1]):
            store(points[index, k], point_at(uavs[row], waypoints, arcs_m[index, k]))
    return points
