"""Shapes near the antimeridian, where longitudes jump from 180 to -180."""

from typing import Any

import numpy as np
import shapely
import shapely.affinity

from uav_core.arrays import Records

GLOBE = shapely.box(-180, -90, 180, 90)


def unwrapped(shapes: Any, near_lon: float) -> Records:
    """Return the shapes with longitudes that run on past ±180, each as near as can be to one."""
    shapes = np.array(shapes, dtype=object)
    corners, owners = shapely.get_coordinates(shapes, return_index=True)
    first_lon = corners[np.searchsorted(owners, owners), 0]
    turns = np.round((first_lon - corners[:, 0]) / 360) + np.round((near_lon - first_lon) / 360)
    if not turns.any():
        return shapes
    corners[:, 0] += 360 * turns
    return shapely.set_coordinates(shapes, corners)


def unwrapped_area(area: Any, near_lon: float) -> Any:
    """As `unwrapped`, for one valid area. Halves that meet at the antimeridian are joined."""
    parts = shapely.get_parts(area)
    moved = unwrapped(parts, near_lon)
    return area if shapely.equals_exact(parts, moved).all() else shapely.union_all(moved)


def wrapped(areas: Any) -> Records:
    """Return valid areas within ±180, cut in two where they cross it, as GeoJSON asks."""
    areas = np.array(areas, dtype=object)
    for index in np.flatnonzero(np.abs(shapely.bounds(areas)[:, ::2]).max(axis=1) > 180):
        copies = [shapely.affinity.translate(areas[index], turn) for turn in (-360, 0, 360)]
        pieces = shapely.get_parts(shapely.intersection(copies, GLOBE))
        areas[index] = shapely.normalize(shapely.union_all(pieces[shapely.area(pieces) > 0]))
    return areas
