"""Where UAVs may fly: a box of airspace, less the prisms of buildings and no-fly zones."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from uav_core.airspace.height_map import (
    FLAT_GROUND,
    HeightMap,
    ground_range_m,
    ground_z_m,
    height_range_m,
)
from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.numeric.geometry import boxes_overlap
from uav_core.numeric.hashing import bucket_of
from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import Vec, add, dot, highest, lowest, scale, sub, vec

CELL_M = 40.0  # of the index: about a building wide. Many small obstacles get smaller cells
_CROWDED = 8  # obstacles in a cell
_SPARE_ENTRIES = 200_000


class ObstacleKind(IntEnum):
    """What a prism of the airspace stands for."""

    BUILDING = 0  # a vertiport can be on its roof
    STRUCTURE = 1  # a mast, a wire, trees, or anything else that can be hit but not landed on
    UNMAPPED = 2  # ground of which the map says nothing
    NO_FLY = 3


class Datum(IntEnum):
    """What an obstacle's base or top is measured from."""

    ORIGIN = 0  # it is a z
    FOOT = 1  # a base from the lowest ground within the outline, and a top from the highest
    GROUND = 2  # the ground at each place, so it follows the terrain
    ENDS = 3  # a top from the straight line between the ground at the two ends of the outline


class Obstacles(NamedTuple):
    """Upright prisms in the map frame. Each field has an entry for each, or one for all."""

    kinds: ArrayLike  # ObstacleKind
    outlines_m: Records  # shapely polygons
    bases_m: ArrayLike  # -infinity for one that nothing passes under
    tops_m: ArrayLike
    base_datums: ArrayLike = Datum.FOOT
    top_datums: ArrayLike = Datum.FOOT
    since_steps: ArrayLike = 0  # when a zone closed in flight; 0 for one that always was


PRISM = np.dtype(
    [
        ("low_m", "f8", 3),  # the corners of its bounding box
        ("high_m", "f8", 3),
        ("first_edge", "i8"),
        ("end_edge", "i8"),
        ("since_step", "i8"),  # of a zone that closed in flight; else 0
        ("kind", "u1"),
        ("is_level", "?"),  # its base and top are those of its box, and the rest is unused
        ("base_datum", "u1"),
        ("top_datum", "u1"),
        ("base_m", "f8"),  # a z, unless its datum is the ground
        ("top_m", "f8"),  # the same, at x = y = 0
        ("top_slope", "f8", 2),  # along x and y
    ],
    align=True,
)
_ENTRY = np.dtype(
    [
        ("cell_x", "i4"),
        ("cell_y", "i4"),
        ("prism", "i4"),
        ("top_m", "f4"),
        ("is_westmost", "?"),  # of the cells that the prism covers
        ("is_southmost", "?"),
    ],
    align=True,
)


class Space(NamedTuple):
    """The airspace: its box, its obstacles, and a spatial hash of them for kernels to query.

    Cells are hashed, so empty land costs no memory.
    """

    low_m: Vec  # west, south, and the floor's height above the ground
    high_m: Vec  # east, north, and the ceiling's
    ground: HeightMap
    prisms: Records
    edges_m: Floats  # (n, 4): x and y of both ends
    bucket_starts: Ints
    entries: Records  # one for each cell that a prism's bounding box covers, by bucket
    found: Ints  # scratch for `find_prisms`
    cell_m: float
    blind_from_step: int = 0  # queries pass over the zones that closed since; 0 for none


