"""A* over the grid, between the nodes that each end of a trip can see."""

from enum import IntEnum

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import has_terrain, is_clear_over_ground, kept_margin_m, over_ground
from uav_core.numeric.kernels import allocating_kernel, kernel, threaded_kernel, unsigned
from uav_core.numeric.vectors import Vec, dot, store, sub
from uav_core.settings.flight import PlannerSettings
from uav_planner.costs import MOVES, STAY, heuristic, move_cost, move_length_m, seeks_shortest
from uav_planner.grid import (
    NO_COLUMN,
    Cell,
    Grid,
    column_of,
    has_spare_tiles,
    link_column,
    made_column,
    node_of,
    position_m,
)
from uav_planner.heap import first_of, push, stack, without_first
from uav_planner.successors import SUCCESSORS, open_room_m, successor_row

_CLOSED = -1.0  # the cost of a node once it is expanded, so that no way to it is cheaper
_LINK_CELLS = 2
_NOWHERE = (0, 0, 0)
_TIE_BREAK = 1.0 + 1e-9  # of equally good nodes, the one nearest to the goal goes first


class SearchResult(IntEnum):
    """How an A* search ended. After GRID_FULL or HEAP_FULL, the caller makes room and retries."""

    FOUND = 0
    EXHAUSTED = 1
    AT_LIMIT = 2
    GRID_FULL = 3
    HEAP_FULL = 4


@allocating_kernel
def visible_cells(grid: Grid, space: Space, point: Vec) -> Ints:
    """Return the free cells around a point that a straight line from it reaches."""
    margin_m = kept_margin_m(space, over_ground(space, point), grid.clearance_m)
    offset = sub(point, grid.corner_m)
    x0, y0 = round(offset[0] / grid.cell_m), round(offset[1] / grid.cell_m)
    z0 = round(offset[2] / grid.cell_m)
    cells, count = np.empty(((2 * _LINK_CELLS + 1) ** 3, 3), np.int64), 0
    for x in range(x0 - _LINK_CELLS, x0 + _LINK_CELLS + 1):
        for y in range(y0 - _LINK_CELLS, y0 + _LINK_CELLS + 1):
            column = column_of(grid, space, x, y)
            for z in range(max(z0 - _LINK_CELLS, 0), min(z0 + _LINK_CELLS + 1, grid.shape[2])):
                is_free = column != NO_COLUMN and _is_free(grid, node_of(grid, column, z))
                node_m = position_m(grid, (x, y, z))
                if is_free and is_clear_over_ground(space, point, node_m, margin_m):
                    cells[count, 0], cells[count, 1], cells[count, 2] = x, y, z
                    count += 1
    return cells[:count]


@kernel
def _is_free(grid: Grid, node: int) -> bool:
    return bool(grid.nodes[unsigned(node)].room_m >= grid.clearance_m)


@kernel
def _node_at(grid: Grid, cell: Cell) -> Record:
    return grid.nodes[unsigned(node_of(grid, made_column(grid, cell[0], cell[1]), cell[2]))]


@threaded_kernel
def search(
    grid: Grid,
    space: Space,
    heap: Records,
    ends: tuple[Vec, Vec],
    cells: tuple[Ints, Ints],
    weights: PlannerSettings,
    progress: Ints,
    max_expansions: int,
) -> tuple[SearchResult, Cell]:
    """Run A* from any of `cells[0]` to any of `cells[1]`; return a verdict and the last cell.

    Nodes are expanded in order of their cost plus the heuristic (eq. 19). Unlike in the paper, the
    heuristic is inflated by `heuristic_weight`. `progress` holds the expansions and the sizes of
    the heap and the stack. It is zeros for a new search, and lets one that stopped carry on.
    """
    (start, goal), (sources, targets) = ends, cells
    expansions, size, height = progress[0], progress[1], progress[2]
    if not expansions:
        size, height = _begin(grid, space, heap, (start, goal), sources, weights), 0
    while size + height > 0:
        progress[0], progress[1], progress[2] = expansions, size, height
        if not has_spare_tiles(grid):
            return SearchResult.GRID_FULL, _NOWHERE
        if size + height + len(MOVES) > len(heap):
            return SearchResult.HEAP_FULL, _NOWHERE
        cell, priority = first_of(heap, height)
        is_closed = _node_at(grid, cell).cost == _CLOSED
        if not is_closed and _is_target(grid, cell, goal, targets):
            return SearchResult.FOUND, cell
        if not is_closed and expansions >= max_expansions:
            return SearchResult.AT_LIMIT, _NOWHERE
        size, height = without_first(heap, size, height)
        if not is_closed:
            expansions += 1
            size, height = _expand(grid, space, heap, (size, height), cell, priority, goal, weights)
    return SearchResult.EXHAUSTED, _NOWHERE


@kernel
def _begin(
    grid: Grid,
    space: Space,
    heap: Records,
    ends: tuple[Vec, Vec],
    sources: Ints,
    weights: PlannerSettings,
) -> int:
    """Put the sources on an empty heap, and return its size."""
    (start, goal), stamp, size = ends, _next_stamp(grid), 0
    for source in range(len(sources)):
        cell = (sources[source, 0], sources[source, 1], sources[source, 2])
        node = grid.nodes[node_of(grid, column_of(grid, space, cell[0], cell[1]), cell[2])]
        # Dear enough that the path takes to the grid at once, where nearness is paid for.
        cost = (
            2.0 * weights.heuristic_weight * heuristic(sub(position_m(grid, cell), start), weights)
        )
        node.cost, node.search, node.move = cost, stamp, STAY
        size = push(heap, size, cost + _estimate(grid, cell, goal, weights), cell)
    return size


