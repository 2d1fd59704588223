"""What all GIS readers share: reprojection, and telling which features are buildings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import numpy as np
import pyproj
import shapely

from uav_core.city.heights import has_height, tagged_height_m
from uav_core.city.model import OSM_CREDIT
from uav_core.city.scenery import scenery_kind
from uav_core.city.sources.columns import Tags, apply_options, check_unread_heights
from uav_core.city.survey import (
    NO_OUTLINE,
    NOT_A_BUILDING,
    ONLY_A_POINT,
    Footprint,
    Reading,
    Survey,
    has_building_key,
    is_building,
    is_obstacle,
    is_part,
)
from uav_core.support.errors import InputError

_ID_KEYS = ("@id", "id", "osm_id", "osm_way_id", "full_id")
_OPEN_LAND_KEYS = ("leisure", "natural", "highway", "boundary", "waterway", "place", "landuse")
_OSM_ID_KEYS = ("@id", "osm_id", "osm_way_id", "full_id", "osmid")
_OSM_BUILDINGS = ("house", "apartments", "detached", "garage", "roof")


class _Tagging(IntEnum):
    """How surely a layer marks its buildings with OpenStreetMap's `building` tag."""

    NONE = 0
    PERHAPS = 1  # a register's own column may have the same words, and blanks
    ALL = 2


@contextmanager
def _naming_crs(crs: Any, name: str) -> Iterator[None]:
    try:
        yield
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"{name}: unknown coordinate system '{crs}'") from error


def vertical_unit_m(crs: Any, name: str) -> float:
    """Return the metres in a unit of z, which is that of x and y unless the system has its own."""
    with _naming_crs(crs, name):
        system = pyproj.CRS(crs)
    is_length = system.is_projected or len(system.axis_info) > 2
    return float(system.axis_info[-1].unit_conversion_factor) if is_length else 1.0


def to_wgs84(shapes: Any, crs: Any, name: str) -> Any:
    """Reproject shapes from `crs` to longitude and latitude, and check that they are on the globe.

    GIS files put east first, whatever their CRS says.
    """
    with _naming_crs(crs, name):
        transformer = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    shapes = shapely.transform(shapes, lambda xy: np.column_stack(transformer.transform(*xy.T)))
    check_degrees(shapes, name)
    return shapes


def check_degrees(shapes: Any, name: str) -> None:
    """Refuse shapes with a coordinate that is no longitude and latitude."""
    corners, owners = shapely.get_coordinates(shapes, return_index=True)
    strays = np.flatnonzero(~(np.abs(corners) <= (180, 90)).all(axis=1))
    if len(strays):
        x, y = corners[strays[0]]
        advice = "State the file's coordinate system, or for a map give --crs."
        if abs(x) <= 90 and abs(y) <= 180:
            advice = "Longitude comes first."
        raise InputError(
            f"{name}, feature {owners[strays[0]] + 1}: ({x:g}, {y:g}) is not a longitude and "
            f"a latitude. {advice}"
        )


def plan_view(faces: Any) -> Any:
    """Return the 2D footprint under the 3D faces of a solid."""
    flat = shapely.force_2d(shapely.get_parts(shapely.get_parts(faces)))
    areas = shapely.make_valid(flat, method="structure", keep_collapsed=False)
    ground = shapely.union_all(areas[shapely.area(areas) > 0])
    # Walls with no roof or floor cover nothing.
    return shapely.geometrycollections(flat).convex_hull if ground.is_empty else ground


def add_features(survey: Survey, shapes: Any, all_tags: Sequence[Tags], reading: Reading) -> Survey:
    """Apply the user's column options to a file's features, and add its obstacles to `survey`."""
    apply_options(all_tags, reading, survey.name)
    add_obstacles(survey, shapes, all_tags, reading)
    return survey


def add_obstacles(survey: Survey, shapes: Any, all_tags: Sequence[Tags], reading: Reading) -> None:
    """Add a layer's obstacles. Only OpenStreetMap's tags can say that a polygon is none."""
    if not all_tags:
        return
    is_osm = any(not tags.keys().isdisjoint(_OSM_ID_KEYS) for tags in all_tags)
    tagging = _tagging_of(all_tags, is_osm)
    all_dimensions = np.where(shapely.is_empty(shapes), -1, shapely.get_dimensions(shapes)).tolist()
    first = len(survey.footprints)
    for index, (shape, tags) in enumerate(zip(shapes, all_tags, strict=True)):
        name = next((tags[key] for key in _ID_KEYS if key in tags), str(index + 1))
        dimensions = all_dimensions[index]
        if dimensions >= 0 and _is_scenery(tags, dimensions, tagging, is_osm):
            survey.add_scenery(Footprint(name, shape, tags))
            continue
        if dimensions == 1 and (is_building(tags) or (_is_rings(shape) and "barrier" not in tags)):
            shape, dimensions = _enclosed_area(shape), 2
        if dimensions < 0:
            survey.skipped[NO_OUTLINE] += 1
        elif dimensions == 0 and is_obstacle(tags):
            survey.add_point(name, shape, tags)
        elif dimensions == 0 and not (tagging or is_osm):
            survey.skipped[ONLY_A_POINT] += 1
        elif is_obstacle(tags) or (dimensions == 2 and _is_solid(tags, tagging, is_osm)):
            survey.add(Footprint(name, shape, tags))
        else:
            survey.skipped[NOT_A_BUILDING] += 1
    if tagging or is_osm:
        survey.credit = OSM_CREDIT
    check_unread_heights([own.tags for own in survey.footprints[first:]], reading, survey)


def _tagging_of(all_tags: Sequence[Tags], is_osm: bool) -> _Tagging:
    for tags in all_tags:
        if tags.get("building") == "yes" or is_part(tags) or (is_osm and has_building_key(tags)):
            return _Tagging.ALL
    is_alike = any(tags.get("building") in _OSM_BUILDINGS for tags in all_tags)
    return _Tagging.PERHAPS if is_alike else _Tagging.NONE


def _is_scenery(tags: Tags, dimensions: int, tagging: _Tagging, is_osm: bool) -> bool:
    if not scenery_kind(tags) or is_obstacle(tags):
        return False
    # A register of buildings may have a column `landuse` or `place` of its own.
    return dimensions < 2 or "natural" in tags or not _is_solid(tags, tagging, is_osm)


def _is_solid(tags: Tags, tagging: _Tagging, is_osm: bool) -> bool:
    """Tell whether an area that no tag calls a building stands in the way all the same."""
    if has_building_key(tags):
        return False
    open_land = tags.keys() & _OPEN_LAND_KEYS
    if is_osm:
        return not open_land and (not tagging or tagged_height_m(tags) is not None)
    if tagging and has_height(tags):
        return open_land <= {"landuse"}  # registers give a building's use so
    return not tagging or (tagging == _Tagging.PERHAPS and not open_land)


def _is_rings(lines: Any) -> bool:
    return bool(shapely.is_closed(shapely.get_parts(lines)).all())


def _enclosed_area(lines: Any) -> Any:
    """Return the area inside lines: some exports write a building's ring as one."""
    parts = shapely.get_parts(shapely.get_parts(lines))
    rings = [line.coords for line in parts if len(line.coords) > 2]
    return shapely.MultiPolygon([shapely.Polygon(ring) for ring in rings]) if rings else lines
