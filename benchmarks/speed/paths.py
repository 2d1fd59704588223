"""The rows that plan paths."""

from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np

from benchmarks.speed import work
from benchmarks.speed.contest import NotMeasuredError, Row, Side
from benchmarks.speed.side import Lap, Run, timed
from uav_core.city.model import City
from uav_core.clearance import is_clear
from uav_core.mission.model import Mission, empty_mission
from uav_core.mission.routes import Code
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.settings import Settings
from uav_planner.grid import Grid, column_of, enlarged, has_spare_tiles, make_grid
from uav_planner.heap import ENTRY
from uav_planner.planner import Planner
from uav_planner.search import search, traced_path
from uav_planner.successors import open_room_m
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.trips import NoPlaceError, TaskArea, first_found

_QUERIES = 21
_SLACK = 0.02
_TRIP_M, _TRIP_SLACK_M = 1500.0, 25.0
_MOST_NODES = 20_000_000  # the peers hold the whole grid
_DISTANCE_ONLY = {f"planner.{name}_weight": 0 for name in ("altitude", "turn", "proximity")}
_EXACT = {"planner.heuristic_weight": 1}
_PLANNERS = {
    "weighted, cold": {},
    "exact, cold": _EXACT,
    "exact, distance only, cold": _DISTANCE_ONLY | _EXACT,
}


def _mission(folder: Path) -> Mission:
    return suite_mission(work.city_of(folder), Settings(), "speed")


def _whole_grid(mission: Mission) -> tuple[Grid, Any]:
    """Return the grid with every node measured, and which of them are free."""
    planner = mission.settings.planner
    comfort_m = open_room_m(planner.clearance_m, planner.cell_m) + 1.0
    grid = make_grid(mission.space, planner.cell_m, planner.clearance_m, comfort_m)
    if np.prod(grid.shape) > _MOST_NODES:
        raise NotMeasuredError(f"the city's grid has over {_MOST_NODES:,} nodes")
    columns = np.empty(grid.shape[:2], np.int64)
    for x, y in np.ndindex(columns.shape):
        grid = grid if has_spare_tiles(grid) else enlarged(grid)
        columns[x, y] = column_of(grid, mission.space, x, y)
    rooms_m = grid.nodes["room_m"].reshape(-1, grid.shape[2])[columns]
    return grid if has_spare_tiles(grid) else enlarged(grid), rooms_m >= planner.clearance_m


def _ends_m(given: dict[str, Any], lap: int) -> tuple[Vec, Vec]:
    start_m, goal_m = given["corner_m"] + given["ends"][lap] * given["cell_m"]
    return as_vec(start_m), as_vec(goal_m)


def prepare(folder: Path, city: str) -> None:
    """Draw ends as the suites do: low among the buildings, with one across their straight line."""
    work.save_city(folder, city)
    mission, rng = _mission(folder), np.random.default_rng(0)
    (grid, free), area = _whole_grid(mission), TaskArea(mission, Planner(mission))

    def draw() -> Any:
        spots_m = np.array([area.spot(rng), area.spot(rng)])
        cells = np.round((spots_m - grid.corner_m) / grid.cell_m).astype(np.int64)
        ends_m = grid.corner_m + cells * grid.cell_m
        start_m, goal_m = map(as_vec, ends_m)
        is_sound = (
            abs(np.linalg.norm(ends_m[0] - ends_m[1]) - _TRIP_M) < _TRIP_SLACK_M
            and all(map(area.is_free, ends_m))
            and not is_clear(mission.space, start_m, goal_m, 0.0)
            and area.planner.search(1.0, (start_m, goal_m), 10**6, (cells[:1], cells[1:]))[1].size
        )
        return cells if is_sound else None

    try:
        ends = [first_found(draw, 100_000, "") for _ in range(_QUERIES)]
    except NoPlaceError as error:
        raise NotMeasuredError("the city has no trips of 1.5 km") from error
    given = {"ends": np.array(ends), "corner_m": grid.corner_m, "cell_m": grid.cell_m}
    lengths_m = [area.planner.plan(*_ends_m(given, lap)).length_m for lap in range(_QUERIES)]
    work.save(folder, free=free, lengths_m=lengths_m, **given)
    mission.save(folder)


