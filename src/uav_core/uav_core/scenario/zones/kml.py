"""Zones in KML. Every placemark with an area is one, since KML has no word for a zone's rule."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.survey import plain_tags
from uav_core.scenario.clock import parse_date_or_time
from uav_core.scenario.zones.model import UNREAD_TIMES, Limit, Period, Reference, StatedZone, Volume
from uav_core.scenario.zones.properties import HEIGHT_KEYS, read_hours, volume_of
from uav_core.support.errors import InputError

_REFERENCES: dict[str, Reference] = {"relativeToGround": "AGL", "absolute": "AMSL"}
_AROUND_A_COMMA = re.compile(r"\s*,\s*")
_NO_RULE = "closed, since KML states no rule, and descriptions are not read"


def read_kml(data: bytes, name: str, has_siblings: bool = False) -> list[StatedZone]:
    """Return a zone for each placemark. One with no area has no volumes.

    `has_siblings` tells that the other documents of its archive are read too.
    """
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{name}: not valid KML: {error}") from error
    for link in root.iterfind(".//{*}NetworkLink//{*}href"):
        if not has_siblings or ":" in (link.text or ""):
            raise InputError(
                f"{name}: it links to '{(link.text or '').strip()[:200]}', which is never fetched. "
                "Save the zones themselves into a file"
            )
    placemarks = enumerate(_placemarks(root), start=1)
    return [_zone(*found, f"{name}, placemark {number}") for number, found in placemarks]


def _placemarks(root: Element) -> Iterator[tuple[Element, Element | None]]:
    """Yield each placemark with its TimeSpan, which it may inherit from a folder."""
    unread: list[tuple[Element, Element | None]] = [(root, None)]
    while unread:
        element, inherited = unread.pop()
        span = next(element.iterfind("{*}TimeSpan"), inherited)
        if element.tag.rpartition("}")[2] == "Placemark":
            yield element, span
        else:
            unread += [(child, span) for child in reversed(element)]


def _text(element: Element, path: str) -> str:
    return " ".join(element.findtext(path, "").split())


def _zone(placemark: Element, span: Element | None, where: str) -> StatedZone:
    data = {d.get("name"): d.findtext("{*}value") for d in placemark.iterfind(".//{*}Data")}
    data |= {d.get("name"): d.text for d in placemark.iterfind(".//{*}SimpleData")}
    tags = plain_tags(data)
    zone = StatedZone(
        _text(placemark, "{*}name") or tags.get("name", ""), where, assumed={_NO_RULE}
    )
    try:
        zone.volumes = list(_volumes(placemark, tags, where))
    except (ValueError, IndexError) as error:
        raise InputError(f"{where}: its coordinates are broken: {error}") from error
    if span is not None:
        try:
            start, end = (
                parse_date_or_time(text, is_end) if (text := _text(span, path)) else None
                for path, is_end in (("{*}begin", False), ("{*}end", True))
            )
            zone.periods = [Period(start, end, may_be_utc=True)]
        except ValueError:
            zone.assumed.add(UNREAD_TIMES)
    read_hours(zone, tags)
    return zone


def _corners(element: Element, within: str = ".") -> Floats:
    """Return the (n, 3) longitudes, latitudes and altitudes of a geometry's first ring."""
    tuples = _AROUND_A_COMMA.sub(",", _text(element, within + "//{*}coordinates")).split()
    corners = [text.rstrip(",").split(",") for text in tuples]
    if not corners or any(len(corner) not in (2, 3) for corner in corners):
        raise ValueError("each corner should be longitude,latitude or longitude,latitude,altitude")
    return np.array([[*corner, 0][:3] for corner in corners], float)


def _volumes(placemark: Element, tags: dict[str, str], where: str) -> Iterator[Volume]:
    polygons = placemark.findall(".//{*}Polygon")
    for polygon in polygons:
        shell = _corners(polygon, "{*}outerBoundaryIs")
        rings = polygon.iterfind("{*}innerBoundaryIs/{*}LinearRing")
        shape = shapely.Polygon(shell[:, :2], [_corners(ring)[:, :2] for ring in rings])
        volume = volume_of(shape, tags, where)
        # Only an extruded polygon is a solid. One that floats could be a floor as well as a top.
        reference = _REFERENCES.get(_text(polygon, "{*}altitudeMode"))
        is_solid = _text(polygon, "{*}extrude") in ("1", "true") and shell[:, 2].max() > 0
        if reference and is_solid and not tags.keys() & {*HEIGHT_KEYS}:
            volume = volume._replace(ceiling=Limit(float(shell[:, 2].max()), reference))
        if shape.convex_hull.area:  # else it is a solid's upright wall
            yield volume
    lines = (placemark.iterfind(f".//{{*}}{tag}") for tag in ("LineString", "LinearRing"))
    for corners in (_corners(line)[:, :2] for own in lines for line in own if not polygons):
        if len(corners) > 3 and (corners[0] == corners[-1]).all():  # circles are often drawn so
            yield volume_of(shapely.Polygon(corners), tags, where)
    for point in placemark.iterfind(".//{*}Point"):
        if (volume := volume_of(shapely.Point(_corners(point)[0, :2]), tags, where)).radius_m:
            yield volume
