"""A capacity study's answer: result.json, curve.csv, a page with the curve, and a summary."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from uav_core import __version__
from uav_core.support.disk import write_file
from uav_sim.capacity.search import MOST_FAILED, Rate
from uav_sim.capacity.trials import IN_THE_AIR, Cause, Study
from uav_sim.report.figures import PANEL_IN, data_uri, new_figure, panel_type, rendered
from uav_sim.report.pages import PAGE_FILE, write_page
from uav_sim.report.tables import write_csv, write_json
from uav_sim.report.wording import hold_words
from uav_sim.views.colours import DANGER

_CAUSES = {
    "pads": "the pads",
    "fleet": "the fleet",
    "charging": "charging or swapping batteries",
    "no_fly": "closed zones",
    IN_THE_AIR: "traffic in the air",
}
_MOST_CAUSES = 6
_SHOWN_LIMITS = 3.0  # the chart's height, in limits of delay


def _number(value: float, digits: int = 2) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def _cause_words(cause: Cause) -> str:
    words = _CAUSES.get(cause[0]) or hold_words(cause[0])
    return f"{words} at '{cause[1]}'" if cause[1] else words


def row_of(rate: Rate, limit_s: float) -> dict[str, Any]:
    """Return one point of the curve."""
    flights, delay_s = max(rate.total("flights"), 1), rate.delay_s

    def mean(field: str) -> float | None:
        return _number(sum(getattr(own, field) * own.flights for own in rate.trials) / flights)

    return {
        "per_hour": rate.per_hour,
        "mean_delay_s": _number(delay_s.value),
        "mean_delay_s_low": _number(delay_s.low),
        "mean_delay_s_high": _number(delay_s.high),
        "ground_delay_s": mean("ground_delay_s"),
        "urgent_wait_s": _number(np.fmax.reduce([own.urgent_wait_s for own in rate.trials])),
        "energy_wh": mean("energy_wh"),
        **{name: rate.total(name) for name in ("flights", "grounded", "failed", "crashed")},
        "cut_short": bool(rate.total("is_cut")),
        "carried": rate.is_carried(limit_s),
    }


def row_words(row: dict[str, Any]) -> str:
    """Return a line on one point of the curve."""
    if not row["flights"]:
        return f"{row['per_hour']:7.4g} an hour: no flight could fly"
    delay = f"{'over ' * row['cut_short']}{row['mean_delay_s']:.1f} s"
    if row["mean_delay_s_low"] is not None and not row["cut_short"]:
        delay += f" ({row['mean_delay_s_low']:.1f} to {row['mean_delay_s_high']:.1f})"
    failed = f", and {row['failed']} of {row['flights']} flights failed" * bool(row["failed"])
    return f"{row['per_hour']:7.4g} an hour: mean delay {delay}{failed}"


def document(study: Study, rates: Sequence[Rate], seeds: Sequence[int]) -> dict[str, Any]:
    """Return the content of result.json."""
    limit_s, spec = study.limit_s, study.mission.spec
    rows = [row_of(rate, limit_s) for rate in rates]
    over = next((rate for rate in rates if not rate.is_carried(limit_s)), None)
    causes_s = (over or rates[-1]).causes_s
    total_s = sum(seconds for _, seconds in causes_s)
    causes = [
        {"cause": _cause_words(cause), "share": round(seconds / total_s, 3)}
        for cause, seconds in causes_s[:_MOST_CAUSES]
    ]
    carried = [rate for rate in rates if rate.is_carried(limit_s)]
    sure = [rate.per_hour for rate in carried if rate.delay_s.high <= limit_s]
    beyond = [r.per_hour for r in rates if r not in carried and not r.delay_s.low <= limit_s]
    return {
        "version": __version__,
        "controller": spec.controller,
        "plan_departures": spec.settings.departures.enabled,
        "seeds": list(seeds),
        "delay_limit_s": limit_s,
        "capacity_per_hour": carried[-1].per_hour if carried else 0.0,
        "capacity_per_hour_low": max(sure, default=0.0),
        "capacity_per_hour_high": min(beyond, default=None),
        "bottleneck": _bottleneck(over, causes, limit_s),
        "causes": causes,
        "rows": rows,
    }


def _bottleneck(over: Rate | None, causes: list[dict[str, Any]], limit_s: float) -> str:
    if not over:
        return "none, up to the most flights that a run may have"
    if not over.total("flights"):
        return "the wind or the batteries, which ground every flight"
    if (over.delay_s.value <= limit_s and not over.total("is_cut")) or not causes:
        return f"flights that crash, or over {MOST_FAILED:.0%} that do not arrive"
    return str(causes[0]["cause"])


def headline(result: dict[str, Any]) -> list[str]:
    """Return the answer, in a few sentences."""
    low, high = result["capacity_per_hour_low"], result["capacity_per_hour_high"]
    lines = [
        f"Capacity: {result['capacity_per_hour']:,.4g} orders an hour, at a mean delay of at most "
        f"{result['delay_limit_s']:g} s.",
        f"Bottleneck: {result['bottleneck']}.",
    ]
    if result["capacity_per_hour"] and len(result["seeds"]) > 1:
        above = f"under {high:,.4g}" if high else "not bounded above by the rates flown"
        lines.insert(1, f"By the 95% intervals, it is at least {low:,.4g}, and {above}.")
    grounded, flown = (sum(row[name] for row in result["rows"]) for name in ("grounded", "flights"))
    if grounded:
        lines.append(
            f"Wind or battery grounded {grounded / (grounded + flown):.1%} of the flights. They "
            "count as orders, but were not delivered; 'uav run' says why."
        )
    return lines


def write_study(folder: Path, title: str, result: dict[str, Any]) -> None:
    """Write a study's files into a folder."""
    with panel_type():
        figure = _curve(result)
        write_file(folder / "curve.png", rendered(figure, "png", 200))
        values = {"title": title, "headline": headline(result), "curve": data_uri(figure)}
    write_csv(folder / "curve.csv", result["rows"])
    write_page(folder / PAGE_FILE, "capacity.html", result=result, credit="", **values)
    write_json(folder / "result.json", result)


def _curve(result: dict[str, Any]) -> Figure:
    figure, limit_s = new_figure(PANEL_IN, 2.8), result["delay_limit_s"]
    axes = figure.subplots()
    names = ("per_hour", "mean_delay_s", "mean_delay_s_low", "mean_delay_s_high")
    per_hour, delay_s, low_s, high_s = np.array(
        [[row[name] for row in result["rows"]] for name in names], float
    )
    axes.fill_between(per_hour, low_s, high_s, alpha=0.2, lw=0, label="95% interval")
    axes.plot(per_hour, delay_s, "o-", ms=3, label="mean delay")
    axes.axhline(limit_s, color=DANGER, lw=0.9, label=f"limit, {limit_s:g} s")
    if capacity := result["capacity_per_hour"]:
        axes.axvline(capacity, color="black", ls="--", lw=0.9, label=f"capacity, {capacity:,.4g}")
    axes.set(xlabel="orders an hour", ylabel="delay (s)", ylim=(0, _SHOWN_LIMITS * limit_s))
    axes.set_xlim(left=0)
    axes.legend(loc="upper left", frameon=False)
    return figure