def build_space(
    groups: Sequence[Obstacles],
    low_m: Vec,
    high_m: Vec,
    ground: HeightMap = FLAT_GROUND,
    slack_m: float = 0.0,
) -> Space:
    """Build the airspace between two corners, with obstacles numbered in the given order.

    This is eq. 1, eq. 2 and eq. 3, with prisms over true outlines in place of the cuboids.
    A base or top that slopes is moved outwards by `slack_m`.
    """
    outlines = np.concatenate([np.asarray(group.outlines_m, object) for group in groups])
    (edges_m, owners), bounds_m = outline_edges(outlines), shapely.bounds(outlines).reshape(-1, 4)
    prisms, first = np.zeros(len(outlines), PRISM), 0
    prisms["low_m"][:, :2], prisms["high_m"][:, :2] = bounds_m[:, :2], bounds_m[:, 2:]
    fields = ["kind", "base_m", "top_m", "base_datum", "top_datum", "since_step"]
    for kinds, own_outlines, *columns in groups:
        own, first = prisms[first : first + len(own_outlines)], first + len(own_outlines)
        for name, values in zip(fields, [kinds, *columns], strict=True):
            own[name] = values
    prisms["first_edge"] = np.searchsorted(owners, np.arange(len(prisms)))
    prisms["end_edge"] = np.searchsorted(owners, np.arange(len(prisms)), side="right")
    prisms["is_level"] = True
    prisms["low_m"][:, 2], prisms["high_m"][:, 2] = prisms["base_m"], prisms["top_m"]
    if ground.cell_m:
        _put_on_ground(prisms, edges_m, _ends_m(outlines, prisms), ground, slack_m)

    cell_m, entries = _index(bounds_m.reshape(-1, 2, 2), np.array([low_m[:2], high_m[:2]]))
    entries["top_m"] = np.nextafter(prisms["high_m"][entries["prism"], 2].astype("f4"), np.inf)
    bucket_count = 1 << (2 * len(entries)).bit_length()
    buckets = bucket_of.py_func(  # type: ignore[attr-defined]
        entries["cell_x"].astype(np.int64), entries["cell_y"].astype(np.int64), bucket_count
    )
    order = np.argsort(buckets, kind="stable")
    starts = np.searchsorted(buckets[order], np.arange(bucket_count + 1))
    found = np.zeros(len(prisms) + 1, int)  # a query also writes one past those that it counts
    return Space(low_m, high_m, ground, prisms, edges_m, starts, entries[order], found, cell_m)


def above_ground_m(bases_m: ArrayLike) -> Floats:
    """Return bases as `Obstacles` takes them: nothing passes under one that is not above 0."""
    return np.where(np.greater(bases_m, 0), bases_m, -np.inf)


def _ends_m(outlines: Records, prisms: Records) -> Floats:
    """Return x and y of both ends, (n, 4), of the outlines whose top is measured from those."""
    ends_m, spans = np.zeros((len(prisms), 4)), prisms["top_datum"] == Datum.ENDS
    boxes = shapely.oriented_envelope(outlines[spans])
    corners_m = shapely.get_coordinates(boxes).reshape(-1, 5, 2)
    middles_m = (corners_m[:, 1:] + corners_m[:, :-1]) / 2  # of the four sides
    pairs_m = np.concatenate([middles_m[:, :2], middles_m[:, 2:]], axis=2)
    longer = np.linalg.norm(middles_m[:, :2] - middles_m[:, 2:], axis=2).argmax(axis=1)
    ends_m[spans] = pairs_m[np.arange(len(longer)), longer]
    return ends_m


@kernel
def _put_on_ground(
    prisms: Records, edges_m: Floats, ends_m: Floats, ground: HeightMap, slack_m: float
) -> None:
    for index in range(len(prisms)):
        own = prisms[index]
        is_rigid, edges = own.top_datum == Datum.FOOT, edges_m[own.first_edge : own.end_edge]
        lowest_m, highest_m = ground_range_m(ground, edges, is_rigid)
        if own.base_datum != Datum.ORIGIN:
            own.base_m += -slack_m if own.base_datum == Datum.GROUND else lowest_m
            own.low_m[2] += lowest_m - slack_m * (own.base_datum == Datum.GROUND)
        if own.top_datum == Datum.ENDS:
            _hang(own, ends_m[index], ground, slack_m)
        elif own.top_datum != Datum.ORIGIN:
            own.top_m += highest_m if is_rigid else slack_m
            own.high_m[2] += highest_m + slack_m * (not is_rigid)
        is_top_level = is_rigid or own.top_datum == Datum.ORIGIN
        own.is_level = is_top_level and own.base_datum != Datum.GROUND


@kernel
def _hang(wire: Record, ends_m: Floats, ground: HeightMap, slack_m: float) -> None:
    """Slope a span's top from end to end. It rises where a ridge takes over half of its height."""
    a, b = (ends_m[0], ends_m[1], 0.0), (ends_m[2], ends_m[3], 0.0)
    way, first_m, last_m = sub(b, a), ground_z_m(ground, a), ground_z_m(ground, b)
    least_m = height_range_m(ground, (a[0], a[1], first_m), (b[0], b[1], last_m))[0]
    slope = scale(way, (last_m - first_m) / dot(way, way))
    wire.top_slope[0], wire.top_slope[1] = slope[0], slope[1]
    height_m = max(wire.top_m, wire.top_m / 2.0 - least_m) + slack_m
    wire.top_m, wire.high_m[2] = first_m + height_m - dot(slope, a), max(first_m, last_m) + height_m


