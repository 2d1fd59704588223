"""A spatial hash of UAV rows by map position, which can grow while it is searched."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.numeric.hashing import bucket_of
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec
from uav_core.vehicle.records import NOBODY

SLOT = np.dtype([("first", "i4"), ("next", "i4")])  # the first by bucket, and the next by row
SLOTS_A_ROW = 4
AROUND = 9  # a cell and its neighbours hold all rows within a cell's width


class Cells(NamedTuple):
    """A spatial hash of square cells `width_m` wide, with a linked list of rows in each bucket."""

    slots: Records
    buckets: int
    width_m: float


@kernel
def empty(cells: Cells) -> None:
    """Remove all rows from the hash."""
    for bucket in range(cells.buckets):
        cells.slots[bucket].first = NOBODY


@kernel
def _slot(cells: Cells, point: Vec, side: int) -> int:
    x, y = math.floor(point[0] / cells.width_m), math.floor(point[1] / cells.width_m)
    return bucket_of(x + side // 3 - 1, y + side % 3 - 1, cells.buckets)


@kernel
def enter(cells: Cells, row: int, point: Vec) -> None:
    """Add a row to the cell that holds a point."""
    own = cells.slots[_slot(cells, point, AROUND // 2)]
    cells.slots[row].next, own.first = own.first, row


@kernel
def first_row(cells: Cells, point: Vec, side: int) -> int:
    """Return the first row in one of the nine cells (`side`) around a point, or NOBODY.

    Rows from elsewhere may share its bucket.
    """
    return int(cells.slots[_slot(cells, point, side)].first)


@kernel
def next_row(cells: Cells, row: int) -> int:
    """Return the next row in the same bucket, or NOBODY."""
    return int(cells.slots[row].next)
