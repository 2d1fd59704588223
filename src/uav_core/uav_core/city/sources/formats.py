"""Choosing the reader for a map file by its suffix. A reader's libraries load only when needed."""

import tempfile
import zipfile
from pathlib import Path

from uav_core.city.sources.columns import quoted, with_height_columns
from uav_core.city.survey import Reading, Survey
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size, file_errors, read_text

_PACKED = (".gz", ".bz2")
_JSON = (".geojson", ".json", ".geojsonl", ".geojsons", ".geojsonseq", ".jsonl", ".ndjson")
_TEXT = (*_JSON, ".cityjson", ".csv", ".tsv")
_OSM = (".osm", ".xml", ".pbf")
_GIS = (".gpkg", ".shp", ".fgb", ".kml")
_PARQUET = (".parquet", ".geoparquet")
_CELLS = (".map", ".3dmap")


def read_map(path: Path, reading: Reading) -> Survey:
    """Read a map file, which may be compressed or zipped, with the reader for its format."""
    suffix = path.suffix.lower()
    inner = path.with_suffix("").suffix.lower() if suffix in _PACKED else suffix
    if suffix in (".zip", ".kmz"):
        return _read_archive(path, reading)
    if reading.cell_m and inner not in _CELLS:
        raise InputError(f"{path}: only a .map or .3dmap has cells, so leave out --cell-m")
    if suffix in _GIS:
        from uav_core.city.sources.gis import read_gis

        return read_gis([path], str(path), reading)
    if reading.layers:
        raise InputError(f"{path}: this kind of file has no layers, so leave out --layer")
    if inner in _CELLS:
        from uav_core.city.sources.moving_ai import read_moving_ai

        return read_moving_ai(path, reading)
    if inner in _TEXT:
        return _read_text(path, inner, reading)
    if suffix in _PARQUET:
        from uav_core.city.sources.tables import read_parquet

        return read_parquet(path, reading)
    if suffix in (*_OSM, *_PACKED):
        from uav_core.city.sources.osm import read_osm

        return with_height_columns(read_osm(path), reading)
    raise InputError(
        f"{path}: not a known kind of map. Use .osm, .osm.pbf, .geojson, .geojsonl, .json, .gpkg, "
        ".shp, .fgb, .parquet, .kml, .kmz, .csv, .map or .3dmap, or a zip of one."
    )


def _read_text(path: Path, suffix: str, reading: Reading) -> Survey:
    text = read_text(path, limits.JSON_BYTES)
    # Microsoft names its lines of GeoJSON ".csv.gz".
    if suffix in (".csv", ".tsv") and not text.lstrip().startswith("{"):
        from uav_core.city.sources.tables import read_csv

        return read_csv(text, path, reading)
    from uav_core.city.sources.json_file import read_json_text

    return read_json_text(text, path, reading)


def _read_archive(path: Path, reading: Reading) -> Survey:
    check_size(path, limits.CITY_BYTES)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with file_errors(path), zipfile.ZipFile(path) as archive:
                archive.extractall(scratch)
        except (RuntimeError, NotImplementedError) as error:  # a password, or a rare compression
            raise InputError(f"{path}: unpack it first: {error}") from error
        # macOS adds a hidden twin of each file.
        files = sorted(file for file in Path(scratch).rglob("[!.]*") if file.is_file())
        try:
            survey = _read_members(files, path, reading)
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(path))) from error
    survey.name = str(path)
    return survey


def _read_members(files: list[Path], archive: Path, reading: Reading) -> Survey:
    def of_kind(*suffixes: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() in suffixes]

    if layered := of_kind(*_GIS):
        from uav_core.city.sources.gis import read_gis

        return read_gis(layered, str(archive), reading)
    maps = of_kind(*_TEXT, *_PARQUET, *_PACKED, *_CELLS, ".osm", ".pbf")
    if len(maps) != 1:
        held = f"several maps, {quoted(file.name for file in maps)}" if maps else "no known map"
        raise InputError(f"{archive}: it holds {held}. Unpack it, and import one file.")
    return read_map(maps[0], reading)
