"""`uav benchmark outside`: measuring each table of the page on other people's benchmarks."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.cells import Row, with_table
from benchmarks.outside import moving_ai, swarm_rows, vienna
from benchmarks.outside.quadrotors import quadrotor_rows
from benchmarks.outside.swarms import TRIALS
from benchmarks.outside.vienna_scenario import DENSITIES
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
NAMES = (*TABLES, "vienna")


def measure_outside(
    names: list[str],
    data: Path | None,
    trials: int,
    out: Path | None,
    world: Path | None = None,
    densities: Sequence[str] = DENSITIES,
) -> None:
    """Measure these tables into copies of their pages.

    `data` holds the benchmarks' own files, and `world` the folder of Vienna's.
    """
    for given in (data, world and "vienna" in names and world / "vienna"):
        if given and not given.is_dir():
            raise InputError(f"{given}: there is no such folder")
    folder = new_folder(out, "outside")
    measured: dict[str, list[Row]] = {}
    if others := [name for name in names if name in TABLES]:
        measured |= _measure_page(others, data, trials, folder)
    if "vienna" in names:
        measured |= _measure_vienna(world, densities, folder)
    write_json(folder / "result.json", {"tables": measured})


def _measure_vienna(
    world: Path | None, densities: Sequence[str], folder: Path
) -> dict[str, list[Row]]:
    if not world:
        print("vienna: not measured. It needs its files; see --world")
        return {}
    measured = vienna.measure(world / "vienna", densities, folder / "vienna")
    page = vienna.PAGE.read_text(encoding="utf-8")
    for name, rows in measured.items():
        page = with_table(page, name, rows)
    (folder / vienna.PAGE.name).write_text(page, encoding="utf-8")
    print(f"Where Vienna's rules differ, see {folder / vienna.PAGE.name}")
    return measured


def _measure_page(
    names: list[str], data: Path | None, trials: int, folder: Path
) -> dict[str, list[Row]]:
    page = PAGE.read_text(encoding="utf-8")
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
    print(f"Published figures are in brackets. Where the rules differ, see {folder / PAGE.name}")
    return measured
