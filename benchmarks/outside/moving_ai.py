"""Moving AI's street and voxel maps: the planner's routes against the optimal grid lengths.

Each route is tested against the file's own cells, with none of the suite's geometry.
"""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.city.importer import import_city, read_survey
from uav_core.city.survey import Reading
from uav_core.mission.model import empty_mission
from uav_core.mission.routes import Code
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_planner.planner import Planner

VOXEL_QUERIES = 1000  # of each map's 10,000, evenly spaced
_SMALL = {"separation": {"hard_m": 0.3}}
_STREET_HEIGHT_M = 20.0


class Figures(NamedTuple):
    """One map's figures. Lengths are those of the solved queries, over the optimal."""

    name: str
    cell_m: float
    queries: int
    solved: int  # with a route from end to end that enters no filled cell
    mean_length: float
    worst_length: float
    query_s: float  # mean processor time


def figures(data: Path, voxel_queries: int = VOXEL_QUERIES) -> list[Figures]:
    """Plan all street queries with cells of 1 m and of 10 m, and a sample of the voxel queries."""
    streets = sorted((data / "movingai-street").glob("*.map"))
    voxels = sorted((data / "movingai-voxel").glob("*.3dmap"))
    return [
        *(street_figures(path, 1.0, _SMALL) for path in streets),
        *(street_figures(path, 10.0, {}) for path in streets),
        *(voxel_figures(path, voxel_queries) for path in voxels),
    ]


def street_figures(path: Path, cell_m: float, given: dict[str, Any], every: int = 1) -> Figures:
    """Plan the queries of a grid map, with these settings."""
    rows = path.read_text(encoding="utf-8").split()[7:]
    is_filled = (np.array([list(row) for row in rows[::-1]]) != ".").T
    queries = np.loadtxt(f"{path}.scen", skiprows=1, usecols=range(4, 9), ndmin=2)[::every]
    cells = queries[:, :4].reshape(-1, 2, 2) * (1, -1) + (0, len(rows) - 1)
    ends_m = np.insert((cells + 0.5) * cell_m, 2, _STREET_HEIGHT_M, axis=2)
    return _measured(path, cell_m, given, is_filled, ends_m, queries[:, 4])


def voxel_figures(path: Path, count: int) -> Figures:
    """Plan some queries of a voxel map, with cells of 1 m and an airspace as high as the map."""
    words = path.read_text(encoding="utf-8").split()
    is_filled = np.full(tuple(map(int, words[1:4])), words[0] == "rev_voxel")
    is_filled[tuple(np.array(words[4:], int).reshape(-1, 3).T)] = words[0] != "rev_voxel"
    queries = np.loadtxt(f"{path}.3dscen", skiprows=2, usecols=range(7), ndmin=2)
    queries = queries[:: max(len(queries) // count, 1)][:count]
    given = _SMALL | {"airspace": {"floor_m": 0, "ceiling_m": is_filled.shape[2]}}
    ends_m = queries[:, :6].reshape(-1, 2, 3) + 0.5
    return _measured(path, 1.0, given, is_filled, ends_m, queries[:, 6])


def _measured(
    path: Path,
    cell_m: float,
    given: dict[str, Any],
    is_filled: Records,
    ends_m: Floats,
    optimal: Floats,
) -> Figures:
    city = import_city(read_survey(path, Reading(cell_m=cell_m))).city
    planner = Planner(empty_mission(city, Settings.model_validate(given)))
    lengths, spent_s = [], 0.0
    for own_m, cells in zip(ends_m, optimal, strict=True):
        began_s = time.process_time()
        route = planner.plan(*map(as_vec, own_m))
        spent_s += time.process_time() - began_s
        is_whole = route.code == Code.OK and np.array_equal(route.points_m[[0, -1]], own_m)
        if is_whole and is_free(is_filled, route.points_m[:, : is_filled.ndim] / cell_m):
            lengths.append(route.length_m / (cells * cell_m) if cells else 1.0)
    mean, worst = (float(of(lengths or np.nan)) for of in (np.mean, np.max))
    return Figures(path.stem, cell_m, len(ends_m), len(lengths), mean, worst, spent_s / len(ends_m))


def is_free(is_filled: Records, points: Floats) -> bool:
    """Tell whether a path, in cells, stays on the map and out of its filled cells."""
    if (points < 0).any() or (points >= is_filled.shape).any():
        return False
    return not any(is_filled[tuple(cells.T)].any() for cells in _crossed_cells(points))


def _crossed_cells(points: Floats) -> Iterator[Records]:
    """Yield each leg's cells: those in the middle between two crossings of the cells' sides."""
    for a, b in pairwise(points):
        sides = (np.arange(np.ceil(min(p, q)), max(p, q)) for p, q in zip(a, b, strict=True))
        crossings = [(own - p) / (q - p) for own, p, q in zip(sides, a, b, strict=True) if len(own)]
        shares = np.unique(np.concatenate([[0.0, 1.0], *crossings]))
        yield (a + (shares[1:] + shares[:-1])[:, None] / 2 * (b - a)).astype(int)
