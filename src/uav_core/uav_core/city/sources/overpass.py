"""Reading Overpass JSON, with nodes listed apart (`out body`) or in place (`out geom`)."""

from typing import Any

from uav_core.city.sources.elements import LonLat, OsmElements, Relation, Way
from uav_core.city.survey import Survey, is_wanted, plain_tags
from uav_core.support.errors import InputError


def check_complete(answer: dict[str, Any], name: str) -> None:
    """Refuse an answer that Overpass broke off: it looks whole, but buildings are missing."""
    if "error" in (remark := str(answer.get("remark", ""))):
        raise InputError(
            f"{name}: the Overpass server did not finish its answer ({remark}). "
            "Ask again later, or for a smaller area."
        )


def read_overpass(answer: dict[str, Any], name: str) -> Survey:
    """Read the obstacles and landmarks of a parsed Overpass answer."""
    check_complete(answer, name)
    elements = OsmElements()
    try:
        for element in answer["elements"]:
            _add(elements, element)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name}: a broken Overpass element: {error!r}") from error
    return elements.survey(name)


def _position(point: dict[str, Any] | None) -> LonLat | None:
    return (float(point["lon"]), float(point["lat"])) if point and "lon" in point else None


def _add(elements: OsmElements, element: dict[str, Any]) -> None:
    tags, number = plain_tags(element.get("tags", {})), int(element["id"])
    if element["type"] == "node":
        if position := _position(element):
            elements.nodes[number] = position
            if is_wanted(tags):
                elements.points[number] = (position, tags)
    elif element["type"] == "way":
        _add_way(elements, number, tags, element)
    elif element["type"] == "relation" and is_wanted(tags):
        ways = [member for member in element.get("members", []) if member["type"] == "way"]
        elements.relations[number] = Relation(tags, [(way["ref"], way["role"]) for way in ways])
        for way in ways:
            _add_way(elements, way["ref"], {}, way)


def _add_way(elements: OsmElements, number: int, tags: dict[str, str], way: dict[str, Any]) -> None:
    """Merge with any earlier mention: a way may be listed again without its tags or nodes."""
    earlier = elements.ways.get(number, Way({}, []))
    nodes = [_position(point) for point in way.get("geometry", [])] or way.get("nodes", [])
    elements.ways[number] = Way(earlier.tags | tags, earlier.nodes or list(nodes))
