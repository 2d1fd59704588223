"""A chart for each metric of an evaluation: by case, or against a swept parameter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from uav_core.arrays import Floats
from uav_core.support.disk import write_file
from uav_sim.evaluation.labels import MEANS, short_names
from uav_sim.evaluation.store import Variant
from uav_sim.evaluation.sweeps import Sweep, sweeps_of
from uav_sim.evaluation.tables import Row
from uav_sim.report.figures import PANEL_PT, label, new_figure, panel_type, rendered, svg_uri
from uav_sim.views.colours import COLOURS, colour
from uav_sim.workers.base import in_order
from uav_sim.workers.cores import on_cores

FOLDER = "charts"

_COLUMN_IN = 3.5  # one column of a two-column paper
_LINE_IN = 0.15  # of a legend, or of one variant's interval
_LINE_LETTERS = 50
_LONGEST_LABEL = 200
_MOST_TICKS = 8
_LOG_RATIO = 50  # values that span more get a logarithmic axis
_MARKERS = "osD^vP"


class Chart(NamedTuple):
    """A chart's files in the evaluation's folder, and its picture for the page."""

    heading: str
    place: str  # without .pdf or .svg
    picture: str  # a data URI
    is_wide: bool  # two columns of a paper


def write_charts(
    folder: Path,
    rows: Sequence[Row],
    seed_rows: Sequence[Row],
    known: Sequence[str],
    notes: Sequence[str],
) -> list[Chart]:
    """Write each known metric's chart as PDF and SVG; with sweeps, one for each parameter."""
    (folder / FOLDER).mkdir(exist_ok=True)
    sweeps: Sequence[Sweep | None] = sweeps_of(row["controller"] for row in rows)
    jobs = [(name, sweep) for sweep in sweeps or [None] for name in known]
    with on_cores(len(jobs), _Drawing(rows, seed_rows, notes)) as pool:
        drawn, charts = in_order(pool, _drawn, jobs), []
    for (name, sweep), (svg, pdf, is_wide) in zip(jobs, drawn, strict=True):
        place = f"{FOLDER}/{name}{f'-by-{sweep.parameter}' if sweep else ''}"
        write_file(folder / f"{place}.svg", svg)
        write_file(folder / f"{place}.pdf", pdf)
        charts.append(Chart(MEANS[name].heading, place, svg_uri(svg), is_wide))
    return charts


def _drawn(drawing: "_Drawing", job: tuple[str, Sweep | None]) -> tuple[bytes, bytes, bool]:
    """Return a metric's chart as SVG and as PDF, and whether it is wide."""
    name, sweep = job
    with panel_type():
        figure = drawing.against(name, sweep) if sweep else drawing.by_case(name)
        svg = rendered(figure, "svg")
        figure.set_layout_engine("none")  # it is laid out, which takes most of the time
        return svg, rendered(figure, "pdf"), figure.get_figwidth() > _COLUMN_IN


def _variant(row: Row) -> Variant:
    return Variant(row["controller"], row["shield"])


def _figures(rows: Sequence[Row], name: str) -> Floats:
    """Return the means, lows and highs of these rows, (3, rows), with NaN where there is none."""
    return np.array([[row[name + end] for row in rows] for end in ("", "_low", "_high")], float)