@kernel
def _next_stamp(grid: Grid) -> int:
    """Number this search, so that the marks of earlier ones need no clearing."""
    if grid.counts[1] == 0xFFFF:
        grid.counts[1] = 0
        for node in range(len(grid.nodes)):
            grid.nodes[node].search = 0
    grid.counts[1] += 1
    return int(grid.counts[1])


@kernel
def _estimate(grid: Grid, cell: Cell, goal: Vec, weights: PlannerSettings) -> float:
    """Return the weighted heuristic from a cell to the goal."""
    weight = max(weights.heuristic_weight, _TIE_BREAK)
    return weight * heuristic(sub(goal, position_m(grid, cell)), weights)


@kernel
def _is_target(grid: Grid, cell: Cell, goal: Vec, targets: Ints) -> bool:
    gap_m = sub(position_m(grid, cell), goal)
    if dot(gap_m, gap_m) > (3 * _LINK_CELLS * grid.cell_m) ** 2:
        return False
    for target in range(len(targets)):
        if (targets[target, 0], targets[target, 1], targets[target, 2]) == cell:
            return True
    return False


@kernel
def _promising(
    grid: Grid, moves: int, around: Ints, level: int, node: Record, weights: PlannerSettings
) -> int:
    """Keep the bits of those moves that lead to a free node with no plainly cheaper way.

    No branch depends on a node, since it could not be predicted.
    """
    kept = 0
    for place in range(len(around)):
        if around[place] != NO_COLUMN and moves >> 3 * place & 7:
            for rise in range(-1, 2):
                if 0 <= level + rise < grid.shape[2]:
                    move = 3 * place + rise + 1
                    other = grid.nodes[unsigned(node_of(grid, around[place], level + rise))]
                    least = node.cost + move_cost(grid, node.move, move, grid.comfort_m, weights)
                    is_open = (other.search != node.search) | (other.cost > least)
                    kept |= int(is_open & (other.room_m >= grid.clearance_m)) << move
    return kept & moves


@kernel
def _expand(
    grid: Grid,
    space: Space,
    heap: Records,
    sizes: tuple[int, int],
    cell: Cell,
    priority: float,
    goal: Vec,
    weights: PlannerSettings,
) -> tuple[int, int]:
    """Close a node and relax its edges. Return the new sizes of the heap and the stack."""
    (size, height), column = sizes, made_column(grid, cell[0], cell[1])
    if not grid.columns[unsigned(column)].is_linked:
        link_column(grid, space, cell[0], cell[1])
    around, own = grid.columns[unsigned(column)].around, node_of(grid, column, cell[2])
    node, is_shortest = grid.nodes[unsigned(own)], seeks_shortest(weights)
    stamp, own_cost, last = node.search, node.cost, node.move
    row = successor_row(
        last, node.room_m >= open_room_m(grid.clearance_m, grid.cell_m), is_shortest
    )
    first, second, third = SUCCESSORS[row, 0], SUCCESSORS[row, 1], SUCCESSORS[row, 2]
    moves = _promising(grid, first | second | third, around, cell[2], node, weights)
    node.cost = _CLOSED
    while moves:
        move = trailing_zeros(moves & first or moves & second or moves)
        moves ^= 1 << move
        z, beside = cell[2] + MOVES[unsigned(move), 2], around[unsigned(move) // unsigned(3)]
        other = grid.nodes[unsigned(node_of(grid, beside, z))]
        cost = own_cost + move_cost(grid, last, move, other.room_m, weights)
        if (other.search == stamp) & (cost >= other.cost):
            continue
        reached = (cell[0] + MOVES[unsigned(move), 0], cell[1] + MOVES[unsigned(move), 1], z)
        # Room shrinks by at most a metre a metre, so roomy ends vouch for the way between.
        least_room_m = (node.room_m + other.room_m - move_length_m(grid, move)) / 2.0
        if has_terrain(space):
            least_room_m -= abs(grid.columns[beside].ground_m - grid.columns[column].ground_m) / 2.0
        if least_room_m < grid.clearance_m and not grid.clear_moves[unsigned(own)] >> move & 1:
            if not is_clear_over_ground(
                space, position_m(grid, cell), position_m(grid, reached), grid.clearance_m
            ):
                continue
            grid.clear_moves[unsigned(own)] |= 1 << move
        other.cost, other.search, other.move = cost, stamp, move
        estimate = cost + _estimate(grid, reached, goal, weights)
        if is_shortest and estimate < priority:
            height = stack(heap, height, estimate, reached)
        else:
            size = push(heap, size, estimate, reached)
    return size, height


@allocating_kernel
def traced_path(grid: Grid, last: Cell) -> Floats:
    """Return the nodes of the path that the latest search found, from its source on."""
    cells = [last]
    while True:
        x, y, z = cells[-1]
        move = _node_at(grid, (x, y, z)).move
        if move == STAY:
            break
        cells.append((x - MOVES[move, 0], y - MOVES[move, 1], z - MOVES[move, 2]))
    points_m = np.empty((len(cells), 3))
    for back, cell in enumerate(cells):
        store(points_m[len(cells) - 1 - back], position_m(grid, cell))
    return points_m
