"""What a source hands to the importer: outlines with their tags, as they were mapped."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from uav_core import limits
from uav_core.city.model import City
from uav_core.frame import Frame

BUILDING_KEYS = ("building", "building:part")
_PART_KEYS = ("building:part", "building_part", "building:p", "building_p")

NO_OUTLINE = "no outline in the file"
ONLY_A_POINT = "mapped as a point"
NOT_A_BUILDING = "not a building"


class Footprint(NamedTuple):
    id: str
    shape: Any  # shapely, in longitude and latitude; it may be invalid or collapsed
    tags: dict[str, str]
    is_cut: bool = False  # some of its outline is missing from the source


@dataclass
class Survey:
    name: str  # of the source, for messages
    footprints: list[Footprint] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    frame: Frame | None = None  # where the source stores one
    credit: str = ""
    ground: Any = None  # the area that the source says it covers, in longitude and latitude
    surroundings: City | None = None  # of a city file that was cropped

    def add(self, footprint: Footprint) -> None:
        self.footprints.append(footprint)
        limits.refuse_over(len(self.footprints), limits.BUILDINGS, "buildings", self.name)


def plain_tags(properties: Mapping[Any, Any]) -> dict[str, str]:
    """Return the properties that have a value, as text under lower-case keys."""
    pairs = (
        (str(key).strip().lower(), str(value).strip())
        for key, value in properties.items()
        if value is not None
    )
    return {key: value for key, value in pairs if value not in ("", "nan", "<NA>")}


def has_building_key(tags: Mapping[str, str]) -> bool:
    return any(key in tags for key in ("building", *_PART_KEYS))


def is_part(tags: Mapping[str, str]) -> bool:
    return tags.get("building", "no") == "no" and any(tags.get(k, "no") != "no" for k in _PART_KEYS)


def is_building(tags: Mapping[str, str]) -> bool:
    return tags.get("building", "no") != "no" or is_part(tags)
