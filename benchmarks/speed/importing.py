"""The row that imports a map."""

import shutil
from itertools import count
from pathlib import Path
from typing import Any

import osmium
import shapely

from benchmarks.measurements import UNSEEN, real_maps
from benchmarks.speed import work
from benchmarks.speed.contest import Row, Side
from benchmarks.speed.side import Lap, Run, timed
from uav_core.city.catalogue import load_city
from uav_core.city.importer import import_city, read_survey

_SHARED = 0.99  # of the buildings; each side drops or mends a few broken ones in its own way


def _prepare(folder: Path, city: str) -> None:
    if manhattan := real_maps().get(UNSEEN["Manhattan"]):
        shutil.copyfile(manhattan, folder / work.MAP_FILE)
        return
    downtown = load_city("downtown")
    write_osm(folder / work.MAP_FILE, downtown.outlines, downtown.heights_m)


def write_osm(path: Path, outlines: Any, heights_m: Any) -> None:
    """Write buildings, as polygons in degrees, into an OSM file."""
    numbers = count(1)
    rings = [
        {next(numbers): (lon, lat) for lon, lat in outline.exterior.coords[:-1]}
        for outline in outlines
    ]
    with osmium.SimpleWriter(path) as writer:
        for number, corner in (pair for ring in rings for pair in ring.items()):
            writer.add_node(osmium.osm.mutable.Node(id=number, location=corner))
        for number, ring in enumerate(rings):
            tags = {"building": "yes", "height": f"{heights_m[number]:g}"}
            writer.add_way(
                osmium.osm.mutable.Way(id=number + 1, nodes=[*ring, min(ring)], tags=tags)
            )


def imported(folder: Path, setting: str) -> Run:
    def run(lap: int) -> Lap:
        seconds, city = timed(lambda: import_city(read_survey(folder / work.MAP_FILE)).city)
        areas = shapely.area(city.outlines).tolist()
        return Lap(seconds, 1, dict(zip(city.ids, areas, strict=True)))

    return run


def fault(ours: list[Any], theirs: list[Any]) -> str:
    own, other = ours[-1], theirs[-1]
    alike = sum(abs(own.get(name, 0) - area) <= 0.01 * area for name, area in other.items())
    is_alike = alike >= _SHARED * max(len(own), len(other))
    return "" if is_alike else f"of {len(own)} and {len(other)} buildings, {alike} are alike"


ROW = Row(
    "import",
    3,
    "imports",
    _prepare,
    Side("importer", "importing:imported"),
    [Side("osmnx", "peers.features:imported")],
    fault,
    laps=11,
)
