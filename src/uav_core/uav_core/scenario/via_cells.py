"""Reading the via points in a timetable's cell."""

import re
from typing import Any

from uav_core.scenario.numbers import plain_degrees, plain_number

_BRACKETED = re.compile(r"\{[^][{}]*\}|\[[^][{}]*\]")
_KEYED = re.compile(r"""["']?(\w+)["']?\s*:\s*([^\s:]+?)\s*(?:[,;]\s*(?=["'a-z])|\s|$)""")
_FORM = (
    "write each point as x y z in metres or as {lat: ..., lon: ..., alt_m: ...}, with ; between. "
    "If the column is a note, rename it"
)


def via_points(cell: str, marks: set[str]) -> list[Any]:
    """Return a cell's points as a scenario has them, or raise ValueError.

    `marks` are the table's decimal marks.
    """
    parts = re.split(f"({_BRACKETED.pattern})|[;|\n]", cell)
    texts = [part.strip("[]{}(), \r\t") for part in parts if part]
    return [_point(text, marks) for text in texts if text]


def _point(text: str, marks: set[str]) -> Any:
    if ":" in text:
        pairs = _KEYED.findall(text)
        if len(pairs) != text.count(":") or len(dict(pairs)) < len(pairs):
            raise ValueError(_FORM)
        return {
            key: plain_degrees(value) if key in ("lat", "lon") else plain_number(value, marks, "m")
            for key, value in pairs
        }
    numbers = re.split(r",?\s+" if " " in text else ",", text)
    if len(numbers) != 3 or not all(re.search(r"\d", number) for number in numbers):
        raise ValueError(_FORM)
    return [plain_number(number, marks, "m") for number in numbers]
