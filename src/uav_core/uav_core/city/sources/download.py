"""Downloading from OpenStreetMap: a place's boundary from Nominatim, buildings from Overpass."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pyproj
import shapely

from uav_core.city import structures
from uav_core.city.geojson import BROKEN_GEOJSON
from uav_core.city.importer import central_frame, check_extent
from uav_core.city.outlines import unwrapped_area, valid_area, wrapped
from uav_core.city.scenery import KIND_BY_TAG
from uav_core.city.sources.overpass import check_complete, read_overpass
from uav_core.city.sources.service import TIMEOUT_S, request_json
from uav_core.city.survey import BUILDING_KEYS, Survey
from uav_core.support import limits
from uav_core.support.errors import InputError

_NOMINATIM_URL = "https://nominatim.openstreetmap.org"
_OVERPASS_URL = "https://overpass-api.de/api"
_MATCHES = 50
_MOST_NAMESAKES = 4
_SLACK_DEGREES = 0.0002  # about 20 m, by which a query's outline may be simpler than the place's
_MOST_CORNERS = 500


def download_place(place: str, box: Any = None, tell: Callable[[str], None] = print) -> Survey:
    """Download the buildings of a named place: the best match that is an area.

    `box`, in degrees, crops it. `tell` gets the lines that say which match was taken.
    """
    name = f"place '{place}'"
    matches = _matches(place, name)
    areas = [match for match in matches if match[1].area]
    if not areas:
        raise InputError(f"{name}: it matches '{matches[0][0]}', a point, not an area. Use --bbox.")
    if box is not None:
        box = wrapped([box])[0]
        areas = [(title, valid_area(area.intersection(box))) for title, area in areas]
    title, area = next((match for match in areas if match[1].area), areas[0])
    if area.is_empty:
        raise InputError(f"{name}: its match, '{title}', lies outside the box")
    lon, lat = area.representative_point().coords[0]
    tell(f"Matched    {title}, at latitude {lat:.4f}, longitude {lon:.4f}")
    if not matches[0][1].area and matches[0][0] != title:
        tell(f"           The best match, {matches[0][0]}, is only a point. For it, use --bbox.")
    others = list(dict.fromkeys(own for own, _ in areas if own != title))
    for other in others[:_MOST_NAMESAKES]:
        tell(f"           Not taken: {other}")
    return download_area(area, f"{name} ({title})")


def _matches(place: str, name: str) -> list[tuple[str, Any]]:
    """Return each match's full name and area, which is empty for a point; the best first."""

    def check(answer: Any) -> None:
        if not answer:
            raise InputError(f"{name}: OpenStreetMap has no match. Check the spelling.")

    url = os.environ.get("UAV_NOMINATIM_URL", _NOMINATIM_URL).rstrip("/") + "/search"
    fields = {"format": "json", "polygon_geojson": 1, "dedupe": 0, "limit": _MATCHES, "q": place}
    found = request_json("GET", url, fields, name, check)
    try:
        ranked = sorted(found, key=lambda match: -float(match.get("importance") or 0))
        return [(match.get("display_name", place), _area_of(match)) for match in ranked]
    except BROKEN_GEOJSON as error:
        raise InputError(f"{name}: {url} did not answer with places") from error


def _area_of(match: dict[str, Any]) -> Any:
    if "geojson" not in match:
        return shapely.Polygon()
    return valid_area(shapely.geometry.shape(match["geojson"]))


def download_area(area: Any, name: str) -> Survey:
    """Download the obstacles and landmarks in an area in degrees. `name` is for messages."""
    area = wrapped([area])[0]
    outlines = _query_outlines(area)
    geod = pyproj.Geod(ellps="WGS84")
    asked_km2 = sum(abs(geod.geometry_area_perimeter(own)[0]) for own in outlines) / 1e6
    what = f"km² for one download (it is {asked_km2:,.0f}). Give a smaller --bbox."
    limits.refuse_over(asked_km2, limits.DOWNLOAD_KM2, what, name)
    parts = shapely.get_parts(unwrapped_area(area, area.representative_point().x))
    check_extent(parts, central_frame(parts), name)

    def check(answer: Any) -> None:
        if not isinstance(answer, dict):
            raise InputError(f"{name}: the Overpass server did not answer with map data")
        check_complete(answer, name)
        if not answer.get("elements"):  # an overloaded server may answer so, too
            raise InputError(f"{name}: OpenStreetMap has no buildings there")

    url = os.environ.get("UAV_OVERPASS_URL", _OVERPASS_URL).rstrip("/") + "/interpreter"
    answer = request_json("POST", url, {"data": _query(outlines)}, name, check)
    return replace(read_overpass(answer, name), ground=area)


def _query_outlines(area: Any) -> list[Any]:
    """Return simple polygons that cover an area, and little more. Overpass takes no holes."""
    shells = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(area)))
    covered = outlines = shapely.union_all(shells)
    for doubling in range(8):
        if shapely.get_num_coordinates(outlines) <= _MOST_CORNERS:
            break
        slack = _SLACK_DEGREES * 2**doubling
        outlines = wrapped([covered.buffer(2 * slack, quad_segs=2).simplify(slack)])[0]
    return [shapely.Polygon(part.exterior) for part in shapely.get_parts(outlines)]


def _query(outlines: list[Any]) -> str:
    rings = (" ".join(f"{y:.7f} {x:.7f}" for x, y in own.exterior.coords) for own in outlines)
    areas = [f'(poly:"{ring}");' for ring in rings]
    built, scenery = (
        "".join(f"nwr{tags}{area}" for area in areas for tags in filters())
        for filters in (_tag_filters, _scenery_filters)
    )
    # With its corners in place, a long power line does not bring its far pylons along.
    return f"[out:json][timeout:{TIMEOUT_S}];({built});(._;>;);out;({scenery});out geom;"


def _one_of(key: str, values: Iterable[str]) -> str:
    return f'["{key}"~"^({"|".join(values)})$"]'


def _scenery_filters() -> Iterator[str]:
    for key in dict.fromkeys(key for key, _ in KIND_BY_TAG):
        yield _one_of(key, (value for own, value in KIND_BY_TAG if own == key))


def _tag_filters() -> Iterator[str]:
    yield from (f'["{key}"]' for key in BUILDING_KEYS)
    yield from (f'["{key}"]["height"]' for key in structures.WITH_A_HEIGHT)
    yield from (_one_of(key, kinds) for key, kinds in structures.BY_TAG.items())
