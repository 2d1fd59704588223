"""Rows of the results page, which map a heading to its cell's text."""

import re
from collections.abc import Iterable, Mapping

from tabulate import tabulate

from uav_core.arrays import Records
from uav_sim.analysis.statistics import METRICS, estimates, shown

Row = dict[str, str]


def as_published(name: str, value: float) -> str:
    return shown(name, value / 100 if METRICS[name].kind == "share" else value)


def figures(scores: Records, names: Iterable[str], paper: Mapping[str, float] | None = None) -> Row:
    """Return our figures, with the paper's in brackets."""
    ours, paper = estimates([scores]), paper or {}
    return {
        METRICS[name].heading: shown(name, ours[name].value)
        + (f" ({as_published(name, paper[name])})" if name in paper else "")
        for name in names
    }


def cell(name: str, scores: Records) -> str:
    return shown(name, estimates([scores])[name].value)


def with_table(page: str, name: str, rows: list[Row]) -> str:
    """Print a table, and return the page with it between the markers of that name."""
    text = tabulate(rows, "keys", "github", disable_numparse=True, missingval="–")
    if rows:
        print(f"\n{name}\n{text}\n", flush=True)
    between = rf"(?<=<!-- {name} -->\n)(.*?)(?=<!-- end -->)"
    before, _, after = re.split(between, page, maxsplit=1, flags=re.DOTALL)
    return f"{before}\n{text}\n\n{after}"
