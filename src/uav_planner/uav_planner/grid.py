"""The search grid. Tiles are made where a search first reaches, and measured column by column.

The grid follows the terrain: the third number of its points is a height above the ground.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Records
from uav_core.clearance import (
    bounds_m,
    footprint_distance_m,
    ground_at_m,
    height_span_m,
    in_airspace,
    obstacles_near,
    over_ground,
    prism_distance_m,
)
from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import Vec

Cell = tuple[int, int, int]

TILE_CELLS = 16  # along each side
NO_COLUMN = -1
_FIRST_TILES = 256

NODE = np.dtype(
    [("cost", "f8"), ("room_m", "f4"), ("search", "u2"), ("move", "u2")],
    align=True,
)
_COLUMN = np.dtype([("is_linked", "?"), ("ground_m", "f4"), ("around", "i4", 9)], align=True)


class Grid(NamedTuple):
    """The A* search grid. A column is the stack of nodes at one x and y; room is clearance."""

    corner_m: Vec  # the node of the cell (0, 0, 0)
    cell_m: float
    shape: Cell
    clearance_m: float  # a node with less room is blocked
    comfort_m: float  # room is measured up to this
    slots: Records  # for each tile, 1 + its place in `tiles`; 0 until it is made
    tiles: Records  # by tile, x and y, the column there; NO_COLUMN until it is measured
    columns: Records  # in the order of their measuring, so that a search fills memory in one run
    nodes: Records  # by column and level
    clear_moves: Records  # for each node, a bit for each move that is known to keep the clearance
    counts: Records  # the tiles made, the searches run, and the columns measured


def make_grid(
    space: Space, cell_m: float, clearance_m: float, comfort_m: float, through_m: Vec | None = None
) -> Grid:
    """Lay nodes over the airspace, and through a point if one is given.

    Otherwise the lowest and highest lie half a cell or more inside it.
    """
    (west, south, floor_m), (east, north, ceiling_m) = bounds_m(space)
    levels = max(int((ceiling_m - floor_m) / cell_m), 1)
    lowest_m = (floor_m + ceiling_m - (levels - 1) * cell_m) / 2
    x_m, y_m, z_m = through_m or (0.0, 0.0, -math.inf)
    if through_m and (aligned_m := floor_m + (z_m - floor_m) % cell_m) <= ceiling_m:
        lowest_m, levels = aligned_m, int((ceiling_m - aligned_m) / cell_m) + 1
    west, south, east, north = west - x_m, south - y_m, east - x_m, north - y_m
    first_x, first_y = math.floor(west / cell_m), math.floor(south / cell_m)
    shape = (
        math.ceil(east / cell_m) - first_x + 1,
        math.ceil(north / cell_m) - first_y + 1,
        levels,
    )
    return Grid(
        corner_m=(x_m + first_x * cell_m, y_m + first_y * cell_m, lowest_m),
        cell_m=cell_m,
        shape=shape,
        clearance_m=clearance_m,
        comfort_m=comfort_m,
        # The system gives zeroed pages no memory until they are written.
        slots=np.zeros((shape[0] // TILE_CELLS + 1, shape[1] // TILE_CELLS + 1), np.int32),
        tiles=np.empty(_FIRST_TILES * TILE_CELLS**2, np.int32),
        columns=np.empty(_FIRST_TILES * TILE_CELLS**2, _COLUMN),
        nodes=np.empty(_FIRST_TILES * TILE_CELLS**2 * levels, NODE),
        clear_moves=np.empty(_FIRST_TILES * TILE_CELLS**2 * levels, np.uint32),
        counts=np.zeros(3, np.int64),
    )


def enlarged(grid: Grid) -> Grid:
    """Return the same grid with room for twice the tiles."""

    def doubled(array: Records) -> Records:
        larger = np.empty(2 * len(array), array.dtype)
        larger[: len(array)] = array
        return larger

    return grid._replace(
        tiles=doubled(grid.tiles),
        columns=doubled(grid.columns),
        nodes=doubled(grid.nodes),
        clear_moves=doubled(grid.clear_moves),
    )


def clear(grid: Grid) -> None:
    """Forget all tiles, and keep their memory for others."""
    grid.slots[:] = grid.counts[:] = 0


@kernel
def has_spare_tiles(grid: Grid) -> bool:
    """Tell whether the tiles around any one spot can still be made."""
    return bool((grid.counts[0] + 8) * TILE_CELLS**2 <= len(grid.columns))


@kernel
def position_m(grid: Grid, cell: Cell) -> Vec:
    """Return the position of a cell's node, in metres in the map frame."""
    corner, cell_m = grid.corner_m, grid.cell_m
    return (
        corner[0] + cell[0] * cell_m,
        corner[1] + cell[1] * cell_m,
        corner[2] + cell[2] * cell_m,
    )


