"""Masts, chimneys, towers and other structures that are not buildings, by their OSM tags.

Few have a mapped height, so each kind has a cautious one.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import shapely
import shapely.affinity

from uav_core.city.frame import METRES_PER_DEGREE
from uav_core.city.heights import parse_length_m, tagged_height_m
from uav_core.city.outlines import wrapped


class Structure(NamedTuple):
    """A kind of structure, with the size to assume where the map gives none."""

    kind: str
    height_m: float  # where the map gives none
    radius_m: float  # where it is mapped as a point
    swings: bool = False  # a jib or a rotor sweeps that radius, whatever the outline


_MAST, _TOWER = Structure("mast", 160, 5), Structure("tower", 160, 10)
_LOW_TOWER, _PYLON = Structure("tower", 70, 10), Structure("pylon", 60, 15)
_CHIMNEY, _TURBINE = Structure("chimney", 100, 5), Structure("wind_turbine", 250, 85, True)
_COOLING_TOWER, _MONUMENT = Structure("tower", 200, 60), Structure("monument", 70, 10)
_OTHER = Structure("structure", 70, 10)

# The first key that matches decides.
BY_TAG: dict[str, dict[str, Structure]] = {
    "generator:source": {"wind": _TURBINE},
    "man_made": {
        "antenna": Structure("mast", 30, 3),
        "chimney": _CHIMNEY,
        "communications_tower": Structure("tower", 350, 25),
        "cooling_tower": _COOLING_TOWER,
        "crane": Structure("crane", 100, 70, True),
        "flagpole": Structure("mast", 20, 2),
        "flare": _CHIMNEY,
        "gasometer": Structure("tank", 100, 35),
        "lighthouse": _LOW_TOWER,
        "mast": _MAST,
        "mineshaft": _LOW_TOWER,
        "obelisk": _MONUMENT,
        "silo": Structure("tank", 70, 10),
        "storage_tank": Structure("tank", 30, 15),
        "tower": _TOWER,
        "water_tower": _LOW_TOWER,
        "windmill": Structure("tower", 45, 15),
    },
    "power": {"tower": _PYLON, "portal": _PYLON},
    "aerialway": {"pylon": _PYLON},
    "attraction": {"big_wheel": Structure("structure", 140, 70)},
}
# Anything under these keys is a structure too, if it has a height.
WITH_A_HEIGHT = ("man_made", "historic", "attraction")
KEYS = tuple(dict.fromkeys([*BY_TAG, *WITH_A_HEIGHT]))
_LOWEST_OTHER_M = 5.0
_BY_TOWER_TYPE = {
    **dict.fromkeys(["bell_tower", "defensive", "minaret", "watchtower", "lighting"], _LOW_TOWER),
    "cooling": _COOLING_TOWER,
}
_WALLS = {"citywalls", "city_wall", "castle_wall", "wall", "pipeline", "embankment", "dyke"}
_HALF_WIDTH_M = 3.0  # of what is mapped as a line
_DISC_EDGES = 16


def structure_of(tags: Mapping[str, str]) -> Structure | None:
    """Return the kind of structure that OSM tags describe, or None if they describe none."""
    if tags.keys().isdisjoint(KEYS):
        return None
    for key, by_value in BY_TAG.items():
        if key in tags and (found := by_value.get(tags[key])):
            if found in (_MAST, _TOWER):
                return _BY_TOWER_TYPE.get(tags.get("tower:type", ""), found)
            if found is _TURBINE and tags.get("power", "generator") != "generator":
                continue  # a whole wind farm
            return found
    if "building" not in tags and any(key in tags for key in WITH_A_HEIGHT):
        return _OTHER if (tagged_height_m(tags) or 0.0) >= _LOWEST_OTHER_M else None
    return None


def structure_area(shape: Any, tags: Mapping[str, str]) -> Any:
    """Return a structure's footprint in degrees, from its mapped point, line or outline."""
    structure = structure_of(tags) or _OTHER
    if shapely.get_dimensions(shape) == 2 and any(tags.get(k) in _WALLS for k in WITH_A_HEIGHT):
        shape = shape.boundary  # a town's wall does not fill the town
    dimensions = shapely.get_dimensions(shape)
    if structure.swings:
        radius_m = (parse_length_m(tags.get("rotor:diameter", "")) or 0.0) / 2 or structure.radius_m
        shape = shape.convex_hull
    elif dimensions == 2:
        return shape
    else:
        across_m = max(parse_length_m(tags.get(key, "")) or 0.0 for key in ("diameter", "width"))
        radius_m = max(across_m / 2, _HALF_WIDTH_M if dimensions else structure.radius_m)
    # Degrees of latitude are up to 0.7% shorter than the usual figure, and chords cut the circle.
    radius = 1.01 * radius_m / METRES_PER_DEGREE / math.cos(math.pi / _DISC_EDGES)
    squeeze = math.cos(math.radians(shape.centroid.y))
    level = shapely.affinity.scale(shape, squeeze, origin=(0, 0))
    grown = level.buffer(radius, quad_segs=_DISC_EDGES // 4)
    return wrapped([shapely.affinity.scale(grown, 1 / squeeze, origin=(0, 0))])[0]
