"""Vienna: Metropolis 2's five densities, each flown by `uav run` and judged from its bag."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import orjson

from benchmarks.cells import Row
from benchmarks.outside import vienna_scenario
from benchmarks.outside.vienna_judge import Separation, judged, states_of
from benchmarks.outside.vienna_scenario import ACROSS_M, VERTICAL_M, Intention
from uav_core.bag.writer import BAG_FOLDER
from uav_core.support.errors import InputError

PAGE = Path(__file__).parents[2] / "docs" / "vienna.md"
TABLES = ("vienna", "vienna-published", "vienna-cost")

# Medians of nine repetitions, from the project's plots: centralised, hybrid and decentralised.
_PUBLISHED_LOSSES = {
    "very_low": (150, 74, 92),
    "low": (510, 219, 419),
    "medium": (933, 349, 1012),
    "high": (1789, 522, 1981),
    "ultra": (2936, 915, 3329),
}
_CONCEPTS = {"1": "Centralised", "2": "Hybrid", "3": "Decentralised"}
_COMPARED = "very_low"  # the one file whose own results were published


class Run(NamedTuple):
    """One density's flights, as they were asked for and as they went, and what the command took."""

    intentions: list[Intention]
    flights: list[dict[str, Any]]  # as in result.json
    separation: Separation
    wall_s: float
    processor_s: float
    memory_bytes: int
    bag_bytes: int

    @property
    def arrived(self) -> list[tuple[Intention, dict[str, Any]]]:
        """Both records of each flight that reached its goal."""
        both = zip(self.intentions, self.flights, strict=True)
        return [(asked, flown) for asked, flown in both if flown["outcome"] == "arrived"]

    @property
    def delay_s(self) -> float:
        """The mean delay on the ground, of all flights that took off."""
        return fmean(own["delay_s"] for own in self.flights if own["delay_s"] is not None)


def measure(data: Path, densities: Sequence[str], folder: Path) -> dict[str, list[Row]]:
    """Write the scenarios into a new folder, fly them there, and return the page's tables."""
    folder.mkdir()
    city, runs = vienna_scenario.write_city(data, folder), {}
    for density in densities:
        intentions, scenario = vienna_scenario.read_demand(data, density), folder / density
        vienna_scenario.write_scenario(city, intentions, scenario.with_suffix(".yaml"))
        runs[density] = _flown(intentions, scenario.with_suffix(".yaml"), scenario)
    tables = (
        [_outcome_row(density, run) for density, run in runs.items()],
        _published_rows(data, runs[_COMPARED]) if _COMPARED in runs else [],
        list(map(_cost_row, runs.values())),
    )
    return dict(zip(TABLES, tables, strict=True))


def _flown(intentions: list[Intention], scenario: Path, out: Path) -> Run:
    command = [sys.executable, "-m", "uav_sim", "run", scenario, "--engine", "direct", "--out", out]
    began_s = time.monotonic()
    with subprocess.Popen(command) as process:  # type: ignore[arg-type]
        usage = os.wait4(process.pid, 0)[2]
    wall_s, bag = time.monotonic() - began_s, out / BAG_FOLDER
    if not (out / "result.json").exists():
        raise InputError(f"{scenario}: it could not be flown")
    return Run(
        intentions,
        orjson.loads((out / "result.json").read_bytes())["flights"],
        judged(states_of(bag), ACROSS_M, VERTICAL_M),
        wall_s,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        sum(file.stat().st_size for file in bag.iterdir()),
    )


def _outcome_row(density: str, run: Run) -> Row:
    arrived, published = run.arrived, " / ".join(f"{n:,}" for n in _PUBLISHED_LOSSES[density])
    return {
        "Flights": f"{len(run.flights):,}",
        "Losses of separation": f"{run.separation.losses} ({published})",
        "Nearest (m)": f"{run.separation.nearest_m:.1f}",
        "Arrived": f"{len(arrived):,}, {len(arrived) / len(run.flights):.2%}",
        "Ground delay (s)": f"{run.delay_s:.1f}",
        "Flight time (s)": f"{fmean(flown['flight_s'] for _, flown in arrived):.0f}",
        "Distance (m)": f"{fmean(flown['distance_m'] for _, flown in arrived):,.0f}",
        "Straight line (m)": f"{fmean(asked.straight_m for asked, _ in arrived):,.0f}",
    }


def _weight(intention: Intention) -> int:
    """Return a flight's weight in the published sums PRI1 and PRI2."""
    return 1 << (intention.priority - 1)


def _published_rows(data: Path, run: Run) -> list[Row]:
    """Return our figures over theirs, for the very same flights."""
    weights = sum(map(_weight, run.intentions))

    def row(name: str, losses: int, arrived: int, delay_s: float, *sums: float) -> Row:
        time_s, distance_m = (f"{own / weights:,.0f}" if own else "–" for own in sums)
        return {
            "Concept": name,
            "Losses of separation": str(losses),
            "Arrived": f"{arrived:,}",
            "Ground delay (s)": f"{delay_s:.1f}",
            "Weighted flight time (s)": time_s,
            "Weighted distance (m)": distance_m,
        }

    sums = (sum(_weight(a) * f[key] for a, f in run.arrived) for key in ("flight_s", "distance_m"))
    rows = [row("Ours", run.separation.losses, len(run.arrived), run.delay_s, *sums)]
    with (data / f"metrics_{_COMPARED}_40_0.csv").open(encoding="utf-8", newline="") as file:
        theirs = {own["Scenario_name"]: own for own in csv.DictReader(file)}
    for number, name in _CONCEPTS.items():
        own = theirs[f"{number}_{_COMPARED}_40_0_"]
        figures = (float(own[key]) for key in ("EFF6", "PRI1", "PRI2"))
        rows.append(row(name, int(own["SAF2"]), int(own["#Succeful_aircraft_number"]), *figures))
    return rows


def _cost_row(run: Run) -> Row:
    return {
        "Flights": f"{len(run.flights):,}",
        "UAV-steps (million)": f"{run.separation.uav_steps / 1e6:.1f}",
        "Wall time (s)": f"{run.wall_s:.0f}",
        "Processor time (s)": f"{run.processor_s:.0f}",
        "Peak memory (MB)": f"{run.memory_bytes / 1e6:,.0f}",
        "Bag (MB)": f"{run.bag_bytes / 1e6:,.0f}",
        "Bytes a UAV-step": f"{run.bag_bytes / run.separation.uav_steps:.1f}",
    }