@kernel
def column_of(grid: Grid, space: Space, x: int, y: int) -> int:
    """Return the column at (x, y), with its nodes measured; or NO_COLUMN off the grid."""
    if not (0 <= x < grid.shape[0] and 0 <= y < grid.shape[1]):
        return NO_COLUMN
    tile_x, tile_y = x // TILE_CELLS, y // TILE_CELLS
    if grid.slots[tile_x, tile_y] == 0:
        for place in range(grid.counts[0] * TILE_CELLS**2, (grid.counts[0] + 1) * TILE_CELLS**2):
            grid.tiles[unsigned(place)] = NO_COLUMN
        grid.counts[0] += 1
        grid.slots[tile_x, tile_y] = grid.counts[0]
    if made_column(grid, x, y) == NO_COLUMN:
        column = grid.tiles[_place_in_tiles(grid, x, y)] = grid.counts[2]
        grid.counts[2] += 1
        _measure(grid, space, x, y, node_of(grid, column, 0))
        grid.columns[column].is_linked = False
        grid.columns[column].ground_m = ground_at_m(space, position_m(grid, (x, y, 0)))
    return made_column(grid, x, y)


@kernel
def _place_in_tiles(grid: Grid, x: int, y: int) -> int:
    first = (grid.slots[unsigned(x // TILE_CELLS), unsigned(y // TILE_CELLS)] - 1) * TILE_CELLS**2
    return unsigned(first + x % TILE_CELLS * TILE_CELLS + y % TILE_CELLS)


@kernel
def made_column(grid: Grid, x: int, y: int) -> int:
    """Return the column at (x, y), whose tile must exist."""
    return int(np.int64(grid.tiles[_place_in_tiles(grid, x, y)]))


@kernel
def node_of(grid: Grid, column: int, level: int) -> int:
    """Return the index in `grid.nodes` of a column's node at a level."""
    return column * grid.shape[2] + level


@kernel
def link_column(grid: Grid, space: Space, x: int, y: int) -> None:
    """Note the nine columns around and at (x, y), from the south-west, with y running first."""
    column = grid.columns[made_column(grid, x, y)]
    for place in range(9):
        column.around[place] = column_of(grid, space, x + place // 3 - 1, y + place % 3 - 1)
    column.is_linked = True


@kernel
def _measure(grid: Grid, space: Space, x: int, y: int, first_node: int) -> None:
    """Make the nodes of a column, and write how much room each has."""
    bottom, top = position_m(grid, (x, y, 0)), position_m(grid, (x, y, grid.shape[2] - 1))
    bottom, top = over_ground(space, bottom), over_ground(space, top)
    is_inside = in_airspace(space, bottom, 0.0)
    for level in range(grid.shape[2]):
        node = grid.nodes[unsigned(first_node + level)]
        node.room_m, node.search, node.move = grid.comfort_m if is_inside else 0.0, 0, 0
    for level in range(grid.shape[2]):
        grid.clear_moves[unsigned(first_node + level)] = 0
    for prism in obstacles_near(space, bottom, top, grid.comfort_m):
        horizontal_m = footprint_distance_m(space, prism, bottom)
        span_m = height_span_m(space, prism, bottom)
        for level in range(grid.shape[2]):
            node = grid.nodes[unsigned(first_node + level)]
            z_m = bottom[2] + level * grid.cell_m
            node.room_m = min(node.room_m, prism_distance_m(horizontal_m, span_m, z_m))
