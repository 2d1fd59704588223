"""Regenerating the results page: its text stays, and its tables are measured again."""

from pathlib import Path

from benchmarks import flying, learning, paper_setting, passing, robustness, schedule, services
from benchmarks.cells import Row, with_table
from benchmarks.heights import heights
from benchmarks.hills import hostile_hills
from benchmarks.hostile import hostile, hostile_cylinders, hostile_disturbed, hostile_unlike
from benchmarks.measurements import Measurements, Table, cities
from benchmarks.rush_hour import traffic
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_sim.report.tables import write_json
from uav_sim.support.output import SETTINGS_FILE, new_folder, write_settings

PAGE = Path(__file__).parent.parent / "docs" / "results.md"

TABLES = {
    table.rows.__name__.replace("_", "-"): table
    for table in (
        *flying.TABLES,
        *learning.TABLES,
        *passing.TABLES,
        Table(hostile),
        Table(hostile_cylinders),
        Table(hostile_hills),
        Table(heights),
        *schedule.TABLES,
        *paper_setting.TABLES,
        *robustness.TABLES,
        Table(hostile_disturbed),
        Table(traffic),
        Table(hostile_unlike),
        *map(Table, (services.power, services.batteries, services.hubs)),
    )
}


def regenerate(names: list[str], most_episodes: int | None, out: Path | None, resume: bool) -> None:
    if resume and not (out and (out / SETTINGS_FILE).exists()):
        raise InputError("--resume needs the --out of an earlier benchmark")
    folder = out if out and resume else new_folder(out, "papers")
    write_settings(folder, Settings(), seed=0)
    measured = Measurements(folder, most_episodes, [TABLES[name] for name in names])
    page = PAGE.read_text(encoding="utf-8")
    measured_rows: dict[str, list[Row]] = {}
    for name in names:
        if not (rows := list(TABLES[name].rows(measured))):
            print(f"{name}: not measured; UAV_TEST_CITIES or UAV_TEST_WORLD lacks its files")
            continue
        page, measured_rows[name] = with_table(page, name, rows), rows
        (folder / PAGE.name).write_text(page, encoding="utf-8")
        write_json(folder / "result.json", {"cities": list(cities()), "tables": measured_rows})
    print(f"Measured in {', '.join(cities())}. The page is {folder / PAGE.name}")
