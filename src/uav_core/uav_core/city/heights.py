"""Reading a building's height from its tags: `height`, `building:levels`, `min_height` and such.

`mapped_height` is the entry point. Where a value can be read two ways, the higher one wins.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

# 3 m a level, the usual figure for rendering, is below most measured buildings.
LEVEL_M = 4.5
BASE_AND_ROOF_M = 4.0
LOWEST_LEVEL_M = 2.0  # a height below this for each level contradicts the levels
TALLEST_M = 1100.0  # more than any building: a slip of the keyboard
MOST_LEVELS = 250.0
CORRECTING_A_HEIGHT = (
    "To correct one, edit its height_m in the city file that `uav city import` writes, "
    'and set its height_source to "height"'
)

HEIGHT_KEYS = ("height_m", "height", "building:height", "building_height")
# Shapefiles cut field names to ten characters.
LEVELS_KEYS = (
    *("building:levels", "building_levels", "building:l", "building_l"),
    *("levels", "num_floors", "floors"),
)
_GUESS_KEYS = ("est_height", "est:height", "building:est_height", "estimated_height")
_ROOF_KEYS = ("roof:height", "roof_height", "roof:heigh", "roof_heigh")
_UNDERSIDE_KEYS = ("min_height_m", "min_height", "building:min_height")
UNITLESS_KEYS = {*HEIGHT_KEYS[1:], *_GUESS_KEYS, *_ROOF_KEYS, *_UNDERSIDE_KEYS[1:]}
_SLAB_M = 1.0  # the thickness of a roof that is mapped with none

FOOT_M, _INCH_M = 0.3048, 0.0254
_UNITS_M = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres", "mts", "м"], 1.0),
    **dict.fromkeys(["ft", "feet", "foot", "'"], FOOT_M),
    **dict.fromkeys(["in", "inch", "inches", '"'], _INCH_M),
    "cm": 0.01,
    "km": 1000.0,
    "mi": 1609.344,
}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e\+?\d{1,2})?"
_AMOUNT = re.compile(rf"({_NUMBER})\s*([^\W\d]+|'|\")?\.?")
_FEET_AND_INCHES = re.compile(rf"({_NUMBER})\s*(?:'|ft)[\s-]*({_NUMBER})\s*(?:\"|in\b|$|(?=;))")
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])(\d+),(\d+)(?![\d,.])")
_THOUSANDS = re.compile(
    r"(?<![\d,.])([1-3])(?:[,\s'](\d{3})|\.(\d{3})(?=(?:,\d+)?\s*(?:ft|feet|')))(?!\d)"
)
_SEPARATOR = re.compile(r"[;,/|–—-]|\bto\b")
_TYPOGRAPHY = str.maketrans({"’": "'", "′": "'", "”": '"', "″": '"'})  # noqa: RUF001
_LONGEST_VALUE = 500


class MappedHeight(NamedTuple):
    """A building's top and underside in metres above the ground, and where the top came from."""

    height_m: float | None  # None where it has to be estimated
    min_height_m: float
    source: str


def _amounts(text: str) -> list[re.Match[str]]:
    """Split a list or range into amounts. Return none if any part is free text."""
    text = text.lstrip("~≈<>= ").rstrip("+")
    if text.startswith("-") and not re.search("[;,]", text):
        return []  # negative: below the ground, or a mark for "unknown"
    parts = [part.strip() for part in _SEPARATOR.split(text) if part.strip()]
    amounts = [match for part in parts if (match := _AMOUNT.fullmatch(part))]
    return amounts if len(amounts) == len(parts) else []


def _plain(text: str) -> str:
    if len(text) > _LONGEST_VALUE:
        return ""
    return text.strip().lower().translate(_TYPOGRAPHY).replace("''", '"')


@lru_cache(maxsize=4096)  # a city repeats few values many times
def parse_length_m(text: str, pick: Callable[[list[float]], float] = max) -> float | None:
    """Parse a length tag, such as "12", "40 ft" or "10-15", to metres; None if it is no height.

    `pick` chooses among the values of a list or range.
    """
    text = _plain(text)
    # "1,250" is a thousand and more wherever a building can be so tall.
    return _length_m(_THOUSANDS.sub(r"\1\2\3", text), pick) or _length_m(text, pick)


