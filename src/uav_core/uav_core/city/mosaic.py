"""Joining tiles of an elevation model into a city's terrain, on one grid in degrees."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from uav_core.arrays import Floats, Records
from uav_core.city.frame import metres_per_degree
from uav_core.city.ground import box_around, ground_in_degrees
from uav_core.city.model import BUILDING, City
from uav_core.city.outlines import unwrapped
from uav_core.city.sources.dem import Tile
from uav_core.city.terrain import Terrain
from uav_core.city.voids import false_pits, filled, water_level_m
from uav_core.support import limits
from uav_core.support.errors import InputError

_AROUND_M = 500.0
_FINEST_M = 2.0
_COARSEST_THINNED_M = 10.0  # a fine source is thinned so far, to fit the limit
_COARSEST_M = 1000.0
_USUAL_NODES = 4_000_000
_BLOCK_NODES = 512  # a side, of what is sampled at a time
_SHORE_M = 10.0  # a void beside ground so low is the sea
_WIDEST_VOID_M, _WIDEST_OPEN_VOID_M = 1000.0, 300.0  # from a height; an open one reaches the edge


class _Grid(NamedTuple):
    lon: Floats  # of each column
    lat: Floats  # of each row, from the south
    steps: Floats  # in degrees of longitude and latitude
    steps_m: Floats


def wanted_area(city: City) -> Any:
    """Return the box in degrees that terrain should cover: the city, its wires' ends, and more."""
    ground, outlines = ground_in_degrees(city), unwrapped(city.outlines, city.frame.lon)
    origin = shapely.Point(city.frame.lon, city.frame.lat)  # a crop may have left it outside
    shapes = [ground, origin, *outlines[shapely.intersects(outlines, ground)]]
    return box_around(shapely.box(*shapely.total_bounds(shapes)), _AROUND_M)


def check_nodes(area: Any, steps: Floats, name: str) -> None:
    """Refuse terrain that would need too many nodes, at steps of longitude and latitude."""
    what = "heights of terrain. Crop the city with --bbox, or give --terrain a coarser file."
    limits.refuse_over(area.area / np.prod(steps), limits.TERRAIN_NODES, what, name)


def with_terrain(city: City, tiles: Sequence[Tile], credit: str = "") -> tuple[City, list[str]]:
    """Return the city on the ground that the tiles give, and notes on what had to be mended.

    Where tiles overlap, the finer counts. `credit` replaces the tiles' own.
    """
    ground, area = ground_in_degrees(city), wanted_area(city)
    near = [tile for tile in tiles if _is_near(tile, area)]
    name = ", ".join(dict.fromkeys(tile.name for tile in near or tiles))
    if not near:
        raise _not_covered(name, tiles, ground, 1.0)
    near.sort(key=lambda tile: _cell_m(tile, area))
    grid = _grid(near[0], area, name)
    heights_m, is_covered = _sampled(near, grid)
    (lon_step, lat_step), west, south = grid.steps, grid.lon[0], grid.lat[0]
    to_globe = Affine(lon_step, 0, west - lon_step / 2, 0, lat_step, south - lat_step / 2)
    is_ground = features.geometry_mask([ground], heights_m.shape, to_globe, True, invert=True)
    if share := np.mean(~ndimage.maximum_filter(is_covered, 3)[is_ground]):
        raise _not_covered(name, near, ground, float(share))

    level_m = water_level_m(heights_m[_building_nodes(city, grid)])
    is_flooded, is_void = heights_m < level_m, np.isnan(heights_m)
    heights_m[is_flooded] = level_m
    _check_voids(heights_m, is_ground, grid, name)
    whole_m = filled(heights_m)
    if (is_pit := false_pits(whole_m, max(_cell_m(near[0], area), *grid.steps_m))).any():
        whole_m = filled(np.where(is_pit, np.nan, heights_m))
    credit = credit or ", ".join(dict.fromkeys(tile.credit for tile in near))
    terrain = Terrain.of(whole_m, west, south, lon_step, lat_step, credit=credit)
    mended = {
        "had no height, and is filled from around it": is_void,
        "lay in false pits, and is filled": is_pit & ~is_void,
        f"lay below {level_m:.0f} m, and is taken for water at that level": is_flooded,
    }
    notes = [
        f"{100 * np.mean(mask[is_ground]):.2g}% of the mapped ground {what}."
        for what, mask in mended.items()
        if mask[is_ground].any()
    ]
    return replace(city, terrain=terrain), notes


def _is_near(tile: Tile, area: Any) -> bool:
    west, south, east, north = tile.bounds
    east += 360 * (east < west)
    return any(
        area.intersects(shapely.box(west + t, south, east + t, north)) for t in (-360, 0, 360)
    )


def _cell_m(tile: Tile, area: Any) -> float:
    """Return the shorter side of the tile's cells, in the middle of an area."""
    lon, lat = area.centroid.coords[0]
    east, north = 1.0 / metres_per_degree(lat)
    cells = tile.cells(lon + np.array([0, east, 0]), lat + np.array([0, 0, north]))
    return float(1.0 / np.hypot(*(cells[:, 1:] - cells[:, :1])).max())


