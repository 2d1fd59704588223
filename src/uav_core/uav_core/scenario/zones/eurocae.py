"""EUROCAE's ED-269 and ED-318, in which Europe's states publish their UAS zones.

Real files break both schemas, and mix their keys, so one lenient reader takes either spelling.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast, get_args

import shapely

from uav_core.city.geojson import BROKEN_GEOJSON
from uav_core.scenario.clock import DAY_S, ClockTime, parse_clock, parse_date_or_time
from uav_core.scenario.zones.model import (
    FOOT_M,
    GROUND,
    SKY,
    UNREAD_HEIGHTS,
    UNREAD_TIMES,
    DailyHours,
    Limit,
    Period,
    Reference,
    StatedZone,
    SunEvent,
    Volume,
)
from uav_core.scenario.zones.properties import HEIGHT_KEYS, HOURS_KEYS, RADIUS_KEYS
from uav_core.support.errors import InputError

Json = dict[str, Any]

_OPEN = "NO_RESTRICTION"
_RULES = {_OPEN, "PROHIBITED", "REQ_AUTHORISATION", "REQ_AUTHORIZATION", "CONDITIONAL", "USPACE"}
_UNITS_M = {"M": 1.0, "FT": FOOT_M}
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_PERIOD_KEYS = ("applicability", "limitedApplicability")
_UNREAD_RULE = "closed, since the rule cannot be read"
_BARE_OFFSET = re.compile(r":\d\d(?:\.\d+)?[+-]\d\d$")


def entries_of(document: Json) -> list[Any] | None:
    """Return a document's zones if it is ED-269 or ED-318, and else None."""
    if "UASZoneList" in document:
        return _listed(document["UASZoneList"])
    entries = [document] if "geometry" in document else _listed(document.get("features"))
    return entries if any(isinstance(e, dict) and _is_official(e) for e in entries) else None


def _is_official(entry: Json) -> bool:
    fields, geometry = _fields(entry), entry.get("geometry")
    marks = {"layer", "extent", "horizontalProjection"}
    parts = _listed(
        geometry.get("geometries", geometry) if isinstance(geometry, dict) else geometry
    )
    if any(isinstance(part, dict) and marks & part.keys() for part in parts):
        return True
    has_own_keys = fields.keys() & {*HEIGHT_KEYS, *HOURS_KEYS, *RADIUS_KEYS}
    return not has_own_keys and bool(_rule(fields) in _RULES or fields.keys() & {*_PERIOD_KEYS})


def read_zone(entry: Any, where: str) -> StatedZone:
    """Read one zone. Raise InputError if it restricts flight and cannot be placed."""
    if not isinstance(entry, dict):
        raise InputError(f"{where}: it is not a zone")
    fields = _fields(entry)
    name = _text(fields.get("name")) or _text(fields.get("identifier"))
    zone = StatedZone(name, f"{where} ('{name}')" if name else where)
    zone.restricts = _rule(fields) != _OPEN
    zone.assumed |= set() if _rule(fields) in _RULES else {_UNREAD_RULE}
    try:
        zone.volumes = list(_volumes(entry.get("geometry"), fields, zone.assumed))
    except BROKEN_GEOJSON as error:
        if zone.restricts:
            raise InputError(f"{zone.where}: its outline is broken: {error}") from error
    try:
        zone.periods = [_period(p) for key in _PERIOD_KEYS for p in _listed(fields.get(key))]
    except (AttributeError, ValueError):
        zone.assumed.add(UNREAD_TIMES)
    return zone


def _fields(entry: Json) -> Json:
    return entry["properties"] if isinstance(entry.get("properties"), dict) else entry


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _code(value: Any) -> str:
    return "" if value is None else str(value).strip().upper()


def _rule(fields: Json) -> str:
    return _code(fields.get("restriction", fields.get("type")))


def _text(value: Any) -> str:
    """Return a text, or of one in several languages the English or else the first."""
    texts = [text if isinstance(text, dict) else {"text": text} for text in _listed(value)]
    texts.sort(key=lambda text: not _code(text.get("lang")).startswith("EN"))
    return " ".join(str(texts[0].get("text") or "").split()) if texts else ""


def _number(value: Any) -> float:
    if isinstance(value, bool) or not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is not a number")
    return number


def _position(values: list[Any]) -> tuple[float, float]:
    if not isinstance(values, list):
        raise ValueError(f"{values} is not a longitude and a latitude")
    return _number(values[0]), _number(values[1])


