"""The ground's surface: heights on a square grid, joined by flat triangles.

Each cell is cut along its diagonal from south-west to north-east. So along any straight segment
the ground is straight between kinks, and testing the kinks tests the whole segment exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Singles
from uav_core.numeric.geometry import crosses_eastward_ray
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import Vec, between


class HeightMap(NamedTuple):
    """The ground in the map frame. Beyond the grid, it carries on as it is at the edge."""

    z_m: Singles  # (nodes east, nodes north)
    west_m: float
    south_m: float
    cell_m: float  # 0 for flat ground at z = 0
    stretch: float  # moving a metre changes the height above the ground by at most this


FLAT_GROUND = HeightMap(np.zeros((2, 2), np.float32), 0.0, 0.0, 0.0, 1.0)


def height_map(z_m: Singles, west_m: float, south_m: float, cell_m: float) -> HeightMap:
    """Return the ground with these heights at its nodes."""
    return HeightMap(z_m, west_m, south_m, cell_m, math.hypot(1.0, _steepest_rise_m(z_m) / cell_m))


@kernel
def _steepest_rise_m(z_m: Singles) -> float:
    squared = 0.0
    for i in range(z_m.shape[0] - 1):
        for j in range(z_m.shape[1] - 1):
            first, last = np.float64(z_m[i, j]), np.float64(z_m[i + 1, j + 1])
            for corner in (z_m[i + 1, j], z_m[i, j + 1]):
                squared = max(squared, (corner - first) ** 2 + (last - corner) ** 2)
    return math.sqrt(squared)


@kernel
def _cell_and_share(offset_m: float, cell_m: float, nodes: int) -> tuple[int, float]:
    cells = min(offset_m / cell_m, nodes - 1.0) if offset_m > 0.0 else 0.0  # also for NaN
    cell = min(int(cells), nodes - 2)
    return cell, cells - cell


@kernel
def ground_z_m(ground: HeightMap, point: Vec) -> float:
    """Return the z of the ground above or below a point."""
    if not ground.cell_m:
        return 0.0
    i, east = _cell_and_share(point[0] - ground.west_m, ground.cell_m, ground.z_m.shape[0])
    j, north = _cell_and_share(point[1] - ground.south_m, ground.cell_m, ground.z_m.shape[1])
    first = np.float64(ground.z_m[unsigned(i), unsigned(j)])
    corner = np.float64(ground.z_m[unsigned(i + (east > north)), unsigned(j + (east <= north))])
    last = np.float64(ground.z_m[unsigned(i + 1), unsigned(j + 1)])
    return first + max(east, north) * (corner - first) + min(east, north) * (last - corner)


@allocating_kernel
def ground_heights_m(ground: HeightMap, points_m: Floats) -> Floats:
    """Return the (n,) z of the ground at (n, 2) or (n, 3) points."""
    heights_m = np.empty(len(points_m))
    for index in range(len(points_m)):
        heights_m[index] = ground_z_m(ground, (points_m[index, 0], points_m[index, 1], 0.0))
    return heights_m


@kernel
def _next_whole(first: float, change: float, share: float) -> float:
    """Return the share after `share` at which `first + change * share` is next a whole number."""
    if abs(change) < 1e-6:
        return 1.0
    now = first + change * share
    whole = math.floor(now + 1e-9) + 1 if change > 0.0 else math.ceil(now - 1e-9) - 1
    return (whole - first) / change


@kernel
def next_kink(ground: HeightMap, a: Vec, b: Vec, share: float) -> float:
    """Return the next share of the way from a to b at which the ground below bends, or 1."""
    if not ground.cell_m:
        return 1.0
    east, north = (a[0] - ground.west_m) / ground.cell_m, (a[1] - ground.south_m) / ground.cell_m
    eastward, northward = (b[0] - a[0]) / ground.cell_m, (b[1] - a[1]) / ground.cell_m
    on_lines = min(_next_whole(east, eastward, share), _next_whole(north, northward, share))
    return min(on_lines, _next_whole(east - north, eastward - northward, share), 1.0)


@outlined_kernel
def height_range_m(ground: HeightMap, a: Vec, b: Vec) -> tuple[float, float]:
    """Return the least and the greatest height above the ground along the segment from a to b."""
    least_m = most_m = a[2] - ground_z_m(ground, a)
    share = 0.0
    while share < 1.0:
        share = next_kink(ground, a, b, share)
        point = between(a, b, share)
        height_m = point[2] - ground_z_m(ground, point)
        least_m, most_m = min(least_m, height_m), max(most_m, height_m)
    return least_m, most_m


@kernel
def ground_range_m(ground: HeightMap, edges_m: Floats, is_exact: bool) -> tuple[float, float]:
    """Return the lowest and highest z of the ground within an outline, given as (n, 4) edges.

    If not `is_exact`, the ground of its whole bounding box counts, which is quicker.
    """
    lowest_m, highest_m = math.inf, -math.inf
    west, south, east, north = math.inf, math.inf, -math.inf, -math.inf
    for x, y, to_x, to_y in edges_m:
        least_m, most_m = height_range_m(ground, (x, y, 0.0), (to_x, to_y, 0.0))
        lowest_m, highest_m = min(lowest_m, -most_m), max(highest_m, -least_m)
        west, south, east, north = min(west, x), min(south, y), max(east, x), max(north, y)
    cell_m, (columns, rows) = ground.cell_m, ground.z_m.shape
    first_j = _cell_and_share(south - ground.south_m, cell_m, rows)[0]
    last_j = _cell_and_share(north - ground.south_m, cell_m, rows)[0] + 1
    first_i = _cell_and_share(west - ground.west_m, cell_m, columns)[0]
    for i in range(first_i, _cell_and_share(east - ground.west_m, cell_m, columns)[0] + 2):
        for j in range(first_j, last_j + 1):
            node = (ground.west_m + i * cell_m, ground.south_m + j * cell_m, 0.0)
            z_m = np.float64(ground.z_m[i, j])
            if not lowest_m <= z_m <= highest_m and (not is_exact or _is_inside(node, edges_m)):
                lowest_m, highest_m = min(lowest_m, z_m), max(highest_m, z_m)
    return lowest_m, highest_m


@kernel
def _is_inside(point: Vec, edges_m: Floats) -> bool:
    is_inside = False
    for x, y, to_x, to_y in edges_m:
        is_inside ^= crosses_eastward_ray(point, (x, y, 0.0), (to_x, to_y, 0.0))
    return is_inside
