"""What OSM tags say of wires, trees and landmarks.

Unlike buildings and structures, these have no say in a city's origin, mapped ground or estimates.
"""

from collections.abc import Mapping

from uav_core.city.model import POLE, TREES, WIRE

STREET, WATER, PLACE = "street", "water", "place"

_AERIALWAYS = (
    *("cable_car", "gondola", "mixed_lift", "chair_lift", "drag_lift", "t-bar", "j-bar"),
    *("platter", "rope_tow", "zip_line", "goods", "yes"),
)
# The first that matches decides. Landmarks come in the order of their importance on a map.
KIND_BY_TAG: dict[tuple[str, str], str] = {
    (key, value): kind
    for kind, key, values in (
        (WIRE, "power", ("line", "minor_line", "cable")),
        (WIRE, "aerialway", _AERIALWAYS),
        (POLE, "power", ("pole",)),
        (TREES, "natural", ("wood", "tree_row", "tree")),
        (TREES, "landuse", ("forest",)),
        (PLACE, "place", ("city", "town", "village", "suburb", "quarter", "hamlet")),
        (WATER, "natural", ("coastline", "water")),
        (WATER, "waterway", ("riverbank", "river", "canal")),
        (STREET, "highway", ("motorway", "trunk", "primary", "secondary", "tertiary")),
    )
    for value in values
}
_KEYS = tuple(dict.fromkeys(key for key, _ in KIND_BY_TAG))
_AREAS = {
    ("natural", "wood"),
    ("landuse", "forest"),
    ("natural", "water"),
    ("waterway", "riverbank"),
}
_OVERHEAD = ("overhead", "overground")


def scenery_tag(tags: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the key of `KIND_BY_TAG` that decides what these tags describe, if there is one."""
    if tags.keys().isdisjoint(_KEYS):
        return None
    for key in _KEYS:
        if (tag := (key, tags.get(key, ""))) in KIND_BY_TAG:
            is_buried = tag == ("power", "cable") and tags.get("location") not in _OVERHEAD
            return None if is_buried else tag
    return None


def scenery_kind(tags: Mapping[str, str]) -> str | None:
    """Return "wire", "pole", "trees", "street", "water" or "place", or None for anything else."""
    return KIND_BY_TAG[tag] if (tag := scenery_tag(tags)) else None


def is_area(tags: Mapping[str, str]) -> bool:
    """Tell whether scenery fills its outline, as a wood does and a row of trees does not."""
    return scenery_tag(tags) in _AREAS
