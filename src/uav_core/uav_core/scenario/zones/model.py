"""A zone as a file states it, before it is cut to the airspace and tied to the run's clock."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from uav_core.scenario.clock import ClockTime

FOOT_M = 0.3048

Reference = Literal["AGL", "AMSL", "WGS84"]  # the ground, sea level, or the ellipsoid
SunEvent = Literal["BMCT", "SR", "SS", "EECT"]  # civil dawn, sunrise, sunset and civil dusk


class Limit(NamedTuple):
    """A floor or a ceiling."""

    height_m: float
    reference: Reference = "AGL"


GROUND, SKY = Limit(0.0), Limit(1e5)


class Volume(NamedTuple):
    """An outline in longitude and latitude between two limits. A circle is a point and a radius."""

    shape: Any
    floor: Limit = GROUND
    ceiling: Limit = SKY
    radius_m: float = 0.0


class DailyHours(NamedTuple):
    """Hours that repeat. They may pass midnight, and belong to the day on which they start."""

    start: ClockTime | SunEvent
    end: ClockTime | SunEvent
    weekdays: frozenset[int] = frozenset(range(7))  # Monday is 0


class Period(NamedTuple):
    """A time in which a zone is closed: all of it, or only the hours of its schedule."""

    start: ClockTime | float | None = None  # a number is in seconds of the run
    end: ClockTime | float | None = None
    schedule: tuple[DailyHours, ...] = ()
    may_be_utc: bool = False  # a time with no offset could be UTC as well as local


@dataclass
class StatedZone:
    """One zone of a file. With no periods, it is always closed."""

    name: str
    where: str  # the file and place, to begin a message with
    volumes: list[Volume] = field(default_factory=list)
    periods: list[Period] = field(default_factory=list)
    restricts: bool = True
    is_published: bool = True  # else a user may have typed it, with its axes swapped
    assumed: set[str] = field(default_factory=set)  # each continues "Assumed for zone X: "


UNREAD_TIMES = "always closed, since the times cannot be read"
UNREAD_HEIGHTS = "closed at every height, since the limits cannot be read"
