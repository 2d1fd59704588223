"""Parsing clock times and dates, and converting them to seconds from the start of a run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import pairwise

DAY_S = 86_400.0

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"""(?:(?P<date>.*?[\d.])(?:t|,?\s+))?
    (?P<hour>\d{1,2})(?:[:h.](?P<minute>\d\d)(?:(?P<mark>[:.])(?P<second>\d\d(?:[.,]\d{1,9})?))?)?
    \s*(?:(?P<half>[ap])\.?m\.?|uhr|h)?
    \s*(?P<zone>z|utc|[+-]\d\d:?\d\d)?""",
    re.VERBOSE | re.ASCII,
)
_DATE = re.compile(r"[a-z,. ]*\d{1,4}(?:[-/.]\d\d?[-/.]|\W*[a-z]+\W*|[a-z]*,? )\d{1,4}\.?")
_MIDNIGHT = re.compile(r"[ T](?:0?0:00(?::00(?:\.0+)?)?Z?|12:00(?::00)? ?AM)$", re.IGNORECASE)
_LONGEST_TEXT = 80
_HOUR_S = 3600.0


Days = tuple[date | None, date | None]  # a date read day-first and month-first, where possible


@dataclass(frozen=True)
class ClockTime:
    """A parsed time of day, with its date and time zone if they were given."""

    seconds: float  # since midnight; timetables write 24:10 for ten past the next one
    days: Days | None = None
    zone: timezone | None = None


def parse_clock(text: str) -> ClockTime:
    """Read a clock time. Raise ValueError, with the cause, if the text is none."""
    plain = " ".join(text.lower().split())
    match = _CLOCK.fullmatch(plain) if len(plain) <= _LONGEST_TEXT else None
    is_bare_date = match and match["mark"] == "." and not match["date"]  # as 30.05.26
    if not match or not (match["minute"] or match["half"]) or is_bare_date:
        raise ValueError("it is neither seconds nor a clock time such as 8:30 or 2026-05-31 8:30")
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if minute > 59 or second >= 60 or hour > (12 if match["half"] else 47):
        raise ValueError("no clock shows that time")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    days = _parse_days(match["date"]) if match["date"] else None
    return ClockTime(hour * 3600 + minute * 60 + second, days, _parse_zone(match["zone"]))


def parse_date_or_time(text: str, is_end: bool = False) -> ClockTime:
    """As `parse_clock`, but a date alone stands for its day's start, or for its end."""
    if is_clock(text):
        return parse_clock(text)
    if is_date(text.strip()):
        return ClockTime(DAY_S * is_end, _parse_days(text.lower()))
    raise ValueError("it is no time such as 8:30, 2026-05-31 or 2026-05-31T08:30+02:00")


def sure_day(days: Days) -> date:
    """Return the one day that a date can mean. Raise ValueError if it has two readings."""
    if len(readings := {day for day in days if day}) > 1:
        raise ValueError("the date could be day/month or month/day; write it as 2026-05-31")
    return readings.pop()


def is_clock(text: str) -> bool:
    """Tell whether a text is a clock time, with or without a date."""
    try:
        parse_clock(text)
    except ValueError:
        return False
    return True


def has_date(text: str) -> bool:
    """Tell whether a clock time brings its own date."""
    return is_clock(text) and parse_clock(text).days is not None


def without_midnight(text: str) -> str:
    """Strip a final 00:00, which spreadsheets and databases add to a bare date."""
    return _MIDNIGHT.sub("", text)


