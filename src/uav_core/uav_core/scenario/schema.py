"""The schema of a scenario file, besides its sections of settings, as pydantic models."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Discriminator,
    Field,
    PlainValidator,
    PositiveFloat,
    Tag,
    field_validator,
    model_validator,
)

from uav_core.scenario.checking import FORMS
from uav_core.scenario.clock import ClockTime, parse_clock, parse_date_or_time, sure_day
from uav_core.scenario.time_numbers import as_clock_times
from uav_core.settings.flight import FlightOptions
from uav_core.support import limits
from uav_core.support.model import Model

FORMAT_VERSION = 1
OPEN_AIR = "none"
FASTEST_INTRUDER_MPS = 1000

_LIST, _MAPPING, _TEXT = FORMS


def _either(expected: str) -> Discriminator:
    forms: dict[type, str] = {list: _LIST, dict: _MAPPING, str: _TEXT, int: _TEXT}
    return Discriminator(
        lambda value: forms.get(type(value)),
        custom_error_type="form",
        custom_error_message=f"it should be {expected}",
    )


def _moment(value: Any, parse: Callable[[str], ClockTime] = parse_clock) -> float | ClockTime:
    try:
        seconds = float(value)
    except (TypeError, ValueError):
        return parse(str(value))
    if not 0 <= seconds <= limits.DURATION_S:
        raise ValueError(f"seconds must be from 0 to {limits.DURATION_S:,}")
    return seconds


def _sure_time(value: Any, is_end: bool = False) -> ClockTime:
    time = parse_date_or_time(str(value), is_end)
    if time.days:
        sure_day(time.days)
    return time


def _of_length(*lengths: int) -> BeforeValidator:
    def check(value: list[Any]) -> list[Any]:
        if len(value) not in lengths:
            raise ValueError(
                f"it should have {' or '.join(map(str, lengths))} numbers, not {len(value)}"
            )
        return value

    return BeforeValidator(check)


Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
Height = Annotated[float, Field(ge=0, le=1e5)]
Seconds = Annotated[float, Field(ge=0, le=limits.DURATION_S)]
Moment = Annotated[float | ClockTime, PlainValidator(_moment)]
_From = Annotated[float | ClockTime, PlainValidator(lambda value: _moment(value, _sure_time))]
_Until = Annotated[  # a date counts to its end
    float | ClockTime,
    PlainValidator(lambda value: _moment(value, partial(_sure_time, is_end=True))),
]
_StartTime = Annotated[ClockTime, PlainValidator(lambda value: _sure_time(value))]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class Geo(Model):
    """A position in WGS 84 degrees, with an optional height above the ground or sea level."""

    lat: float
    lon: float
    alt_m: Metres | None = None
    amsl_m: Metres | None = None

    @model_validator(mode="after")
    def _on_the_globe(self) -> Self:
        if abs(self.lat) > 90 or abs(self.lon) > 180:
            is_swapped = abs(self.lon) <= 90 and abs(self.lat) <= 180
            cause = "they look swapped" if is_swapped else "they are not on the globe"
            raise ValueError(f"latitude {self.lat:g} and longitude {self.lon:g}: {cause}")
        if self.alt_m is not None and self.amsl_m is not None:
            raise ValueError("give alt_m or amsl_m, not both")
        return self


_Xy = Annotated[list[Metres], _of_length(2, 3), Tag(_LIST)]  # z may be left out
_Xyz = Annotated[list[Metres], _of_length(3), Tag(_LIST)]
_LatLon = Annotated[Geo, Tag(_MAPPING)]
_Text = Annotated[str, Tag(_TEXT)]

# A position as users write it: metres east, north and up in the map frame, or degrees.
Spot = Annotated[_Xy | _LatLon, _either("[x, y] or {lat: ..., lon: ...}")]
Point = Annotated[_Xyz | _LatLon, _either("[x, y, z] or {lat: ..., lon: ..., alt_m: ...}")]
End = Annotated[  # a flight's start or goal
    _Xy | _LatLon | _Text,
    _either("[x, y, z], {lat: ..., lon: ..., alt_m: ...} or a vertiport's name"),
]


class FlightEntry(FlightOptions):
    """One flight, from a scenario's list or a timetable's row."""

    id: Name
    start: End
    goal: End
    via: list[Point] = Field([], max_length=limits.VIAS)
    depart_s: Moment | None = Field(None, validation_alias=AliasChoices("depart_s", "depart"))
    arrive_by: Moment | None = None
    aircraft: str = ""
    vehicle: str = ""


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_shares(value: Any) -> Any:
    names = _as_list(value)
    return dict.fromkeys(names, 1) if all(isinstance(own, str) for own in names) else value


class DemandEntry(FlightOptions):
    """Orders at a mean rate, from hubs to drops. A flight's options apply to each of them."""

    name: str = Field("", max_length=100)  # the orders' ids begin with it
    per_hour: float = Field(gt=0, le=10**6)
    minutes: float = Field(60, gt=0, le=limits.DURATION_S / 60)
    begin: Moment = 0.0
    hubs: Annotated[list[Name], BeforeValidator(_as_list)] = Field(alias="from", min_length=1)
    to: Annotated[
        Annotated[list[End], Field(min_length=1), Tag(_LIST)] | _Text,
        _either("a file of points, or a list of places"),
    ]
    hub: Literal["nearest", "random"] = "nearest"  # which of them serves an order
    vehicle_shares: Annotated[dict[str, PositiveFloat], BeforeValidator(_as_shares)] = Field(
        {"": 1}, alias="vehicle", min_length=1
    )

    @property
    def flights(self) -> float:
        """How many flights it is expected to draw, with their return legs."""
        return self.per_hour * self.minutes / 60 * (1 if self.return_after_s is None else 2)


