"""Run ./uav benchmark --help."""

import os
import sys
from pathlib import Path

from benchmarks.faults import fly_schedules
from benchmarks.fleet import fly_fleet
from benchmarks.learners import RUNS, train_all
from benchmarks.liveness import TASKS_A_WORLD, fly_worlds
from benchmarks.outside.report import NAMES as OUTSIDE_TABLES
from benchmarks.outside.report import measure_outside
from benchmarks.outside.swarms import TRIALS
from benchmarks.outside.vienna_scenario import DENSITIES
from benchmarks.papers import TABLES, regenerate
from benchmarks.speed.report import NAMES, measure_all
from benchmarks.tuning import tune
from uav_core.city.catalogue import DEFAULT_CITY
from uav_core.support import limits
from uav_sim.cli import Parser, exit_status, ranged


def main() -> int:
    parser = Parser(prog="uav benchmark", description="Regenerate the measured figures.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    speed = commands.add_parser("speed", help="measure the suite beside its peers")
    speed.add_argument("--row", action="append", choices=NAMES, help="measure only this row")
    speed.add_argument("--city", default=DEFAULT_CITY, help="where to plan and fly")
    speed.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under runs/")
    papers = commands.add_parser("papers", help="measure docs/results.md again, without training")
    papers.add_argument("--table", action="append", choices=TABLES, help="measure only this table")
    papers.add_argument(
        "--episodes",
        type=ranged(int, 2, limits.EPISODES),
        metavar="N",
        help="at most, for a quick look",
    )
    papers.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under runs/")
    papers.add_argument("--resume", action="store_true", help="keep what --out has measured so far")
    tuning = commands.add_parser("tune", help="search a rule-based controller's settings")
    tuning.add_argument("controller", choices=("teacher", "orca"))
    learners = commands.add_parser("learners", help="train the scheduled-flight learners again")
    learners.add_argument("--out", type=Path, required=True, metavar="DIR", help="it resumes there")
    learners.add_argument("--run", action="append", choices=RUNS, metavar="NAME", help="only this")
    learners.add_argument("--workers", type=ranged(int, 1, 1000), default=2, metavar="N")
    fleet = commands.add_parser("fleet", help="fly 100 UAVs over ROS, and watch time and memory")
    fleet.add_argument("--minutes", type=ranged(float, 1, 240), default=60, help="simulated")
    faults = commands.add_parser("faults", help="kill and pause nodes at seeded times")
    faults.add_argument("--schedules", type=ranged(int, 1, 10**5), default=200, metavar="N")
    faults.add_argument("--seed", type=ranged(int, 0, 2**31), default=0, help="of the first")
    outside = commands.add_parser("outside", help="fly other people's benchmarks, by their rules")
    outside.add_argument("--table", action="append", choices=OUTSIDE_TABLES, help="only this one")
    outside.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("UAV_TEST_PEERS"),
        metavar="DIR",
        help="their files; default: UAV_TEST_PEERS",
    )
    outside.add_argument(
        "--world",
        type=Path,
        default=os.environ.get("UAV_TEST_WORLD"),
        metavar="DIR",
        help="what holds the folder vienna; default: UAV_TEST_WORLD",
    )
    outside.add_argument("--density", action="append", choices=DENSITIES, help="of Vienna's")
    outside.add_argument("--trials", type=ranged(int, 1, TRIALS), default=TRIALS, metavar="N")
    outside.add_argument(
        "--out", type=Path, metavar="DIR", help="default: a new folder under runs/"
    )
    liveness = commands.add_parser(
        "liveness", help="fly seeded tasks with lanes, pads and intruders"
    )
    liveness.add_argument(
        "--worlds",
        type=ranged(int, 1, 10**5),
        default=200,
        metavar="N",
        help=f"of {TASKS_A_WORLD} tasks each",
    )
    liveness.add_argument("--seed", type=ranged(int, 0, 2**31), default=2000, help="of the first")
    options = parser.parse_args()
    if options.command == "liveness":
        return int(fly_worlds(range(options.seed, options.seed + options.worlds)) > 0)
    if options.command == "faults":
        return int(fly_schedules(range(options.seed, options.seed + options.schedules)) > 0)
    if options.command == "speed":
        measure_all(list(dict.fromkeys(options.row or NAMES)), options.city, options.out)
    elif options.command == "outside":
        names = options.table or list(OUTSIDE_TABLES)
        densities = list(dict.fromkeys(options.density or DENSITIES))
        measure_outside(names, options.data, options.trials, options.out, options.world, densities)
    elif options.command == "tune":
        tune(options.controller)
    elif options.command == "fleet":
        fly_fleet(options.minutes)
    elif options.command == "learners":
        train_all(options.run or list(RUNS), options.out, options.workers)
    else:
        regenerate(options.table or list(TABLES), options.episodes, options.out, options.resume)
    return 0


if __name__ == "__main__":
    sys.exit(exit_status(main))
