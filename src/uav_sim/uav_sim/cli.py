"""The `uav` command line. Each command's module is imported only when it runs."""

import argparse
import importlib
import math
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from uav_core import __version__
from uav_core.support import interrupts, limits
from uav_core.support.cores import collect_garbage_rarely
from uav_core.support.errors import BAD_INPUT_STATUS, InputError, message_of
from uav_marl.algorithms import RECIPES
from uav_sim import DEFAULT_SCENARIO
from uav_sim.support.terminal import make_streams_tolerant

_CHECKOUT_COMMANDS = """in a checkout, ./uav also has:
    test      run the tests, or with --quick the fast ones; other arguments go to pytest
    benchmark regenerate the measured figures
    setup     install and build everything, without flying"""


class Parser(argparse.ArgumentParser):
    """An argument parser that takes no abbreviations, and raises InputError on bad usage."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["allow_abbrev"] = False
        super().__init__(*arguments, **options)
        # Otherwise "--start -420,310,25" would be taken for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        """Raise InputError, where argparse would print the usage and exit."""
        raise InputError(f"{message} (see '{self.prog} --help')")


def _numbers(names: str) -> Callable[[str], tuple[float, ...]]:
    def parse(text: str) -> tuple[float, ...]:
        try:
            numbers = tuple(float(part) for part in text.strip("[]() ").split(","))
        except ValueError:
            numbers = ()
        if len(numbers) != len(names.split(",")) or not all(map(math.isfinite, numbers)):
            raise argparse.ArgumentTypeError(f"'{text}' should be the finite numbers {names}")
        return numbers

    return parse


def _place(text: str) -> tuple[float, ...] | dict[str, str]:
    """Read X,Y,Z, or named degrees: lat=51.16,lon=71.43,alt_m=20, or as a scenario has them."""
    if not re.search("[=:]", text):
        return _numbers("X,Y,Z")(text)
    pairs = [re.split("[=:]", part) for part in text.strip("{} ").split(",")]
    named = {pair[0].strip("\"' ").lower(): pair[-1].strip() for pair in pairs if len(pair) == 2}
    if len(named) != len(pairs):
        raise argparse.ArgumentTypeError(f"'{text}' should be as in lat=51.16,lon=71.43,alt_m=20")
    return {"alt_m" if name == "alt" else name: value for name, value in named.items()}


def ranged(kind: type, low: float, high: float) -> Callable[[str], Any]:
    """Return an argparse type that reads an int or a float from `low` to `high`, inclusive."""

    def parse(text: str) -> Any:
        try:
            if low <= kind(text) <= high:
                return kind(text)
        except ValueError:
            pass
        noun = "whole number" if kind is int else "number"
        raise argparse.ArgumentTypeError(f"'{text}' should be a {noun} from {low:,} to {high:,}")

    return parse


def _port(text: str) -> int:
    if not text.lstrip("-").isdigit():
        raise argparse.ArgumentTypeError(f"'{text}' is no port. Name a scenario before --live")
    return ranged(int, 0, 65535)(text)


def _add_settings(parser: Parser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting"
    )


def _add_out(parser: Parser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under runs/")


def _add_seed(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--seed", type=ranged(int, 0, limits.SEED), metavar="N")


def _add_episode(parser: Parser) -> None:
    parser.add_argument(
        "--episode", type=ranged(int, 0, limits.EPISODES), metavar="N", help="of a bag of several"
    )


def _add_preset(parser: Parser) -> None:
    meaning = "paper: as near to its set-up as its text allows; wide: ours, passing as widely"
    parser.add_argument("--preset", choices=("paper", "wide"), help=meaning)


def _add_flying(parser: Parser, engine: str | None, pools_seeds: bool = False) -> None:
    _add_out(parser)
    default = engine or "ros, where it is installed"
    parser.add_argument(
        "--engine", choices=("ros", "direct"), default=engine, help=f"default: {default}"
    )
    parser.add_argument("--no-shield", action="store_true", help="fly without the safety shield")
    _add_seed(seeds := parser.add_mutually_exclusive_group())
    if pools_seeds:
        meaning = "fly the tasks of each, and give intervals across them"
        seeds.add_argument("--seeds", type=_seeds, metavar="N,N", help=meaning)
    _add_settings(parser)


def _add_trajectories(parser: Parser) -> None:
    parser.add_argument(
        "--trajectories", choices=("csv", "parquet", "none"), default="csv", help="default: csv"
    )
    parser.add_argument(
        "--every-s",
        type=ranged(float, 0, limits.DURATION_S),
        metavar="S",
        help="thin the trajectories; 0 is every step, as is the default in all but huge runs",
    )


class _ForTheController(argparse.Action):
    """Keeps an option with the number of controllers before it, since it is the last one's."""

    def __call__(self, parser: Any, options: Any, text: Any, flag: str | None = None) -> None:
        before = len(options.controller) if isinstance(options.controller, list) else 0
        options.parameters = [*options.parameters, (before, flag, text)]


