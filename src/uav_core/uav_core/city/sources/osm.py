"""Reading OSM XML and PBF files, plain or compressed, through pyosmium."""

import struct
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse

import osmium
import shapely
from osmium.filter import IdFilter, KeyFilter, TagFilter

from uav_core.city.frame import METRES_PER_DEGREE
from uav_core.city.outlines import wrapped
from uav_core.city.scenery import KIND_BY_TAG
from uav_core.city.sources.elements import OsmElements, Relation, Way
from uav_core.city.survey import OBSTACLE_KEYS, Survey, check_scenery_count, is_obstacle, is_wanted
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size, open_unpacked

_FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2", ".osm": "osm", ".xml": "osm"}
_BROKEN_OSM = (RuntimeError, ValueError, LookupError, ParseError, osmium.InvalidLocationError)
_WIDEST_DEGREES = limits.EXTENT_M / METRES_PER_DEGREE  # a wider box is that of a parent file
_WKB_HEAD_BYTES = 9
_LARGEST_ID = 2**34  # the memory of a filter grows with its largest id


def read_osm(path: Path) -> Survey:
    """Read the obstacles and landmarks of an OSM file, and the area that it says it covers."""
    check_size(path, limits.CITY_BYTES)
    # Given as it is, a name such as "http:..." would make libosmium download it.
    file = osmium.io.File(str(path.resolve()), _FORMATS[path.suffix.lower()])
    elements = OsmElements()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if path.suffix.lower() != ".pbf":
                file = _as_pbf(file, Path(scratch))
            # A pass for each kind: the file may be in any order.
            _read_points_and_relations(file, elements, path)
            table = osmium.index.create_map("sparse_mem_array")
            if broken := _read_whole_ways(file, elements, table, path):
                _read_broken_ways(file, elements, table, broken)
        ground = _declared_ground(path)
    except _BROKEN_OSM as error:
        raise InputError(f"{path}: not a whole OpenStreetMap file: {error}") from error
    return replace(elements.survey(str(path)), ground=ground)


def _as_pbf(file: osmium.io.File, folder: Path) -> osmium.io.File:
    """Parse XML once: a pass over the copy takes a tenth of the time."""
    options = "pbf,pbf_compression=none,add_metadata=false,locations_on_ways=true"
    with osmium.SimpleWriter(osmium.io.File(str(folder / "map.pbf"), options)) as writer:
        osmium.apply(osmium.io.Reader(file), writer)
    return osmium.io.File(str(folder / "map.pbf"))


def _filters() -> list[Any]:
    """Return a filter for obstacles, and one for scenery. Each takes a pass of its own."""
    return [KeyFilter(*OBSTACLE_KEYS), TagFilter(*KIND_BY_TAG)]


def _read_points_and_relations(file: osmium.io.File, elements: OsmElements, path: Path) -> None:
    kinds = osmium.osm.NODE | osmium.osm.RELATION
    passes = (osmium.FileProcessor(file, kinds).with_filter(own) for own in _filters())
    for item in chain.from_iterable(passes):
        if not is_wanted(tags := dict(item.tags)):
            continue
        check_scenery_count(len(elements.points), path)
        if isinstance(item, osmium.osm.Relation):
            members = [(member.ref, member.role) for member in item.members if member.type == "w"]
            elements.relations[item.id] = Relation(tags, members)
        elif isinstance(item, osmium.osm.Node) and item.location.valid():
            elements.points[item.id] = ((item.lon, item.lat), tags)


def _ways(file: osmium.io.File, *handlers: Any) -> Iterator[osmium.osm.Way]:
    processor = osmium.FileProcessor(file, osmium.osm.WAY)
    for handler in handlers:
        processor.with_filter(handler)
    yield from (way for way in processor if isinstance(way, osmium.osm.Way))


