"""A* over the grid, between the nodes that each end of a trip can see."""

from enum import IntEnum

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import is_clear, kept_margin_m
from uav_core.kernels import allocating_kernel, kernel
from uav_core.settings import PlannerSettings
from uav_core.space import Space
from uav_core.vectors import Vec, distance, store, sub
from uav_planner.costs import MOVES, STAY, least_cost, move_cost, move_length_m
from uav_planner.grid import NO_COLUMN, Cell, Grid, column_of, has_spare_tiles, position_m
from uav_planner.heap import pop, push

_LINK_CELLS = 2
_NOWHERE = (0, 0, 0)


class Verdict(IntEnum):
    FOUND = 0
    EXHAUSTED = 1
    AT_LIMIT = 2
    GRID_FULL = 3
    HEAP_FULL = 4


@allocating_kernel
def visible_cells(grid: Grid, space: Space, point: Vec) -> Ints:
    """Return the free cells around a point that a straight line from it reaches."""
    margin_m = kept_margin_m(space, point, grid.clearance_m)
    offset = sub(point, grid.corner_m)
    x0, y0 = round(offset[0] / grid.cell_m), round(offset[1] / grid.cell_m)
    z0 = round(offset[2] / grid.cell_m)
    cells, count = np.empty(((2 * _LINK_CELLS + 1) ** 3, 3), np.int64), 0
    for x in range(x0 - _LINK_CELLS, x0 + _LINK_CELLS + 1):
        for y in range(y0 - _LINK_CELLS, y0 + _LINK_CELLS + 1):
            column = column_of(grid, space, x, y)
            for z in range(max(z0 - _LINK_CELLS, 0), min(z0 + _LINK_CELLS + 1, grid.shape[2])):
                is_free = column != NO_COLUMN and grid.nodes[column + z].room_m >= grid.clearance_m
                if is_free and is_clear(space, point, position_m(grid, (x, y, z)), margin_m):
                    cells[count, 0], cells[count, 1], cells[count, 2] = x, y, z
                    count += 1
    return cells[:count]


@kernel
def search(
    grid: Grid,
    space: Space,
    heap: Records,
    ends: tuple[Vec, Vec],
    cells: tuple[Ints, Ints],
    weights: PlannerSettings,
    max_expansions: int,
) -> tuple[Verdict, Cell]:
    """Search from any of `cells[0]` to any of `cells[1]`, and return the one that was reached."""
    (start, goal), (sources, targets) = ends, cells
    stamp, size = _next_stamp(grid), 0
    for index in range(len(sources)):
        cell = (sources[index, 0], sources[index, 1], sources[index, 2])
        node = grid.nodes[column_of(grid, space, cell[0], cell[1]) + cell[2]]
        # Dear enough that the path takes to the grid at once, where nearness is paid for.
        cost = (
            2.0 * weights.heuristic_weight * least_cost(sub(position_m(grid, cell), start), weights)
        )
        node.cost, node.search, node.move, node.is_closed = cost, stamp, STAY, False
        size = push(heap, size, cost + _estimate(grid, cell, goal, weights), cell)
    expansions = 0
    while size > 0:
        if not has_spare_tiles(grid):
            return Verdict.GRID_FULL, _NOWHERE
        if size + len(MOVES) > len(heap):
            return Verdict.HEAP_FULL, _NOWHERE
        cell, size = pop(heap, size)
        node = grid.nodes[column_of(grid, space, cell[0], cell[1]) + cell[2]]
        if node.is_closed:
            continue
        if _is_target(grid, cell, goal, targets):
            return Verdict.FOUND, cell
        if expansions == max_expansions:
            return Verdict.AT_LIMIT, _NOWHERE
        expansions += 1
        size = _expand(grid, space, heap, size, cell, goal, weights)
    return Verdict.EXHAUSTED, _NOWHERE


@kernel
def _next_stamp(grid: Grid) -> int:
    """Number this search, so that the marks of earlier ones need no clearing."""
    if grid.counts[1] == 0xFFFF:
        grid.counts[1] = 0
        for index in range(len(grid.nodes)):
            grid.nodes[index].search = 0
    grid.counts[1] += 1
    return int(grid.counts[1])


@kernel
def _estimate(grid: Grid, cell: Cell, goal: Vec, weights: PlannerSettings) -> float:
    return weights.heuristic_weight * least_cost(sub(goal, position_m(grid, cell)), weights)


@kernel
def _is_target(grid: Grid, cell: Cell, goal: Vec, targets: Ints) -> bool:
    if distance(position_m(grid, cell), goal) > 3 * _LINK_CELLS * grid.cell_m:
        return False
    for index in range(len(targets)):
        if (targets[index, 0], targets[index, 1], targets[index, 2]) == cell:
            return True
    return False


@kernel
def _expand(
    grid: Grid,
    space: Space,
    heap: Records,
    size: int,
    cell: Cell,
    goal: Vec,
    weights: PlannerSettings,
) -> int:
    """Close a node and offer its neighbours a way through it. Return the heap's new size."""
    node = grid.nodes[column_of(grid, space, cell[0], cell[1]) + cell[2]]
    node.is_closed = True
    for lowest_move in range(0, len(MOVES), 3):
        x, y = cell[0] + MOVES[lowest_move, 0], cell[1] + MOVES[lowest_move, 1]
        column = column_of(grid, space, x, y)
        if column == NO_COLUMN:
            continue
        for z in range(max(cell[2] - 1, 0), min(cell[2] + 2, grid.shape[2])):
            other, move = grid.nodes[column + z], lowest_move + z - cell[2] + 1
            is_seen = other.search == node.search
            if other.room_m < grid.clearance_m or (is_seen and other.is_closed):
                continue
            cost = node.cost + move_cost(grid, node.move, move, other.room_m, weights)
            if is_seen and cost >= other.cost:
                continue
            # Room shrinks by at most a metre a metre, so roomy ends vouch for the way between.
            least_room_m = (node.room_m + other.room_m - move_length_m(grid, move)) / 2.0
            if least_room_m < grid.clearance_m and not is_clear(
                space, position_m(grid, cell), position_m(grid, (x, y, z)), grid.clearance_m
            ):
                continue
            other.cost, other.search, other.move, other.is_closed = cost, node.search, move, False
            size = push(heap, size, cost + _estimate(grid, (x, y, z), goal, weights), (x, y, z))
    return size


@allocating_kernel
def traced_path(grid: Grid, space: Space, last: Cell) -> Floats:
    """Return the nodes of the path that the latest search found, from its source on."""
    cells = [last]
    while True:
        x, y, z = cells[-1]
        move = grid.nodes[column_of(grid, space, x, y) + z].move
        if move == STAY:
            break
        cells.append((x - MOVES[move, 0], y - MOVES[move, 1], z - MOVES[move, 2]))
    points_m = np.empty((len(cells), 3))
    for index, cell in enumerate(cells):
        store(points_m[len(cells) - 1 - index], position_m(grid, cell))
    return points_m
