"""Mending outlines without losing any of the ground that they cover."""

from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Records
from uav_core.city.model import DECIMALS

_SLIVER_DEGREES = 1e-5  # about 1 m: the width given to an outline that has collapsed


def stored_outlines(shapes: Any) -> tuple[Records, Records]:
    """Return outlines as a city stores them (rounded, valid, oriented), and which were mended."""
    outlines = _rounded(shapely.force_2d(np.array(shapes, dtype=object)))
    is_broken = ~shapely.is_valid(outlines) | (shapely.get_dimensions(outlines) < 2)
    is_broken |= shapely.get_type_id(outlines) == shapely.GeometryType.GEOMETRYCOLLECTION
    for index in np.flatnonzero(is_broken):
        outlines[index] = _mended(outlines[index])
    return shapely.orient_polygons(outlines), is_broken


def _rounded(shapes: Any) -> Any:
    return shapely.transform(shapes, lambda degrees: np.round(degrees, DECIMALS) + 0.0)


def valid_area(shape: Any) -> Any:
    """Return the ground inside a shape's shells and outside its holes; it may be empty."""
    # The default method would turn the overlap of two shells into a hole.
    mended = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(mended))
    return shapely.union_all(parts[shapely.get_dimensions(parts) == 2])


def _mended(shape: Any) -> Any:
    area = _rounded(shapely.set_precision(valid_area(shape), 10.0**-DECIMALS))
    if area.is_valid and not area.is_empty:
        return area
    hull = shapely.convex_hull(shape)
    return _rounded(
        hull.buffer(_SLIVER_DEGREES, cap_style="square", join_style="mitre")
    ).convex_hull
