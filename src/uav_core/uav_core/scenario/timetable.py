"""Timetables: a table of flights under a header row, in CSV or xlsx."""

import difflib
import re
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from uav_core import limits
from uav_core.errors import InputError
from uav_core.scenario.checking import checked
from uav_core.scenario.numbers import decimal_marks, plain_number
from uav_core.scenario.schema import FlightEntry
from uav_core.scenario.sheets import HEADER_WITHIN_ROWS, Sheet, column_name, read_sheets

_ENDS = {"start": "from", "goal": "to"}
_DEGREES = ("start_lat", "start_lon", "goal_lat", "goal_lon")
_AMOUNTS = ("start_alt_m", "goal_alt_m", "depart", "arrive_by", "max_speed_mps", "max_flight_s")
_COLUMNS = ("id", "from", "to", "aircraft", "date", *_DEGREES, *_AMOUNTS)
_ALIASES = {
    **{name.rsplit("_", 1)[0]: name for name in _AMOUNTS if name.endswith(("_m", "_s", "_mps"))},
    **dict.fromkeys(["depart_s", "departure", "departure_time", "depart_time"], "depart"),
    "arrive_by_s": "arrive_by",
    "max_speed_m_s": "max_speed_mps",
}
_BARE_CLOCK = re.compile(r"\d\d?([:h]|\s*[ap]\.?m)", re.IGNORECASE)


class Request(NamedTuple):
    """A flight as the user wrote it."""

    entry: FlightEntry
    where: str
    extra: dict[str, str]


def read_timetable(path: Path, problems: list[str]) -> list[Request]:
    """Return the sound rows, and add a line to `problems` for each of the others."""
    sheet, header_row, titles = _find_table(path)
    names = _column_names(titles, f"{path}, row {header_row}")
    rows = list(islice(sheet.rows, limits.FLIGHTS + 1))
    limits.refuse_over(len(rows), limits.FLIGHTS, "flights", path)
    if not rows:
        raise InputError(f"{path}: there are no flights below the header")
    numeric = [index for index, name in enumerate(names) if name in _DEGREES + _AMOUNTS]
    marks = decimal_marks(cells[i] for _, cells in rows for i in numeric if i < len(cells))
    marks = marks or {"," if sheet.name == ";" else "."}
    requests = []
    for number, cells in rows:
        try:
            requests.append(_request(titles, names, cells, marks, f"{path}, row {number}"))
        except InputError as error:
            problems.extend(error.problems)
    return requests


def _name(title: str) -> str:
    name = column_name(title)
    return _ALIASES.get(name, name)


def _find_table(path: Path) -> tuple[Sheet, int, list[str]]:
    """Return the sheet, read up to its header, with that row's number and cells."""
    tables = []
    for sheet in read_sheets(path):
        for number, cells in islice(sheet.rows, HEADER_WITHIN_ROWS):
            if len({_name(cell) for cell in cells[: limits.TIMETABLE_COLUMNS]} & {*_COLUMNS}) > 2:
                tables.append((sheet, number, cells))
                break
    if not tables:
        raise InputError(
            f"{path}: no header row. A timetable needs the columns id, from and to; or id, "
            "start_lat, start_lon, goal_lat and goal_lon."
        )
    if len(tables) > 1:
        sheets = " and ".join(f"'{sheet.name}'" for sheet, _, _ in tables)
        raise InputError(f"{path}: the sheets {sheets} each hold a timetable. Keep only one.")
    return tables[0]


def _column_names(titles: list[str], where: str) -> list[str]:
    """Return each column's known name, or nothing for the user's own columns."""
    limits.refuse_over(sum(map(bool, titles)), limits.TIMETABLE_COLUMNS, "columns", where)
    names = [_name(title) for title in titles]
    absent = [name for name in _COLUMNS if name not in names]
    for title, name in zip(titles, names, strict=True):
        if title and (titles.count(title) > 1 or (name in _COLUMNS and names.count(name) > 1)):
            raise InputError(f"{where}: the column '{title}' is there twice")
        # Taken for a column of the user's own, a misspelt one would be ignored in silence.
        if name not in _COLUMNS and (meant := difflib.get_close_matches(name, absent, 1, 0.8)):
            raise InputError(f"{where}: unknown column '{title}'. Did you mean '{meant[0]}'?")
    if "id" not in names:
        raise InputError(f"{where}: the column 'id' is missing")
    return [name if name in _COLUMNS else "" for name in names]


def _request(
    titles: list[str], names: list[str], cells: list[str], marks: set[str], where: str
) -> Request:
    if any(cells[len(titles) :]):
        raise InputError(f"{where}: it has more cells than the header. Is a comma not in quotes?")
    cells = cells + [""] * (len(titles) - len(cells))
    row = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
    for name in row.keys() & {*_DEGREES, *_AMOUNTS}:
        try:
            # Degrees never reach a thousand, so their only mark is a decimal one.
            cell = row[name].replace(",", ".") if name in _DEGREES else row[name]
            row[name] = plain_number(cell, {"."} if name in _DEGREES else marks)
        except ValueError as error:
            raise InputError(f"{where}: {name} is '{row[name]}': {error}") from error
    day = row.pop("date", "").removesuffix(" 00:00:00")
    if day and _BARE_CLOCK.match(row.get("depart", "")):
        row["depart"] = f"{day} {row['depart']}"
    ends = {end: _end(row, end, where) for end in _ENDS}
    entry = checked(FlightEntry, row | ends, lambda _: where)
    kept = zip(titles, names, cells, strict=False)
    return Request(entry, where, {t: cell for t, name, cell in kept if t and name in ("", "date")})


def _end(row: dict[str, str], end: str, where: str) -> Any:
    """Take a flight's start or goal out of its row."""
    vertiport = row.pop(_ENDS[end], "")
    point = {k: row.pop(f"{end}_{k}") for k in ("lat", "lon", "alt_m") if f"{end}_{k}" in row}
    if bool(vertiport) == bool(point):
        also = ", not both" if point else ""
        raise InputError(f"{where}: give '{_ENDS[end]}', or {end}_lat and {end}_lon{also}")
    return vertiport or point
