"""The A* open list: a priority queue of grid cells, in an array that the caller owns.

The heap grows from the array's start. From its end grows a stack, of cells that go first.
"""

import numpy as np

from uav_core.arrays import Records
from uav_core.numeric.kernels import kernel, unsigned
from uav_planner.grid import Cell

ENTRY = np.dtype([("priority", "f8"), ("cell", "i8")])
_BITS = 24
_MASK = (1 << _BITS) - 1


@kernel
def _packed(cell: Cell) -> int:
    return (((cell[2] << _BITS) | cell[1]) << _BITS) | cell[0]


@kernel
def _unpacked(packed: int) -> Cell:
    return (packed & _MASK, (packed >> _BITS) & _MASK, packed >> (2 * _BITS))


@kernel
def push(heap: Records, size: int, priority: float, cell: Cell) -> int:
    """Add a cell to the heap, and return the heap's new size."""
    hole = size
    while hole > 0 and heap[unsigned((hole - 1) >> 1)].priority > priority:
        heap[unsigned(hole)] = heap[unsigned((hole - 1) >> 1)]
        hole = (hole - 1) >> 1
    heap[unsigned(hole)].priority, heap[unsigned(hole)].cell = priority, _packed(cell)
    return size + 1


@kernel
def _pop(heap: Records, size: int) -> int:
    size, hole = size - 1, 0
    last_priority = heap[size].priority
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size:
            child += heap[unsigned(child + 1)].priority < heap[unsigned(child)].priority
        if heap[unsigned(child)].priority >= last_priority:
            break
        heap[unsigned(hole)] = heap[unsigned(child)]
        hole = child
    heap[hole] = heap[size]
    return size


@kernel
def stack(heap: Records, height: int, priority: float, cell: Cell) -> int:
    """Put a cell on the stack, and return its new height."""
    heap[len(heap) - 1 - height].priority = priority
    heap[len(heap) - 1 - height].cell = _packed(cell)
    return height + 1


@kernel
def first_of(heap: Records, height: int) -> tuple[Cell, float]:
    """Return the cell that goes next, and its priority: the stack's top, or the heap's lowest."""
    first = heap[unsigned(len(heap) - height if height else 0)]
    return _unpacked(first.cell), first.priority


@kernel
def without_first(heap: Records, size: int, height: int) -> tuple[int, int]:
    """Remove that cell, and return the heap's size and the stack's height."""
    return (size, height - 1) if height else (_pop(heap, size), 0)
