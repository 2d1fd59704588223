"""Merging the filled cells of a grid or voxel map into few prisms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Ints, Records

EDGE = "edge"  # the kind of the walls around such a map, and of its lid

_BLOCK_CELLS = 16  # a prism is at most this wide, since a query near it goes through all its edges


def merged_prisms(is_filled: Records) -> Iterator[tuple[Any, int, int]]:
    """Yield the outline, base and top, in cells, of prisms that cover an (x, y, z) mask exactly."""
    for x in range(0, is_filled.shape[0], _BLOCK_CELLS):
        for y in range(0, is_filled.shape[1], _BLOCK_CELLS):
            runs = _upright_runs(is_filled[x : x + _BLOCK_CELLS, y : y + _BLOCK_CELLS])
            corners = runs[:, :2] + (x, y)
            squares = shapely.box(*corners.T, *(corners + 1).T)
            spans, span_of = np.unique(runs[:, 2:], axis=0, return_inverse=True)
            for index, (base, top) in enumerate(spans.tolist()):
                area = shapely.union_all(squares[span_of.ravel() == index]).simplify(0)
                yield from ((outline, base, top) for outline in shapely.get_parts(area))


def _upright_runs(is_filled: Records) -> Ints:
    """Return the (n, 4) x, y, base and top of each unbroken stack of filled cells."""
    changes = np.argwhere(np.diff(is_filled, axis=2, prepend=False, append=False))
    return np.column_stack([changes[::2], changes[1::2, 2]])