def shortest(folder: Path, setting: str) -> Run:
    """The peers know free nodes alone, so this search is shown no walls between the nodes."""
    mission, given = _mission(folder), work.load(folder)
    settings = mission.settings.changed(_DISTANCE_ONLY | _EXACT)
    grid, heap = _whole_grid(mission)[0], np.empty(1 << 22, ENTRY)
    no_walls = empty_mission(City.open_air(mission.city.frame), settings).space
    weights = cast(Any, settings.packed())["planner"]

    def run(lap: int) -> Lap:
        ends_m, cells = _ends_m(given, lap), (given["ends"][lap, :1], given["ends"][lap, 1:])
        seconds, nodes_m = timed(
            lambda: traced_path(
                grid,
                search(grid, no_walls, heap, ends_m, cells, weights, np.zeros(3, int), 10**9)[1],
            )
        )
        path = np.round((nodes_m - grid.corner_m) / grid.cell_m)
        return Lap(seconds, 1, work.grid_length_m(given, path, lap))

    return run


def planned(folder: Path, setting: str) -> Run:
    """Each lap has a new planner, which builds its grid as it searches. That is timed too."""
    mission, given = _mission(folder), work.load(folder)
    mission = mission.but(settings=mission.settings.changed(_PLANNERS[setting]))

    def run(lap: int) -> Lap:
        ends_m = _ends_m(given, lap)
        seconds, route = timed(lambda: Planner(mission).plan(*ends_m))
        points_m, margin_m = list(map(as_vec, route.points_m)), mission.settings.planner.clearance_m
        is_sound = route.code == Code.OK and all(
            is_clear(mission.space, a, b, margin_m - 0.01) for a, b in pairwise(points_m)
        )
        return Lap(seconds, 1, route.length_m if is_sound else -1.0)

    return run


def _unsound(ours_m: list[float], theirs: list[Any]) -> str:
    if min(*ours_m, *(answer["path_m"] for answer in theirs)) < 0:
        return "a path is broken"
    is_short = all(answer["path_m"] <= (1 + _SLACK) * answer["least_m"] for answer in theirs)
    return "" if is_short else f"a path of its own is over {_SLACK:.0%} too long"


def unequal(ours_m: list[float], theirs: list[Any]) -> str:
    is_equal = np.allclose(ours_m, [answer["least_m"] for answer in theirs], rtol=1e-5)
    return _unsound(ours_m, theirs) or ("" if is_equal else "the lengths differ")


def too_long(ours_m: list[float], theirs: list[Any]) -> str:
    """A short sample says nothing of the sum, so it is held only to sound paths."""
    excess = sum(ours_m) / sum(answer["least_m"] for answer in theirs) - 1
    is_too_long = excess > _SLACK and len(ours_m) == _QUERIES
    return _unsound(ours_m, theirs) or f"our paths are {excess:.1%} longer" * bool(is_too_long)


def unclear(ours_m: list[float], theirs: list[Any]) -> str:
    is_sound = min(ours_m) > 0 and all(answer["is_clear"] for answer in theirs)
    return "" if is_sound else "a path lacks its clearance"


_OMPL = [
    Side("OMPL", "peers.sampling:paths", planner)
    for planner in ("RRTConnect + shortcuts", "BITstar", "InformedRRTstar", "PRMstar")
]
_SHORTEST = Side("A*", "paths:shortest")
_DIJKSTRA = [Side("dijkstra3d", "peers.dijkstra:paths", mode) for mode in ("binary", "compass")]
_PATHFINDER = [Side("pathfinding3d", "peers.pathfinder:paths", "octile A*")]
_WEIGHTED, _CHEAPEST, _PLAIN = (Side("planner", "paths:planned", name) for name in _PLANNERS)

ROWS = [
    Row("shortest-path", 30, "paths", prepare, _SHORTEST, _DIJKSTRA, unequal, _QUERIES),
    Row("shortest-path-python", 100, "paths", prepare, _SHORTEST, _PATHFINDER, unequal, _QUERIES),
    Row("planner-exact", 30, "paths", prepare, _CHEAPEST, _DIJKSTRA, too_long, _QUERIES, [_PLAIN]),
    Row("planner", 150, "paths", prepare, _WEIGHTED, _DIJKSTRA, too_long, _QUERIES),
    Row("ompl", 10, "paths", prepare, _WEIGHTED, _OMPL, unclear, _QUERIES, trial_laps=_QUERIES),
]