def _grid(finest: Tile, area: Any, name: str) -> _Grid:
    """Return nodes over an area: the tile's own if it is in degrees, else twice as close."""
    scale_m, cell_m = metres_per_degree(area.centroid.y), _cell_m(finest, area)
    if not cell_m < _COARSEST_M:
        raise InputError(f"{name}: its cells are {cell_m:,.0f} m wide, too coarse to fly over")
    area_m2 = area.area * scale_m.prod()
    least_m = min(math.sqrt(area_m2 / _USUAL_NODES), _COARSEST_THINNED_M)
    if finest.grid:
        anchor, steps = np.reshape(finest.grid, (2, 2))
        anchor[0] += 360 * round((area.centroid.x - anchor[0]) / 360)
        if cell_m < _FINEST_M / 2 or area.area / steps.prod() > limits.TERRAIN_NODES:
            steps *= max(math.floor(max(least_m, _FINEST_M) / cell_m), 1)
    else:
        anchor, steps = np.zeros(2), max(cell_m / 2, least_m, _FINEST_M) / scale_m
        if area.area / steps.prod() > _USUAL_NODES:
            steps = np.maximum(steps, cell_m / scale_m)
    check_nodes(area.buffer(2 * steps.max()), steps, name)
    low, high = (np.reshape(area.bounds, (2, 2)) - anchor) / steps
    lon, lat = (
        anchor[axis] + steps[axis] * np.arange(math.floor(low[axis]), math.ceil(high[axis]) + 1)
        for axis in (0, 1)
    )
    return _Grid(lon, lat, steps, steps * scale_m)


def _sampled(tiles: Sequence[Tile], grid: _Grid) -> tuple[Floats, Records]:
    """Return the height at each node, NaN where no tile has one, and which nodes are on a tile."""
    heights_m: Records = np.full((len(grid.lat), len(grid.lon)), np.nan, np.float32)
    is_covered = np.zeros(heights_m.shape, bool)
    for row, column in product(*(range(0, count, _BLOCK_NODES) for count in heights_m.shape)):
        block_m = heights_m[row : row + _BLOCK_NODES, column : column + _BLOCK_NODES]
        box = shapely.box(
            *(grid.lon[column], grid.lat[row]),
            *(grid.lon[column + block_m.shape[1] - 1], grid.lat[row + len(block_m) - 1]),
        ).envelope.buffer(grid.steps.max())
        for tile in (own for own in tiles if _is_near(own, box)):
            i, j = np.nonzero(np.isnan(block_m))
            block_m[i, j], is_on = tile.sample(grid.lon[column + j], grid.lat[row + i])
            is_covered[row + i, column + j] |= is_on
    return heights_m, is_covered


def _building_nodes(city: City, grid: _Grid) -> tuple[Records, Records]:
    houses = city.outlines[[city.kind(index) == BUILDING for index in range(len(city))]]
    corners = shapely.bounds(unwrapped(houses, city.frame.lon)).reshape(-1, 4)[:, :2]
    nodes = np.rint((corners - [grid.lon[0], grid.lat[0]]) / grid.steps).astype(int)
    columns, rows = nodes[((nodes >= 0) & (nodes < [len(grid.lon), len(grid.lat)])).all(axis=1)].T
    return rows, columns


def _check_voids(heights_m: Floats, is_ground: Records, grid: _Grid, name: str) -> None:
    """Refuse voids on the mapped ground so large that filling them would make hills up."""
    is_void = np.isnan(heights_m)
    if not is_void[is_ground].any():
        return
    if not is_void.all():
        away_m, nearest = ndimage.distance_transform_edt(
            is_void, grid.steps_m[::-1], return_indices=True
        )
        labels = ndimage.label(np.pad(is_void, 1, constant_values=True))[0]
        is_open = labels[1:-1, 1:-1] == labels[0, 0]
        is_far = away_m > np.where(is_open, _WIDEST_OPEN_VOID_M, _WIDEST_VOID_M)
        is_land = heights_m[tuple(nearest)] > _SHORE_M
        if not (is_far & is_land & is_ground).any() and not is_void[is_ground].all():
            return
    raise InputError(
        f"{name}: it has no heights for {np.mean(is_void[is_ground]):.0%} of the mapped ground, in "
        "voids too large to fill. Add a file that has them, or crop the city with --bbox."
    )


def _not_covered(name: str, tiles: Sequence[Tile], ground: Any, share: float) -> InputError:
    def box(bounds: Any) -> str:
        return ",".join(f"{own:.4f}" for own in bounds)

    covered = " and ".join(box(tile.bounds) for tile in tiles[:4]) + " and more" * (len(tiles) > 4)
    return InputError(
        f"{name}: the terrain does not cover {100 * share:.3g}% of the city. The city needs "
        f"{box(ground.bounds)} (west, south, east, north), and the terrain has {covered}. "
        "Give --terrain once for each tile, or crop the city with --bbox."
    )
