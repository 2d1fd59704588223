"""Reading CityJSON, whole or as a sequence. Each 3D object becomes the prism around it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.geojson import BROKEN_GEOJSON
from uav_core.city.heights import parse_length_m
from uav_core.city.sources.features import add_features, plan_view, to_wgs84, vertical_unit_m
from uav_core.city.survey import NOT_A_BUILDING, Reading, Survey, plain_tags
from uav_core.support.errors import InputError

_STANDING = ("Building", "Bridge", "OtherConstruction", "GenericCityObject")
_INDOORS = ("Room", "Furniture", "Storey", "Unit")


def read_cityjson(documents: Sequence[dict[str, Any]], name: str, reading: Reading) -> Survey:
    """Read parsed CityJSON documents. The first holds the CRS and the transform of all."""
    survey, shapes, all_tags = Survey(name), [], []
    try:
        crs = reading.crs or documents[0].get("metadata", {}).get("referenceSystem")
        if not crs:
            raise InputError(
                f"{name}: it states no coordinate system. Import it with `uav city import` and "
                "--crs, as in --crs EPSG:28992 for the Netherlands."
            )
        crs = crs.replace("https://", "http://")  # PROJ knows OGC's names in this form
        unit_m = vertical_unit_m(crs, name)
        transform = documents[0].get("transform", {"scale": 1, "translate": 0})
        for document in documents:
            vertices = np.reshape(document["vertices"], (-1, 3)).astype(float)
            vertices = vertices * transform["scale"] + transform["translate"]
            vertices[:, 2] *= unit_m
            for shape, tags in _prisms(document["CityObjects"], vertices, survey):
                shapes.append(shape)
                all_tags.append(tags)
    except BROKEN_GEOJSON as error:
        raise InputError(f"{name}: broken CityJSON: {error!r}") from error
    return add_features(survey, to_wgs84(np.array(shapes, object), crs, name), all_tags, reading)


def _prisms(
    objects: dict[str, Any], vertices: Floats, survey: Survey
) -> Iterator[tuple[Any, dict[str, str]]]:
    faces = {
        key: list(_faces(own, vertices))
        for key, own in objects.items()
        if own["type"].startswith(_STANDING) and not own["type"].endswith(_INDOORS)
    }
    survey.skipped[NOT_A_BUILDING] += len(objects) - len(faces)
    spans_m = {key: _span_m(own) for key, own in faces.items() if own}
    # A part may stand on another, so heights count from the lowest point of the whole building.
    # A flat footprint does not count: it is often drawn at zero.
    bases_m: dict[str, float] = {}
    for key, (low_m, high_m) in spans_m.items():
        if high_m > low_m:
            bases_m[_top_parent(key, objects)] = min(
                low_m, bases_m.get(_top_parent(key, objects), np.inf)
            )
    for key, own in faces.items():
        root, is_flat = _top_parent(key, objects), key not in spans_m or np.ptp(spans_m[key]) == 0
        has_parts = key == root and objects[key].get("children")
        if has_parts and is_flat and (root in bases_m or not own):
            continue  # its parts describe it
        tags = plain_tags({**(objects[key].get("attributes") or {}), "id": key})
        drawn_m = spans_m[key][1] - bases_m[root] if own and root in bases_m else 0.0
        if height_m := max(drawn_m, parse_length_m(tags.get("measuredheight", "")) or 0.0):
            tags["height_m"] = f"{height_m:f}"
        yield (plan_view(np.array(own, object)) if own else None), tags


def _top_parent(key: str, objects: dict[str, Any]) -> str:
    for _ in objects:  # a broken file may have a loop
        parent = next(iter(objects[key].get("parents") or []), None)
        if parent not in objects or objects[parent]["type"] == "CityObjectGroup":
            break
        key = str(parent)
    return key


def _span_m(faces: list[Any]) -> tuple[float, float]:
    heights_m = shapely.get_coordinates(faces, include_z=True)[:, 2]
    return float(heights_m.min()), float(heights_m.max())


def _faces(city_object: dict[str, Any], vertices: Floats) -> Iterator[Any]:
    """Yield an object's faces. Where it has solids, its flat footprint is left out."""
    drawn = city_object.get("geometry") or []
    geometries = [own for own in drawn if own["type"].endswith(("Surface", "Solid"))]
    solids = [geometry for geometry in geometries if float(geometry["lod"]) >= 1]
    for geometry in solids or geometries:
        for shell, *holes in _surfaces(geometry["boundaries"]):
            if len(shell) > 2:
                yield shapely.Polygon(vertices[shell], [vertices[h] for h in holes if len(h) > 2])


def _surfaces(nested: list[Any]) -> Iterator[list[list[int]]]:
    """Yield each surface, a list of rings, from however deep a geometry nests them."""
    if nested and isinstance(nested[0][0], int):
        yield nested
    else:
        for inner in nested:
            yield from _surfaces(inner)
