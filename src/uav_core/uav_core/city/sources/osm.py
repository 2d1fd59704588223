"""OSM XML and PBF files, plain or compressed, through pyosmium."""

import struct
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import osmium
from osmium.filter import KeyFilter

from uav_core import limits
from uav_core.city.sources.elements import Elements, Relation, Way
from uav_core.city.sources.osm_bounds import stated_ground
from uav_core.city.survey import BUILDING_KEYS, Survey, is_building
from uav_core.errors import InputError
from uav_core.files import check_size

_FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2", ".osm": "osm", ".xml": "osm"}
_WKB_HEAD_BYTES = 9


def read_osm(path: Path) -> Survey:
    check_size(path, limits.CITY_BYTES)
    # Given as it is, a name such as "http:..." would make libosmium download it.
    file = osmium.io.File(str(path.resolve()), _FORMATS[path.suffix.lower()])
    elements = Elements()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if path.suffix.lower() != ".pbf":
                file = _as_pbf(file, Path(scratch))
            # A pass for each kind: the file may be in any order.
            _read_relations(file, elements)
            if broken := _read_whole_ways(file, elements, path):
                _read_broken_ways(file, elements, broken)
        ground = stated_ground(path)
    except (
        RuntimeError,
        ValueError,
        LookupError,
        ParseError,
        osmium.InvalidLocationError,
    ) as error:
        raise InputError(f"{path}: not a whole OpenStreetMap file: {error}") from error
    return replace(elements.survey(str(path)), ground=ground)


def _as_pbf(file: osmium.io.File, folder: Path) -> osmium.io.File:
    """Parse XML once: a pass over the copy takes a tenth of the time."""
    options = "pbf,pbf_compression=none,add_metadata=false,locations_on_ways=true"
    with osmium.SimpleWriter(osmium.io.File(str(folder / "map.pbf"), options)) as writer:
        osmium.apply(osmium.io.Reader(file), writer)
    return osmium.io.File(str(folder / "map.pbf"))


def _read_relations(file: osmium.io.File, elements: Elements) -> None:
    tagged = osmium.FileProcessor(file, osmium.osm.NODE | osmium.osm.RELATION)
    for item in tagged.with_filter(KeyFilter(*BUILDING_KEYS)):
        if isinstance(item, osmium.osm.Relation):
            members = [(member.ref, member.role) for member in item.members if member.type == "w"]
            elements.relations[item.id] = Relation(dict(item.tags), members)
        else:
            elements.point_buildings += is_building(dict(item.tags))


def _ways(file: osmium.io.File, *handlers: Any) -> Iterator[osmium.osm.Way]:
    processor = osmium.FileProcessor(file, osmium.osm.WAY)
    for handler in handlers:
        processor.with_filter(handler)
    return (way for way in processor if isinstance(way, osmium.osm.Way))


def _read_whole_ways(file: osmium.io.File, elements: Elements, path: Path) -> set[int]:
    """Let libosmium look up the corners. Return the ways that lack some."""
    members = {way for relation in elements.relations.values() for way, _ in relation.members}
    table = osmium.index.create_map("sparse_mem_array")
    locations, factory, broken = osmium.NodeLocationsForWays(table), osmium.geom.WKBFactory(), set()
    locations.ignore_errors()
    osmium.apply(osmium.io.Reader(file, osmium.osm.NODE), locations)
    for way in _ways(file, locations):
        if way.id in members or any(key in way.tags for key in BUILDING_KEYS):
            own = elements.ways[way.id] = Way(dict(way.tags), [])
            try:
                line = bytes.fromhex(factory.create_linestring(way, osmium.geom.ALL))
                own.nodes.extend(struct.iter_unpack("=dd", line[_WKB_HEAD_BYTES:]))
            except (osmium.InvalidLocationError, RuntimeError):
                broken.add(way.id)
            limits.refuse_over(len(elements.ways), limits.BUILDINGS, "buildings", path)
    return broken


def _read_broken_ways(file: osmium.io.File, elements: Elements, broken: set[int]) -> None:
    """They may be cut, hold their corners in place, or have an editor's negative ids."""
    for way in _ways(file):
        if way.id in broken:
            nodes = [(n.lon, n.lat) if n.location.valid() else n.ref for n in way.nodes]
            elements.ways[way.id].nodes[:] = nodes
    needed = {node for way in broken for node in elements.ways[way].nodes}
    for node in osmium.FileProcessor(file, osmium.osm.NODE):
        if node.id in needed and isinstance(node, osmium.osm.Node) and node.location.valid():
            elements.nodes[node.id] = (node.lon, node.lat)
