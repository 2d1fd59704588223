"""Numbers that stand for clock times: 8.30, 0830, and a spreadsheet's numbers for dates and times.

One cell cannot tell whether it counts seconds, so all times of a timetable are judged together.
"""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from uav_core.scenario.clock import DAY_S, format_hms, is_clock, without_midnight

_NUMBER = re.compile(r"\d{1,12}(?:[.,](\d{1,30}))?", re.ASCII)
_DOTTED = re.compile(r"([01]?\d|2[0-4])[.,]([0-5]\d)")
_MILITARY = re.compile(r"([01]?\d|2[0-4])([0-5]\d)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = (36_526, 62_093)  # the years 2000 to 2069
_EARLIEST_USUAL_HOUR = 5  # a table whose numbers all lie below this counts seconds


def is_number(cell: str) -> bool:
    """Tell whether a cell is a plain unsigned number, with a decimal point or comma."""
    return bool(_NUMBER.fullmatch(cell))


def is_spreadsheet_date(cell: str) -> bool:
    """Tell whether a cell could be a spreadsheet's serial number for a date from 2000 to 2069."""
    return is_number(cell) and _SPREADSHEET_DAYS[0] <= _value(cell) < _SPREADSHEET_DAYS[1]


def plain_date(cell: str) -> str:
    """Rewrite a spreadsheet's date number, or 20260531, as 2026-05-31. Drop a time of 00:00."""
    if is_spreadsheet_date(cell):
        return (_SPREADSHEET_EPOCH + timedelta(days=int(_value(cell)))).date().isoformat()
    return re.sub(r"^(20\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", without_midnight(cell))


def as_clock_times(
    cells: Collection[str], *, dates: int = 0, expects_clock: bool = False
) -> dict[str, str]:
    """Map each cell that is a number to its clock time, or return {} if they count seconds.

    `dates` is how many different dates stand beside the cells, and `expects_clock` tells whether
    their heading suggests a clock. Raise ValueError if they could be either.
    """
    numbers = list(dict.fromkeys(filter(is_number, cells)))
    if not numbers:
        return {}
    has_clocks = any(is_clock(cell) for cell in set(cells).difference(numbers))
    is_surely_clock = expects_clock or has_clocks or dates > 1
    values, decimals = [_value(cell) for cell in numbers], _most_decimals(numbers)
    is_padded = any(re.match(r"0\d", cell) for cell in numbers)
    is_in_hours = min(values) > 0 and _EARLIEST_USUAL_HOUR <= max(values) < 25

    if all(map(is_spreadsheet_date, numbers)):
        if decimals > 2 or (decimals and is_surely_clock):
            return {cell: _date_and_time(cell, decimals) for cell in numbers}
        is_doubtful = decimals > 0
    elif max(values) < 2 and decimals > 2:
        if is_surely_clock or dates or _are_whole_seconds_of_a_day(values, decimals):
            return {cell: format_hms(_seconds(cell, decimals)) for cell in numbers}
        is_doubtful = False
    elif all(map(_DOTTED.fullmatch, numbers)) and (is_padded or max(values) >= 1):
        is_dated = dates and min(values) > 0 and not any("," in cell for cell in numbers)
        if is_surely_clock or is_dated or (is_padded and min(values) > 0):
            return {cell: _DOTTED.sub(r"\1:\2", cell) for cell in numbers}
        is_doubtful = is_in_hours
    elif all(map(_MILITARY.fullmatch, numbers)):
        if expects_clock or (is_padded and (is_surely_clock or dates)):
            return {cell: f"{cell[:-2]}:{cell[-2:]}" for cell in numbers}
        is_doubtful = is_padded and min(values) > 0
    else:  # a spreadsheet shortens 8.30 to 8.3
        is_doubtful = bool(dates and decimals and is_in_hours)

    if (is_doubtful or is_surely_clock) and not has_clocks:
        raise ValueError(
            f"'{numbers[0]}' could be seconds or a time on the clock. Write clock times as 8:30 "
            "or 2026-05-31 8:30, or else count seconds from the start"
        )
    return {}


def _value(cell: str) -> float:
    return float(cell.replace(",", "."))


def _most_decimals(numbers: Iterable[str]) -> int:
    return max(len(cell.replace(",", ".").partition(".")[2].rstrip("0")) for cell in numbers)


def _rounding_s(decimals: int) -> float:
    """Return how far off a time can be whose number of days has this many decimals."""
    return max(DAY_S * 0.5 * 10.0**-decimals, 1e-6)


def _are_whole_seconds_of_a_day(values: list[float], decimals: int) -> bool:
    """Tell 0.354166667, which is 8:30, from a fraction of a second."""
    unit_s = 1 if decimals > 7 else 60
    offsets_s = [abs(v * DAY_S - unit_s * round(v * DAY_S / unit_s)) for v in values]
    return decimals > 4 and max(offsets_s) <= _rounding_s(decimals)


def _seconds(cell: str, decimals: int) -> int:
    """Turn days into seconds. A whole minute is meant wherever rounding could have hidden one."""
    seconds = _value(cell) * DAY_S
    on_the_minute = 60 * round(seconds / 60)
    is_on_the_minute = abs(seconds - on_the_minute) <= _rounding_s(decimals)
    return on_the_minute if is_on_the_minute else round(seconds)


def _date_and_time(cell: str, decimals: int) -> str:
    return (_SPREADSHEET_EPOCH + timedelta(seconds=_seconds(cell, decimals))).isoformat(" ")
