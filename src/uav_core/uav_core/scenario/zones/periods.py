"""Turning a zone's dates and daily hours into seconds of the run. Doubt counts as closed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache

from astral import Observer, sun

from uav_core.city.frame import Frame
from uav_core.mission.flights import FOREVER_S, Interval
from uav_core.scenario.clock import DAY_S, Clock, ClockTime, sure_day
from uav_core.scenario.zones.model import UNREAD_TIMES, DailyHours, Period, SunEvent
from uav_core.support import limits

ALWAYS = ((0.0, FOREVER_S),)

_SCHEDULED_S = 14 * DAY_S  # daily hours are known for so long after the last departure
_OFFSETS = (timezone(timedelta(hours=14)), timezone(timedelta(hours=-12)))  # the world's extremes
_SUN_EVENTS = {"BMCT": sun.dawn, "SR": sun.sunrise, "SS": sun.sunset, "EECT": sun.dusk}
_SUN_SPARE_S = 120.0  # for refraction, and for the distance from the city's origin

_NO_CLOCK = "always closed, since the scenario has no start_time"
_NO_DATE = "always closed, since the scenario has no start_time with a date"
_NO_OFFSET = "closed whenever it could be in any time zone, since start_time has no UTC offset"
_UTC_OR_LOCAL = "closed by both UTC and local time, since the file names neither"


class _UnknownError(Exception):
    """The times cannot be judged. The text says what is assumed instead."""


class Calendar:
    """Ties zones' periods to a run."""

    def __init__(self, clock: Clock | None, last_departure_s: float, frame: Frame) -> None:
        self._clock, self._frame = clock, frame
        self._horizon_s = last_departure_s + _SCHEDULED_S

    def closed_s(self, periods: list[Period], assumed: set[str]) -> tuple[Interval, ...]:
        """Return the intervals in which a zone is closed, and add to `assumed` what was."""
        try:
            return _merged(i for p in periods or [Period()] for i in self._intervals(p, assumed))
        except _UnknownError as error:
            assumed.add(str(error))
        except (ValueError, OverflowError):
            assumed.add(UNREAD_TIMES)
        return ALWAYS

    def _intervals(self, period: Period, assumed: set[str]) -> Iterator[Interval]:
        ends = [period.start, period.end, *(end for hours in period.schedule for end in hours[:2])]
        times = [end for end in ends if isinstance(end, ClockTime)]
        follows_sun = any(isinstance(end, str) for end in ends)
        if not (times or follows_sun):
            yield from self._in_zone(period, datetime(2000, 1, 1, tzinfo=UTC), UTC)
            return
        is_weekly = any(len(hours.weekdays) < 7 for hours in period.schedule)
        needs_date = is_weekly or follows_sun or any(moment.days for moment in times)
        if not self._clock or (needs_date and not self._clock.is_dated):
            raise _UnknownError(_NO_DATE if needs_date else _NO_CLOCK)
        start, is_bare = self._clock.start, any(moment.zone is None for moment in times)
        named = next((moment.zone for moment in times if moment.zone), None)
        if not (start.tzinfo or named or follows_sun or period.may_be_utc):
            yield from self._in_zone(period, start.replace(tzinfo=UTC), UTC)
            return
        local = start.tzinfo or _OFFSETS[0]
        zones = [named or local]
        if is_bare and period.may_be_utc and not named and local.utcoffset(None):
            zones.append(UTC)
            assumed.add(_UTC_OR_LOCAL)
        # The run starts no sooner than it would in the easternmost zone, and at most so much later.
        doubt_s = 0.0 if start.tzinfo else 26 * 3600.0
        assumed |= {_NO_OFFSET} if doubt_s else set()
        for zone in zones:
            for from_s, until_s in self._in_zone(period, start.replace(tzinfo=local), zone):
                yield from_s - doubt_s, until_s

    def _in_zone(self, period: Period, start: datetime, zone: tzinfo) -> Iterator[Interval]:
        """Yield a period's intervals, with `zone` for those of its times that name none."""
        from_s = -FOREVER_S if period.start is None else _seconds(period.start, start, zone)
        until_s = FOREVER_S if period.end is None else _seconds(period.end, start, zone)
        if isinstance(period.end, ClockTime) and not period.end.days:  # the next such time
            after_s = 0.0 if period.start is None else from_s
            until_s = after_s + ((until_s - after_s) % DAY_S or DAY_S)
        elif isinstance(period.start, ClockTime) and not period.start.days and period.end:
            from_s = min(from_s, until_s - ((until_s - from_s) % DAY_S or DAY_S))
        if until_s <= from_s and None not in period[:2]:
            raise ValueError("it ends before it starts")
        if not period.schedule:
            yield from_s, until_s
            return
        yield max(from_s, self._horizon_s), until_s
        for number in range(-3, int(self._horizon_s / DAY_S) + 3):
            day = start.date() + timedelta(number)
            for hours in period.schedule:
                if day.weekday() in hours.weekdays:
                    closes_s, opens_s = self._hours_s(hours, day, start, zone)
                    yield max(closes_s, from_s), min(opens_s, until_s)

    def _hours_s(self, hours: DailyHours, day: date, start: datetime, zone: tzinfo) -> Interval:
        def at_s(end: ClockTime | SunEvent, day: date) -> float:
            if isinstance(end, ClockTime):
                return _seconds(replace(end, days=(day, day)), start, zone)
            return (_sun_time(self._frame, end, day) - start).total_seconds()

        try:
            from_s, until_s = at_s(hours.start, day), at_s(hours.end, day)
            if until_s <= from_s:
                until_s = at_s(hours.end, day + timedelta(1))
        except ValueError:  # the sun does not rise or set that day
            midnight_s = at_s(ClockTime(0.0), day)
            return midnight_s - DAY_S / 2, midnight_s + 2 * DAY_S
        early_s, late_s = (_SUN_SPARE_S * isinstance(end, str) for end in hours[:2])
        return from_s - early_s, until_s + late_s


def _seconds(moment: ClockTime | float, start: datetime, zone: tzinfo) -> float:
    """Return a moment in seconds of the run. One with no date is on the run's first day."""
    if not isinstance(moment, ClockTime):
        return moment
    zone = moment.zone or zone
    day = sure_day(moment.days) if moment.days else start.astimezone(zone).date()
    return (datetime.combine(day, time(), zone) - start).total_seconds() + moment.seconds


@cache
def _sun_time(frame: Frame, event: SunEvent, day: date) -> datetime:
    solar_time = timezone(timedelta(hours=frame.lon / 15))
    return _SUN_EVENTS[event](Observer(frame.lat, frame.lon), day, tzinfo=solar_time)  # type: ignore[operator]


def _merged(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    """Sort and join intervals, and keep what a run can meet."""
    merged: list[Interval] = []
    for from_s, until_s in sorted(intervals):
        if until_s <= max(from_s, 0.0) or from_s > 2 * limits.DURATION_S:
            continue
        from_s, until_s = (
            max(from_s, 0.0),
            until_s if until_s <= 2 * limits.DURATION_S else FOREVER_S,
        )
        if merged and from_s <= merged[-1][1]:
            from_s, before_s = merged.pop()
            until_s = max(until_s, before_s)
        merged.append((from_s, until_s))
    return tuple(merged)
