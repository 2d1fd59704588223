"""Reading the places that a demand delivers to, from GeoJSON or a table."""

import math
from collections.abc import Iterator
from pathlib import Path

from uav_core.city.geojson import read_features, read_json
from uav_core.scenario.checking import checked
from uav_core.scenario.entries import Drop, Scenario
from uav_core.scenario.numbers import plain_degrees, plain_number
from uav_core.scenario.schema import DemandEntry, Geo
from uav_core.scenario.sheets import column_name, match_key, read_table
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting

_ALIASES = {"latitude": "lat", "longitude": "lon", "lng": "lon", "long": "lon"}
_Record = tuple[str, dict[str, str]]  # where it stands, and its values by name


def read_drops(scenario: Scenario, demand: DemandEntry, where: str) -> list[Drop]:
    """Return a demand's drops. Those that cannot be read go to the scenario's `problems`."""
    ends = demand.to if isinstance(demand.to, list) else [demand.to]
    if not isinstance(demand.to, str) or match_key(demand.to) in map(
        match_key, scenario.vertiports
    ):
        return [Drop(f"drop {n}", end, 1.0, where) for n, end in enumerate(ends, 1)]
    path, drops = scenario.path_of(demand.to), []
    is_table = path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")
    records = list(_rows(path, scenario.problems) if is_table else _features(path))
    limits.refuse_over(len(records), limits.FLIGHTS, "drops", path)
    if not records:
        raise InputError(f"{path}: it holds no place to deliver to")
    for number, (place, values) in enumerate(records, 1):
        with collecting(scenario.problems):
            drops.append(_drop(values, f"drop {number}", place))
    return drops


def _drop(values: dict[str, str], unnamed: str, where: str) -> Drop:
    if "lat" not in values or "lon" not in values:
        raise InputError(f"{where}: a drop must be one point, with a latitude and a longitude")
    spot = checked(Geo, {n: values[n] for n in Geo.model_fields if n in values}, lambda _: where)
    try:
        weight = float(values.get("weight", 1))
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(
            f"{where}: weight is '{values['weight']}': it should be a number from 0 up"
        )
    return Drop(values.get("name") or values.get("id") or unnamed, spot, weight, where)


def _features(path: Path) -> Iterator[_Record]:
    shapes, properties = read_features(read_json(path), path)
    for number, (shape, tags) in enumerate(zip(shapes, properties, strict=True), 1):
        values = {column_name(k): v for k, v in tags.items() if v and k not in ("lat", "lon")}
        where = f"{path}, feature {number}"
        if not shape or shape.geom_type not in ("Point", "MultiPoint"):
            yield where, {}
            continue
        for point in getattr(shape, "geoms", [shape]):
            yield where, values | {"lat": repr(point.y), "lon": repr(point.x)}


def _names(titles: list[str]) -> list[str]:
    return [_ALIASES.get(name := column_name(title), name) for title in titles]


def _rows(path: Path, problems: list[str]) -> Iterator[_Record]:
    table = read_table(
        path, lambda cells: int({"lat", "lon"} <= {*_names([*cells])}), limits.FLIGHTS, "drops"
    )
    if not table:
        raise InputError(f"{path}: no header row. A table of drops needs the columns lat and lon")
    names, amounts = _names(table.header.cells), ("weight", "alt_m", "amsl_m")
    numeric = (
        c for n, c in zip(names, table.columns, strict=True) if n in ("lat", "lon", *amounts)
    )
    marks = table.decimal_marks([cell for cells in numeric for cell in cells if cell])
    for row in table.rows:
        values = {name: cell for name, cell in zip(names, row.cells, strict=False) if cell}
        try:
            if cause := table.fault_of(row):
                raise ValueError(cause)
            values |= {n: plain_degrees(values[n]) for n in ("lat", "lon") if n in values}
            values |= {n: plain_number(values[n], marks) for n in amounts if n in values}
        except ValueError as error:
            problems.append(f"{table.where(row)}: {error}")
        else:
            yield table.where(row), values
