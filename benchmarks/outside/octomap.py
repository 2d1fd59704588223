"""Reading the occupied space of an OctoMap binary file (.bt) as boxes."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from uav_core.arrays import Floats

_DEPTH = 16
_OCCUPIED, _INNER = 2, 3  # a child's two bits; 1 is free and 0 unknown


def read_boxes_m(path: Path) -> Floats:
    """Return (n, 2, 3) lowest and highest corners. Voxels in a row are merged."""
    header, _, data = path.read_bytes().partition(b"\ndata\n")
    fields = dict(line.partition(" ")[::2] for line in header.decode().splitlines())
    pairs, nodes = iter(np.frombuffer(data, "<u2", len(data) // 2).tolist()), [1]

    def leaves(corner: tuple[int, ...], size: int) -> Iterator[tuple[int, ...]]:
        bits, half = next(pairs), size // 2
        for child in range(8):
            own = tuple(first + half * (child >> axis & 1) for axis, first in enumerate(corner))
            kind = bits >> 2 * child & 3
            nodes[0] += kind > 0
            if kind == _INNER:
                yield from leaves(own, half)
            elif kind == _OCCUPIED:
                yield from (tuple(np.add(own, at).tolist()) for at in np.ndindex(half, half, half))

    boxes = [(*v, *(n + 1 for n in v)) for v in leaves((-(2 ** (_DEPTH - 1)),) * 3, 2**_DEPTH)]
    if nodes[0] != int(fields["size"]):
        raise ValueError(f"{path} has {nodes[0]} nodes, and its header says {fields['size']}")
    for axis in (2, 0, 1):
        boxes = list(_merged(boxes, axis))
    return np.reshape(boxes, (-1, 2, 3)) * float(fields["res"])


def _merged(boxes: list[tuple[int, ...]], axis: int) -> Iterator[tuple[int, ...]]:
    def section(box: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(own for index, own in enumerate(box) if index % 3 != axis)

    for _, row in groupby(sorted(boxes, key=lambda box: (section(box), box[axis])), section):
        first, *others = row
        run = list(first)
        for box in others:
            if box[axis] != run[3 + axis]:
                yield tuple(run)
                run = list(box)
            run[3 + axis] = box[3 + axis]
        yield tuple(run)
