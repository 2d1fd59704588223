"""The geofence that keeps flights over mapped ground: a box, and walls over its unmapped parts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from uav_core.arrays import Records

Bounds = tuple[float, float, float, float]  # west, south, east, north, in metres

# A box in degrees is not quite one in metres. Giving up so little of it spares all prisms.
_INSETS_M = (0.0, 0.02, 0.1, 0.5, 2.0)
_DEPTH_M = 2000.0  # land further out cannot be reached, and so needs no prism
_MOST_CORNERS = 24  # a query near a prism goes through all of its edges
_SIDES_M = (10.0, 1000.0)  # the least and the most that a piece is cut to


class Fence(NamedTuple):
    """A bounding box, and the polygons to block inside it, in metres in the map frame."""

    bounds_m: Bounds
    outlines_m: Records  # of the unmapped ground within the bounds


def fence_around(ground_m: Any) -> Fence:
    """Return the geofence of the mapped ground, a shapely area in metres in the map frame."""
    west, south, east, north = ground_m.bounds
    for inset_m in _INSETS_M:
        bounds_m = (west + inset_m, south + inset_m, east - inset_m, north - inset_m)
        if ground_m.covers(shapely.box(*bounds_m)):
            return Fence(bounds_m, np.empty(0, object))
    # It overhangs the box, so that no gap is left along the box's sides.
    reach_m = ground_m.envelope.buffer(_SIDES_M[0], join_style="mitre")
    near_m = ground_m.simplify(_DEPTH_M / 10).buffer(_DEPTH_M, quad_segs=2)
    pieces = list(_pieces(reach_m.intersection(near_m).difference(ground_m)))
    return Fence(ground_m.bounds, shapely.orient_polygons(np.array(pieces, object)))


def _pieces(area_m: Any) -> Iterator[Any]:
    """Halve an area until each polygon is small and simple."""
    for part in shapely.get_parts(area_m):
        if not part.area:
            continue
        west, south, east, north = part.bounds
        side_m = max(east - west, north - south)
        is_simple = shapely.get_num_coordinates(part) <= _MOST_CORNERS
        if side_m <= (_SIDES_M[1] if is_simple else _SIDES_M[0]):
            yield part
            continue
        x, y = (west + east) / 2, (south + north) / 2
        if east - west == side_m:
            halves = (west, south, x, north), (x, south, east, north)
        else:
            halves = (west, south, east, y), (west, y, east, north)
        for half in halves:
            yield from _pieces(part.intersection(shapely.box(*half)))
