"""`uav run`: fly a scenario, and record and report it."""

import sys
from argparse import Namespace
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_core.support import interrupts
from uav_core.support.errors import InputError, collecting, raise_if_any
from uav_core.vehicle.records import NEVER
from uav_sim.commands.warm_up import compile_if_new
from uav_sim.engine.direct import NEEDS_ROS
from uav_sim.engine.recording import choose_engine, record, reserved
from uav_sim.live.hosting import address_of, listen, serving
from uav_sim.report.folder import write_results
from uav_sim.report.sampling import Trajectories
from uav_sim.suites.controllers import checked_names, choices_of
from uav_sim.support.output import check_free, new_folder
from uav_sim.world.world import World

_FLIGHT_FAILED_STATUS = 1
_SHOW_EVERY_STEPS = 10


def main(options: Namespace) -> int:
    """Fly the scenario. Return 0 if every flight succeeded, and 1 if not."""
    return fly_and_report(prepare(options, choose_engine(options.engine)), options)


def prepare(options: Namespace, engine: str) -> Mission:
    """Check everything that the user gave, and return the mission to fly."""
    problems: list[str] = []
    with collecting(problems):
        check_free(options.out)
    try:
        overrides = Overrides(options.config, options.set)
        mission = load_scenario(options.scenario, overrides, options.seed)
    except InputError as error:
        problems += error.problems
        with collecting(problems):
            chosen_controller(options, None, None)
    else:
        with collecting(problems):
            mission = with_controller(mission, options, engine, options.scenario)
    raise_if_any(problems)
    return mission


def chosen_controller(options: Namespace, mission: Mission | None, scenario: Path | None) -> str:
    """Return the checked name of the one controller to fly, with its parameters."""
    choices = choices_of([options.controller or DEFAULT_CONTROLLER], options.parameters)
    return checked_names(choices, mission, scenario)[0]


def with_controller(
    mission: Mission, options: Namespace, engine: str, scenario: Path | None
) -> Mission:
    """Return the mission with the chosen engine, controller and shield, if they suit it."""
    if mission.settings.bridge.enabled and engine != "ros":
        raise InputError(NEEDS_ROS)
    controller = chosen_controller(options, mission, scenario)
    return mission.but(engine=engine, controller=controller, shield=not options.no_shield)


def fly_and_report(mission: Mission, options: Namespace) -> int:
    """Fly a mission into a new folder, print its summary, and return the exit status."""
    spec = mission.spec
    compile_if_new()
    with ExitStack() as live:
        listener = None if options.live is None else live.enter_context(listen(options.live))
        with interrupts.deferred():
            with reserved(spec.engine) as domain_id:
                folder = new_folder(options.out, spec.title)
                where = (
                    f"ROS 2, domain {domain_id}" if spec.engine == "ros" else "the direct engine"
                )
                print(f"Flying {spec.title} with {spec.controller} on {where}", flush=True)
                if listener:
                    advice = "" if options.rate else " It flies flat out; --rate 1 is real time."
                    print(f"Live view: {address_of(listener)}{advice}", flush=True)
                    live.enter_context(serving(listener, folder))
                _fly(mission, folder, domain_id, options.rate)
            results = write_results(folder, Trajectories(options.trajectories, options.every_s))
            print(results.summary(folder), flush=True)
            interrupts.check()
        if listener and sys.stdin.isatty() and sys.stdout.isatty():
            print("The live view stays up until you press Enter.", flush=True)
            sys.stdin.readline()
    return 0 if results.is_success else _FLIGHT_FAILED_STATUS


def _fly(mission: Mission, folder: Path, domain_id: int, rate: float) -> None:
    flights, layout = len(mission.spec.episodes[0].flights), "{percentage:3.0f}%|{bar}| {desc}"
    with (
        tqdm(total=flights, bar_format=layout, leave=False, disable=None) as bar,
        suppress(interrupts.Interrupted),  # what was flown is still reported
    ):
        record(mission, folder, domain_id, rate, lambda world: _show(bar, world))


def _show(bar: "tqdm[Any]", world: World) -> None:
    if bar.disable or world.step % _SHOW_EVERY_STEPS:
        return
    fleet = world.fleet
    rows, ended = fleet.airborne_rows(), np.count_nonzero(fleet.uavs["ended_step"] != NEVER)
    flown_m, left_m = fleet.commands["progress_m"][rows], fleet.commands["remaining_m"][rows]
    status = f"t = {fleet.time_s:.0f} s, {len(rows)} airborne, {ended} of {bar.total} ended"
    bar.set_description_str(status, refresh=False)
    bar.update(max(ended + (flown_m / (flown_m + left_m + 1.0)).sum() - bar.n, 0))
