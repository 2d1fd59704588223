"""Reading tables with a geometry column: GeoParquet, and CSV with well-known text (WKT)."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from uav_core.city.sources.features import add_features, check_degrees, to_wgs84
from uav_core.city.survey import Reading, Survey, plain_tags
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size

_WKT = re.compile(r"\s*(?:SRID=(\d+);)?((?:MULTI)?(POLYGON|LINESTRING|POINT)\b.*)", re.I | re.S)
_SAMPLE_ROWS = 100


def read_parquet(path: Path, reading: Reading) -> Survey:
    """Read the buildings of a GeoParquet file, such as Overture's."""
    import geopandas
    import pyarrow.parquet

    check_size(path, limits.CITY_BYTES)
    try:
        with path.open("rb") as file:
            rows = pyarrow.parquet.read_metadata(file).num_rows
            limits.refuse_over(rows, limits.BUILDINGS, "features", path)
            table = geopandas.read_parquet(file)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: cannot be read as GeoParquet: {cause}") from error
    if not (crs := reading.crs or table.crs):
        raise InputError(f"{path}: it states no coordinate system. Give --crs, as in EPSG:25832.")
    shapes = to_wgs84(table.geometry.to_numpy(), crs, str(path))
    columns = {name: table[name].tolist() for name in table if table[name].dtype != "geometry"}
    all_tags = [
        plain_tags({k: c[row] for k, c in columns.items() if np.isscalar(c[row])})
        for row in range(len(table))
    ]
    survey = add_features(Survey(str(path)), shapes, all_tags, reading)
    if "sources" in columns and "has_parts" in columns:
        survey.credit = "© OpenStreetMap contributors, Overture Maps Foundation, ODbL"
    return survey


def read_csv(text: str, path: Path, reading: Reading) -> Survey:
    """Read the buildings of a CSV text with a WKT column. The header row is optional."""
    rows = _rows(text, path)
    column = _shape_column(rows, path)
    has_titles = not _WKT.match(rows[0][column])
    titles = rows.pop(0) if has_titles else [f"column{n + 1}" for n in range(len(rows[0]))]
    limits.refuse_over(len(rows), limits.BUILDINGS, "features", path)
    shapes, all_tags, crs = np.empty(len(rows), object), [], reading.crs
    for index, row in enumerate(rows):
        where = f"{path}, row {index + 1 + has_titles}"
        if len(row) != len(titles):
            raise InputError(
                f"{where}: it has {len(row)} cells, not {len(titles)}. A shape needs quotes."
            )
        if cell := row[column].strip():
            match = _WKT.match(cell)
            crs = crs or (match and match[1] and f"EPSG:{match[1]}")
            shapes[index] = match and shapely.from_wkt(match[2], on_invalid="fix")
            if shapes[index] is None:
                raise InputError(f"{where}: '{cell[:40]}' is not a whole shape in well-known text")
        all_tags.append(plain_tags(dict(zip(titles, row, strict=True)) | {titles[column]: None}))
    if crs:
        shapes = to_wgs84(shapes, crs, str(path))
    else:
        check_degrees(shapes, str(path))
    return add_features(Survey(str(path)), shapes, all_tags, reading)


def _rows(text: str, path: Path) -> list[list[str]]:
    delimiter = max(",;\t|", key=re.sub(r'"[^"]*"', "", text[: text.find("\n")]).count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    usual_limit = csv.field_size_limit(limits.JSON_BYTES)
    try:
        return [row for row in reader if any(row)]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV: {error}") from error
    finally:
        csv.field_size_limit(usual_limit)


def _shape_column(rows: list[list[str]], path: Path) -> int:
    """Return the column of shapes. One of outlines goes before one of their centres."""
    found = [
        (match[3].upper() == "POINT", column)
        for row in islice(rows, _SAMPLE_ROWS)
        for column, cell in enumerate(row[: len(rows[0])])
        if (match := _WKT.match(cell)) and "(" in cell
    ]
    if not found:
        raise InputError(f"{path}: no column holds outlines as well-known text: POLYGON ((...))")
    return min(found)[1]
