"""Buildings among GIS features, whichever file or service they came from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyproj
import shapely

from uav_core.city.model import OSM_CREDIT
from uav_core.city.survey import (
    NO_OUTLINE,
    NOT_A_BUILDING,
    ONLY_A_POINT,
    Footprint,
    Survey,
    has_building_key,
    is_building,
)
from uav_core.errors import InputError

_ID_KEYS = ("@id", "id", "osm_id", "osm_way_id", "full_id")
_OTHER_AREAS = ("landuse", "leisure", "natural", "highway", "boundary", "waterway", "place")


def to_wgs84(shapes: Any, crs: Any, name: str) -> Any:
    """Return shapes in longitude and latitude. GIS files put east first, whatever their CRS."""
    try:
        transformer = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"{name}: unknown coordinate system '{crs}'") from error
    return shapely.transform(shapes, lambda xy: np.column_stack(transformer.transform(*xy.T)))


def add_features(survey: Survey, shapes: Any, all_tags: Sequence[dict[str, str]]) -> None:
    """Add the buildings. In a layer that marks none as such, every plain polygon is one."""
    is_marked = any(has_building_key(tags) for tags in all_tags)
    for number, (shape, tags) in enumerate(zip(shapes, all_tags, strict=True), start=1):
        dimensions = -1 if shape is None or shape.is_empty else shapely.get_dimensions(shape)
        is_plain = not has_building_key(tags) and not any(key in tags for key in _OTHER_AREAS)
        # An area with a height stands in the way, whatever it is called.
        is_solid = not is_marked or "height_m" in tags or "height" in tags
        if not (is_building(tags) or (is_plain and is_solid and dimensions == 2)):
            survey.skipped[NOT_A_BUILDING] += 1
        elif dimensions < 1:
            survey.skipped[ONLY_A_POINT if dimensions == 0 else NO_OUTLINE] += 1
        else:
            name = next((tags[key] for key in _ID_KEYS if key in tags), str(number))
            survey.add(Footprint(name, shape if dimensions == 2 else _filled(shape), tags))
    if is_marked:
        survey.credit = OSM_CREDIT  # "building" tags are OpenStreetMap's


def _filled(lines: Any) -> Any:
    """Return the area inside lines: some exports write a building's ring as one."""
    rings = [line.coords for line in shapely.get_parts(lines) if len(line.coords) > 2]
    return shapely.MultiPolygon([shapely.Polygon(ring) for ring in rings]) if rings else lines
