"""What each column of a timetable means, from its heading and, for times, from its cells.

A column that is not known is the user's own, and is only copied. So a time column under a
heading of the user's choice must be recognised or refused, or every flight would leave at 0.
"""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice

from uav_core.scenario.clock import is_clock, is_date
from uav_core.scenario.sheets import Table, column_name
from uav_core.scenario.time_numbers import is_number, is_spreadsheet_date
from uav_core.settings.flight import FlightOptions

ENDS = {"start": "from", "goal": "to"}
DEGREES = ("start_lat", "start_lon", "goal_lat", "goal_lon")
_HEIGHTS = ("start_alt_m", "goal_alt_m", "start_amsl_m", "goal_amsl_m")
AMOUNTS = (*_HEIGHTS, "depart", "arrive_by", *FlightOptions.model_fields)
COLUMNS = ("id", "from", "to", "via", "aircraft", "vehicle", "date", *DEGREES, *AMOUNTS)


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ALIASES = {
    **{name.rsplit("_", 1)[0]: name for name in AMOUNTS if name.endswith(("_m", "_s", "_mps"))},
    **dict.fromkeys(["depart_s", "departure", "departure_time", "depart_time"], "depart"),
    "arrive_by_s": "arrive_by",
    "max_speed_m_s": "max_speed_mps",
}
# These count only where the table lacks the column itself: beside it, they are the user's own.
_OTHER_IDS = _words("flight flight_id flight_no flight_nr flight_number callsign")
_OTHER_ENDS = {"start": _words("start from origin"), "goal": _words("goal to destination dest end")}
_OTHER_AXES = {"lat": "lat", "latitude": "lat"}
_OTHER_AXES |= dict.fromkeys(["lon", "lng", "long", "longitude"], "lon")
_OTHER_AXES |= dict.fromkeys(["alt", "alt_m", "altitude", "altitude_m"], "alt_m")
_OTHER_AXES |= dict.fromkeys(["agl", "agl_m"], "alt_m")
_OTHER_AXES |= dict.fromkeys(["amsl", "amsl_m"], "amsl_m")

# The words of headings for times.
_SECONDS = _words("s sec secs seconds")
_UNIVERSAL, _LOCAL = _words("utc gmt z zulu"), _words("local lt")
_ANY_TIME = _words("time datetime timestamp scheduled sched schedule uhrzeit zeit t")
_DATE = _words("date day datum tag fecha jour dof weekday")
_FILLERS = _words("planned estimated expected requested earliest latest target of at by and")
_FILLERS |= _words("hh mm ss hhmm 24h") | _SECONDS | _UNIVERSAL | _LOCAL | _ANY_TIME | _DATE
_DEPARTURE = _words(
    "depart departs departure departing dep etd std eobt etot takeoff liftoff launch leave leaves "
    "abflug abflugzeit abfahrt salida partenza"
)
_PERHAPS_DEPARTURE = _words("start when slot dispatch pickup offset delay")
_DEADLINE = _words("arrive deadline due deliver")
_ARRIVAL = _words("arrives arrival arr eta sta ankunft ankunftszeit llegada arrivee")
_OF_THE_FLIGHT = _words("flight service operating delivery flug flugdatum flugtag") | _DEPARTURE
_OF_OTHER_THINGS = _words("duration created updated modified ordered booked expires expiry before")
_SAMPLE_CELLS = 50


class _Content(Enum):
    CLOCK = auto()
    DATE = auto()
    NUMBER = auto()
    TEXT = auto()
    NOTHING = auto()


def standard_name(title: str) -> str:
    """Return the documented column name that a heading spells, or "" if it spells none."""
    name = column_name(title)
    name = _ALIASES.get(name, name)
    return name if name in COLUMNS else ""


def header_rank(cells: Sequence[str]) -> int:
    """Score a row as a header: 2 with the documented names, 1 with usual synonyms, or else 0."""
    names = [standard_name(cell) for cell in cells]
    if len(set(names) - {""}) > 2:
        return 2
    _name_ids_and_ends(cells, names)
    return int(len(set(names) - {""}) > 2)


