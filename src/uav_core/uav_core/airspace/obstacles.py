"""Where UAVs may fly: a box of airspace, less the prisms of buildings and no-fly zones."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from uav_core.arrays import Floats, Ints, Records
from uav_core.numeric.hashing import bucket_of
from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import Vec

CELL_M = 40.0  # about a building wide


class ObstacleKind(IntEnum):
    """What a prism of the airspace stands for."""

    BUILDING = 0  # or a mast, a chimney or another structure
    UNMAPPED = 1  # ground of which the map says nothing
    NO_FLY = 2


class Obstacles(NamedTuple):
    """Upright prisms of one kind, in the map frame. Each field has an entry for each prism."""

    kind: ObstacleKind
    outlines_m: Records  # shapely polygons
    bases_m: ArrayLike
    tops_m: ArrayLike
    since_steps: ArrayLike = 0  # when a zone closed in flight; 0 for one that always was


PRISM = np.dtype(
    [
        ("low_m", "f8", 3),
        ("high_m", "f8", 3),
        ("first_edge", "i8"),
        ("end_edge", "i8"),
        ("since_step", "i8"),  # of a zone that closed in flight; else 0
        ("kind", "u1"),
    ],
    align=True,
)
_ENTRY = np.dtype([("cell_x", "i4"), ("cell_y", "i4"), ("prism", "i4")])


class Space(NamedTuple):
    """The airspace: its box, its obstacles, and a spatial hash of them for kernels to query.

    Cells are hashed, so empty land costs no memory.
    """

    low_m: Vec
    high_m: Vec
    prisms: Records
    edges_m: Floats  # (n, 4): x and y of both ends
    bucket_starts: Ints
    entries: Records  # one for each cell that a prism's bounding box covers, by bucket
    found: Ints  # scratch for `find_prisms`
    blind_from_step: int = 0  # queries pass over the zones that closed since; 0 for none


def build_space(groups: Sequence[Obstacles], low_m: Vec, high_m: Vec) -> Space:
    """Build the airspace between two corners, with obstacles numbered in the given order.

    This is eq. 1, eq. 2 and eq. 3, with prisms over true outlines in place of the cuboids.
    """
    outlines = np.concatenate([np.asarray(group.outlines_m, object) for group in groups])
    (edges_m, owners), bounds_m = outline_edges(outlines), shapely.bounds(outlines).reshape(-1, 4)
    prisms, first = np.zeros(len(outlines), PRISM), 0
    prisms["low_m"][:, :2], prisms["high_m"][:, :2] = bounds_m[:, :2], bounds_m[:, 2:]
    for kind, own_outlines, bases_m, tops_m, since_steps in groups:
        own, first = prisms[first : first + len(own_outlines)], first + len(own_outlines)
        # Nothing passes under a prism that stands on the ground.
        own["low_m"][:, 2] = np.where(np.greater(bases_m, 0), bases_m, -np.inf)
        own["high_m"][:, 2], own["kind"], own["since_step"] = tops_m, kind, since_steps
    prisms["first_edge"] = np.searchsorted(owners, np.arange(len(prisms)))
    prisms["end_edge"] = np.searchsorted(owners, np.arange(len(prisms)), side="right")

    # A zone may be far larger than the airspace; only the part that can be met is indexed.
    reach_m = np.array([low_m[:2], high_m[:2]]) + np.array([[-CELL_M], [CELL_M]])
    entries = _entries(np.clip(bounds_m.reshape(-1, 2, 2), *reach_m))
    bucket_count = 1 << (2 * len(entries)).bit_length()
    buckets = bucket_of.py_func(  # type: ignore[attr-defined]
        entries["cell_x"].astype(np.int64), entries["cell_y"].astype(np.int64), bucket_count
    )
    order = np.argsort(buckets, kind="stable")
    starts = np.searchsorted(buckets[order], np.arange(bucket_count + 1))
    return Space(low_m, high_m, prisms, edges_m, starts, entries[order], np.zeros(len(prisms), int))


def outline_edges(outlines: Records) -> tuple[Floats, Ints]:
    """Return the (n, 4) edges of all outlines' rings, and the outline that each belongs to."""
    polygons, outline_of = shapely.get_parts(outlines, return_index=True)
    rings, polygon_of = shapely.get_rings(polygons, return_index=True)
    corners, ring_of = shapely.get_coordinates(rings, return_index=True)
    joined = ring_of[:-1] == ring_of[1:]
    edges = np.hstack([corners[:-1], corners[1:]])[joined]
    return edges, outline_of[polygon_of[ring_of[:-1][joined]]]


def _entries(boxes_m: Floats) -> Records:
    first, last = np.floor(boxes_m / CELL_M).astype(np.int64).transpose(1, 0, 2)
    sizes = last - first + 1
    counts = sizes.prod(axis=1)
    prism = np.repeat(np.arange(len(boxes_m)), counts)
    within = np.arange(len(prism)) - (np.cumsum(counts) - counts)[prism]
    entries = np.zeros(len(prism), _ENTRY)
    entries["cell_x"] = first[prism, 0] + within // sizes[prism, 1]
    entries["cell_y"] = first[prism, 1] + within % sizes[prism, 1]
    entries["prism"] = prism
    return entries


@kernel
def find_prisms(space: Space, a: Vec, b: Vec, margin_m: float) -> int:
    """Put the prisms whose boxes lie near the box of a and b in `space.found`, and count them."""
    west, east = min(a[0], b[0]) - margin_m, max(a[0], b[0]) + margin_m
    south, north = min(a[1], b[1]) - margin_m, max(a[1], b[1]) + margin_m
    bottom, top = min(a[2], b[2]) - margin_m, max(a[2], b[2]) + margin_m
    first_x, first_y = _cell(space, west, 0), _cell(space, south, 1)
    count = 0
    for cell_x in range(first_x, _cell(space, east, 0) + 1):
        for cell_y in range(first_y, _cell(space, north, 1) + 1):
            bucket = bucket_of(cell_x, cell_y, len(space.bucket_starts) - 1)
            for index in range(space.bucket_starts[bucket], space.bucket_starts[bucket + 1]):
                entry = space.entries[unsigned(index)]
                box = space.prisms[unsigned(entry.prism)]
                low, high = box.low_m, box.high_m
                # One branch rather than six, since none of them can be predicted.
                is_beside = (
                    (high[0] < west) | (low[0] > east) | (high[1] < south) | (low[1] > north)
                )
                if is_beside | (high[2] < bottom) | (low[2] > top):
                    continue
                if entry.cell_x != cell_x or entry.cell_y != cell_y:
                    continue
                if 0 < space.blind_from_step <= box.since_step:
                    continue
                # A prism that covers several of these cells counts in the first only.
                if (cell_x == first_x or low[0] / CELL_M >= cell_x) and (
                    cell_y == first_y or low[1] / CELL_M >= cell_y
                ):
                    space.found[count] = entry.prism
                    count += 1
    return count


@kernel
def _cell(space: Space, coordinate_m: float, axis: int) -> int:
    indexed_m = min(max(coordinate_m, space.low_m[axis] - CELL_M), space.high_m[axis] + CELL_M)
    return math.floor(indexed_m / CELL_M)
