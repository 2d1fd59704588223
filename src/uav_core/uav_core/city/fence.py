"""The geofence that keeps flights over mapped ground: a box, and walls over its unmapped parts."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from uav_core.arrays import Records
from uav_core.city.pieces import small_pieces

Bounds = tuple[float, float, float, float]  # west, south, east, north, in metres

# A box in degrees is not quite one in metres. Giving up so little of it spares all prisms.
_INSETS_M = (0.0, 0.02, 0.1, 0.5, 2.0)
_DEPTH_M = 2000.0  # land further out cannot be reached, and so needs no prism
_OVERHANG_M = 10.0
_PIECE_M = 1000.0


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
    reach_m = ground_m.envelope.buffer(_OVERHANG_M, join_style="mitre")
    near_m = ground_m.simplify(_DEPTH_M / 10).buffer(_DEPTH_M, quad_segs=2)
    pieces = small_pieces([reach_m.intersection(near_m).difference(ground_m)], _PIECE_M)[0]
    return Fence(ground_m.bounds, shapely.orient_polygons(pieces))