def outline_edges(outlines: Records) -> tuple[Floats, Ints]:
    """Return the (n, 4) edges of all outlines' rings, and the outline that each belongs to."""
    polygons, outline_of = shapely.get_parts(outlines, return_index=True)
    rings, polygon_of = shapely.get_rings(polygons, return_index=True)
    corners, ring_of = shapely.get_coordinates(rings, return_index=True)
    joined = ring_of[:-1] == ring_of[1:]
    edges = np.hstack([corners[:-1], corners[1:]])[joined]
    return edges, outline_of[polygon_of[ring_of[:-1][joined]]]


def _index(boxes_m: Floats, area_m: Floats) -> tuple[float, Records]:
    """Return the size of a cell, halved while small boxes crowd the cells, and their entries."""
    cell_m, entries = CELL_M, _entries(boxes_m, area_m, CELL_M)
    sides_m = np.ptp(boxes_m, axis=1).max(axis=1)
    while len(boxes_m) > _CROWDED and cell_m > 4 * np.median(sides_m):
        cells = entries["cell_x"].astype(np.int64) << 32 | entries["cell_y"].astype(np.uint32)
        counts = np.unique(cells, return_counts=True)[1]
        is_crowded = np.average(counts, weights=counts) > _CROWDED
        if not is_crowded or len(entries) > 4 * len(boxes_m) + _SPARE_ENTRIES:
            break
        cell_m /= 2
        entries = _entries(boxes_m, area_m, cell_m)
    return cell_m, entries


def _entries(boxes_m: Floats, area_m: Floats, cell_m: float) -> Records:
    # A zone may be far larger than the airspace; only the part that can be met is indexed.
    boxes_m = np.clip(boxes_m, area_m[0] - cell_m, area_m[1] + cell_m)
    first, last = np.floor(boxes_m / cell_m).astype(np.int64).transpose(1, 0, 2)
    sizes = last - first + 1
    counts = sizes.prod(axis=1)
    prism = np.repeat(np.arange(len(boxes_m)), counts)
    within = np.arange(len(prism)) - (np.cumsum(counts) - counts)[prism]
    entries = np.zeros(len(prism), _ENTRY)
    east, north = np.divmod(within, sizes[prism, 1])
    entries["cell_x"], entries["is_westmost"] = first[prism, 0] + east, east == 0
    entries["cell_y"], entries["is_southmost"] = first[prism, 1] + north, north == 0
    entries["prism"] = prism
    return entries


# These loops write a prism first and count it after, since a branch could not be predicted.


@kernel
def find_prisms(space: Space, a: Vec, b: Vec, margin_m: float) -> int:
    """Put the prisms whose boxes lie near the box of a and b in `space.found`, and count them."""
    margins_m = (margin_m, margin_m, margin_m)
    low, high, count = sub(lowest(a, b), margins_m), add(highest(a, b), margins_m), 0
    for index in range(_find_in_cells(space, low, high)):
        prism = space.found[unsigned(count)] = space.found[unsigned(index)]
        box = space.prisms[unsigned(prism)]
        is_near = boxes_overlap(low, high, vec(box.low_m), vec(box.high_m))
        count += is_near & ((space.blind_from_step <= 0) | (box.since_step < space.blind_from_step))
    return count


@kernel
def _find_in_cells(space: Space, low: Vec, high: Vec) -> int:
    """List the prisms that reach up to a box in any of its cells, each once, and count them."""
    west, east = _cell(space, low[0], 0), _cell(space, high[0], 0)
    south, north = _cell(space, low[1], 1), _cell(space, high[1], 1)
    count, starts = 0, space.bucket_starts
    for cell_x in range(west, east + 1):
        first_y = south
        while first_y <= north:  # cells in a row have buckets in a row, up to the table's end
            bucket = bucket_of(cell_x, first_y, len(starts) - 1)
            cells = min(north + 1 - first_y, len(starts) - 1 - bucket)
            for index in range(starts[unsigned(bucket)], starts[unsigned(bucket + cells)]):
                entry = space.entries[unsigned(index)]
                is_here = (entry.cell_x == cell_x) & (first_y <= entry.cell_y)
                is_here &= (entry.cell_y < first_y + cells) & (entry.top_m >= low[2])
                is_first = entry.is_westmost | (cell_x == west)
                is_first &= entry.is_southmost | (entry.cell_y == south)
                space.found[unsigned(count)] = entry.prism
                count += is_here & is_first
            first_y += cells
    return count


@kernel
def _cell(space: Space, coordinate_m: float, axis: int) -> int:
    cell_m = space.cell_m
    indexed_m = min(max(coordinate_m, space.low_m[axis] - cell_m), space.high_m[axis] + cell_m)
    return math.floor(indexed_m / cell_m)
