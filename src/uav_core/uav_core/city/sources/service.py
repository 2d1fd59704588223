"""HTTP requests to a map service with a disk cache whose entries expire."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson
import platformdirs
import requests

from uav_core import __version__
from uav_core.support.errors import InputError
from uav_core.support.files import replace_file

TIMEOUT_S = 180  # that the server may take
CACHE_S = 24 * 3600

_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


def request_json(
    method: str, url: str, fields: dict[str, Any], name: str, check: Callable[[Any], None]
) -> Any:
    """Return a service's parsed answer, from the cache if it is fresh there.

    `check` raises for a bad answer, which is then not cached. `name` begins each message.
    """

    def parse(content: bytes) -> Any:
        try:
            answer = orjson.loads(content)
        except orjson.JSONDecodeError as error:
            host = urlsplit(url).netloc
            raise InputError(f"{name}: {host} did not answer with map data") from error
        check(answer)
        return answer

    return request_bytes(method, url, fields, name, parse, ".json")


def request_bytes(
    method: str,
    url: str,
    fields: dict[str, Any],
    name: str,
    parse: Callable[[bytes], Any],
    suffix: str = ".bin",
) -> Any:
    """Return what `parse` makes of an answer. It raises InputError for one not worth caching."""
    folder = platformdirs.user_cache_path("uav") / "downloads"
    file = folder / f"{hashlib.sha256(orjson.dumps([url, fields])).hexdigest()}{suffix}"
    with suppress(OSError, InputError):
        if _is_fresh(file):
            return parse(file.read_bytes())
    content = _fetch(method, url, fields, name)
    answer = parse(content)
    with suppress(OSError, InputError):  # the download is good without a cache
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(file, content)
        for stale in [own for own in folder.iterdir() if not _is_fresh(own)]:
            stale.unlink()
    return answer


def _is_fresh(file: Path) -> bool:
    return abs(time.time() - file.stat().st_mtime) < CACHE_S


def _fetch(method: str, url: str, fields: dict[str, Any], name: str) -> bytes:
    host = urlsplit(url).netloc or url
    try:
        answer = requests.request(
            method,
            url,
            params=fields if method == "GET" else None,
            data=None if method == "GET" else fields,
            headers={"User-Agent": f"uav/{__version__}", "Accept-Language": "en"},
            timeout=(30, TIMEOUT_S + 30),
        )
    except requests.RequestException as error:
        raise InputError(
            f"{name}: cannot reach {host}. Check the network, or import a saved file."
        ) from error
    status = answer.status_code
    if status in _BUSY:
        raise InputError(f"{name}: {host} is busy (HTTP {status}). Try again in a few minutes.")
    if not answer.ok:
        raise InputError(f"{name}: {host} refused the request (HTTP {status} {answer.reason})")
    return answer.content
