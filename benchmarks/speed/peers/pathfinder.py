"""pathfinding3d's A*. Building its grid, and clearing it after each path, are not timed."""

import gc
from pathlib import Path

from pathfinding3d.core.diagonal_movement import DiagonalMovement
from pathfinding3d.core.grid import Grid
from pathfinding3d.core.heuristic import octile
from pathfinding3d.finder.a_star import AStarFinder

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed

_TIE_BREAK = 1 + 1e-9  # as in ours; without it, it searches every equally short path


def paths(folder: Path, setting: str) -> Run:
    given = work.load(folder)
    gc.disable()  # or it would walk over millions of nodes, again and again
    grid = Grid(matrix=given["free"].astype(int).tolist())
    finder = AStarFinder(octile, _TIE_BREAK, DiagonalMovement.always)

    def run(lap: int) -> Lap:
        start, goal = (grid.node(*cell) for cell in given["ends"][lap].tolist())
        seconds, (path, _) = timed(lambda: finder.find_path(start, goal, grid))
        grid.cleanup()
        path_m = work.grid_length_m(given, ((n.x, n.y, n.z) for n in path), lap)
        return Lap(seconds, 1, {"path_m": path_m, "least_m": path_m})

    return run
