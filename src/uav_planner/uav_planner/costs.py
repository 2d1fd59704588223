"""The A* edge costs and heuristic, over the 26 moves to neighbouring grid nodes."""

import math
from itertools import product

import numpy as np

from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import Vec, norm
from uav_core.settings.flight import PlannerSettings
from uav_planner.grid import Grid

# A move's number is 9 (dx + 1) + 3 (dy + 1) + (dz + 1).
MOVES = np.array(list(product((-1, 0, 1), repeat=3)))
STAY = 13
_LENGTHS = np.linalg.norm(MOVES, axis=1)
_DIRECTIONS = MOVES / np.maximum(_LENGTHS, 1)[:, None]
_TURNS_RAD = np.arccos(np.einsum("ik,jk->ij", _DIRECTIONS, _DIRECTIONS).round(12))
_TURNS_RAD[STAY] = 0.0


@kernel
def seeks_shortest(weights: PlannerSettings) -> bool:
    """Tell whether the weights ask for the exact shortest path: only length has a cost."""
    charges = weights.altitude_weight + weights.turn_weight + weights.proximity_weight
    return charges == 0.0 and weights.heuristic_weight == 1.0


@kernel
def move_length_m(grid: Grid, move: int) -> float:
    """Return the length of one of the 26 moves, in metres."""
    return _LENGTHS[unsigned(move)] * grid.cell_m


@kernel
def move_cost(grid: Grid, last: int, move: int, room_m: float, weights: PlannerSettings) -> float:
    """Return the A* edge cost of a move: distance, altitude, turning and nearness (eq. 20).

    `room_m` is the clearance of the node reached. The turn is measured from `last`, the move that
    led to the parent node, since the search state holds no heading.
    """
    nearness = (grid.comfort_m - room_m) / (grid.comfort_m - grid.clearance_m)
    return grid.cell_m * (
        _LENGTHS[unsigned(move)] * (1.0 + weights.proximity_weight * nearness)
        + weights.altitude_weight * abs(MOVES[unsigned(move), 2])
        + weights.turn_weight * _TURNS_RAD[last, unsigned(move)]
    )


@kernel
def heuristic(gap_m: Vec, weights: PlannerSettings) -> float:
    """Return the A* heuristic: the cost of crossing a gap in open air, with free turns.

    It is the octile distance in 3D plus the altitude cost, or else the paper's Euclidean distance.
    """
    if weights.euclidean:
        return norm(gap_m)
    x, y, z = abs(gap_m[0]), abs(gap_m[1]), abs(gap_m[2])
    most, least = max(x, y, z), min(x, y, z)
    middle = x + y + z - most - least
    octile = most + (math.sqrt(2.0) - 1.0) * middle + (math.sqrt(3.0) - math.sqrt(2.0)) * least
    return octile + weights.altitude_weight * z
