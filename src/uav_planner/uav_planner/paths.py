"""Finding a path between two free points, by ever more laborious means.

Points here hold their height above the ground.
"""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import is_clear_over_ground, kept_margin_m, over_ground, with_height
from uav_core.mission.model import Mission
from uav_core.mission.places import LEAVING_THE_MAP, lifted
from uav_core.mission.routes import Code, Route, path_length_m
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import Vec, store, vec
from uav_planner.floor_plans import FloorPlans
from uav_planner.grids import Grids
from uav_planner.search import SearchResult
from uav_planner.smoothing import keeps_clear, smoothed, widened

_QUICK_EXPANSIONS = 10_000  # most trips take fewer
_WIDE_EXPANSIONS = 200_000
_TURNS = [100_000, 400_000]
_VOXEL_TURNS = [20_000, 20_000, 200_000, 200_000, 1_500_000, 1_500_000]
_HASTE = 1.0  # the excess length that a search may take once a careful one has hit its limit
_SQUEEZE = 1.02  # of the shield's margin

_WALLED_IN = Route(Code.NO_PATH, "No path joins the start and the goal: one of them is walled in.")
_WALLED_IN_OR_OFF_THE_MAP = Route(
    Code.NO_PATH,
    "No path over the mapped ground joins the start and the goal: one of them is walled in, or "
    f"the way leads off the map. {LEAVING_THE_MAP}.",
)
_NOT_FOUND = Route(
    Code.NO_PATH,
    "No path was found between the start and the goal. If a narrow one exists, lower "
    "planner.cell_m and planner.clearance_m.",
)
_SEARCH_LIMIT = Route(
    Code.SEARCH_LIMIT,
    "The search reached its limit before it found a path. Raise planner.max_expansions or "
    "planner.cell_m.",
)


