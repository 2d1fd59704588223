"""Times as people type them: seconds, or a clock time with or without a date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone

DAY_S = 86_400.0

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"""(?:(?P<date>.*?[\d.])(?:t|,?\s+))?
    (?P<hour>\d{1,2})(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d{1,9})?))?)?
    \s*(?:(?P<half>[ap])\.?m\.?|uhr|h)?
    \s*(?P<zone>z|utc|[+-]\d\d:?\d\d)?""",
    re.VERBOSE | re.ASCII,
)
_LONGEST_TEXT = 80


Days = tuple[date | None, date | None]  # a date read day-first and month-first, where possible


@dataclass(frozen=True)
class ClockTime:
    seconds: float  # since midnight; timetables write 24:10 for ten past the next one
    days: Days | None = None
    zone: timezone | None = None


def parse_clock(text: str) -> ClockTime:
    """Read a clock time. Raise ValueError, with the cause, if the text is none."""
    plain = " ".join(text.lower().split())
    match = _CLOCK.fullmatch(plain) if len(plain) <= _LONGEST_TEXT else None
    if not match or not (match["minute"] or match["half"]):
        raise ValueError("it is neither seconds nor a clock time such as 8:30 or 2026-05-31 8:30")
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if minute > 59 or second >= 60 or hour > (12 if match["half"] else 47):
        raise ValueError("no clock shows that time")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    days = _parse_days(match["date"]) if match["date"] else None
    return ClockTime(hour * 3600 + minute * 60 + second, days, _parse_zone(match["zone"]))


def _parse_zone(text: str | None) -> timezone | None:
    if text is None or text in ("z", "utc"):
        return UTC if text else None
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[-2:]))
    return timezone(-offset if text[0] == "-" else offset)


def _parse_days(text: str) -> Days:
    words = re.findall(r"\d+|[a-z]+", text, re.ASCII)
    numbers = [int(word) for word in words if word.isdigit()]
    named = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    days: Days = (None, None)
    if len(numbers) == 2 and len(named) == 1:
        day, year = numbers[::-1] if numbers[0] > 31 else numbers
        days = (_day(year, named[0], day),) * 2
    elif len(numbers) == 3 and not named:
        first, second, last = numbers
        if first > 31:
            days = (_day(first, second, last),) * 2
        elif "." in text:  # dotted dates put the day first everywhere
            days = (_day(last, second, first),) * 2
        else:
            days = (_day(last, second, first), _day(last, first, second))
    if not any(days):
        raise ValueError(f"'{text}' is not a date; write it as 2026-05-31")
    return days


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year + 2000 if year < 100 else year, month, day) if year < 9000 else None
    except (ValueError, OverflowError):
        return None


class Clock:
    """Ties a timetable's clock times to a run's seconds, which count from its first departure."""

    def __init__(self, departures: Sequence[ClockTime], deadlines: Sequence[ClockTime]) -> None:
        """Raise ValueError, with the cause, if the times could mean more than one timetable."""
        times = [*departures, *deadlines]
        if len({time.zone is None for time in departures}) > 1:
            raise ValueError("some departures name a time zone and some do not")
        self._zone = next((time.zone for time in times if time.zone), None)
        self._day_of, self._is_dated = _settled_days({time.days for time in times if time.days})
        if len(set(self._day_of.values())) > 1 and not all(time.days for time in departures):
            raise ValueError("the times span several days, but some departures have no date")
        self._default_day = min(self._day_of.values(), default=date(2000, 1, 1))
        self._start = min(map(self._moment, departures))

    def _moment(self, time: ClockTime) -> datetime:
        day = self._day_of[time.days] if time.days else self._default_day
        midnight = datetime(day.year, day.month, day.day, tzinfo=time.zone or self._zone)
        return midnight + timedelta(seconds=time.seconds)

    def seconds(self, time: ClockTime) -> float:
        return (self._moment(time) - self._start).total_seconds()

    def deadline_seconds(self, time: ClockTime, depart_s: float) -> float:
        """Take a deadline with no date as the first such time from its departure on."""
        if time.days:
            return self.seconds(time)
        return depart_s + (self.seconds(time) - depart_s) % DAY_S

    def iso_start(self) -> str:
        return (self._start if self._is_dated else self._start.timetz()).isoformat()


def _settled_days(dates: set[Days]) -> tuple[dict[Days, date], bool]:
    """Read all dates in the one order that fits them all, and tell whether that order is sure."""
    readings = [{days: day for days in dates if (day := days[order])} for order in (0, 1)]
    whole = [reading for reading in readings if len(reading) == len(dates)]
    if not whole:
        raise ValueError("some dates put the day first and some the month; write 2026-05-31")
    is_sure = whole[0] == whole[-1]
    if not is_sure and len(dates) > 1:
        raise ValueError("the dates could be day/month or month/day; write them as 2026-05-31")
    return whole[0], is_sure and bool(dates)


def clock_text(iso_start: str, seconds: float) -> str:
    """Show a time of the run on the clock that `Clock.iso_start` describes."""
    is_dated = "T" in iso_start
    start = datetime.fromisoformat(iso_start if is_dated else f"2000-01-01T{iso_start}")
    moment = start + timedelta(seconds=seconds + 0.5)
    if is_dated:
        return moment.isoformat(" ", "seconds")
    return moment.timetz().isoformat("seconds")
