"""Polygons with bases and tops, as the triangles and lines that viewers draw."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely

from uav_core.airspace.obstacles import outline_edges
from uav_core.arrays import Floats, Ints, Records

# For the (n,) indices of polygons and an (n, 2) point of each, the (n, 2) z of base and top.
Spans = Callable[[Ints, Floats], Floats]


class Prisms(NamedTuple):
    """Polygons in the map frame, each extruded from a level base to a level top."""

    polygons_m: Records  # with their shells anticlockwise
    spans_m: Floats  # (n, 2): the z of base and top

    def triangles_m(self) -> Floats:
        """Return the (n, 3, 3) triangles of walls and roofs, anticlockwise from outside."""
        parts = (walls_m, roofs_m)
        return np.vstack([f(self.polygons_m, lambda own, _: self.spans_m[own]) for f in parts])


def rims_m(polygons_m: Records, spans: Spans, side: int) -> Floats:
    """Return the (n, 2, 3) edges of polygons: at their bases for side 0, and their tops for 1."""
    edges_m, owners = outline_edges(polygons_m)
    ends_m = edges_m.reshape(-1, 2)
    return np.column_stack([ends_m, spans(owners.repeat(2), ends_m)[:, side]]).reshape(-1, 2, 3)


def walls_m(polygons_m: Records, spans: Spans) -> Floats:
    """Return the (n, 3, 3) triangles between the bases and the tops of polygons' edges."""
    quads_m = np.hstack([rims_m(polygons_m, spans, side) for side in range(2)])
    return quads_m[:, [0, 1, 3, 0, 3, 2]].reshape(-1, 3, 3)


def roofs_m(polygons_m: Records, spans: Spans) -> Floats:
    """Return the (n, 3, 3) triangles of polygons' tops."""
    pieces = shapely.constrained_delaunay_triangles(polygons_m)
    triangles, owners = shapely.get_parts(pieces, return_index=True)
    rings_m = shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)
    corners_m = rings_m[:, :3].reshape(-1, 2)
    return np.column_stack([corners_m, spans(owners.repeat(3), corners_m)[:, 1]]).reshape(-1, 3, 3)


def draped_roofs_m(polygons_m: Records, spans: Spans, cell_m: float) -> Floats:
    """As `roofs_m`, cut along a grid so that they bend with the ground."""
    if not len(polygons_m):
        return np.empty((0, 3, 3))
    low_m, high_m = shapely.total_bounds(polygons_m).reshape(2, 2)
    west_m, south_m = np.reshape(np.meshgrid(*map(np.arange, low_m, high_m, [cell_m] * 2)), (2, -1))
    cells_m = shapely.box(west_m, south_m, west_m + cell_m, south_m + cell_m)
    owners, cells = shapely.STRtree(cells_m).query(polygons_m, "intersects")
    pieces_m, pairs = polygons_of(shapely.intersection(polygons_m[owners], cells_m[cells]))
    return roofs_m(pieces_m, lambda own, points_m: spans(owners[pairs[own]], points_m))


def polygons_of(shapes: Records) -> tuple[Records, Ints]:
    """Return the polygons in shapes, with their shells anticlockwise, and the shape of each."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    is_polygon = shapely.area(parts) > 0
    return shapely.orient_polygons(parts[is_polygon]), owners[is_polygon]
