"""Heights in attribute columns with unknown names: --height-column and its related options."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from uav_core.city import heights
from uav_core.city.model import OSM_CREDIT
from uav_core.city.survey import Reading, Survey
from uav_core.support.errors import InputError

NO_COLUMN = "none"

Tags = dict[str, str]

_OF_HEIGHT = re.compile(
    r"heig|hgt|hght|h(oe|ö|o)he|hoog|haut|altur|altez|wysok|v[yý][sš]k|kork|h[oøö]jd|h[oø]yde|"
    r"высот|vysot|高|높이|agl|roof|ridge|eave|(bldg?|max|avg|mean)ht?$|"
    r"(?<![a-z])(h|ht|z|dz|top|relh|hmax|zmax)(?![a-z])"
)
_OF_LEVELS = re.compile(
    r"floors|floor_?count|flrs|(?<!hi)stor(ey|ie|y)|levels|geschoss|[eé]ta[gzž]|plantas|pisos|"
    r"piani|bouwla|kondyg|этаж|階"
)
_OF_ANOTHER_THING = re.compile(
    # OSM's own keys are in the importer's rules already, or say something else.
    r"^(source|roof|building|addr|seamark|generator|rotor|height):|^maxheight:|"
    r"(?<![a-z])(min|base|id|fid|x|y|lat|lon|lng|ele|len|dem|dtm)(?![a-z])|^level$|"
    r"^(?!.*(above|over|from|rel|ber)).*(ground|grnd|gnd|terrain|maaiveld|boden|gel[aä]e?nde)|"
    r"underground|area|shape|length|width|perim|volume|year|date|code|type|latitude|longitude|"
    r"confidence|accura|direction|angle|slope|pitch|colou?r|objectid"
)
_IN_FEET = re.compile(r"(?<![a-z])(ft|feet)(?![a-z])")
_TYPICAL_M = (2.5, 500.0)  # for the median of a column whose name says nothing
_TALLEST_FT = 3000.0
_MOST_LISTED = 20


def apply_options(all_tags: Sequence[Tags], reading: Reading, name: str) -> None:
    """Apply the height and levels options in place: standard keys, with values in metres."""
    if not all_tags:
        return
    unit = reading.height_unit
    if reading.height_column and reading.height_column.lower() != NO_COLUMN:
        column = _column_key(reading.height_column, "--height-column", all_tags, name)
        unit = unit or ("ft" if _IN_FEET.search(column) else None)
        _rename_column(all_tags, column, heights.HEIGHT_KEYS, "height")
        highest = max(_number(tags.get("height", "")) or 0.0 for tags in all_tags)
        if not unit and heights.TALLEST_M < highest <= _TALLEST_FT:
            raise InputError(
                f"{name}: the column '{column}' reaches {highest:g}, and no building has so many "
                "metres. Give --height-unit ft, or --height-unit m to estimate such heights."
            )
    if reading.levels_column:
        column = _column_key(reading.levels_column, "--levels-column", all_tags, name)
        _rename_column(all_tags, column, heights.LEVELS_KEYS, "building:levels")
    if unit == "ft":
        for tags in all_tags:
            for key in tags.keys() & heights.UNITLESS_KEYS:
                if feet := _number(tags[key]):
                    tags[key] = f"{feet * heights.FOOT_M:f}"
                elif tags[key][-1].isdigit():
                    tags[key] += " ft"


def with_height_columns(survey: Survey, reading: Reading) -> Survey:
    """Return a survey of OSM data with the height and levels options applied to its tags."""
    apply_options([footprint.tags for footprint in survey.footprints], reading, survey.name)
    return survey


def _column_key(column: str, option: str, all_tags: Sequence[Tags], name: str) -> str:
    key = column.strip().lower()
    if not any(key in tags for tags in all_tags):
        known = dict.fromkeys(key for tags in all_tags for key in tags)
        raise InputError(
            f"{name}: {option} {column}: no feature has a value in such a column. "
            f"The columns are: {quoted(known) or 'none'}."
        )
    return key


def _rename_column(all_tags: Sequence[Tags], column: str, rivals: Sequence[str], key: str) -> None:
    for tags in all_tags:
        if column in tags:
            value = tags.pop(column)
            for rival in rivals:
                tags.pop(rival, None)
            tags[key] = value


def check_unread_heights(all_tags: Sequence[Tags], reading: Reading, survey: Survey) -> None:
    """Refuse a map whose heights would be estimated, though a column seems to hold them."""
    known = {*heights.HEIGHT_KEYS, *heights.LEVELS_KEYS, *heights.UNITLESS_KEYS, "roof_levels"}
    keys = {key for key in set().union(*all_tags) - known if not _OF_ANOTHER_THING.search(key)}
    if survey.credit == OSM_CREDIT:
        keys.discard("maxheight")  # there, it is the headroom
    has_none = not any(map(heights.has_height, all_tags))
    if not has_none:  # then a column needs a telling name
        keys = {key for key in keys if _OF_HEIGHT.search(key) or _OF_LEVELS.search(key)}
    if reading.height_column or not keys:
        return
    lacking = [tags for tags in all_tags if heights.tagged_height_m(tags) is None]
    unknown = [tags for tags in lacking if not heights.has_height(tags)]
    columns = _numeric_columns(unknown if reading.levels_column else lacking, keys)
    of_levels = [key for key in _numeric_columns(unknown, keys) if _OF_LEVELS.search(key)]
    of_height = [key for key in columns if _OF_HEIGHT.search(key) and not _OF_LEVELS.search(key)]
    if has_none and not of_height:
        of_height = [key for key, values in columns.items() if _look_measured(values)]
    ways = []
    if of_height:
        ways.append(
            f"--height-column {_as_option(of_height)}, with --height-unit ft if they are feet"
        )
    if of_levels and not reading.levels_column:
        ways.append(f"--levels-column {_as_option(of_levels)}")
    if ways:
        found = quoted(dict.fromkeys(of_height + of_levels))
        raise InputError(
            f"{survey.name}: its heights seem to stand in a column that is not a known one: "
            f"{found}. Import it with `uav city import` and {'; or '.join(ways)}. "
            f"To estimate the heights instead, give --height-column {NO_COLUMN}."
        )
    if has_none and columns:
        survey.notes.append(
            f"No heights were found. If one of {quoted(columns)} holds them, "
            "give --height-column or --levels-column."
        )


def _numeric_columns(all_tags: Sequence[Tags], keys: set[str]) -> dict[str, list[float]]:
    """Return the positive values of these columns, for each that has any."""
    columns = defaultdict(list)
    for tags in all_tags:
        for key in keys.intersection(tags):
            if (value := _number(tags[key]) or heights.parse_length_m(tags[key]) or 0.0) > 0:
                columns[key].append(value)
    return dict(sorted(columns.items()))


def _look_measured(values: list[float]) -> bool:
    is_typical = _TYPICAL_M[0] <= statistics.median(values) <= _TYPICAL_M[1]
    return is_typical and max(values) <= _TALLEST_FT and any(value % 1 for value in values)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _as_option(columns: list[str]) -> str:
    return columns[0] if len(columns) == 1 and columns[0].isidentifier() else "NAME"


def quoted(names: Iterable[str]) -> str:
    """List names in quotes for a message, cut short if there are many."""
    texts = [f"'{name}'" for name in names]
    return ", ".join(texts[:_MOST_LISTED]) + (" and more" if texts[_MOST_LISTED:] else "")