def _read_whole_ways(
    file: osmium.io.File, elements: OsmElements, table: Any, path: Path
) -> set[int]:
    """Read the ways whose corners libosmium can look up, and return the ids of the others."""
    members = {way for relation in elements.relations.values() for way, _ in relation.members}
    locations, factory, broken = osmium.NodeLocationsForWays(table), osmium.geom.WKBFactory(), set()
    locations.ignore_errors()
    osmium.apply(osmium.io.Reader(file, osmium.osm.NODE), locations)
    tagged = chain.from_iterable(_ways(file, own, locations) for own in _filters())
    # The filter takes no negative ids, which editors give to new ways.
    by_id = [IdFilter(members)] if all(0 <= own < _LARGEST_ID for own in members) else []
    in_relations = (way for way in _ways(file, *by_id, locations) if way.id in members)
    buildings = 0
    for way in chain(tagged, in_relations if members else ()):
        if way.id in elements.ways:
            continue
        own = elements.ways[way.id] = Way(dict(way.tags), [])
        buildings += is_obstacle(own.tags)
        try:
            line = bytes.fromhex(factory.create_linestring(way, osmium.geom.ALL))
            own.nodes.extend(struct.iter_unpack("=dd", line[_WKB_HEAD_BYTES:]))
        except (osmium.InvalidLocationError, RuntimeError):
            broken.add(way.id)
        limits.refuse_over(buildings, limits.BUILDINGS, "buildings", path)
        check_scenery_count(len(elements.ways) - buildings, path)
    return broken


def _read_broken_ways(
    file: osmium.io.File, elements: OsmElements, table: Any, broken: set[int]
) -> None:
    """Read ways that are cut, hold their corners in place, or have an editor's negative ids."""
    for way in _ways(file):
        if way.id in broken:
            nodes = [(n.lon, n.lat) if n.location.valid() else n.ref for n in way.nodes]
            elements.ways[way.id].nodes[:] = nodes
    needed = {n for way in broken for n in elements.ways[way].nodes if isinstance(n, int)}
    for number in (own for own in needed if own >= 0):
        with suppress(KeyError):
            if (location := table.get(number)).valid():
                elements.nodes[number] = (location.lon, location.lat)
    for node in osmium.FileProcessor(file, osmium.osm.NODE) if min(needed, default=0) < 0 else ():
        if node.id in needed and isinstance(node, osmium.osm.Node) and node.location.valid():
            elements.nodes[node.id] = (node.lon, node.lat)


def _declared_ground(path: Path) -> Any:
    """Return the area that the file's header declares, or None if none can be trusted."""
    boxes = []
    read_bounds = _pbf_bounds if path.suffix.lower() == ".pbf" else _xml_bounds
    for west, south, east, north in read_bounds(path):
        width = (east - west) % 360
        if 0 < width < _WIDEST_DEGREES and 0 < north - south < _WIDEST_DEGREES:
            boxes.append(shapely.box(west, south, west + width, north))
    return shapely.union_all(wrapped(boxes)) if boxes else None


def _pbf_bounds(path: Path) -> Iterator[list[float]]:
    with osmium.io.Reader(osmium.io.File(str(path.resolve()), "pbf"), osmium.osm.NOTHING) as reader:
        header = reader.header()
    box = header.box()
    # A region's extract, which has a feed of updates, ends at a border somewhere inside its box.
    if box.valid() and not header.get("osmosis_replication_base_url"):
        yield [box.bottom_left.lon, box.bottom_left.lat, box.top_right.lon, box.top_right.lat]


def _xml_bounds(path: Path) -> Iterator[list[float]]:
    """Yield each box. An editor writes one for each download; pyosmium gives only the first."""
    with open_unpacked(path) as file:
        for _, element in iterparse(file, events=["start"]):
            if element.tag == "bounds":
                yield [float(element.attrib[k]) for k in ("minlon", "minlat", "maxlon", "maxlat")]
            elif element.tag == "bound":  # from older versions of Osmosis
                south, west, north, east = map(float, element.attrib["box"].split(","))
                yield [west, south, east, north]
            elif element.tag in ("node", "way", "relation"):
                return
