"""Generated inputs for timing the features: a town on hills, and flights across it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
import yaml

from benchmarks.speed.importing import write_osm
from uav_core.city.frame import Frame

MAP_FILE, TERRAIN_FILE, CITY_FILE = "town.osm", "hills.tif", "town.geojson"
BLOCK_M = 50.0

_FRAME = Frame(47.0, 11.0)
_TERRAIN_DEG = 3e-4  # about 30 m
_FLIGHTS_A_MINUTE = 10
_ENDS_BLOCKS = 14  # from the middle


def write_town(folder: Path, buildings: int) -> None:
    """Write a square town of so many buildings as an OSM file, and its hills as a GeoTIFF."""
    rng, side = np.random.default_rng(1), math.ceil(math.sqrt(buildings))
    middles_m = (np.column_stack(divmod(np.arange(buildings), side)) - side // 2 + 0.5) * BLOCK_M
    halves_m = rng.uniform(6, 16, (buildings, 2))
    outlines_m = shapely.box(*(middles_m - halves_m).T, *(middles_m + halves_m).T)
    heights_m = rng.lognormal(3, 0.6, buildings).clip(4, 150)
    write_osm(folder / MAP_FILE, _FRAME.shapes_to_globe(outlines_m), heights_m)

    reach_m = side * BLOCK_M / 2 + 1500
    (west, south), (east, north) = _FRAME.to_globe(np.array([[-1, -1], [1, 1]]) * reach_m)
    lons, lats = np.arange(west, east, _TERRAIN_DEG), np.arange(north, south, -_TERRAIN_DEG)
    ground_m = 600 + 25 * np.sin(300 * lons) + 20 * np.cos(500 * lats)[:, None]
    with rasterio.open(
        folder / TERRAIN_FILE,
        "w",
        driver="GTiff",
        width=len(lons),
        height=len(lats),
        count=1,
        dtype="float32",
        crs="EPSG:4326",
        transform=rasterio.Affine(_TERRAIN_DEG, 0, west, 0, -_TERRAIN_DEG, north),
    ) as file:
        file.write(ground_m, 1)


def trips(count: int) -> Iterator[tuple[dict[str, float], dict[str, float]]]:
    """Yield starts and goals, 15 m above two different crossroads near the town's middle."""
    rng, side = np.random.default_rng(2), 2 * _ENDS_BLOCKS
    for _ in range(count):
        blocks = np.column_stack(divmod(rng.choice(side**2, 2, replace=False), side))
        start, goal = _FRAME.to_globe(((blocks - _ENDS_BLOCKS) * BLOCK_M).astype(float)).tolist()
        yield _place(*start), _place(*goal)


def _place(lon: float, lat: float) -> dict[str, float]:
    return {"lat": lat, "lon": lon, "alt_m": 15}


def write_flights(path: Path, count: int, **keys: Any) -> Path:
    """Write a scenario in the town beside it. Its flights leave at one rate, however many."""
    flights = [
        {"id": f"f{n}", "start": start, "goal": goal, "depart_s": 60 * n / _FLIGHTS_A_MINUTE}
        for n, (start, goal) in enumerate(trips(count))
    ]
    path.write_text(yaml.safe_dump({"city": CITY_FILE, "flights": flights, **keys}))
    return path


def write_service(path: Path, minutes: int) -> Path:
    """Write a scenario in which one hub serves the town for so long."""
    hub, *drops = (goal for _, goal in trips(12))
    pads = {f"v{n}": {"lat": own["lat"], "lon": own["lon"]} for n, own in enumerate([hub, *drops])}
    demand = {"per_hour": 120, "minutes": minutes, "from": ["v0"], "to": [*pads][1:]}
    path.write_text(yaml.safe_dump({"city": CITY_FILE, "vertiports": pads, "demand": demand}))
    return path
