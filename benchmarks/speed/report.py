"""Measuring the rows, and writing them for people and programs."""

import platform
import re
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks.speed import environment, flights, graph, importing, paths, scaling, updates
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
        *graph.ROWS,
        updates.ROW,
        importing.ROW,
        flights.TWO_CORES,
    )
}
NAMES = [*ROWS, *scaling.LIMITS]

# A ratio is printed with the ways in which its two sides do unlike work.
UNLIKE = {
    "shortest-path": "Both grids are built beforehand, and ours also holds distances to walls",
    "shortest-path-python": "The same, and the peer is plain Python",
    "planner-exact": "Both are exact, but ours has four costs, builds its grid, and smooths",
    "planner": "Ours is weighted A* with four costs, so not exact; the peer seeks the shortest",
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
    first = [f"`{row['name']}`", f"{row['target']:g}×"] if own is row else ["", ""]
    if own["ratio"] is None:
        return [*first, "not measured"]
    ratio, low, high, in_all = (_number(own[f"ratio{n}"]) for n in ("", "_low", "_high", "_in_all"))
    sides = (
        f"{side['side']}: {_number(side['rate'])} {row['unit']}/s, {side['peak_mb']:,.0f} MB"
        for side in (own, row["peer"])
    )
    unlike = UNLIKE[row["name"]] if own is row else ""
    is_missed = own is row and row["ratio"] < row["target"]
    return [
        *first,
        f"{ratio}×{', missed' * is_missed}",
        f"{low} to {high}",
        f"{in_all}×",
        *sides,
        unlike,
    ]


def tables(rows: list[dict[str, Any]], limits: list[dict[str, Any]]) -> str:
    lines = [_line(row, own) for row in rows for own in (row, *row.get("also", ()))]
    headings = ["Row", "Target", "Median", "Quartiles", "In all", "Ours", "Against", "Unlike in"]
    kept = [
        [
            f"`{own['name']}`",
            own["what"],
            *(f"{own[n]:.3g}{own['unit']}" for n in ("limit", "value")),
        ]
        for own in limits
    ]
    parts = ((lines, headings), (kept, ["Row", "What", "Limit", "Measured"]))
    texts = [tabulate(own, names, "github", disable_numparse=True) for own, names in parts if own]
    texts += [f"`{r['name']}` is not measured: {r['not_measured']}" for r in rows if not r["ratio"]]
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
    rows, limits = [], []
    for name in names:
        print(f"Measuring {name}", flush=True)
        if name in ROWS:
            rows.append(measure(ROWS[name], city))
        else:
            limits.append(scaling.measure(name))
        write_json(folder / "result.json", about | {"rows": rows, "limits": limits})
    (folder / "table.md").write_text(tables(rows, limits), encoding="utf-8")
    print(f"\n{tables(rows, limits)}\nResults: {folder / 'result.json'}")
