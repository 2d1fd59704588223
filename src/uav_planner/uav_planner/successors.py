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

    The longest come last, since a search for the shortest path goes on from the last one.
    """
    every = [move for move in range(len(MOVES)) if move != STAY]
    by_length = sorted(every, key=lambda move: np.count_nonzero(MOVES[move]))
    parts = [[m for m in by_length if (MOVES[m] * (MOVES[m] - last) == 0).all()] for last in MOVES]
    parts[STAY] = by_length
    return [*parts, every]


SUCCESSORS = np.array([moves + [STAY] * (len(MOVES) - len(moves)) for moves in _table()])


@kernel
def open_room_m(clearance_m: float, cell_m: float) -> float:
    """Return the clearance that a node needs for every move from it to keep `clearance_m`."""
    return clearance_m + math.sqrt(2.0) * cell_m + 1e-3


@kernel
def successor_row(last_move: int, is_open: bool, is_shortest: bool) -> int:
    """Return the row of SUCCESSORS to try. STAY ends it."""
    if not is_shortest:
        return _EVERY_MOVE
    return int(last_move) if is_open else STAY
