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
    downtown, numbers, ways = load_city("downtown"), count(1), []
    with osmium.SimpleWriter(folder / work.MAP_FILE) as writer:
        for outline, height_m in zip(downtown.outlines, downtown.heights_m, strict=True):
            corners = shapely.get_coordinates(outline.exterior)[:-1].tolist()
            nodes = [osmium.osm.mutable.Node(id=next(numbers), location=tuple(c)) for c in corners]
            for node in nodes:
                writer.add_node(node)
            tags = {"building": "yes", "height": f"{height_m:g}"}
            ways.append(
                osmium.osm.mutable.Way(
                    id=len(ways) + 1, nodes=[n.id for n in [*nodes, nodes[0]]], tags=tags
                )
            )
        for way in ways:
            writer.add_way(way)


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
