"""The area that an OpenStreetMap file says it covers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import osmium
import shapely

from uav_core.city.ground import METRES_PER_DEGREE
from uav_core.city.longitudes import wrapped
from uav_core.support import limits
from uav_core.support.files import open_unpacked

_WIDEST_DEGREES = limits.EXTENT_M / METRES_PER_DEGREE  # a wider box is that of a parent file


def stated_ground(path: Path) -> Any:
    """Return the area, or None if the file states none that can be trusted."""
    boxes = []
    for west, south, east, north in (_of_pbf if path.suffix.lower() == ".pbf" else _of_xml)(path):
        width = (east - west) % 360
        if 0 < width < _WIDEST_DEGREES and 0 < north - south < _WIDEST_DEGREES:
            boxes.append(shapely.box(west, south, west + width, north))
    return shapely.union_all(wrapped(boxes)) if boxes else None


def _of_pbf(path: Path) -> Iterator[list[float]]:
    with osmium.io.Reader(osmium.io.File(str(path.resolve()), "pbf"), osmium.osm.NOTHING) as reader:
        header = reader.header()
    box = header.box()
    # A region's extract, which has a feed of updates, ends at a border somewhere inside its box.
    if box.valid() and not header.get("osmosis_replication_base_url"):
        yield [box.bottom_left.lon, box.bottom_left.lat, box.top_right.lon, box.top_right.lat]


def _of_xml(path: Path) -> Iterator[list[float]]:
    """An editor writes a box for each download, and pyosmium would give only the first."""
    with open_unpacked(path) as file:
        for _, element in ElementTree.iterparse(file, events=["start"]):
            if element.tag == "bounds":
                yield [float(element.attrib[k]) for k in ("minlon", "minlat", "maxlon", "maxlat")]
            elif element.tag == "bound":  # from older versions of Osmosis
                south, west, north, east = map(float, element.attrib["box"].split(","))
                yield [west, south, east, north]
            elif element.tag in ("node", "way", "relation"):
                return
