"""A priority queue of grid cells, in an array that the caller owns."""

import numpy as np

from uav_core.arrays import Records
from uav_core.kernels import kernel
from uav_planner.grid import Cell

ENTRY = np.dtype([("priority", "f8"), ("cell", "i8")])
_BITS = 24
_MASK = (1 << _BITS) - 1


@kernel
def push(heap: Records, size: int, priority: float, cell: Cell) -> int:
    """Add a cell, and return the new size."""
    hole = size
    while hole > 0 and heap[(hole - 1) // 2].priority > priority:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole].priority = priority
    heap[hole].cell = (((cell[2] << _BITS) | cell[1]) << _BITS) | cell[0]
    return size + 1


@kernel
def pop(heap: Records, size: int) -> tuple[Cell, int]:
    """Remove the cell of the lowest priority, and return it with the new size."""
    packed, size, hole = heap[0].cell, size - 1, 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size:
            child += heap[child + 1].priority < heap[child].priority
        if heap[child].priority >= heap[size].priority:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[size]
    return (packed & _MASK, (packed >> _BITS) & _MASK, packed >> (2 * _BITS)), size
