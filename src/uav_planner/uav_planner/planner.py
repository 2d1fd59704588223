"""The route planner: a straight line if that is clear, and else grid A* and smoothing."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from queue import SimpleQueue
from typing import Any, NamedTuple, cast

import numpy as np

from uav_core.arrays import Floats, Ints
from uav_core.clearance import (
    is_clear_over_ground,
    kept_margin_m,
    over_ground,
    with_height,
    with_own_scratch,
)
from uav_core.mission.clearings import with_clearings
from uav_core.mission.flights import Place, Zone
from uav_core.mission.model import Mission
from uav_core.mission.places import LEAVING_THE_MAP, OutsideError, PlaceError, lifted, locate
from uav_core.mission.routes import NEARLY, Code, Route
from uav_core.numeric.vectors import Vec
from uav_core.support import interrupts
from uav_core.support.cores import usable_cores
from uav_planner.costs import seeks_shortest
from uav_planner.cruise import climbed, cruise_height_m, cut_near_walls, with_ramps
from uav_planner.draping import draped
from uav_planner.grid import Grid, enlarged, has_spare_tiles, make_grid
from uav_planner.heap import ENTRY
from uav_planner.narrows import tightest_m
from uav_planner.search import SearchResult, search, traced_path, visible_cells
from uav_planner.smoothing import smoothed
from uav_planner.successors import open_room_m

_FIRST_EXPANSIONS = 100_000
_WIDE_EXPANSIONS = 200_000
_WIDE_DETOUR = 1.2
_KEPT_NODES = 30_000_000  # a larger grid is dropped between searches, to bound the memory
_MOST_THREADS = 4  # each has a grid of its own
_ROUTES_A_THREAD = 16  # fewer would not pay for that grid

_NO_PATH = Route(Code.NO_PATH, "No path joins the start and the goal: one of them is walled in.")
_NO_MAPPED_PATH = Route(
    Code.NO_PATH,
    "No path over the mapped ground joins the start and the goal: one of them is walled in, or "
    f"the way leads off the map. {LEAVING_THE_MAP}.",
)
_SEARCH_LIMIT = Route(
    Code.SEARCH_LIMIT,
    "The search reached its limit before it found a path. Raise planner.max_expansions or "
    "planner.cell_m.",
)


class RouteRequest(NamedTuple):
    """The arguments of `Planner.route`."""

    start_m: Vec
    goal_m: Vec
    cruise_mps: float

    @classmethod
    def between(cls, start: Place, goal: Place, speed_mps: float) -> "RouteRequest":
        """Ask for a flight's route. One with a take-off or landing column cruises."""
        return cls(start.top_m, goal.top_m, speed_mps * bool(start.column_m or goal.column_m))


