"""Tolerant parsing of GeoJSON and line-delimited GeoJSON, for maps and no-fly zones."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely

from uav_core.city.sources.features import check_degrees, to_wgs84
from uav_core.city.survey import plain_tags
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import read_text

BROKEN_GEOJSON = (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError)

_AROUND_A_LINE = " \t\r\x1e"  # RFC 8142 begins each with a record separator
_TWO_DOCUMENTS = re.compile(r"[\s\x1e]*\{[^\n]*\}[ \t\r]*\n[\s\x1e]*\{")


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON file within the size limits. A bare list becomes a FeatureCollection."""
    text = read_text(path, limits.JSON_BYTES)
    limits.refuse_over(text.count('"Feature"'), limits.BUILDINGS, "features", path)
    return _parse(text, path)


def parse_json_lines(text: str, path: Path) -> list[dict[str, Any]]:
    """Parse a text as one JSON document, or as one on each line if it is written so."""
    limits.refuse_over(text.count('"Feature"'), limits.BUILDINGS, "features", path)
    if not _TWO_DOCUMENTS.match(text):
        return [_parse(text, path)]
    lines = enumerate(line.strip(_AROUND_A_LINE) for line in text.split("\n"))
    return [_parse(line, path, before) for before, line in lines if line]


def _parse(text: str, path: Path, lines_before: int = 0) -> dict[str, Any]:
    try:
        document = orjson.loads(text.strip("\x1e"))
    except orjson.JSONDecodeError as error:
        place = f"{path}, line {lines_before + error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON: {error.msg}") from error
    if isinstance(document, list):
        return {"type": "FeatureCollection", "features": document}
    if not isinstance(document, dict):
        raise InputError(f"{path}: not GeoJSON: it has no features")
    return document


def read_features(document: dict[str, Any], path: Path) -> tuple[Any, list[dict[str, str]]]:
    """Return each feature's shape in longitude and latitude (or None), and its properties."""
    if "coordinates" in document:
        document = {"geometry": document}
    features = [document] if "geometry" in document else document.get("features")
    if not isinstance(features, list):
        raise InputError(f"{path}: not GeoJSON: it has no list of features")
    shapes, all_tags = np.empty(len(features), object), []
    for index, feature in enumerate(features):
        try:
            shapes[index] = _shape(feature.get("geometry"))
            all_tags.append(_tags(feature))
        except BROKEN_GEOJSON as error:
            raise InputError(f"{path}, feature {index + 1}: it is broken: {error}") from error
    if crs := document.get("crs"):
        return to_wgs84(shapes, _crs_name(crs), str(path)), all_tags
    check_degrees(shapes, str(path))
    return shapes, all_tags


def _crs_name(crs: Any) -> Any:
    properties = crs.get("properties") if isinstance(crs, dict) else None
    return properties.get("name") or properties.get("code") if isinstance(properties, dict) else crs


def _shape(geometry: dict[str, Any] | None) -> Any:
    if not geometry:
        return None
    try:
        return shapely.from_geojson(orjson.dumps(geometry))
    except shapely.errors.GEOSException:
        return shapely.geometry.shape(geometry)  # slower, but it closes open rings


def _tags(feature: dict[str, Any]) -> dict[str, str]:
    properties = feature.get("properties") or {}
    nested = properties.get("tags") if isinstance(properties.get("tags"), dict) else {}
    return plain_tags({"id": feature.get("id"), **properties, **(nested or {})})
