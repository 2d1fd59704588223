"""`uav benchmark outside`: measuring each table of the page on other people's benchmarks."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.cells import Row, with_table
from benchmarks.outside import moving_ai, swarm_rows
from benchmarks.outside.quadrotors import quadrotor_rows
from benchmarks.outside.swarms import TRIALS
from uav_core.support.errors import InputError
from uav_sim.report.tables import write_json
from uav_sim.support.output import new_folder

PAGE = Path(__file__).parents[2] / "docs" / "other-benchmarks.md"


def _moving_ai_rows(data: Path, trials: int) -> Iterator[Row]:
    for own in moving_ai.figures(data, moving_ai.VOXEL_QUERIES * trials // TRIALS):
        yield {
            "Map": own.name,
            "Cell (m)": f"{own.cell_m:g}",
            "Solved": f"{own.solved:,} of {own.queries:,}",
            "Mean length over the optimal": f"{own.mean_length:.3f}",
            "Worst": f"{own.worst_length:.3f}",
            "A query (ms)": f"{1000 * own.query_s:.0f}",
        }


def _rotorpy_rows(data: Path, _: int) -> Iterator[Row]:
    for own in quadrotor_rows(data):
        yield {
            "Flight": own["case"],
            "Arrived": f"{own['arrived']} of {own['flights']}",
            "Furthest off the setpoint (m)": f"{own['off_plan_m']:.3f}",
            "Rules broken": ", ".join(own["faults"]) or "none" if "faults" in own else "–",
        }


TABLES: dict[str, Callable[[Any, int], Iterator[Row]]] = {
    "dlsc": swarm_rows.dlsc_rows,
    "lsc": swarm_rows.lsc_rows,
    "rmader": swarm_rows.rmader_rows,
    "mapf": swarm_rows.mapf_rows,
    "moving-ai": _moving_ai_rows,
    "rotorpy": _rotorpy_rows,
}


def measure_outside(names: list[str], data: Path | None, trials: int, out: Path | None) -> None:
    """Measure these tables into a copy of the page. `data` holds the benchmarks' own files."""
    if data and not data.is_dir():
        raise InputError(f"{data}: there is no such folder")
    folder, page = new_folder(out, "outside"), PAGE.read_text(encoding="utf-8")
    measured: dict[str, list[Row]] = {}
    for name in names:
        rows = list(TABLES[name](data, trials)) if data or name == "rmader" else []
        if rows:
            page, measured[name] = with_table(page, name, rows), rows
        else:
            print(
                f"{name}: not measured. It needs {'RotorPy' if data else 'its files; see --data'}"
            )
    for name in TABLES.keys() - measured.keys():  # the copy shows only what this run measured
        page = with_table(page, name, [])
    (folder / PAGE.name).write_text(page, encoding="utf-8")
    write_json(folder / "result.json", {"tables": measured})
    print(f"Published figures are in brackets. Where the rules differ, see {folder / PAGE.name}")
