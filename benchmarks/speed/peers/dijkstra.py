"""dijkstra3d, in each mode that measures Euclidean lengths. Its two-way search does not."""

from functools import partial
from pathlib import Path

import dijkstra3d
import numpy as np

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed


def paths(folder: Path, mode: str) -> Run:
    given = work.load(folder)
    free = np.asfortranarray(given["free"])  # it would copy any other order for each path
    if mode == "binary":
        find = partial(dijkstra3d.binary_dijkstra, free, euclidean_metric=True)
    else:
        costs = np.where(free, np.float32(1), np.float32(1e6))
        find = partial(
            dijkstra3d.dijkstra, costs, compass=True, compass_norm=1, anisotropy=(1, 1, 1)
        )

    def run(lap: int) -> Lap:
        seconds, path = timed(lambda: find(*given["ends"][lap]))
        # Either mode now and then finds a slightly longer path, but its distance field is exact.
        start, goal = given["ends"][lap]
        cells = dijkstra3d.euclidean_distance_field(free, start)[tuple(goal)]
        answer = {
            "path_m": work.grid_length_m(given, path, lap),
            "least_m": float(cells * given["cell_m"]),
        }
        return Lap(seconds, 1, answer)

    return run