_PadCount = Annotated[int, Field(ge=1, le=limits.PADS), Tag(_TEXT)]
_FleetSize = Annotated[int, Field(ge=0, le=limits.FLIGHTS)]


class HubEntry(Model):
    """What a vertiport may have besides its place: more pads, and a limited fleet."""

    pads: Annotated[
        _PadCount | Annotated[list[Spot], Field(max_length=limits.PADS), Tag(_LIST)],
        _either("a number, or a list of the further pads' places"),
    ] = 1
    fleet: (
        Annotated[
            Annotated[_FleetSize, Tag(_TEXT)] | Annotated[dict[Name, _FleetSize], Tag(_MAPPING)],
            _either("a number of aircraft, or one for each vehicle type"),
        ]
        | None
    ) = None


class Shape(Model):
    """A circle or a polygon on the map, in metres or in degrees."""

    name: str = ""
    center: Spot | None = Field(None, validation_alias=AliasChoices("center", "centre"))
    radius_m: float | None = Field(None, gt=0, le=limits.ZONE_RADIUS_M)
    polygon: list[Spot] | None = Field(None, min_length=3)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        circle = (self.center is not None, self.radius_m is not None)
        if circle != (self.polygon is None,) * 2:
            raise ValueError("give either center and radius_m, or polygon")
        return self

    @property
    def spots(self) -> list[Spot]:
        """The polygon's corners, or the circle's centre alone."""
        return self.polygon or [self.center or []]


class ZoneLimits(Model):
    """The heights between which a no-fly zone applies, in metres above the ground."""

    floor_m: Height = 0
    ceiling_m: Height = 1e5

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.floor_m >= self.ceiling_m:
            raise ValueError("floor_m must be below ceiling_m")
        return self


class ZoneEntry(Shape, ZoneLimits):
    """A no-fly zone: a circle or polygon between two heights."""


class ZoneHours(Model):
    """When a no-fly zone is closed, in clock times, dates or seconds of the run."""

    closes: _From | None = Field(None, alias="from")
    opens: _Until | None = Field(None, alias="until")

    @model_validator(mode="before")
    @classmethod
    def _with_clock_times(cls, given: Any) -> Any:
        """Rewrite 08.30 as a clock time, and refuse a number that could be one."""
        if not isinstance(given, dict):
            return given
        cells = {key: str(given[key]) for key in ("from", "until") if key in given}
        texts = as_clock_times(cells.values())
        return given | {key: texts.get(cell, cell) for key, cell in cells.items()}


class TimedZoneEntry(ZoneEntry, ZoneHours):
    """A zone under `no_fly`, which may have hours."""


class ObstacleEntry(Shape):
    """An obstacle: a circle or polygon extruded between two heights, in metres above the ground."""

    height_m: Height
    min_height_m: Height = 0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_height_m >= self.height_m:
            raise ValueError("min_height_m must be below height_m")
        return self


class IntruderEntry(Model):
    """A non-cooperative aircraft that flies through waypoints at a constant speed."""

    id: Name
    waypoints: list[Point] = Field(min_length=2)
    speed_mps: float = Field(ge=0.01, le=FASTEST_INTRUDER_MPS)
    depart_s: Seconds = 0


class ChangeEntry(Model):
    """A scripted event at `at_s`: a new goal, a cancelled flight, or a zone closing or opening."""

    at_s: Seconds
    flight: Name | None = None
    goal: End | None = None
    cancel: Name | None = None
    close: ZoneEntry | None = None
    open: Name | None = None

    @model_validator(mode="after")
    def _one_change(self) -> Self:
        given = {name for name, value in self if value is not None} - {"at_s"}
        if given not in ({"flight", "goal"}, {"cancel"}, {"close"}, {"open"}):
            raise ValueError("give flight and goal, or one of cancel, close and open")
        return self


_ZoneOrFile = Annotated[
    Annotated[TimedZoneEntry, Tag(_MAPPING)] | _Text,
    _either("a circle, a polygon or a file of zones"),
]
_FlightsOrFile = Annotated[  # each flight is checked alone, as a timetable's rows are
    Annotated[list[Any], Tag(_LIST)] | _Text,
    _either("a list of flights, or the name of a timetable"),
]
_TypeOrChanges = Annotated[  # checked once the settings are known, which fill it in
    Annotated[dict[str, Any], Tag(_MAPPING)] | _Text,
    _either("a built-in type, or a set of figures"),
]
_IntruderOrFile = Annotated[
    Annotated[IntruderEntry, Tag(_MAPPING)] | _Text,
    _either("an intruder with waypoints, or a file of tracks"),
]


class ScenarioFile(Model):
    """The top-level keys of a scenario file."""

    version: int = FORMAT_VERSION
    city: str | None = None
    origin: Geo | None = None  # of open air
    start_time: _StartTime | None = None  # t = 0 on the clock
    seed: int = Field(0, ge=0, le=limits.SEED)
    obstacles: list[ObstacleEntry] = Field([])
    no_fly: list[_ZoneOrFile] = Field([])
    vertiports: dict[Name, Spot] = Field({})
    vehicles: dict[Name, _TypeOrChanges] = Field({}, max_length=limits.VEHICLE_TYPES)
    flights: _FlightsOrFile = Field([])
    demand: list[DemandEntry] = Field([])
    intruders: list[_IntruderOrFile] = Field([])
    changes: list[ChangeEntry] = Field([], max_length=limits.CHANGES)
    plan_departures: bool | None = None  # by default, only with a timetable or a demand
    # For the user's own controller. A scenario never names one, so opening it runs no code.
    controller_parameters: dict[str, Any] = Field({})

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this release reads version {FORMAT_VERSION}")
        return version
