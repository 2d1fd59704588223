"""Reading a timetable: a table of flights under a header row, in CSV or xlsx."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from uav_core.scenario.clock import has_date
from uav_core.scenario.entries import Request, flight_request
from uav_core.scenario.headings import AMOUNTS, DEGREES, ENDS, Headings, header_rank, standard_name
from uav_core.scenario.numbers import plain_degrees, plain_number
from uav_core.scenario.schema import FlightEntry
from uav_core.scenario.sheets import Row, Table, match_key, read_table
from uav_core.scenario.time_numbers import as_clock_times, is_number, plain_date
from uav_core.scenario.via_cells import via_points
from uav_core.support import limits
from uav_core.support.errors import InputError

_TIMES = ("depart", "arrive_by")
_UNITS = {name: name.rpartition("_")[2].replace("mps", "m/s") for name in AMOUNTS}
_UNITS |= dict.fromkeys(_TIMES, "s") | {"priority": ""}
_EVERYTHING = frozenset(FlightEntry.model_fields) | {"depart"}
_DEPARTURE = {"depart", "depart_s"}


def read_timetable(path: Path, vertiports: Collection[str], problems: list[str]) -> list[Request]:
    """Return a flight request for each row of a timetable, and add what is wrong to `problems`."""
    table = read_table(path, header_rank, limits.FLIGHTS, "flights")
    if not table:
        raise InputError(
            f"{path}: no header row. A timetable needs the columns id, from and to; or id, "
            "start_lat, start_lon, goal_lat and goal_lon."
        )
    reader = _Reader(table, vertiports, problems)
    problems += table.lost_rows(reader.is_flight)
    return [reader.request(row) for row in table.rows]


class _Reader:
    def __init__(self, table: Table, vertiports: Collection[str], problems: list[str]) -> None:
        self._table, self._problems = table, problems
        self._vertiports = {match_key(name) for name in vertiports}
        self._headings = Headings(table, problems)
        self._names = self._headings.names
        self._marks = table.decimal_marks(self._cells(*DEGREES, *AMOUNTS))
        self._unread = set() if "id" in self._names else {"id"}  # in every row
        self._dates = {cell: plain_date(cell) for cell in set(self._cells("date"))}
        self._refuse_worded_priorities()
        self._clock_times = self._numbers_on_the_clock()
        self._copied = [  # the user's own columns, and times under the user's own headings
            (index, title)
            for index, (title, name) in enumerate(zip(table.header.cells, self._names, strict=True))
            if title and (name == "date" or (name in ("", *_TIMES) and not standard_name(title)))
        ]

    def _cells(self, *names: str) -> list[str]:
        columns = zip(self._names, self._table.columns, strict=True)
        return [cell for name, cells in columns if name in names for cell in cells if cell]

    def _refuse_worded_priorities(self) -> None:
        """Refuse words such as "high" once for the column, and not in every row."""
        if word := next((cell for cell in self._cells("priority") if cell.isalpha()), None):
            self._problems.append(
                f"{self._table.where(self._table.header)}: the column 'priority' holds '{word}'. "
                "Give numbers, where a higher one goes first; or, to keep it as a note, name it "
                "priority_note"
            )
            self._unread.add("priority")

    def is_flight(self, cells: list[str]) -> bool:
        """Tell whether cells that are not read as a row have both ends of a flight."""
        row = dict(zip(self._names, cells, strict=False))
        return all(
            match_key(row.get(vertiport, "")) in self._vertiports
            or is_number(row.get(f"{end}_lat", "").lstrip("+-"))
            for end, vertiport in ENDS.items()
        )

    def _numbers_on_the_clock(self) -> dict[str, str]:
        headings, where = self._headings, self._table.where(self._table.header)
        dates = len(set(self._dates.values()))
        is_in_seconds = headings.says_seconds("depart") or not self._cells("depart")
        if is_in_seconds:
            if dates > 1 and all(map(is_number, self._cells("depart"))):
                self._problems.append(
                    f"{where}: the flights have different dates, but no time of day. Give each a "
                    "clock time under 'depart', or delete the column of dates"
                )
            return {}
        names = [name for name in _TIMES if not headings.says_seconds(name)]
        try:
            return as_clock_times(
                self._cells(*names), dates=dates, expects_clock=headings.expects_clock
            )
        except ValueError as error:
            title = headings.titles[self._names.index("depart")]
            self._problems.append(
                f"{where}: in the column '{title}', {error} and name the column depart_s"
                + (", with no column of dates" if dates > 1 else "")
            )
            self._unread |= {*_DEPARTURE, "arrive_by"}
            return {}

    def request(self, row: Row) -> Request:
        """Return the flight that a row asks for, with the user's own columns copied."""
        where, problems = self._table.where(row), self._problems
        if cause := self._table.fault_of(row):
            problems.append(f"{where}: {cause}")
            return flight_request({}, lambda _: where, (), problems, _EVERYTHING)
        given = {name: cell for name, cell in zip(self._names, row.cells, strict=False) if cell}
        given.pop("", None)
        unread = set(self._unread)
        for name in [name for name in given if name in DEGREES + AMOUNTS and name not in unread]:
            try:
                given[name] = self._plain(name, given[name])
            except ValueError as error:
                problems.append(f"{where}: {name} is '{given[name]}': {error}")
                end = name.partition("_")[0]
                unread |= _DEPARTURE if name == "depart" else {end if end in ENDS else name}
        vias = []
        try:
            vias = via_points(cell := given.get("via", ""), self._marks)
        except ValueError as error:
            problems.append(f"{where}: via is '{cell[:60]}': {error}")
        day, depart = self._dates.get(given.pop("date", "")), given.get("depart", "")
        if day and depart and not is_number(depart) and not has_date(depart):
            given["depart"] = f"{day} {depart}"
        ends = {end: self._end(given, end, where) for end in ENDS}
        unread |= {end for end, place in ends.items() if not place}
        request = flight_request(
            given | ends | {"via": vias}, lambda _: where, (), problems, frozenset(unread)
        )
        cells = row.cells + [""] * (len(self._names) - len(row.cells))
        return request._replace(extra={title: cells[index] for index, title in self._copied})

    def _plain(self, name: str, cell: str) -> str:
        if name in DEGREES:
            return plain_degrees(cell)
        if name in _TIMES and cell in self._clock_times and not self._headings.says_seconds(name):
            return self._clock_times[cell]
        return plain_number(cell, self._marks, _UNITS[name])

    def _end(self, given: dict[str, str], end: str, where: str) -> Any:
        """Take a flight's start or goal out of its row. Return None if it has none, or two."""
        vertiport = given.pop(ENDS[end], "")
        axes = [axis for axis in ("lat", "lon", "alt_m", "amsl_m") if f"{end}_{axis}" in given]
        point = {axis: given.pop(f"{end}_{axis}") for axis in axes}
        if bool(vertiport) != bool(point):
            return vertiport or point
        also = ", not both" if point else ""
        self._problems.append(f"{where}: give '{ENDS[end]}', or {end}_lat and {end}_lon{also}")
        return None
