"""Main streets, water and place names, simplified to a size that suits a report's map."""

from collections import defaultdict
from typing import Any

import numpy as np
import orjson
import shapely

from uav_core.city.frame import Frame
from uav_core.city.outlines import unwrapped
from uav_core.city.scenery import KIND_BY_TAG, PLACE, scenery_tag
from uav_core.city.survey import Footprint

_FINEST_M = 2.0
_STEPS_ACROSS = 3000  # no map of the whole city shows finer detail
_MOST_CORNERS = 20_000  # of each kind
_MOST_FEATURES = 1000
_LONGEST_NAME = 100
_DECIMALS = 6


def landmarks_of(mapped: list[Footprint], frame: Frame, across_m: float) -> list[dict[str, Any]]:
    """Return `City.landmarks` from shapes in the map frame, for a city `across_m` wide.

    Where there are too many, the most important of each kind stay, and then the largest.
    """
    tolerance_m, groups = max(_FINEST_M, across_m / _STEPS_ACROSS), defaultdict(list)
    for own in mapped:
        dimensions = int(shapely.get_dimensions(own.shape))
        name = own.tags.get("name", own.tags.get("ref", ""))[:_LONGEST_NAME]
        # The ways of one street are joined. Two villages of one name are not.
        groups[scenery_tag(own.tags), name, dimensions == 1 or own.id].append(own.shape)
    found, ranks = defaultdict(list), {tag: rank for rank, tag in enumerate(KIND_BY_TAG)}
    for (tag, name, is_line), shapes_m in groups.items():
        assert tag
        kind, shape_m = KIND_BY_TAG[tag], shapes_m[0]
        if is_line is True:
            shape_m = shapely.line_merge(shapely.GeometryCollection(shapes_m))
        if kind == PLACE and name:
            found[kind].append((ranks[tag], 0.0, name, shape_m.centroid))
        elif kind != PLACE and shape_m.length > 10 * tolerance_m:
            found[kind].append((ranks[tag], -shape_m.length, name, shape_m.simplify(tolerance_m)))
    landmarks = []
    for kind, rows in sorted(found.items()):
        corners = 0
        for *_, name, shape_m in sorted(rows, key=lambda row: row[:3])[:_MOST_FEATURES]:
            if corners + (count := shapely.get_num_coordinates(shape_m)) <= _MOST_CORNERS:
                landmarks.append(_feature(kind, name, frame.shapes_to_globe(shape_m)))
                corners += count
    return landmarks


def _feature(kind: str, name: str, shape: Any) -> dict[str, Any]:
    rounded = shapely.transform(shape, lambda degrees: np.round(degrees, _DECIMALS) + 0.0)
    geometry = orjson.loads(shapely.to_geojson(rounded))
    return {"type": "Feature", "properties": {"kind": kind, "name": name}, "geometry": geometry}


def read_landmarks(features: Any) -> list[dict[str, Any]]:
    """Check the landmarks of a city file, and put each in the form that the import gives it."""
    return [
        _feature(
            str(own["properties"]["kind"]),
            str(own["properties"].get("name") or ""),
            shapely.geometry.shape(own["geometry"]),
        )
        for own in features
    ]


def landmarks_touching(landmarks: Any, area: Any) -> list[dict[str, Any]]:
    """Return the landmarks that touch an area in degrees, whose longitudes may run past 180."""
    shapes = [shapely.geometry.shape(own["geometry"]) for own in landmarks]
    is_near = shapely.intersects(shapely.envelope(unwrapped(shapes, area.centroid.x)), area)
    return [own for own, is_kept in zip(landmarks, is_near, strict=True) if is_kept]
