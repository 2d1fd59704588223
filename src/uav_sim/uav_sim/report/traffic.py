"""Where traffic concentrates: how many flights cross each square of a grid."""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Ints
from uav_core.city.fence import Bounds
from uav_sim.analysis.paths import subdivided

_CELLS_ACROSS = 50


class Traffic(NamedTuple):
    """The number of flights over each square of the ground."""

    counts: Ints  # (rows, columns), from the south-west
    bounds_m: Bounds
    cell_m: float

    @property
    def busiest_m(self) -> tuple[float, float]:
        """The middle of the square with the most flights, in the map frame."""
        row, column = np.unravel_index(self.counts.argmax(), self.counts.shape)
        west, south, *_ = self.bounds_m
        return float(west + (column + 0.5) * self.cell_m), float(south + (row + 0.5) * self.cell_m)


def traffic_of(tracks: list[Floats], finest_m: float) -> Traffic | None:
    """Count (n, 4) tracks of t, x, y and z on squares of at least `finest_m`. None if none flew."""
    if not (flown := [track for track in tracks if len(track)]):
        return None
    points_m = np.vstack(flown)[:, 1:3]
    cell_m = max(float(np.ptp(points_m, axis=0).max()) / _CELLS_ACROSS, finest_m)
    low_m = points_m.min(axis=0) - cell_m / 2
    columns, rows = ((points_m.max(axis=0) - low_m) // cell_m).astype(int) + 1
    counts = np.zeros((rows, columns), np.int64)
    for track in flown:
        cells = ((subdivided(track, cell_m / 2)[:, 1:3] - low_m) // cell_m).astype(int)
        counts[cells[:, 1], cells[:, 0]] += 1  # NumPy adds once, however often a cell is listed
    east_m, north_m = low_m + cell_m * np.array([columns, rows])
    return Traffic(counts, (low_m[0], low_m[1], east_m, north_m), cell_m)
