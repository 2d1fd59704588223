"""Reading GeoPackage, Shapefile, FlatGeobuf and KML, in any stated CRS, through pyogrio."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyogrio
import shapely

from uav_core.city.heights import HEIGHT_KEYS, LEVELS_KEYS, TALLEST_M
from uav_core.city.sources.columns import Tags, apply_options, quoted
from uav_core.city.sources.features import add_obstacles, plan_view, to_wgs84, vertical_unit_m
from uav_core.city.survey import Reading, Survey, has_building_key, plain_tags
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size

# GDAL goes by content, and some of its formats fetch other files or addresses.
_SIGNATURES = {".gpkg": b"SQLite format 3", ".shp": b"\x00\x00\x27\x0a", ".fgb": b"fgb"}
_OTHER_TAG = re.compile(r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"')
_STRUCTURE_COLUMNS = {"man_made", "other_tags"}
_KML_STYLE = ("tessellate", "extrude", "visibility", "draworder")


class _Layer(NamedTuple):
    path: Path
    name: str
    info: dict[str, Any]

    @property
    def columns(self) -> Tags:
        return {key.lower(): "" for key in self.info["fields"]}

    @property
    def holds_buildings(self) -> bool:
        """Whether its name or columns say that it holds buildings or structures."""
        has_tags = has_building_key(self.columns) or self.columns.keys() & _STRUCTURE_COLUMNS
        return bool(has_tags) or "build" in self.name.lower()


def read_gis(paths: Sequence[Path], name: str, reading: Reading) -> Survey:
    """Read the layers of one file, or of the files of one archive."""
    survey = Survey(name)
    try:
        layers = [layer for path in paths for layer in _layers(path)]
        chosen = _building_layers(layers, reading, name)
        count = sum(layer.info["features"] for layer in chosen)
        limits.refuse_over(count, limits.BUILDINGS, "features", name)
        read = [_read_layer(layer, reading) for layer in chosen]
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{name}: cannot be read: {error}") from error
    for layer in layers:
        if not any(layer is own for own in chosen):
            survey.skipped[f"in the layer '{layer.name}'"] += layer.info["features"]
    apply_options([tags for _, all_tags in read for tags in all_tags], reading, name)
    for shapes, all_tags in read:  # one by one: a layer's tags say nothing of another's polygons
        add_obstacles(survey, shapes, all_tags, reading)
    return survey


def _layers(path: Path) -> list[_Layer]:
    check_size(path, limits.CITY_BYTES)
    if not _matches_suffix(path):
        raise InputError(f"{path}: its content is not that of a {path.suffix} file")
    with warnings.catch_warnings(action="ignore"):  # of measures on shapes, which it drops
        return [
            _Layer(path, name, pyogrio.read_info(path.resolve(), name, force_feature_count=True))
            for name, kind in pyogrio.list_layers(path.resolve())
            if kind
        ]


def _matches_suffix(path: Path) -> bool:
    with path.open("rb") as file:
        if path.suffix.lower() in _SIGNATURES:
            return file.read(16).startswith(_SIGNATURES[path.suffix.lower()])
        try:
            root = next(ElementTree.iterparse(file, events=["start"]))[1]
        except ElementTree.ParseError:
            return False
    return root.tag.rpartition("}")[2] == "kml"


def _building_layers(layers: list[_Layer], reading: Reading, name: str) -> list[_Layer]:
    """Return the layers that hold the buildings. Refuse where that would be a guess."""
    names = quoted(layer.name for layer in layers)
    if reading.layers:
        wanted = {own.casefold() for own in reading.layers}
        if missing := wanted - {layer.name.casefold() for layer in layers}:
            raise InputError(f"{name}: it has no layer {quoted(missing)}. It has {names}.")
        return [layer for layer in layers if layer.name.casefold() in wanted]
    if all(layer.path.suffix.lower() == ".kml" for layer in layers):
        return layers  # they are only its folders
    areas = [
        layer
        for layer in layers
        if layer.info["features"] and not re.search("Point|Line", layer.info["geometry_type"])
    ]
    others = [layer for layer in areas if not layer.holds_buildings]
    if len(areas) == 1:
        return [layer for layer in layers if layer.holds_buildings] + others
    height_keys = {*HEIGHT_KEYS, *LEVELS_KEYS, (reading.height_column or "").lower()}
    has_heights = any(layer.columns.keys() & height_keys for layer in others)
    if areas and (has_heights or len(others) == len(areas)):
        raise InputError(
            f"{name}: it has the layers {names}. Say which hold the buildings: import it with "
            "`uav city import` and --layer NAME, once for each."
        )
    return [layer for layer in layers if layer.holds_buildings] or layers


def _read_layer(layer: _Layer, reading: Reading) -> tuple[Any, list[Tags]]:
    path, crs = layer.path, reading.crs or layer.info["crs"]
    if not layer.info["features"]:
        return [], []
    if not crs:
        raise InputError(
            f"{path}: layer '{layer.name}' states no coordinate system. A Shapefile needs its "
            ".prj file. Or give --crs, as in --crs EPSG:25832."
        )
    if path.suffix.lower() == ".shp" and not layer.columns:
        raise InputError(f"{path}: its .dbf file, which holds the heights, is missing")
    with warnings.catch_warnings(action="ignore"):
        meta, _, geometries, columns = pyogrio.raw.read(path.resolve(), layer.name)
    try:
        shapes = shapely.from_wkb(geometries, on_invalid="fix")
    except (shapely.errors.ShapelyError, NotImplementedError) as error:
        raise InputError(f"{path}: save its shapes as polygons: {error}") from error
    all_tags = [
        plain_tags({key: column[row] for key, column in zip(meta["fields"], columns, strict=True)})
        for row in range(len(shapes))
    ]
    is_kml = path.suffix.lower() == ".kml"
    for tags in all_tags:
        # GDAL's OSM driver packs all but a few tags, the heights among them, into one field.
        for key, value in _OTHER_TAG.findall(tags.pop("other_tags", "")):
            tags.setdefault(key, value.replace('\\"', '"'))
        for key in _KML_STYLE if is_kml else ():
            tags.pop(key, None)
    drawn = np.flatnonzero(shapely.has_z(shapes) & (shapely.get_dimensions(shapes) > 0))
    unit_m = vertical_unit_m(crs, str(path))
    for row in drawn:
        shapes[row] = _flattened(shapes[row], all_tags[row], unit_m, is_kml)
    return to_wgs84(shapes, crs, str(path)), all_tags


def _flattened(shape: Any, tags: Tags, unit_m: float, is_kml: bool) -> Any:
    """Return a 3D shape's footprint, and put the height that it is drawn to in its tags."""
    corners = shapely.get_coordinates(shape, include_z=True)
    if not len(corners):
        return shape
    # Corners one above another tell a solid from an outline that is draped over a slope.
    is_solid = len(np.unique(corners[:, :2], axis=0)) < len(np.unique(corners, axis=0))
    is_absolute = tags.get("altitudemode") == "absolute"
    top_m, base_m = corners[:, 2].max() * unit_m, corners[:, 2].min() * unit_m
    if is_solid and (is_absolute or not is_kml):
        tags.setdefault("height_m", f"{top_m - base_m:f}")
    elif is_kml and not is_absolute and top_m > 0:
        tags.setdefault("height_m", f"{top_m:f}")
    elif is_kml and top_m > 0:
        # It counts from the sea, so it is too high by the ground's height, which is unknown.
        tags.setdefault("est_height", f"{min(top_m, TALLEST_M):f}")
    return plan_view(shape) if is_solid else shape