def _length_m(text: str, pick: Callable[[list[float]], float]) -> float | None:
    text = _DECIMAL_COMMA.sub(r"\1.\2", text)
    text = _FEET_AND_INCHES.sub(lambda m: f"{float(m[1]) + float(m[2]) / 12:f} ft", text)
    lengths_m, unit = [], "m"
    for amount in reversed(_amounts(text)):
        unit = amount[2] or unit  # "30-40 ft" is in feet throughout
        if unit not in _UNITS_M:
            return None
        lengths_m.append(float(amount[1]) * _UNITS_M[unit])
    return pick(lengths_m) if lengths_m and 0 < pick(lengths_m) <= TALLEST_M else None


@lru_cache(maxsize=256)
def parse_levels(text: str, pick: Callable[[list[float]], float] = max) -> float | None:
    """Parse a tag for a number of storeys, or return None. `pick` chooses from a list or range.

    A comma lists values. Zero is mostly misused, so it counts as none.
    """
    levels = [float(amount[1]) for amount in _amounts(_plain(text))]
    return pick(levels) if levels and 0 < pick(levels) <= MOST_LEVELS else None


def _highest(
    tags: Mapping[str, str], parse: Callable[[str], float | None], *keys: str
) -> float | None:
    highest = 0.0
    for key in keys:
        if key in tags:
            highest = max(highest, parse(tags[key]) or 0.0)
    return highest or None


def tagged_height_m(tags: Mapping[str, str]) -> float | None:
    """Read a building's height tag in metres: the highest of `HEIGHT_KEYS`, or None."""
    height_m = _highest(tags, parse_length_m, *HEIGHT_KEYS)
    if "height:hub" in tags and (hub_m := parse_length_m(tags["height:hub"])):
        # A wind turbine reaches to its rotor's tip. Rotors are seldom wider than 1.5 hubs.
        rotor_m = parse_length_m(tags.get("rotor:diameter", "")) or (0 if height_m else 1.5 * hub_m)
        return max(height_m or 0.0, hub_m + rotor_m / 2)
    return height_m


def _levels(tags: Mapping[str, str]) -> float | None:
    return _highest(tags, parse_levels, *LEVELS_KEYS)


def has_height(tags: Mapping[str, str]) -> bool:
    """Tell whether the tags give a height in any way: measured, by levels, or as a guess."""
    return mapped_height(tags).height_m is not None


def height_from_levels_m(tags: Mapping[str, str]) -> float | None:
    """Return the height in metres that the levels and roof tags imply, or None with no levels."""
    levels = _levels(tags)
    if levels is None:
        return None
    roof_levels = _highest(tags, parse_levels, "roof:levels", "roof_levels", "roof:level") or 0.0
    roof_m = _highest(tags, parse_length_m, *_ROOF_KEYS) or 0.0
    return levels * LEVEL_M + max(roof_levels * LEVEL_M, roof_m) + BASE_AND_ROOF_M


def _min_height_m(tags: Mapping[str, str]) -> float:
    """Return the underside of a raised part. Here it is the lower reading that is cautious."""
    for key in _UNDERSIDE_KEYS:
        if key in tags:
            return parse_length_m(tags[key], min) or 0.0
    level = tags.get("building:min_level", tags.get("min_floor", ""))
    return (parse_levels(level, min) or 0.0) * LOWEST_LEVEL_M


def mapped_height(tags: Mapping[str, str]) -> MappedHeight:
    """Read a building's top and underside from all of its tags.

    The height tag comes first, unless the number of levels contradicts it.
    """
    height_m, source = tagged_height_m(tags), "height"
    if height_m is None or height_m < (_levels(tags) or 0.0) * LOWEST_LEVEL_M:
        height_m, source = height_from_levels_m(tags), "levels"
    elif tags.get("height_source") in ("levels", "estimated"):
        source = tags["height_source"]
    guess_m = _highest(tags, parse_length_m, *_GUESS_KEYS) or 0.0
    if source != "height" and guess_m > (height_m or 0.0):
        height_m, source = guess_m, "estimated"
    min_height_m = _min_height_m(tags)
    if height_m is None:
        return MappedHeight(None, min_height_m, "estimated")
    if min_height_m == height_m:
        is_raised = tags.get("building", "no") in ("no", "roof")
        slab_m = max(_SLAB_M, _highest(tags, parse_length_m, *_ROOF_KEYS) or 0.0)
        return MappedHeight(height_m, max(height_m - slab_m, 0.0) * is_raised, source)
    if min_height_m > height_m:
        # The mapper measured from the part's own underside, or swapped the two: cover both.
        return MappedHeight(min(height_m + min_height_m, TALLEST_M), 0.0, source)
    return MappedHeight(min(height_m, TALLEST_M), min_height_m, source)
