"""The moves that a search tries from a node.

A shortest path through open air can always take its diagonals first. So where only length counts,
a node with nothing around it tries just the move that led to it, and that move's parts.
"""

import math

import numpy as np

from uav_core.numeric.kernels import kernel
from uav_planner.costs import MOVES, STAY

_EVERY_MOVE = len(MOVES)


def _table() -> list[list[int]]:
    """List the moves to try after each move, and then a row with all moves.

    A row has three sets of moves, with a bit for each, which are tried in turn. The longest moves
    come last, since a search for the shortest path goes on from the last one.
    """
    bits, axes = 1 << np.arange(len(MOVES)), np.count_nonzero(MOVES, axis=1)
    are_parts = (MOVES * (MOVES - MOVES[:, None]) == 0).all(axis=2)
    are_parts[STAY] = True
    rows = [[bits[is_part & (axes == count)].sum() for count in (1, 2, 3)] for is_part in are_parts]
    return [*rows, [bits[axes > 0].sum(), 0, 0]]


SUCCESSORS = np.array(_table())


@kernel
def open_room_m(clearance_m: float, cell_m: float) -> float:
    """Return the clearance that a node needs for every move from it to keep `clearance_m`."""
    return clearance_m + math.sqrt(2.0) * cell_m + 1e-3


@kernel
def successor_row(last_move: int, is_open: bool, is_shortest: bool) -> int:
    """Return the row of SUCCESSORS to try."""
    if not is_shortest:
        return _EVERY_MOVE
    return int(last_move) if is_open else STAY