def _name_ids_and_ends(titles: Sequence[str], names: list[str]) -> None:
    others = dict.fromkeys(() if "id" in names else _OTHER_IDS, "id")
    for end, vertiport in ENDS.items():
        if vertiport not in names and f"{end}_lat" not in names:
            for word in _OTHER_ENDS[end]:
                others |= {word: vertiport, f"{word}_vertiport": vertiport}
                others |= {f"{word}_{given}": f"{end}_{own}" for given, own in _OTHER_AXES.items()}
    for index, title in enumerate(titles):
        names[index] = names[index] or others.get(column_name(title), "")


class _Column:
    def __init__(self, index: int, title: str, cells: Sequence[str]) -> None:
        self.index, self.cells = index, cells
        self.label = f"'{title}'" if title else f"number {index + 1}"
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", title))
        plain = column_name("".join(c for c in spaced if not unicodedata.combining(c)))
        words = re.sub(r"(take|lift)_off", r"\1off", plain).split("_")
        self.words = frozenset(words)
        self.subject = "_".join(word for word in words if word not in _FILLERS)
        sample = Counter(map(_content, islice(filter(None, cells), _SAMPLE_CELLS)))
        self.content = sample.most_common(1)[0][0] if sample else _Content.NOTHING

    @property
    def holds_times(self) -> bool:
        return self.content in (_Content.CLOCK, _Content.NUMBER)


def _content(cell: str) -> _Content:
    if is_number(cell):
        is_moment = is_spreadsheet_date(cell) and re.search(r"[.,]\d{5}", cell)
        return _Content.CLOCK if is_moment else _Content.NUMBER
    if is_date(cell):
        return _Content.DATE
    return _Content.CLOCK if is_clock(cell) else _Content.TEXT


