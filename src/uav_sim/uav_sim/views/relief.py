"""The ground's shape within a view, on a grid that is coarse enough to draw."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats
from uav_core.city.fence import Bounds
from uav_core.city.model import City


class Relief(NamedTuple):
    """The ground's z at the nodes of a grid, in metres in the map frame."""

    east_m: Floats  # (columns,), evenly spaced
    north_m: Floats  # (rows,)
    z_m: Floats  # (rows, columns)

    @property
    def cell_m(self) -> float:
        """The longer side of a cell."""
        return float(max(self.east_m[1] - self.east_m[0], self.north_m[1] - self.north_m[0]))

    def triangles_m(self) -> Floats:
        """Return the surface as (n, 3, 3) triangles, anticlockwise from above."""
        nodes = np.stack([*np.meshgrid(self.east_m, self.north_m), self.z_m], axis=-1)
        first, east, last, north = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]
        return np.stack([first, east, last, first, last, north], axis=2).reshape(-1, 3, 3)


def relief_of(city: City, bounds_m: Bounds, most_cells: int) -> Relief:
    """Sample the ground within bounds, with at most so many cells along a side."""
    west, south, east, north = bounds_m
    finest_m = city.height_map.cell_m or math.inf
    cell_m = max(max(east - west, north - south) / most_cells, finest_m)
    east_m, north_m = (
        np.linspace(low, high, max(math.ceil((high - low) / cell_m), 1) + 1)
        for low, high in ((west, east), (south, north))
    )
    nodes_m = np.stack(np.meshgrid(east_m, north_m), axis=-1)
    z_m = city.ground_z_m(nodes_m.reshape(-1, 2)).reshape(nodes_m.shape[:2])
    return Relief(east_m, north_m, z_m)
