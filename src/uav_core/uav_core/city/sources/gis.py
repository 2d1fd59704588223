"""GeoPackage and Shapefile, in any stated coordinate system, through pyogrio."""

import re
from pathlib import Path

import pyogrio
import shapely

from uav_core import limits
from uav_core.city.sources.features import add_features, to_wgs84
from uav_core.city.survey import Survey, has_building_key, plain_tags
from uav_core.errors import InputError
from uav_core.files import check_size
from uav_core.geojson import check_degrees

# GDAL goes by content, and some of its formats fetch other files or addresses.
_SIGNATURES = {".gpkg": b"SQLite format 3", ".shp": b"\x00\x00\x27\x0a", ".zip": b"PK"}
_OTHER_TAG = re.compile(r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"')


def read_gis(path: Path) -> Survey:
    check_size(path, limits.CITY_BYTES)
    with path.open("rb") as file:
        if not file.read(16).startswith(_SIGNATURES[path.suffix.lower()]):
            raise InputError(f"{path}: its content is not that of a {path.suffix} file")
    survey = Survey(str(path))
    try:
        for layer in _building_layers(path):
            _read_layer(path, layer, survey)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    return survey


def _building_layers(path: Path) -> list[str]:
    """Return the layers that say they hold buildings, or else all that have shapes."""
    layers = [name for name, kind in pyogrio.list_layers(path.resolve()) if kind]
    marked = [
        layer
        for layer in layers
        if "build" in layer.lower()
        or has_building_key(
            {key.lower(): "" for key in pyogrio.read_info(path.resolve(), layer)["fields"]}
        )
    ]
    return marked or layers


def _read_layer(path: Path, layer: str, survey: Survey) -> None:
    info = pyogrio.read_info(path.resolve(), layer, force_feature_count=True)
    limits.refuse_over(info["features"], limits.BUILDINGS, "features", path)
    if not info["crs"]:
        raise InputError(
            f"{path}: layer '{layer}' states no coordinate system. A Shapefile needs its .prj file."
        )
    if path.suffix.lower() == ".shp" and not len(info["fields"]):
        raise InputError(f"{path}: its .dbf file, which holds the heights, is missing")
    meta, _, geometries, columns = pyogrio.raw.read(path.resolve(), layer, force_2d=True)
    shapes = to_wgs84(shapely.from_wkb(geometries, on_invalid="fix"), info["crs"], str(path))
    check_degrees(shapes, str(path))
    all_tags = [
        plain_tags({key: column[row] for key, column in zip(meta["fields"], columns, strict=True)})
        for row in range(len(shapes))
    ]
    for tags in all_tags:
        # GDAL's OSM driver packs all but a few tags, the heights among them, into one field.
        for key, value in _OTHER_TAG.findall(tags.pop("other_tags", "")):
            tags.setdefault(key, value.replace('\\"', '"'))
    add_features(survey, shapes, all_tags)
