"""A map as it was read, before import: footprints with tags, and what those tags mean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import shapely

from uav_core.city import structures
from uav_core.city.frame import Frame
from uav_core.city.heights import has_height, parse_levels
from uav_core.city.model import BUILDING, City
from uav_core.city.scenery import scenery_kind
from uav_core.city.terrain import Terrain
from uav_core.support import limits

BUILDING_KEYS = ("building", "building:part")
OBSTACLE_KEYS = (*BUILDING_KEYS, *structures.KEYS)  # every obstacle in OSM has one of these
_PART_KEYS = ("building:part", "building_part", "building:p", "building_p")
_FLAG_KEYS = ("is_underground", "is_undergr")  # Overture's, and as a Shapefile cuts it
_DEPTH_KEYS = (
    *_FLAG_KEYS,
    "location",
    "building:levels:underground",
    "parking",
    "tunnel",
    "underground",
)
_BLANKS = ("", "nan", "NaT", "<NA>")
_YES = ("yes", "true", "1", "1.0")

NO_OUTLINE = "no outline in the file"
ONLY_A_POINT = "mapped as a point"
NOT_A_BUILDING = "not a building"
UNDERGROUND = "underground"


@dataclass(frozen=True)
class Reading:
    """The user's options for reading a map file, as given to `uav city import`."""

    height_column: str | None = None
    height_unit: str | None = None  # "m" or "ft"
    levels_column: str | None = None
    layers: Sequence[str] = ()
    crs: str | None = None  # for a file that states none
    cell_m: float | None = None  # of a grid or voxel map


class Footprint(NamedTuple):
    """A building or structure as it was mapped: its outline and its OSM-style tags."""

    id: str
    shape: Any  # shapely, in longitude and latitude; it may be invalid or collapsed
    tags: dict[str, str]
    is_cut: bool = False  # some of its outline is missing from the source


@dataclass
class Survey:
    """The obstacles that were read from one map source, with what else the source states."""

    name: str  # of the source, for messages
    footprints: list[Footprint] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    frame: Frame | None = None  # where the source stores one
    credit: str = ""
    ground: Any = None  # the area that the source says it covers, in longitude and latitude
    surroundings: City | None = None  # of a city file that was cropped
    is_of_format_1: bool = False  # it is a city file of that format
    notes: list[str] = field(default_factory=list)  # for the user
    # Wires, poles, trees and landmarks, as they were mapped. A cut area is its known lines.
    scenery: list[Footprint] = field(default_factory=list)
    terrain: Terrain | None = None  # this and the next two are a city file's
    landmarks: Sequence[dict[str, Any]] = ()
    clearings: Sequence[str] = ()

    def add(self, footprint: Footprint) -> None:
        """Add a building or structure, unless it is underground."""
        tags = footprint.tags
        if is_underground(tags):
            self.skipped[UNDERGROUND] += 1
            return
        if structures.structure_of(tags):
            footprint = footprint._replace(shape=structures.structure_area(footprint.shape, tags))
        self.footprints.append(footprint)
        limits.refuse_over(len(self.footprints), limits.BUILDINGS, "buildings", self.name)

    def add_scenery(self, mapped: Footprint) -> None:
        """Add a wire, a pole, trees or a landmark, unless it is underground."""
        if not is_underground(mapped.tags) and mapped.tags.get("tunnel", "no") == "no":
            self.scenery.append(mapped)
            check_scenery_count(len(self.scenery), self.name)

    def add_point(self, name: str, point: Any, tags: dict[str, str]) -> None:
        """Add an obstacle that is mapped as a point, if its tags give its kind or its height."""
        if structures.structure_of(tags):
            self.add(Footprint(name, point, tags))
        elif has_height(tags):
            self.add(Footprint(name, structures.structure_area(point, tags), tags))
        else:
            self.skipped[ONLY_A_POINT] += int(shapely.get_num_geometries(point))


def check_scenery_count(count: int, name: object) -> None:
    """Refuse a map with too many wires, trees and landmarks."""
    limits.refuse_over(count, limits.SCENERY, "wires, trees, streets and waters", name)


def plain_tags(properties: Mapping[Any, Any]) -> dict[str, str]:
    """Turn a feature's properties into tags: text under lower-case keys, without blanks."""
    pairs = (
        (str(key).strip().lower(), str(value).strip())
        for key, value in properties.items()
        if value is not None
    )
    return {key: value for key, value in pairs if value not in _BLANKS}


def has_building_key(tags: Mapping[str, str]) -> bool:
    """Tell whether there is a `building` or `building:part` tag, even one that says "no"."""
    return any(key in tags for key in ("building", *_PART_KEYS))


def is_part(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags mark a `building:part` that is not also a whole building."""
    return tags.get("building", "no") == "no" and any(tags.get(k, "no") != "no" for k in _PART_KEYS)


def is_building(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags mark a building or a part of one."""
    return tags.get("building", "no") != "no" or is_part(tags)


def is_obstacle(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags mark a building, a part of one, or a structure such as a mast."""
    return is_building(tags) or structures.structure_of(tags) is not None


def is_wanted(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags mark an obstacle or scenery."""
    return is_obstacle(tags) or scenery_kind(tags) is not None


def stated_kind(tags: Mapping[str, str]) -> str:
    """Return the kind of a city file's feature, even if a GIS has dropped the file's header."""
    return tags.get("kind", BUILDING) if "height_source" in tags else BUILDING


def is_only_a_structure(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags mark a structure, such as a mast, that is not also a building."""
    if stated_kind(tags) != BUILDING and has_height(tags):
        return True
    return structures.structure_of(tags) is not None and not is_building(tags)


def is_underground(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags put a building wholly below the ground.

    A negative `layer` is not enough: it also marks a house below a bridge.
    """
    if tags.keys().isdisjoint(_DEPTH_KEYS):
        return False
    if tags.get("location") in ("underground", "underwater"):
        return True
    if any(tags.get(key, "").lower() in _YES for key in _FLAG_KEYS):
        return True
    hints = (
        tags.get("building:levels") == "0"
        and parse_levels(tags.get("building:levels:underground", "")),
        tags.get("building") == "parking" and tags.get("parking") == "underground",
        tags.get("layer", "").startswith("-") and tags.get("tunnel") == "yes",
        tags.get("underground") == "yes",
    )
    return any(hints) and not has_height(tags)