class Planner:
    """Plans routes around a mission's buildings and no-fly zones.

    Its answers depend on the mission and the two points alone, never on earlier questions.
    """

    def __init__(self, mission: Mission) -> None:
        self._given_mission, mission = mission, mission.onboard
        # Other threads run while it searches, so it shares no scratch array.
        self._mission, self._space = mission, with_own_scratch(mission.space)
        self._settings = mission.settings.planner
        self._weights = cast(Any, mission.packed_settings)["planner"]
        self._grids: dict[float, Grid] = {}
        self._heap = np.empty(1 << 18, ENTRY)
        self._with_zones: dict[tuple[Zone, ...], Planner] = {}

    @property
    def mission(self) -> Mission:
        """The onboard mission that it plans in, which has the margins for disturbances."""
        return self._mission

    def with_zones(self, zones: tuple[Zone, ...]) -> "Planner":
        """Return a planner for the same city with other zones."""
        if zones is self._mission.spec.zones or zones == self._mission.spec.zones:
            return self
        if zones not in self._with_zones:
            # Each has a grid, so few are kept.
            self._with_zones = dict(list(self._with_zones.items())[-1:])
            self._with_zones[zones] = Planner(self._mission.but(zones=zones))
        return self._with_zones[zones]

    def plan(self, start_m: Vec, goal_m: Vec) -> Route:
        """Check a start and a goal, and return the route between them, columns included.

        The two are taken to be clear of trees and of a crane's guessed reach.
        """
        cleared = with_clearings(self._given_mission, [start_m, goal_m])
        planner = self if cleared is self._given_mission else Planner(cleared)
        return planner._plan(start_m, goal_m)

    def _plan(self, start_m: Vec, goal_m: Vec) -> Route:
        places: list[Place] = []
        for name, point_m, blocked in (
            ("start", start_m, Code.START_BLOCKED),
            ("goal", goal_m, Code.GOAL_BLOCKED),
        ):
            try:
                places.append(locate(self._mission, point_m))
            except PlaceError as error:
                code = Code.OUTSIDE_AIRSPACE if isinstance(error, OutsideError) else blocked
                return Route(code, f"The {name} {error}.")
        speed_mps = self._mission.settings.vehicle.max_speed_mps
        route = self.route(*RouteRequest.between(places[0], places[1], speed_mps))
        return route_through(route.with_columns(*places)) if route.code == Code.OK else route

    def route(self, start_m: Vec, goal_m: Vec, cruise_mps: float = 0.0) -> Route:
        """Return the route between two free points in the airspace, or why there is none.

        It keeps to their heights above the ground. Given the top speed of a flight that takes off
        or lands, it climbs to `airspace.cruise_m` instead, and keeps further from walls.
        """
        start, goal = with_height(self._space, start_m), with_height(self._space, goal_m)
        path = self._cruise(start, goal, cruise_mps) if cruise_mps else self._path(start, goal)
        if path.code != Code.OK:
            return path
        gap_m = self._settings.gap_s * cruise_mps
        points_m = draped(self._space, path.points_m, max(self._clearance_m(1.0), gap_m))
        points_m[[0, -1]] = start_m, goal_m  # exactly, since columns are told by them
        if gap_m:
            points_m = cut_near_walls(self._space, points_m, NEARLY * gap_m)
        return route_through(points_m)

    def _cruise(self, start: Vec, goal: Vec, speed_mps: float) -> Route:
        """As `_path`, at the cruising height, and on a wider way if that is not much longer."""
        height_m = cruise_height_m(self._mission.settings.airspace, start, goal)
        clearance_m = self._clearance_m(1.0)
        tops = [climbed(self._space, end, height_m, clearance_m) for end in (start, goal)]
        scale = math.ceil(self._settings.gap_s * speed_mps / self._settings.clearance_m)
        path = self._wide_path(*tops, scale=scale) if scale > 1 else _NO_PATH
        if path.code != Code.OK or path.length_m > _WIDE_DETOUR * math.dist(*tops):
            narrow = self._path(*tops)
            if path.code != Code.OK or 0 < _WIDE_DETOUR * narrow.length_m < path.length_m:
                path = narrow
        if path.code != Code.OK:
            return self._path(start, goal) if path.code == Code.NO_PATH else path
        points_m = with_ramps(self._space, start, path.points_m, goal, clearance_m)
        return route_through(without_repeats(points_m))

    def _wide_path(self, *ends: Vec, scale: int) -> Route:
        if is_clear_over_ground(self._space, ends[0], ends[1], self._clearance_m(scale)):
            return route_through(np.array(ends))
        result, nodes_m = self.search(scale, (ends[0], ends[1]), _WIDE_EXPANSIONS)
        if result != SearchResult.FOUND:
            return _NO_PATH
        return self._smoothed(scale, [ends[0], *nodes_m, ends[1]])

    def _path(self, start: Vec, goal: Vec) -> Route:
        """Find a way whose points, like these two, hold their height above the ground."""
        if is_clear_over_ground(self._space, start, goal, self._clearance_m(1.0)):
            return route_through(np.array([start, goal]))
        for scale, first, last in self._attempts(start, goal):
            result, nodes_m = self._search_both_ways(scale, first, last)
            if result == SearchResult.AT_LIMIT:
                return _SEARCH_LIMIT
            if result == SearchResult.FOUND:
                return self._smoothed(scale, [start, first, *nodes_m, last, goal])
        margin_m = self._mission.settings.shield.wall_margin_m
        if is_clear_over_ground(self._space, start, goal, margin_m):  # both in one tight spot
            return route_through(np.array([start, goal]))
        return _NO_MAPPED_PATH if self._mission.is_fenced else _NO_PATH

    def _smoothed(self, scale: float, points: list[Any]) -> Route:
        rooms_m = self._clearance_m(scale), self._comfort_m(scale)
        return route_through(smoothed(self._space, without_repeats(np.array(points)), *rooms_m))

    def routes(self, ends_m: Sequence[RouteRequest]) -> list[Route]:
        """Return `route` for each pair of points. Many are planned on several cores."""
        threads = min(usable_cores(), _MOST_THREADS, len(ends_m) // _ROUTES_A_THREAD)
        idle: SimpleQueue[Planner] = SimpleQueue()
        for planner in (self, *(Planner(self._mission) for _ in range(threads - 1))):
            idle.put(planner)

        def planned(first: int) -> list[Route]:
            planner = idle.get()
            try:
                return list(map(planner._route_or_stop, ends_m[first : first + _ROUTES_A_THREAD]))
            finally:
                idle.put(planner)

        if threads < 2:
            return list(map(self._route_or_stop, ends_m))
        with ThreadPoolExecutor(threads) as pool:
            return list(chain(*pool.map(planned, range(0, len(ends_m), _ROUTES_A_THREAD))))

    def _route_or_stop(self, ends_m: RouteRequest) -> Route:
        interrupts.check()
        return self.route(*ends_m)

    def _attempts(self, start_m: Vec, goal_m: Vec) -> Iterator[tuple[float, Vec, Vec]]:
        """Yield ever more laborious tries: the grid's scale, and the two ends of the search."""
        yield 1.0, start_m, goal_m
        raised = (self._lifted(start_m), self._lifted(goal_m))
        if raised != (start_m, goal_m):
            yield 1.0, *raised
        yield 0.5, start_m, goal_m
        if raised != (start_m, goal_m):
            yield 0.5, *raised
        yield 0.25, start_m, goal_m

    def _lifted(self, point: Vec) -> Vec:
        point_m = over_ground(self._space, point)
        margin_m = kept_margin_m(self._space, point_m, self._clearance_m(0.5))
        top_m = lifted(self._mission, point_m, margin_m)
        return point if top_m == point_m else with_height(self._space, top_m)

    def _search_both_ways(
        self, scale: float, start_m: Vec, goal_m: Vec
    ) -> tuple[SearchResult, Floats]:
        """Search from each end in turn: a walled-in one is soon exhausted, the other never."""
        limit = self._settings.max_expansions
        tries = [(1, min(_FIRST_EXPANSIONS, limit))]
        if limit > _FIRST_EXPANSIONS:
            tries += [(-1, min(4 * _FIRST_EXPANSIONS, limit)), (1, limit)]
        for direction, expansions in tries:
            first_m, last_m = (start_m, goal_m)[::direction]
            verdict, nodes_m = self.search(scale, (first_m, last_m), expansions)
            if verdict != SearchResult.AT_LIMIT:
                break
        return verdict, nodes_m[::direction]

    def search(
        self,
        scale: float,
        ends_m: tuple[Vec, Vec],
        max_expansions: int,
        cells: tuple[Ints, Ints] | None = None,
    ) -> tuple[SearchResult, Floats]:
        """Run A* and return its nodes. By default it joins the cells that the ends can see."""
        grid = self._grid(scale)
        while True:
            if has_spare_tiles(grid):
                start_m, goal_m = ends_m
                cells = cells or (
                    visible_cells(grid, self._space, start_m),
                    visible_cells(grid, self._space, goal_m),
                )
                if not len(cells[1]):
                    return SearchResult.EXHAUSTED, np.empty((0, 3))
                verdict, last = search(
                    grid, self._space, self._heap, ends_m, cells, self._weights, max_expansions
                )
            else:
                verdict = SearchResult.GRID_FULL
            if verdict == SearchResult.GRID_FULL:
                grid = self._grids[scale] = enlarged(grid)
            elif verdict == SearchResult.HEAP_FULL:
                self._heap = np.empty(4 * len(self._heap), ENTRY)
            elif verdict == SearchResult.FOUND:
                return verdict, traced_path(grid, last)
            else:
                return verdict, np.empty((0, 3))

    def _grid(self, scale: float) -> Grid:
        if scale not in self._grids or len(self._grids[scale].nodes) > _KEPT_NODES:
            cell_m, clearance_m = scale * self._settings.cell_m, self._clearance_m(scale)
            is_shortest = seeks_shortest(self._weights)
            open_m = open_room_m(clearance_m, cell_m) + 1.0
            comfort_m = open_m if is_shortest else self._comfort_m(scale)
            self._grids[scale] = make_grid(self._space, cell_m, clearance_m, comfort_m)
        return self._grids[scale]

    def _comfort_m(self, scale: float) -> float:
        """Return the distance from walls at which nearness stops costing."""
        return self._clearance_m(max(scale, 1.0)) + self._settings.proximity_m

    def _clearance_m(self, scale: float) -> float:
        """Return the clearance at a grid scale, which always exceeds the shield's margin."""
        settings = self._mission.settings
        wall_m = settings.separation.wall_m
        spare_m = scale * (self._settings.clearance_m - wall_m)
        return max(wall_m + spare_m, tightest_m(self._mission.packed_settings))


def without_repeats(points_m: Floats) -> Floats:
    """Drop consecutive duplicates from (n, 3) points, but keep at least the two ends."""
    is_new = np.diff(points_m, axis=0, prepend=np.nan).any(axis=1)
    return points_m[is_new] if is_new.sum() > 1 else points_m[[0, -1]]


def route_through(points_m: Floats) -> Route:
    """Return the successful route through (n, 3) waypoints."""
    length_m = Route(Code.OK, "", points_m).length_m
    return Route(Code.OK, f"Found a path of {length_m:.0f} m.", points_m)