class Headings:
    """The meaning of a timetable's columns.

    `titles` has the headings as written. `names` has each column's standard name, or "" for one of
    the user's own.
    """

    def __init__(self, table: Table, problems: list[str]) -> None:
        """What is wrong with the header is added to `problems`."""
        self.titles = titles = table.header.cells
        self.names = [standard_name(title) for title in titles]
        self._where, self._problems = table.where(table.header), problems
        self._columns = [_Column(n, title, table.columns[n]) for n, title in enumerate(titles)]
        for column in self._columns:  # an empty one must not hide the column that has the times
            if self.names[column.index] == "depart" and column.content == _Content.NOTHING:
                self.names[column.index] = "unused"
        self._find_departures()
        _name_ids_and_ends(titles, self.names)
        self._refuse_misspellings()
        self._find_deadlines()
        self._refuse_unread_departures()
        self._find_dates()
        self._refuse_repeats()
        self._refuse_misleading_units()
        self.names = [name if name in COLUMNS else "" for name in self.names]
        if "id" not in self.names:
            self._refuse("the column 'id' is missing. Add it, with a name for each flight")

    def says_seconds(self, name: str) -> bool:
        """Tell whether the heading of the column with this standard name says it is in seconds."""
        column = self._named(name)
        return bool(column and column.words & _SECONDS)

    @property
    def expects_clock(self) -> bool:
        """Whether departures have a heading such as ETD, under which a number is a clock time."""
        column = self._named("depart")
        return bool(column and not standard_name(self.titles[column.index]))

    def _named(self, name: str) -> _Column | None:
        return self._columns[self.names.index(name)] if name in self.names else None

    @property
    def _unrecognised(self) -> list[_Column]:
        return [column for column in self._columns if not self.names[column.index]]

    def _refuse(self, cause: str) -> None:
        self._problems.append(f"{self._where}: {cause}")

    def _assign(self, name: str, candidates: list[_Column]) -> None:
        if len(candidates) > 1:
            labels = " and ".join(column.label for column in candidates)
            self._refuse(f"the columns {labels} could each be '{name}'. Give one that name")
        if candidates:
            self.names[candidates[0].index] = name

    def _find_departures(self) -> None:
        if "depart" in self.names:
            return
        timed = [column for column in self._unrecognised if column.holds_times]
        sure = [column for column in timed if column.subject in _DEPARTURE]
        likely = [
            column
            for column in timed
            if column.subject in ("", "start")
            and "latest" not in column.words
            and (column.subject or column.words & _ANY_TIME)
            and (column.content == _Content.CLOCK or column.words & _SECONDS)
        ]
        date = self._named("date")
        dated = [date] if date and date.content == _Content.CLOCK else []
        self._assign("depart", sure or likely or dated)

    def _refuse_unread_departures(self) -> None:
        for column in self._unrecognised if "depart" not in self.names else ():
            is_bare_time = not column.subject and column.words & _ANY_TIME
            is_named = column.words & _DEPARTURE or column.subject in _PERHAPS_DEPARTURE
            is_timed = column.holds_times or (
                column.content == _Content.TEXT and all(c[:1].isdigit() for c in column.cells if c)
            )
            is_clocked = column.content == _Content.CLOCK and not column.words & _OF_OTHER_THINGS
            if is_clocked or ((is_named or is_bare_time) and is_timed):
                self._refuse(
                    f"the column {column.label} seems to hold times, but no column is named "
                    "'depart', so every flight would leave at 0. Name it 'depart', with clock "
                    "times or seconds; or, if all do leave at once, add a column 'depart' of 0"
                )

    def _find_deadlines(self) -> None:
        if "arrive_by" in self.names:
            return
        timed, depart = [c for c in self._unrecognised if c.holds_times], self._named("depart")
        firm = [c for c in timed if c.subject in _DEADLINE]
        # An arrival as a bare number could as well be the flight's length.
        is_on_clock = depart and depart.content == _Content.CLOCK
        arrivals = [c for c in timed if c.subject in _ARRIVAL and c.content == _Content.CLOCK]
        self._assign("arrive_by", firm or (arrivals if is_on_clock else []))
        for column in timed if "arrive_by" not in self.names else ():
            if column.words & {"arrive", "deadline"}:
                self._refuse(
                    f"the column {column.label} seems to hold deadlines. Name it 'arrive_by', with "
                    "clock times or seconds; or, if it does not, add an empty column 'arrive_by'"
                )

    def _find_dates(self) -> None:
        """Find the column of dates. It matters only if they differ, and departures have none."""
        depart = self._named("depart")
        if "date" in self.names or (depart and any(map(_has_own_date, depart.cells))):
            return
        differing = [c for c in self._unrecognised if len(set(c.cells) - {""}) > 1]
        named = [
            column
            for column in differing
            if column.subject in _OF_THE_FLIGHT | {""}
            and (column.words & _DATE or (column.subject and column.content == _Content.DATE))
        ]
        # A weekday beside a date adds nothing.
        self._assign("date", [c for c in named if c.content == _Content.DATE] or named)
        for column in differing if depart and not named else ():
            is_explained = column.words & (_OF_OTHER_THINGS | _DATE | _DEADLINE)
            if column.content == _Content.DATE and not is_explained:
                self._refuse(
                    f"the column {column.label} holds several dates. If the flights leave on "
                    "them, name it 'date'; if not, say what they are, as in 'order date'"
                )

    def _refuse_misspellings(self) -> None:
        """Refuse a near miss of a standard name, which would otherwise be ignored in silence."""
        for column in self._unrecognised:
            absent = [name for name in COLUMNS if name not in self.names]
            name = column_name(self.titles[column.index])
            meant = difflib.get_close_matches(name, absent, 1, 0.8)
            if meant and not self._is_users_own(name, meant[0], column):
                self._refuse(f"unknown column {column.label}. Did you mean '{meant[0]}'?")
                self.names[column.index] = meant[0]  # so that its cells are checked too

    def _is_users_own(self, name: str, meant: str, column: _Column) -> bool:
        """Tell whether a heading such as `vehicle_id`, or `payload` over words, is no near miss."""
        if meant == "payload_kg":
            return column.content != _Content.NUMBER or "vehicle" not in self.names
        return meant in ("vehicle", "priority") and "_" in name

    def _refuse_repeats(self) -> None:
        seen = set()
        for column, title in zip(self._columns, self.titles, strict=True):
            if (key := self.names[column.index] or title) in seen and key:
                self._refuse(f"the column {column.label} is there twice. Rename or delete one")
                self.names[column.index] = ""
            seen.add(key)

    def _refuse_misleading_units(self) -> None:
        times = [column for name in ("depart", "arrive_by") if (column := self._named(name))]
        for column in times:
            if {"mm", "ss"} <= column.words and "hh" not in column.words:
                self._refuse(f"the column {column.label} has no hours. Write 0:08:30, or seconds")
        if all(any(column.words & zone for column in times) for zone in (_UNIVERSAL, _LOCAL)):
            self._refuse("one column of times is in UTC and one is local. Use one clock for both")


def _has_own_date(cell: str) -> bool:
    return is_spreadsheet_date(cell) or bool(re.search(r"\d{4}[-/. ]|[-/. ]\d{4}|\d/\d", cell))
