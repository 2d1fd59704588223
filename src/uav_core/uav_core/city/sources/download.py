"""Buildings from Nominatim and Overpass, through osmnx, which caches the answers."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import osmnx
import platformdirs
import pyproj
import requests
from osmnx._errors import InsufficientResponseError

from uav_core import __version__, limits
from uav_core.city.outlines import valid_area
from uav_core.city.sources.features import add_features
from uav_core.city.sources.overpass import check_complete
from uav_core.city.survey import BUILDING_KEYS, Survey, plain_tags
from uav_core.errors import InputError

_NO_BUILDINGS = "OpenStreetMap has no buildings there"
_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


def download_place(place: str, box: Any = None) -> Survey:
    name = f"place '{place}'"
    with _asking(name):
        try:
            area = osmnx.geocode_to_gdf(place).geometry.iloc[0]
        except InsufficientResponseError as error:
            raise InputError(f"{name}: OpenStreetMap has no match. Check the spelling.") from error
        except TypeError as error:
            raise InputError(f"{name}: it matches a point, not an area. Use --bbox.") from error
    area = valid_area(area if box is None else valid_area(area).intersection(box))
    if area.is_empty:
        raise InputError(f"{name}: it lies outside the box")
    return download_area(area, name)


def download_area(area: Any, name: str) -> Survey:
    area_m2 = abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(area)[0])
    limits.refuse_over(area_m2 / 1e6, limits.DOWNLOAD_KM2, "km² for one download", name)
    with _asking(name):
        try:
            found = osmnx.features_from_polygon(area, dict.fromkeys(BUILDING_KEYS, True))
        except InsufficientResponseError as error:
            raise InputError(f"{name}: {_NO_BUILDINGS}") from error
    all_tags = [
        plain_tags({**dict(zip(found.columns, row, strict=True)), "@id": f"{kind}/{number}"})
        for (kind, number), *row in found.assign(geometry=None).itertuples(name=None)
    ]
    survey = Survey(name, ground=area)
    add_features(survey, found.geometry.to_numpy(), all_tags)
    return survey


@contextmanager
def _asking(name: str) -> Iterator[None]:
    settings = osmnx.settings
    settings.cache_folder = platformdirs.user_cache_path("uav") / "downloads"
    settings.nominatim_url = os.environ.get("UAV_NOMINATIM_URL", settings.nominatim_url)
    settings.overpass_url = os.environ.get("UAV_OVERPASS_URL", settings.overpass_url)
    settings.max_query_area_size = math.inf  # one query, so that an empty answer means all is empty
    settings.http_user_agent = f"uav/{__version__} (osmnx/{osmnx.__version__})"
    settings.doh_url_template = None  # offline, it would ask a third party for the address
    # Left to itself, osmnx waits for a busy or unreachable server in silence, without end.
    settings.overpass_rate_limit = False
    settings.requests_kwargs = {"hooks": {"response": lambda answer, **_: _check(answer, name)}}
    try:
        yield
    except requests.RequestException as error:
        host = urlsplit(str(error.request.url)).netloc if error.request else "the server"
        raise InputError(
            f"{name}: cannot reach {host}. Check the network, or import a saved file."
        ) from error


def _check(answer: requests.Response, name: str) -> None:
    host, status = urlsplit(answer.url).netloc, answer.status_code
    if answer.is_redirect:
        return
    if status in _BUSY:
        raise InputError(f"{name}: {host} is busy (HTTP {status}). Try again in a few minutes.")
    if not answer.ok:
        raise InputError(f"{name}: {host} refused the request (HTTP {status} {answer.reason})")
    try:
        content = answer.json()
    except requests.JSONDecodeError as error:
        raise InputError(f"{name}: {host} did not answer with map data") from error
    if isinstance(content, dict):
        check_complete(content, name)
        # An overloaded server may answer with nothing; raising here keeps that out of the cache.
        if not content.get("elements"):
            raise InputError(f"{name}: {_NO_BUILDINGS}")