def is_date(text: str) -> bool:
    """Tell whether a text is a date with no time of day."""
    plain = without_midnight(text).lower()
    try:
        return bool(len(plain) <= _LONGEST_TEXT and _DATE.fullmatch(plain) and _parse_days(plain))
    except ValueError:
        return False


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
    """Ties clock times to a run's seconds, which count from `start` or the first departure."""

    def __init__(
        self,
        departures: Sequence[ClockTime],
        deadlines: Sequence[ClockTime],
        start: ClockTime | None = None,
    ) -> None:
        """Raise ValueError, with the cause, if the times could mean more than one timetable."""
        times = [*departures, *deadlines]
        if len({time.zone is None for time in departures}) > 1:
            raise ValueError("some departures name a time zone and some do not")
        self._zone = next((time.zone for time in (start, *times) if time and time.zone), None)
        self._day_of, self.is_dated = _resolve_dates({time.days for time in times if time.days})
        if len(set(self._day_of.values())) > 1 and not all(time.days for time in departures):
            raise ValueError("the times span several days, so give every departure a date")
        self._default_day = min(self._day_of.values(), default=date(2000, 1, 1))
        undated_s = [time.seconds for time in departures if not time.days]
        self._next_day_before_s = 0.0  # an undated time before this is on the second day
        self._has_start = start is not None
        if start:
            if start.days:
                self._default_day, self.is_dated = sure_day(start.days), True
                if len(self._day_of) == 1:  # the start may settle day/month or month/day
                    day = self._default_day
                    self._day_of |= {days: day for days in self._day_of if day in days}
            self.start = self._moment(replace(start, days=None))
            return
        if undated_s:
            self._next_day_before_s = _start_of_night_s([time.seconds for time in departures])
        if self._next_day_before_s and len(undated_s) < len(departures):
            raise ValueError("the departures pass midnight, so give each a date, or none")
        self.start = min(map(self._moment, departures))

    def _moment(self, time: ClockTime) -> datetime:
        day = self._day_of[time.days] if time.days else self._default_day
        midnight = datetime(day.year, day.month, day.day, tzinfo=time.zone or self._zone)
        is_next_day = not time.days and time.seconds < self._next_day_before_s
        return midnight + timedelta(days=is_next_day, seconds=time.seconds)

    def seconds(self, time: ClockTime) -> float:
        """Return the seconds from the start to this time.

        After a given start, an earlier time of day is on the next day if that is within 12 hours.
        """
        seconds = (self._moment(time) - self.start).total_seconds()
        is_next_day = self._has_start and not time.days and seconds <= -DAY_S / 2
        return seconds + DAY_S * is_next_day

    def deadline_seconds(self, deadline: ClockTime, depart_s: float) -> float:
        """Return a deadline in seconds of the run, for a flight that leaves at `depart_s`.

        One with no date is the first such time from the departure on. Raise ValueError if it lies
        nearer before the departure than after it.
        """
        if deadline.days:
            return self.seconds(deadline)
        allowed_s = (self.seconds(deadline) - depart_s) % DAY_S
        leaves_s = (deadline.seconds - allowed_s) % DAY_S  # on the deadline's clock
        leaves = self.start + timedelta(seconds=depart_s)
        is_after_midnight = not self._day_of and leaves.date() > self._default_day
        is_earlier = deadline.seconds < leaves_s or (is_after_midnight and deadline.seconds < DAY_S)
        if is_earlier and allowed_s > DAY_S / 2:
            raise ValueError(
                f"is due at {_format_hm(deadline.seconds)}, before it leaves at "
                f"{_format_hm(leaves_s)}. Correct one of the two, or write "
                f"{_format_hm(deadline.seconds + DAY_S)} for the next day"
            )
        return depart_s + allowed_s

    def iso_start(self) -> str:
        """Return the start in ISO 8601, with its date only if that is known for sure."""
        return (self.start if self.is_dated else self.start.timetz()).isoformat()


def _start_of_night_s(times_s: Sequence[float]) -> float:
    """Return the first departure of a timetable that runs through midnight, or else 0.

    The times of day are in the order of their rows. Raise ValueError if they could be either.
    """
    if max(times_s) > DAY_S:  # the writer counts on past 24:00
        return 0.0
    steps_back = [(late, early) for late, early in pairwise(times_s) if early < late]
    if not steps_back:
        return 0.0
    late_s, early_s = max(steps_back, key=lambda step: step[0] - step[1])
    over_midnight_h = (early_s + DAY_S - late_s) / _HOUR_S
    is_in_order = len(steps_back) == 1 and times_s[-1] < times_s[0]
    before_s, after_s = max(pairwise(sorted(times_s)), key=lambda pair: pair[1] - pair[0])
    pause_h = (after_s - before_s) / _HOUR_S  # the longest, by day
    night_pause_h = (min(times_s) + DAY_S - max(times_s)) / _HOUR_S
    if is_in_order and over_midnight_h <= 6:
        return times_s[0]
    if pause_h >= 12 and night_pause_h <= 6:  # one night's flights, in any order
        return after_s
    could_pass_midnight = (
        (is_in_order and over_midnight_h < 10)
        or all(early + DAY_S - late <= 6 * _HOUR_S for late, early in steps_back)
        or (over_midnight_h <= 2 and pause_h >= 3)
    )
    could_pass_noon = (
        len(steps_back) == 1
        and 11 * _HOUR_S <= late_s < 13 * _HOUR_S
        and _HOUR_S <= early_s < 4 * _HOUR_S
        and max(times_s) < 13 * _HOUR_S
    )
    if could_pass_midnight or could_pass_noon:
        hours, when = (12, "the afternoon") if could_pass_noon else (24, "the next day")
        raise ValueError(
            f"the departure at {_format_hm(early_s)} follows one at {_format_hm(late_s)}, and "
            f"could be earlier or later than it. Write {_format_hm(early_s + hours * _HOUR_S)} "
            f"for {when}, add a column 'date', or sort the flights by time"
        )
    return 0.0


def format_hms(seconds: int) -> str:
    """Write seconds since midnight as 8:30:00. The hours count on past 24."""
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _format_hm(seconds: float) -> str:
    return format_hms(round(seconds)).removesuffix(":00")


def _resolve_dates(dates: set[Days]) -> tuple[dict[Days, date], bool]:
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
    """Format seconds of the run as a clock time, given the start from `Clock.iso_start`."""
    is_dated = "T" in iso_start
    start = datetime.fromisoformat(iso_start if is_dated else f"2000-01-01T{iso_start}")
    moment = start + timedelta(seconds=seconds + 0.5)
    if is_dated:
        return moment.isoformat(" ", "seconds")
    return moment.timetz().isoformat("seconds")