class Pathfinder:
    """Finds paths in an onboard mission: on grids, and where those do badly, on floor plans."""

    def __init__(self, mission: Mission, space: Space) -> None:
        self._mission, self._space, self.grids = mission, space, Grids(mission, space)
        self._settings = mission.settings.planner
        self._seeks_short = self._settings.longest_detour < 1
        self._least_m = _SQUEEZE * mission.settings.shield.wall_margin_m

    @cached_property
    def _plans(self) -> FloorPlans:
        return FloorPlans(self._space)

    @property
    def _walled_in(self) -> Route:
        return _WALLED_IN_OR_OFF_THE_MAP if self._mission.is_fenced else _WALLED_IN

    def path(self, start: Vec, goal: Vec) -> Route:
        """Return a path that keeps the planner's clearance if it can, or why there is none."""
        if is_clear_over_ground(self._space, start, goal, self.grids.clearance_m(1.0)):
            return route_through(np.array([start, goal]))
        is_maze = self._seeks_short and self.grids.follow_voxels and self._plans.are_enough
        if is_maze and (path := self._among_walls(start, goal)):
            return path
        verdict, nodes_m = self.grids.search_in_turns(1.0, (start, goal), [_QUICK_EXPANSIONS])
        if verdict == SearchResult.FOUND:
            return self._without_detour(self._smoothed(1.0, [start, nodes_m, goal]), start, goal)
        if verdict == SearchResult.AT_LIMIT and self._settings.max_expansions <= _QUICK_EXPANSIONS:
            return _SEARCH_LIMIT
        path = self._hard_path(start, goal)
        margin_m = self._mission.settings.shield.wall_margin_m
        if path.code == Code.NO_PATH and is_clear_over_ground(self._space, start, goal, margin_m):
            return route_through(np.array([start, goal]))  # both lie in one tight spot
        return path

    def wide_path(self, start: Vec, goal: Vec, scale: int) -> Route:
        """Return a path that keeps a multiple of the clearance, if one is found soon."""
        clearance_m = self.grids.clearance_m(scale)
        if is_clear_over_ground(self._space, start, goal, clearance_m):
            return route_through(np.array([start, goal]))
        verdict, nodes_m = self.grids.search(scale, (start, goal), _QUICK_EXPANSIONS)
        if verdict == SearchResult.AT_LIMIT and self._plans.let_pass(start, goal, clearance_m):
            verdict, nodes_m = self.grids.search(scale, (start, goal), _WIDE_EXPANSIONS)
        if verdict != SearchResult.FOUND:
            return _NOT_FOUND
        return self._smoothed(scale, [start, nodes_m, goal])

    def _without_detour(self, path: Route, start: Vec, goal: Vec) -> Route:
        """Return this path, or a much shorter one where the map allows a quick search for it."""
        worth_m = path.length_m / (1 + self._settings.longest_detour)
        if worth_m <= math.dist(start, goal):
            return path
        if self._plans.are_enough:
            other = self._among_walls(start, goal, worth_m)
        else:
            other = self._among_voxels(start, goal) if self.grids.follow_voxels else None
        return other if other and other.length_m < path.length_m else path

    def _among_walls(self, start: Vec, goal: Vec, under_m: float = math.inf) -> Route | None:
        """Return the way at full clearance, or at half if that is much shorter."""
        tight = self._on_plan(start, goal, self.grids.clearance_m(0.5))
        if not tight or tight.length_m >= under_m:
            return None
        longest_m = (1 + self._settings.longest_detour) * tight.length_m
        for scale in (1.0, 0.5):
            clearance_m = self.grids.clearance_m(scale)
            if path := self._on_plan(start, goal, clearance_m) if scale == 1 else tight:
                for own in (self._eased(path.points_m, clearance_m), path):
                    if own.length_m <= longest_m:
                        return own
        return tight

    def _on_plan(self, start: Vec, goal: Vec, clearance_m: float) -> Route | None:
        return self._if_clear(self._plans.among_walls(start, goal, clearance_m), clearance_m)

    def _if_clear(self, way_m: Floats | None, clearance_m: float) -> Route | None:
        """A floor plan leaves out lower obstacles and the lie of the land, so test its way."""
        if way_m is None or not len(way_m):
            return None
        way_m = without_repeats(way_m)
        return route_through(way_m) if keeps_clear(self._space, way_m, clearance_m) else None

    def _eased(self, way_m: Floats, clearance_m: float) -> Route:
        """Give a taut way more room where there is some, and drop the corners that it can spare."""
        comfort_m = self.grids.comfort_m(1.0)
        way_m = widened(
            self._space, way_m, clearance_m, (self.grids.clearance_m(1) + comfort_m) / 2
        )
        return route_through(smoothed(self._space, way_m, clearance_m, comfort_m))

    def _among_voxels(self, start: Vec, goal: Vec) -> Route | None:
        for excess in (self._settings.longest_detour, _HASTE):
            verdict, nodes_m = self.grids.search_in_turns(1.0, (start, goal), _VOXEL_TURNS, excess)
            if verdict != SearchResult.AT_LIMIT:
                break
        is_found = verdict == SearchResult.FOUND
        return self._smoothed(1.0, [start, nodes_m, goal]) if is_found else None

    def _hard_path(self, start: Vec, goal: Vec) -> Route:
        """Find a path that a short search has not, or show that there is none."""
        if (
            self._seeks_short
            and self._plans.are_enough
            and (path := self._among_walls(start, goal))
        ):
            return path
        if not self._plans.let_pass(start, goal, self._least_m):
            return self._walled_in
        if (
            self._seeks_short
            and self.grids.follow_voxels
            and (path := self._among_voxels(start, goal))
        ):
            return path
        failure = _NOT_FOUND
        for scale, first, last in self._attempts(start, goal):
            verdict, nodes_m = self.grids.search_in_turns(scale, (first, last), _TURNS)
            if verdict == SearchResult.AT_LIMIT:
                if self._is_cut_off(start, goal):
                    return self._walled_in
                limit = self._settings.max_expansions
                verdict, nodes_m = self.grids.search(scale, (first, last), limit)
            if verdict == SearchResult.FOUND:
                return self._smoothed(scale, [start, first, nodes_m, last, goal])
            if verdict == SearchResult.AT_LIMIT:
                failure = _SEARCH_LIMIT
                break
        if self._is_cut_off(start, goal):
            return self._walled_in
        return self._through_a_gap(start, goal) or failure

    def _is_cut_off(self, start: Vec, goal: Vec) -> bool:
        way_m = self._plans.by_storeys(start, goal, self._least_m)
        return way_m is not None and not len(way_m)

    def _through_a_gap(self, start: Vec, goal: Vec) -> Route | None:
        """Return a way on the floor plans, with the most clearance of a few."""
        clearances_m = {self.grids.clearance_m(scale) for scale in (1.0, 0.5, 0.35, 0.0)}
        for clearance_m in sorted({*clearances_m, self._least_m}, reverse=True):
            by_storeys = partial(self._plans.by_storeys, is_thorough=clearance_m == self._least_m)
            for way in (self._plans.among_walls, by_storeys):
                if path := self._if_clear(way(start, goal, clearance_m), clearance_m):
                    return self._eased(path.points_m, clearance_m)
        return None

    def _attempts(self, start: Vec, goal: Vec) -> Iterator[tuple[float, Vec, Vec]]:
        """Yield the searches that the walls leave a chance: the grid's scale, and the two ends."""
        raised = (self._lifted(start), self._lifted(goal))
        for scale in (1.0, 0.5):
            for first, last in dict.fromkeys([(start, goal), raised]):
                if self._plans.let_pass(first, last, 0.97 * self.grids.kept_m(scale)):
                    yield scale, first, last

    def _lifted(self, point: Vec) -> Vec:
        point_m = over_ground(self._space, point)
        margin_m = kept_margin_m(self._space, point_m, self.grids.clearance_m(0.5))
        top_m = lifted(self._mission, point_m, margin_m)
        return point if top_m == point_m else with_height(self._space, top_m)

    def _smoothed(self, scale: float, points: list[Any]) -> Route:
        rooms_m = self.grids.kept_m(scale), self.grids.comfort_m(scale)
        return route_through(smoothed(self._space, without_repeats(np.vstack(points)), *rooms_m))


def without_repeats(points_m: Floats) -> Floats:
    """Drop consecutive duplicates from (n, 3) points, but keep at least the two ends."""
    return _without_repeats(np.ascontiguousarray(points_m, float))


@allocating_kernel
def _without_repeats(points_m: Floats) -> Floats:
    kept_m, count = np.empty((len(points_m) + 1, 3)), 0
    for index in range(len(points_m)):
        store(kept_m[count], vec(points_m[index]))
        count += index == 0 or vec(points_m[index]) != vec(points_m[index - 1])
    store(kept_m[count], vec(points_m[-1]))
    return kept_m[: max(count, 2)]


def route_through(points_m: Floats) -> Route:
    """Return the successful route through (n, 3) waypoints."""
    length_m = path_length_m(np.ascontiguousarray(points_m, float))
    return Route(Code.OK, f"Found a path of {length_m:.0f} m.", points_m)
