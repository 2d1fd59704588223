"""Downloading terrain: the 1″ `.hgt` tiles of the open Terrain Tiles on AWS."""

import gzip
import math
import os
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from uav_core.city.model import City
from uav_core.city.mosaic import check_nodes, wanted_area, with_terrain
from uav_core.city.sources.dem import open_tiles
from uav_core.city.sources.service import request_bytes
from uav_core.support.errors import InputError

_URL = "https://s3.amazonaws.com/elevation-tiles-prod/skadi"
_STEP_DEGREES = 1 / 3600
_CREDIT = (
    "Mapzen Terrain Tiles, from the U.S. Geological Survey, NOAA and others: "
    "github.com/tilezen/joerd/blob/master/docs/attribution.md"
)


def with_downloaded_terrain(city: City) -> tuple[City, list[str]]:
    """Return the city on downloaded terrain, and notes on what had to be mended."""
    west, south, east, north = (area := wanted_area(city)).bounds
    lats, lons = (range(math.floor(a), math.ceil(b)) for a, b in ((south, north), (west, east)))
    try:
        check_nodes(area, np.full(2, _STEP_DEGREES), "terrain")
        with tempfile.TemporaryDirectory() as scratch:
            paths = [_download(lat, lon, Path(scratch)) for lat, lon in product(lats, lons)]
            with open_tiles(paths) as tiles:
                return with_terrain(city, tiles, _CREDIT)
    except InputError as error:
        raise InputError(
            f"{str(error).rstrip('.')}. For a flat city give --no-terrain, or give your own "
            "tiles with --terrain."
        ) from error


def _download(lat: int, lon: int, folder: Path) -> Path:
    lon = (lon + 180) % 360 - 180
    row = f"{'NS'[lat < 0]}{abs(lat):02}"
    path = folder / f"{row}{'EW'[lon < 0]}{abs(lon):03}.hgt.gz"

    def save(content: bytes) -> Path:
        # A server may declare the packing as an encoding, which HTTP then undoes.
        path.write_bytes(content if content[:2] == b"\x1f\x8b" else gzip.compress(content, 1))
        try:
            with open_tiles([path]):
                return path
        except InputError as error:
            raise InputError(f"terrain: the server's {path.name} is not a whole tile") from error

    url = f"{os.environ.get('UAV_TERRAIN_URL', _URL).rstrip('/')}/{row}/{path.name}"
    return request_bytes("GET", url, {}, f"terrain {path.name}", save)