def _add_parameter(parser: Parser, flag: str, form: str, meaning: str) -> None:
    parser.add_argument(
        flag, action=_ForTheController, dest="parameters", default=[], metavar=form, help=meaning
    )


def _add_controller(parser: Parser) -> None:
    parser.add_argument(
        "--controller", metavar="C", help="a built-in name, a weights or .py file, or module:Class"
    )
    _add_parameter(parser, "--param", "NAME=VALUE", "an argument for your controller's constructor")


def _add_capacity(parser: Parser) -> None:
    parser.add_argument("scenario", type=Path, help="a scenario with a demand")
    parser.add_argument(
        "--delay-s",
        type=ranged(float, 0.1, 86_400),
        default=60.0,
        metavar="S",
        help="the mean delay to keep; default: 60",
    )
    parser.add_argument(
        "--seeds",
        type=ranged(int, 1, 1000),
        default=4,
        metavar="N",
        help="for each rate; default: 4",
    )
    for add in (_add_seed, _add_controller, _add_cluster, _add_out, _add_settings):
        add(parser)


def _add_one_flight(parser: Parser, engine: str | None) -> None:
    _add_flying(parser, engine)
    _add_trajectories(parser)
    _add_controller(parser)
    parser.add_argument(
        "--rate",
        type=ranged(float, 0, 10**6),
        default=0.0,
        metavar="X",
        help="multiple of real time; 0, the default, is flat out",
    )
    parser.add_argument(
        "--live",
        type=_port,
        nargs="?",
        const=0,
        metavar="PORT",
        help="watch in a browser on this machine, best with --rate 1; by default on any free port",
    )


def _add_long_work(parser: Parser) -> None:
    parser.add_argument(
        "--resume",
        action="store_true",
        help="carry on in --out, or in the latest folder under runs/",
    )
    _add_cluster(parser)


def _add_cluster(parser: Parser) -> None:
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument(
        "--workers",
        type=ranged(int, 1, limits.WORKERS),
        metavar="N",
        help="start a Dask cluster of N processes on this machine",
    )
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="join this Dask cluster")


def _seeds(text: str) -> list[int]:
    seeds = [ranged(int, 0, limits.SEED)(part) for part in text.split(",")]
    return list(dict.fromkeys(seeds))


def _add_city(parser: Parser) -> None:
    parser.add_argument("--city", help="astana (the default), downtown, valley, or a map file")


def _add_suite(parser: Parser) -> None:
    parser.add_argument(
        "suite",
        metavar="SUITE",
        help="tracking, speed, nominal, stress, crowd, schedule, robustness, intruder, traffic, "
        "or a scenario file",
    )
    _add_city(parser)
    _add_preset(parser)
    parser.add_argument(
        "--split",
        choices=("test", "validation", "training"),
        default="test",
        help="which tasks to draw; tune on validation, never on test (the default)",
    )


def _add_training(parser: Parser) -> None:
    parser.add_argument("algorithm", choices=("td3", "ddpg", "bc", *RECIPES))
    parser.add_argument(
        "--bags",
        type=Path,
        action="append",
        metavar="DIR",
        help="learn from every bag below this folder; by default the teacher is recorded first",
    )
    parser.add_argument(
        "--reward", type=Path, metavar="FILE.py", help="add its functions to the reward, as terms"
    )
    parser.add_argument(
        "--init", metavar="POLICY", help="start from these weights, or built-in ones"
    )
    parser.add_argument("--offline", action="store_true", help="learn from the bags alone")
    parser.add_argument(
        "--city", action="append", help="where to fly; default: the bundled cities, or arenas"
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=ranged(int, 1, 10**9), metavar="N", help="updates in all")
    budget.add_argument("--minutes", type=ranged(float, 0.01, 10**6), metavar="M", help="in all")
    _add_long_work(parser)
    _add_preset(parser)
    seeds = parser.add_mutually_exclusive_group()
    _add_seed(seeds)
    seeds.add_argument(
        "--seeds", type=_seeds, metavar="N,N", help="train these side by side, and keep the best"
    )
    _add_out(parser)
    _add_settings(parser)


