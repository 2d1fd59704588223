"""OSM XML and PBF files, plain or compressed, through pyosmium."""

from pathlib import Path

import osmium
from osmium.filter import KeyFilter

from uav_core import limits
from uav_core.city.sources.elements import Elements, Relation, Way
from uav_core.city.survey import BUILDING_KEYS, Survey, is_building
from uav_core.errors import InputError
from uav_core.files import check_size

_FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2", ".osm": "osm", ".xml": "osm"}


def read_osm(path: Path) -> Survey:
    check_size(path, limits.CITY_BYTES)
    # Given as it is, a name such as "http:..." would make libosmium download it.
    file = osmium.io.File(str(path.resolve()), _FORMATS[path.suffix.lower()])
    elements = Elements()
    try:
        # A pass for each kind: the file may be in any order, and only what is needed is kept.
        _read_relations(file, elements)
        _read_ways(file, elements, path)
        _read_nodes(file, elements)
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path}: not a whole OpenStreetMap file: {error}") from error
    return elements.survey(str(path))


def _read_relations(file: osmium.io.File, elements: Elements) -> None:
    tagged = osmium.FileProcessor(file, osmium.osm.NODE | osmium.osm.RELATION)
    for item in tagged.with_filter(KeyFilter(*BUILDING_KEYS)):
        if isinstance(item, osmium.osm.Relation):
            members = [(member.ref, member.role) for member in item.members if member.type == "w"]
            elements.relations[item.id] = Relation(dict(item.tags), members)
        else:
            elements.point_buildings += is_building(dict(item.tags))


def _read_ways(file: osmium.io.File, elements: Elements, path: Path) -> None:
    members = {way for relation in elements.relations.values() for way, _ in relation.members}
    for way in osmium.FileProcessor(file, osmium.osm.WAY):
        if not isinstance(way, osmium.osm.Way):
            continue
        if way.id in members or any(key in way.tags for key in BUILDING_KEYS):
            elements.ways[way.id] = Way(
                dict(way.tags), [(n.lon, n.lat) if n.location.valid() else n.ref for n in way.nodes]
            )
            limits.refuse_over(len(elements.ways), limits.BUILDINGS, "buildings", path)


def _read_nodes(file: osmium.io.File, elements: Elements) -> None:
    needed = {node for way in elements.ways.values() for node in way.nodes}
    for node in osmium.FileProcessor(file, osmium.osm.NODE):
        if node.id in needed and isinstance(node, osmium.osm.Node) and node.location.valid():
            elements.nodes[node.id] = (node.lon, node.lat)
