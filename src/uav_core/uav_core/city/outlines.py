"""Polygons in longitude and latitude: repairing them, and handling the antimeridian.

A repair never loses any of the ground that an outline covers.
"""

from typing import Any

import numpy as np
import shapely
import shapely.affinity

from uav_core.arrays import Records

DECIMALS = 7  # about 1 cm, as in OpenStreetMap
GLOBE = shapely.box(-180, -90, 180, 90)

_SLIVER_DEGREES = 1e-5  # about 1 m: the width given to an outline that has collapsed


def stored_outlines(shapes: Any, decimals: int = DECIMALS) -> tuple[Records, Records]:
    """Return outlines as a city stores them (rounded, valid, oriented), and which were mended."""
    outlines = _rounded(shapely.force_2d(np.array(shapes, dtype=object)), decimals)
    is_broken = ~shapely.is_valid(outlines) | (shapely.get_dimensions(outlines) < 2)
    is_broken |= shapely.get_type_id(outlines) == shapely.GeometryType.GEOMETRYCOLLECTION
    for index in np.flatnonzero(is_broken):
        outlines[index] = _mended(outlines[index])
    return shapely.orient_polygons(outlines), is_broken


def _rounded(shapes: Any, decimals: int = DECIMALS) -> Any:
    return shapely.transform(shapes, lambda degrees: np.round(degrees, decimals) + 0.0)


def valid_area(shape: Any) -> Any:
    """Repair a shape to a valid (multi)polygon of the ground that it covers; it may be empty."""
    # The default method would turn the overlap of two shells into a hole.
    mended = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(mended))
    return shapely.union_all(parts[shapely.get_dimensions(parts) == 2])


def _mended(shape: Any) -> Any:
    area = _rounded(shapely.set_precision(valid_area(shape), 10.0**-DECIMALS))
    if area.is_valid and not area.is_empty:
        return area
    widened = shape.convex_hull.buffer(_SLIVER_DEGREES, cap_style="square", join_style="mitre")
    return _rounded(widened).convex_hull


def unwrapped(shapes: Any, near_lon: float) -> Records:
    """Shift longitudes by whole turns, past ±180 if need be, so that shapes lie near `near_lon`."""
    shapes = np.array(shapes, dtype=object)
    corners, owners = shapely.get_coordinates(shapes, return_index=True)
    first_lon = corners[np.searchsorted(owners, owners), 0]
    turns = np.round((first_lon - corners[:, 0]) / 360) + np.round((near_lon - first_lon) / 360)
    if not turns.any():
        return shapes
    corners[:, 0] += 360 * turns
    return shapely.set_coordinates(shapes, corners)


def unwrapped_area(area: Any, near_lon: float) -> Any:
    """Unwrap the longitudes of one valid area, and join halves that meet at the antimeridian."""
    parts = shapely.get_parts(area)
    moved = unwrapped(parts, near_lon)
    return area if shapely.equals_exact(parts, moved).all() else shapely.union_all(moved)


def wrapped(areas: Any) -> Records:
    """Bring valid areas back within longitude ±180, split at the antimeridian as GeoJSON asks."""
    areas = np.array(areas, dtype=object)
    for index in np.flatnonzero(np.abs(shapely.bounds(areas)[:, ::2]).max(axis=1) > 180):
        copies = [shapely.affinity.translate(areas[index], turn) for turn in (-360, 0, 360)]
        pieces = shapely.get_parts(shapely.intersection(copies, GLOBE))
        areas[index] = shapely.normalize(shapely.union_all(pieces[shapely.area(pieces) > 0]))
    return areas