def _volumes(geometry: Any, around: Json, assumed: set[str]) -> Iterator[Volume]:
    """Yield a geometry's volumes. `around` has the limits for those that state none."""
    if not _listed(geometry):
        raise ValueError("it has no geometry")
    for part in _listed(geometry):
        is_ed269 = "horizontalProjection" in part
        layer = part if is_ed269 else part.get("layer") or around
        outline = part["horizontalProjection"] if is_ed269 else part
        if "geometries" in outline:
            yield from _volumes(outline["geometries"], layer, assumed)
            continue
        try:
            floor, ceiling = _limits(layer)
        except (AttributeError, KeyError, TypeError, ValueError):
            floor, ceiling = GROUND, SKY
            assumed.add(UNREAD_HEIGHTS)
        if "center" in outline:  # ED-269 states a radius in the unit of its heights
            unit_m = _UNITS_M.get(_code(layer.get("uomDimensions")), 1.0)
            centre, radius_m = outline["center"], _number(outline["radius"]) * unit_m
        elif outline.get("extent"):
            centre, radius_m = outline["coordinates"], _number(outline["extent"]["radius"])
        else:
            yield Volume(_area(outline["coordinates"]), floor, ceiling)
            continue
        yield Volume(shapely.Point(_position(centre)), floor, ceiling, radius_m)


def _area(coordinates: list[Any]) -> Any:
    """Return a polygon or multipolygon, by the depth of its lists. With no area, its points."""
    if not isinstance(coordinates[0], list):
        return shapely.Point(_position(coordinates))
    if not isinstance(coordinates[0][0], list):
        return _area([coordinates])
    if isinstance(coordinates[0][0][0], list):
        return shapely.GeometryCollection([_area(polygon) for polygon in coordinates])
    shell, *holes = ([_position(corner) for corner in ring] for ring in coordinates)
    return shapely.Polygon(shell, holes) if len(shell) > 2 else shapely.MultiPoint(shell)


def _limits(layer: Json) -> tuple[Limit, Limit]:
    default = None if layer.keys() & {"lowerLimit", "upperLimit"} else "M"  # ED-269 has none
    unit_m = _UNITS_M[_code(layer.get("uomDimensions") or layer.get("uom") or default)]
    limits = []
    for side, unstated in (("lower", GROUND), ("upper", SKY)):
        value = layer.get(f"{side}Limit", layer.get(side))
        reference = _code(layer.get(f"{side}VerticalReference", layer.get(f"{side}Reference")))
        if not _code(value) or (side == "lower" and _number(value) <= 0):
            limits.append(unstated)
        elif reference in get_args(Reference):
            limits.append(Limit(_number(value) * unit_m, cast(Reference, reference)))
        else:
            raise ValueError(reference)
    floor, ceiling = limits
    if floor.reference == ceiling.reference and floor.height_m >= ceiling.height_m:
        raise ValueError("the limits are reversed")
    return floor, ceiling


def _period(period: Json) -> Period:
    if _code(period.get("permanent")) in ("YES", "TRUE"):
        return Period()
    start, end = (
        parse_date_or_time(_with_whole_offset(text), is_end) if (text := period.get(key)) else None
        for key, is_end in (("startDateTime", False), ("endDateTime", True))
    )
    if any(moment and not moment.days for moment in (start, end)):
        raise ValueError("a date is missing")
    schedule = map(_daily_hours, _listed(period.get("schedule") or period.get("dailyPeriod")))
    return Period(start, end and _to_midnight(end), tuple(schedule), may_be_utc=True)


def _daily_hours(hours: Json) -> DailyHours:
    days = {_code(day)[:3] for day in _listed(hours.get("day"))}
    days = {*_WEEKDAYS} if "ANY" in days or not days else days
    start, end = _time_of_day(hours, "start"), _time_of_day(hours, "end")
    zone = next((time.zone for time in (start, end) if isinstance(time, ClockTime)), None)
    return DailyHours(
        start or ClockTime(0.0, zone=zone),
        _to_midnight(end) if isinstance(end, ClockTime) else end or ClockTime(DAY_S, zone=zone),
        frozenset(map(_WEEKDAYS.index, days)),
    )


def _time_of_day(hours: Json, side: str) -> ClockTime | SunEvent | None:
    if text := hours.get(f"{side}Time"):
        return replace(parse_clock(_with_whole_offset(text)), days=None)
    if (event := _code(hours.get(f"{side}Event"))) not in ("", *get_args(SunEvent)):
        raise ValueError(event)
    return cast(SunEvent, event) or None


def _with_whole_offset(text: Any) -> str:
    text = str(text).strip()
    return f"{text}:00" if _BARE_OFFSET.search(text) else text


def _to_midnight(end: ClockTime) -> ClockTime:
    """Publishers write 23:59 for the end of the day."""
    return replace(end, seconds=DAY_S) if DAY_S - 60 <= end.seconds < DAY_S else end