def _styles(variants: Sequence[Variant]) -> dict[Variant, dict[str, Any]]:
    """Give each controller a colour and a marker, which is hollow without the shield."""
    short = short_names(variant.controller for variant in variants)
    styles = {}
    for variant in variants:
        index = list(short).index(variant.controller)
        name = str(variant._replace(controller=short[variant.controller]))
        styles[variant] = {
            "color": colour(index),
            "marker": _MARKERS[(index + index // (len(COLOURS) * len(_MARKERS))) % len(_MARKERS)],
            "mfc": colour(index) if variant.shield else "white",
            "ms": 4,
            "mew": 0.7,
            "lw": 1,
            "ls": "-" if variant.shield else (0, (3, 1.5)),
            "label": fill(label(name, _LONGEST_LABEL), _LINE_LETTERS),
        }
    return styles


@dataclass
class _Drawing:
    rows: Sequence[Row]
    seed_rows: Sequence[Row]
    notes: Sequence[str]

    @property
    def _cases(self) -> list[str]:
        return list(dict.fromkeys(row["case"] for row in self.rows))

    def by_case(self, name: str) -> Figure:
        """Draw each variant's mean and interval in each case, with a tick for each seed."""
        cases, styles = self._cases, _styles(list(dict.fromkeys(map(_variant, self.rows))))
        per_case = len(styles) + 1
        entries = [style | {"ls": ""} for style in styles.values()]
        if self.seed_rows:
            entries.append({"color": "grey", "marker": "|", "ls": "", "label": "one seed"})
        figure = self._figure(_COLUMN_IN, 0.5 + 0.75 * _LINE_IN * per_case * len(cases), entries)
        axes = figure.subplots()
        for index, (variant, style) in enumerate(styles.items(), start=1):
            own, seeds = (
                [row for row in rows if _variant(row) == variant]
                for rows in (self.rows, self.seed_rows)
            )
            at, seeds_at = (
                [cases.index(row["case"]) + index / per_case for row in rows]
                for rows in (own, seeds)
            )
            mean, low, high = _figures(own, name)
            axes.hlines(at, low, high, style["color"], lw=1)
            each = np.array([row[name] for row in seeds], float)
            axes.plot(each, seeds_at, "|", color=style["color"], ms=5, mew=0.6, alpha=0.7)
            axes.plot(mean, at, **style)[0].set_linestyle("none")
        for border in range(1, len(cases)):
            axes.axhline(border, color="#BBBBBB", lw=0.5)
        axes.set_yticks(np.arange(len(cases)) + 0.5, cases)
        axes.tick_params("y", length=0)
        axes.set(ylim=(len(cases), 0), xlabel=MEANS[name].heading)
        _mark_metric(axes.xaxis, name)
        return figure

    def against(self, name: str, sweep: Sweep) -> Figure:
        """Draw a metric against a parameter, in a panel for each case. Others lie level."""
        lines: dict[Variant, list[Row]] = {}
        for row in self.rows:
            rest = sweep.members.get(row["controller"], [row["controller"]])[0]
            is_level = row["controller"] not in sweep.members
            # The same controller may also fly with this parameter left at its default.
            if is_level and any(rest == other for other, _ in sweep.members.values()):
                rest = f"{rest}()"
            lines.setdefault(Variant(rest, row["shield"]), []).append(row)
        styles, cases = _styles(list(lines)), self._cases
        for variant, own in lines.items():
            styles[variant] |= {} if own[0]["controller"] in sweep.members else {"marker": ""}
        columns = 1 if len(cases) <= 2 else 2
        count = math.ceil(len(cases) / columns)
        figure = self._figure(columns * _COLUMN_IN, 0.4 + 1.6 * count, list(styles.values()))
        for index, case in enumerate(cases, start=1):
            axes = figure.add_subplot(count, columns, index)
            places = _mark_parameter(axes, sweep)
            for variant, own in lines.items():
                shown = [row for row in own if row["case"] == case]
                _draw_line(axes, shown, name, places, styles[variant])
            axes.set(ylabel=fill(MEANS[name].heading, 20))
            axes.set_title(case, fontsize=PANEL_PT)
            if index > len(cases) - columns:
                axes.set_xlabel(sweep.parameter)
            _mark_metric(axes.yaxis, name)
        return figure

    def _figure(self, width_in: float, plot_in: float, entries: list[dict[str, Any]]) -> Figure:
        """Return a figure with room for a plot this high, above its legend and notes."""
        note = "\n".join(fill(label(own, _LONGEST_LABEL), _LINE_LETTERS) for own in self.notes)
        longest = max(len(entry["label"]) for entry in entries)
        columns = max(int(width_in / _COLUMN_IN * (_LINE_LETTERS + 6) / (longest + 8)), 1)
        wrapped = sum(entry["label"].count("\n") for entry in entries) + note.count("\n")
        figure = new_figure(
            width_in, plot_in + _LINE_IN * (math.ceil(len(entries) / columns) + wrapped + 2)
        )
        figure.legend(
            # Given apart from their lines, labels show even if they begin with an underscore.
            [Line2D([], [], **entry) for entry in entries],
            [entry["label"] for entry in entries],
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            title=note,
            fontsize=PANEL_PT - 1,
            title_fontsize=PANEL_PT - 1,
        )
        return figure


def _draw_line(
    axes: Axes, rows: list[Row], name: str, places: dict[str, float], style: dict[str, Any]
) -> None:
    if rows[0]["controller"] in places:
        rows = sorted(rows, key=lambda row: places[row["controller"]])
        at, (mean, low, high) = [places[row["controller"]] for row in rows], _figures(rows, name)
        axes.errorbar(
            at, mean, [mean - low, high - mean], elinewidth=0.6, capsize=2, zorder=3, **style
        )
        return
    mean, low, high = _figures(rows, name)[:, 0]
    if np.isfinite(high):
        axes.axhspan(low, high, color=style["color"], alpha=0.08, lw=0)
    if np.isfinite(mean):
        axes.plot([0, 1], [mean, mean], transform=axes.get_yaxis_transform(), **style)


def _mark_parameter(axes: Axes, sweep: Sweep) -> dict[str, float]:
    """Give a panel the axis of a parameter, and return each swept controller's place on it."""
    values = {name: value for name, (_, value) in sweep.members.items()}
    if not sweep.is_numeric:
        texts = list(dict.fromkeys(map(str, values.values())))
        axes.set_xticks(range(len(texts)), [fill(label(text), 12) for text in texts])
        return {name: texts.index(str(value)) for name, value in values.items()}
    numbers = sorted(set(values.values()))
    if numbers[0] > 0 and numbers[-1] > _LOG_RATIO * numbers[0]:
        axes.set_xscale("log")
    elif len(numbers) <= _MOST_TICKS and np.allclose(np.diff(numbers, 2), 0):
        axes.set_xticks(numbers)
    return values


def _mark_metric(axis: Axis, name: str) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if MEANS[name].kind != "amount":
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 8):g}%")
    axis.grid(color="#E5E5E5", lw=0.5)
    axis.axes.spines[["top", "right"]].set_visible(False)
