"""Measuring the rows, and writing them for people and programs."""

import platform
import re
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks.speed import (
    environment,
    features,
    first_minute,
    flights,
    graph,
    importing,
    paths,
    scaling,
    stepping,
    traffic,
    updates,
)
from benchmarks.speed.contest import measure
from uav_core import __version__
from uav_core.city.catalogue import BUNDLED, load_city
from uav_core.settings import Settings
from uav_core.support.cores import usable_cores
from uav_sim.report.tables import write_json
from uav_sim.support.output import new_folder, write_settings

ROWS = {
    row.name: row
    for row in (
        *paths.ROWS,
        flights.CLOSED_LOOP,
        flights.AVOIDANCE,
        *traffic.ROWS,
        stepping.ROW,
        *graph.ROWS,
        updates.ROW,
        importing.ROW,
        flights.TWO_CORES,
    )
}
NAMES = [*ROWS, *first_minute.STARTS, features.NAME, *scaling.LIMITS]

# A ratio is printed with the ways in which its two sides do unlike work.
UNLIKE = {
    "shortest-path": "Both grids are built beforehand, and ours also holds distances to walls",
    "shortest-path-python": "The same, and the peer is plain Python",
    "planner-exact": "Both are exact, but ours has four costs, builds its grid, and smooths",
    "planner": "Ours is weighted A* with four costs, so not exact; the peer seeks the shortest",
    "ompl": "Ours has four costs and rounds corners; OMPL seeks length alone, to within 5%",
    "bluesky": "Ours takes ten steps a second, among buildings; BlueSky takes one, in open air",
    "bluesky-sparse": "The same, with a fifth of the traffic",
    "env-step": "One of our five UAVs is the agent, and all five of VMAS's are. No episode ends",
    "closed-loop": "Different simulations: ours is 3D in a city, the peer's 2D with lidar",
    "avoidance": "Different methods: ours is 3D and limits acceleration, RVO2 is 2D and does not",
    "ros-graph": "The other side computes nothing: it is a ceiling, and no rival",
    "ros-graph-one-process": "The same",
    "td3": "Updates alone, on the CPU",
    "import": "Ours also mends outlines and estimates heights",
    "two-cores": "Nothing",
}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _line(row: dict[str, Any], own: dict[str, Any]) -> list[str]:
    target = f"{row['target']:g}×" if row["target"] else ""
    first = [f"`{row['name']}`", target] if own is row else ["", ""]
    if own["ratio"] is None:
        return [*first, "not measured"]
    ratio, low, high, in_all = (_number(own[f"ratio{n}"]) for n in ("", "_low", "_high", "_in_all"))
    sides = (
        f"{side['side']}: {_number(side['rate'])} {row['unit']}/s, {side['peak_mb']:,.0f} MB"
        for side in (own, row["peer"])
    )
    unlike = UNLIKE[row["name"]] if own is row else ""
    is_missed = own is row and row["ratio"] < (row["target"] or 0)
    return [
        *first,
        f"{ratio}×{', missed' * is_missed}",
        f"{low} to {high}",
        f"{in_all}×",
        *sides,
        unlike,
    ]


def _start_line(start: dict[str, Any]) -> list[str]:
    first = [f"`{start['name']}`", start["what"], f"{start['target']}×"]
    if start["ratio"] is None:
        return [*first, "not measured"]
    verdict = f"{start['ratio']:.3g}×{', missed' * (start['ratio'] < start['target'])}"
    return [*first, verdict, f"{start['seconds']:.0f} s", f"{start['released_seconds']:.0f} s"]


def _feature_line(feature: dict[str, Any]) -> list[str]:
    first = [feature["name"], feature["interface"], f"{feature['small']:,} {feature['unit']}"]
    if "not_measured" in feature:
        return [*first, "not measured"]
    (small_s, large_s), (small_mb, large_mb) = feature["seconds"], feature["peak_mb"]
    times = (large_s / small_s, large_mb / small_mb)
    growths = [f"{own:.1f}×{', missed' * (own > features.MOST_GROWTH)}" for own in times]
    return [*first, f"{small_s:.2g}", f"{large_s:.3g}", growths[0], f"{large_mb:,.0f}", growths[1]]


def _limit_line(limit: dict[str, Any]) -> list[str]:
    figures = (f"{limit[name]:.3g}{limit['unit']}" for name in ("limit", "value"))
    return [f"`{limit['name']}`", limit["what"], *figures]


_HEADINGS = {
    "rows": "Row, Target, Median, Quartiles, In all, Ours, Against, Unlike in",
    "starts": "Row, What, Target, Faster by, Now, Release 0.1.0",
    "features": "Feature, Through, Small input, Small (s), Tenfold (s), Time, Tenfold (MB), Memory",
    "limits": "Row, What, Limit, Measured",
}
_LINES = {"starts": _start_line, "features": _feature_line, "limits": _limit_line}


def tables(results: dict[str, list[dict[str, Any]]]) -> str:
    """Return a table for each kind of result, and the reasons for what is not measured."""
    lines = {kind: list(map(line, results.get(kind, []))) for kind, line in _LINES.items()}
    rows = results.get("rows", [])
    lines["rows"] = [_line(row, own) for row in rows for own in (row, *row.get("also", ()))]
    texts = [
        tabulate(lines[kind], headings.split(", "), "github", disable_numparse=True)
        for kind, headings in _HEADINGS.items()
        if lines[kind]
    ]
    missing = (own for kind in results.values() for own in kind if "not_measured" in own)
    texts += [f"`{own['name']}` is not measured: {own['not_measured']}" for own in missing]
    return "\n\n".join(texts) + "\n"


def measure_all(names: list[str], city: str, out: Path | None) -> None:
    load_city(city)  # refuse a bad one at once
    city = city if city in BUNDLED else str(Path(city).expanduser().resolve())
    folder = new_folder(out, "speed")
    write_settings(folder, Settings(), seed=0)
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {"processor": next(iter(models), platform.machine()), "cores": usable_cores()}
    peers = {name: packages[-1] for name, packages in environment.PEERS.items()}
    about = {"version": __version__, "city": Path(city).name, **machine, "peers": peers}
    results: dict[str, list[dict[str, Any]]] = {kind: [] for kind in _HEADINGS}
    for name in names:
        print(f"Measuring {name}", flush=True)
        if name in ROWS:
            results["rows"].append(measure(ROWS[name], city))
        elif name in first_minute.STARTS:
            results["starts"].append(first_minute.measure(name))
        elif name == features.NAME:
            results["features"] = features.measure()
        else:
            results["limits"].append(scaling.measure(name))
        write_json(folder / "result.json", about | results)
    (folder / "table.md").write_text(tables(results), encoding="utf-8")
    print(f"\n{tables(results)}\nResults: {folder / 'result.json'}")
