"""The properties by which a GeoJSON feature or a KML placemark gives its heights and hours."""

from collections.abc import Mapping
from typing import Any

from pydantic import PositiveFloat

from uav_core.scenario.checking import checked, validated
from uav_core.scenario.clock import ClockTime
from uav_core.scenario.schema import ZoneHours, ZoneLimits
from uav_core.scenario.zones.model import (
    UNREAD_TIMES,
    DailyHours,
    Limit,
    Period,
    StatedZone,
    Volume,
)
from uav_core.support.model import Model

HEIGHT_KEYS = ("floor_m", "ceiling_m")
RADIUS_KEYS = ("radius_m", "radius")
HOURS_KEYS = ("from", "until")


class _Circle(Model):
    radius_m: PositiveFloat


def volume_of(shape: Any, tags: Mapping[str, str], where: str) -> Volume:
    """Return a shape with the heights, and for a point the radius, that its properties give."""
    heights = checked(ZoneLimits, {k: tags[k] for k in HEIGHT_KEYS if k in tags}, lambda _: where)
    radius = next((tags[key] for key in RADIUS_KEYS if key in tags), None)
    radius_m = None
    if radius and shape.geom_type == "Point":
        radius_m = checked(_Circle, {"radius_m": radius}, lambda _: where).radius_m
    return Volume(shape, Limit(heights.floor_m), Limit(heights.ceiling_m), radius_m or 0.0)


def read_hours(zone: StatedZone, tags: Mapping[str, str]) -> None:
    """Give a zone the hours in its properties `from` and `until`, if it has any."""
    if given := {key: tags[key] for key in HOURS_KEYS if key in tags}:
        hours, _ = validated(ZoneHours, given, lambda _: zone.where)
        zone.periods = periods_of(hours) if hours else []
        zone.assumed |= set() if hours else {UNREAD_TIMES}


def periods_of(hours: ZoneHours) -> list[Period]:
    """Return `from` and `until` as periods. Two times of day with no date repeat daily."""
    start, end = hours.closes, hours.opens
    if isinstance(start, ClockTime) and isinstance(end, ClockTime) and not (start.days or end.days):
        return [Period(schedule=(DailyHours(start, end),))]
    return [] if start is None and end is None else [Period(start, end)]
