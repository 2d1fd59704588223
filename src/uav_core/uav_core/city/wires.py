"""Power lines and aerialways as prisms: a narrow strip under each span, and the poles."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from uav_core.arrays import Floats, Records
from uav_core.city.frame import Frame
from uav_core.city.heights import tagged_height_m
from uav_core.city.model import POLE, PYLON, WIRE, City
from uav_core.city.survey import Footprint


class _Size(NamedTuple):
    height_m: float  # of supports that the map gives none
    half_width_m: float


_LINE, _MINOR_LINE, _AERIALWAY = _Size(60, 10), _Size(20, 3), _Size(60, 6)
_POLE_RADIUS_M = 2.0
_SHORTEST_M = 0.5
_ON_A_SUPPORT_M = 2.0


def span_strips_m(ends_m: Floats, half_widths_m: ArrayLike) -> Records:
    """Return a rectangle for each of (n, 2, 2) spans. Its long axis always joins the two ends."""
    lines_m = shapely.linestrings(ends_m)
    half_widths_m = np.minimum(half_widths_m, 0.45 * shapely.length(lines_m))
    return np.asarray(shapely.buffer(lines_m, half_widths_m, cap_style="flat"))


def poles_of(poles: list[Footprint], frame: Frame) -> City:
    """Return a prism for each pole, whose shape is in metres in the map frame."""
    tagged_m = [tagged_height_m(pole.tags) for pole in poles]
    outlines_m = shapely.buffer([pole.shape for pole in poles], _POLE_RADIUS_M, cap_style="square")
    heights_m = [own or _MINOR_LINE.height_m for own in tagged_m]
    ids = [pole.id for pole in poles]
    return City.of_kind(POLE, frame, ids, outlines_m, heights_m, [not own for own in tagged_m])


def wires_of(lines: list[Footprint], city: City) -> City:
    """Return a prism for each span of these lines, whose shapes are in metres in the map frame.

    A span is as high as the higher of its supports, which are the pylons and poles of `city`.
    """
    supports = city.only(np.flatnonzero([city.kind(i) in (PYLON, POLE) for i in range(len(city))]))
    tree = shapely.STRtree(shapely.centroid(supports.outlines_m))
    ids: list[str] = []
    ends_m, sizes, is_estimated = [], [], []
    for line in lines:
        size, first = _size(line.tags), len(ids)
        for nodes_m in _runs_m(line.shape):
            nodes, held = tree.query(shapely.points(nodes_m), "dwithin", _ON_A_SUPPORT_M)
            tagged_m, is_support = np.zeros(len(nodes_m)), np.zeros(len(nodes_m), bool)
            tagged_m[nodes] = (supports.heights_m * ~supports.is_estimated)[held]
            is_support[[0, -1, *nodes]] = True
            for span in _spans(nodes_m, is_support if len(nodes) else [], size.half_width_m):
                tops_m = [own or size.height_m for own in tagged_m[span]]
                ids.append(f"{line.id}#{len(ids) - first + 1}")
                ends_m.append(nodes_m[span])
                sizes.append((max(*tops_m, tagged_height_m(line.tags) or 0.0), size.half_width_m))
                is_estimated.append(not tagged_m[span].all())
    heights_m, half_widths_m = np.reshape(sizes, (-1, 2)).T
    strips_m = span_strips_m(np.reshape(ends_m, (-1, 2, 2)), half_widths_m)
    return City.of_kind(WIRE, city.frame, ids, strips_m, heights_m, is_estimated)


def _size(tags: Mapping[str, str]) -> _Size:
    if tags.get("power") == "line":
        return _LINE
    return _AERIALWAY if "aerialway" in tags else _MINOR_LINE


def _runs_m(shape_m: Any) -> Iterator[Floats]:
    """Yield the nodes of each line in a shape. Exports turn a closed line into a polygon."""
    for part in shapely.get_parts(shapely.get_parts(shape_m)):
        for line in shapely.get_rings(part) if part.geom_type == "Polygon" else [part]:
            if line.length:
                yield shapely.get_coordinates(line)


def _spans(nodes_m: Floats, is_support: ArrayLike, half_width_m: float) -> list[list[int]]:
    """Return the pairs of nodes between which a wire may hang.

    A node in line between two supports may be in mid-air over a gorge, so a span passes it too.
    """
    spans = list(pairwise(range(len(nodes_m))))
    for a, b in pairwise(np.flatnonzero(is_support).tolist()):
        if b > a + 1:
            straight_m = shapely.LineString(nodes_m[[a, b]])
            if straight_m.hausdorff_distance(shapely.LineString(nodes_m[a : b + 1])) < half_width_m:
                spans.append((a, b))
    return [[a, b] for a, b in spans if np.hypot(*nodes_m[a] - nodes_m[b]) >= _SHORTEST_M]