def build_parser() -> Parser:
    """Return the parser of `uav` and all its commands."""
    parser = Parser(
        prog="uav",
        description="Fly many UAVs safely through real cities.",
        epilog=_CHECKOUT_COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="fly a scenario, and record and report it")
    run.add_argument("scenario", nargs="?", type=Path, default=DEFAULT_SCENARIO)
    _add_one_flight(run, None)

    city = commands.add_parser("city", help="import a city from a map")
    importing = city.add_subparsers(required=True, metavar="import").add_parser("import")
    importing.add_argument(
        "file",
        nargs="?",
        type=Path,
        help="OSM, GeoJSON, GeoPackage, Shapefile, GeoParquet, CityJSON, KML, CSV with WKT, "
        "or Moving AI's .map or .3dmap",
    )
    importing.add_argument("--place", metavar="NAME", help="download this place")
    importing.add_argument(
        "--bbox",
        type=_numbers("W,S,E,N"),
        metavar="W,S,E,N",
        help="download this box, or crop the file or place to it; in degrees",
    )
    importing.add_argument("--out", type=Path, required=True, metavar="CITY.geojson")
    terrain = importing.add_mutually_exclusive_group()
    terrain.add_argument(
        "--terrain",
        type=Path,
        action="append",
        metavar="DEM",
        help="a .hgt tile or GeoTIFF of the ground's heights; give it once for each file",
    )
    terrain.add_argument("--no-terrain", action="store_true", help="make the ground flat")
    importing.add_argument("--terrain-unit", choices=["m", "ft"], help="of the terrain's heights")
    importing.add_argument(
        "--without", choices=["trees", "wire"], action="append", help="leave this kind out"
    )
    importing.add_argument("--cuboids", action="store_true", help="use bounding boxes as outlines")
    importing.add_argument("--height-column", metavar="NAME", help="'none' estimates the heights")
    importing.add_argument("--height-unit", choices=["m", "ft"], help="of heights that state none")
    importing.add_argument("--levels-column", metavar="NAME", help="the number of storeys")
    importing.add_argument(
        "--layer", action="append", metavar="NAME", help="give it once for each layer of buildings"
    )
    importing.add_argument("--crs", metavar="EPSG:N", help="the file's coordinate system")
    importing.add_argument(
        "--cell-m",
        type=ranged(float, 0.1, 1000),
        metavar="M",
        help="the size of a cell of a Moving AI map; default: 1",
    )

    plan = commands.add_parser("plan", help="plan one path")
    _add_city(plan)
    for name in ("--start", "--goal"):
        plan.add_argument(
            name,
            type=_place,
            required=True,
            metavar="PLACE",
            help="X,Y,Z in metres, or lat=LAT,lon=LON,alt_m=ALT (or amsl_m)",
        )
    plan.add_argument("--json", action="store_true", help="answer in JSON")
    _add_settings(plan)

    evaluate = commands.add_parser("evaluate", help="compare controllers on a suite of tasks")
    _add_suite(evaluate)
    _add_flying(evaluate, "direct", pools_seeds=True)
    evaluate.add_argument(
        "--controller",
        action="append",
        metavar="C",
        help="give it once for each controller; the folder of 'train --seeds' pools its seeds",
    )
    _add_parameter(evaluate, "--param", "NAME=VALUE", "an argument for the controller before it")
    _add_parameter(evaluate, "--sweep", "NAME=A,B", "fly the controller before it with each value")
    evaluate.add_argument("--case", action="append", help="fly only this case of the suite")
    evaluate.add_argument(
        "--episodes",
        type=ranged(int, 1, limits.EPISODES),
        metavar="N",
        help="for each case and seed",
    )
    evaluate.add_argument("--record", action="store_true", help="keep bags of all episodes")
    _add_long_work(evaluate)

    episode = commands.add_parser("episode", help="fly one episode of an evaluation again")
    _add_suite(episode)
    episode.add_argument("case", metavar="CASE")
    episode.add_argument("number", type=ranged(int, 0, limits.EPISODES), metavar="NUMBER")
    _add_one_flight(episode, "direct")

    _add_capacity(commands.add_parser("capacity", help="find the most demand that keeps a delay"))
    _add_training(commands.add_parser("train", help="train an avoidance policy"))

    report = commands.add_parser("report", help="write a run's folder from its bag")
    report.add_argument("bag", type=Path)
    _add_episode(report)
    _add_trajectories(report)
    report.add_argument("--views", action="store_true", help="add a bag for RViz or Foxglove")
    _add_out(report)

    export = commands.add_parser("export", help="write a run's routes for an autopilot or a globe")
    export.add_argument("run", type=Path, metavar="RUN", help="a run's folder, or its bag")
    export.add_argument(
        "--format",
        choices=("plan", "wpl", "kml"),
        required=True,
        help="QGroundControl's <id>.plan, QGC WPL 110 as <id>.waypoints, or one routes.kml",
    )
    export.add_argument("--out", type=Path, required=True, metavar="DIR")
    _add_episode(export)

    commands.add_parser("settings", help="list every setting, with its default and meaning")
    return parser


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, and turn the failures that are no bug into a message and a status."""
    interrupts.exit_on_signal()
    make_streams_tolerant()
    try:
        try:
            return command()
        finally:
            sys.stdout.flush()
    except (InputError, OSError) as error:
        print(f"uav: {message_of(error)}", file=sys.stderr)
        return BAD_INPUT_STATUS
    except interrupts.Interrupted:
        print("Interrupted.", file=sys.stderr)
        return interrupts.EXIT_STATUS


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `uav` with these arguments, or the process's own, and return its exit status."""
    collect_garbage_rarely()

    def command() -> int:
        options = build_parser().parse_args(arguments)
        return importlib.import_module(f"uav_sim.commands.{options.command}").main(options)

    return exit_status(command)
