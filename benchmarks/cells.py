"""Rows of the results page, which map a heading to its cell's text."""

from collections.abc import Iterable, Mapping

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
