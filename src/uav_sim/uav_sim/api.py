"""The suite from Python: load a city, plan, fly, evaluate, and read a bag. See docs/python.md."""

import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.bag.reader import Bag
from uav_core.city.catalogue import load_city
from uav_core.city.model import City
from uav_core.controller import Batch, Controller
from uav_core.mission.model import Mission, empty_mission
from uav_core.mission.routes import Code, Route
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.plugins.names import joined_name
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_core.support.disk import Writing
from uav_core.support.errors import InputError
from uav_core.support.interrupts import as_keyboard_interrupt
from uav_core.vehicle.records import COMMAND, UAV
from uav_planner.planner import Planner
from uav_sim import DEFAULT_SCENARIO
from uav_sim.analysis.playback import Playback, playbacks
from uav_sim.engine.planning import End, plan_between
from uav_sim.engine.recording import record
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.seeds import Seeds
from uav_sim.evaluation.store import Variant, scores_in
from uav_sim.evaluation.tables import table_rows
from uav_sim.report.folder import write_results
from uav_sim.report.history import History
from uav_sim.report.results import Results
from uav_sim.report.sampling import Trajectories, sampled_rows
from uav_sim.suites.choosing import choose, default_controller
from uav_sim.suites.controllers import Choice, checked_names, scenario_of
from uav_sim.support.output import new_folder
from uav_sim.workers.choosing import cluster_if_asked

__all__ = [
    "Batch",
    "City",
    "Code",
    "Flown",
    "InputError",
    "Route",
    "evaluate",
    "fly",
    "load_city",
    "plan",
    "read_bag",
    "with_parameters",
]

# As --controller takes it, or a class at the top of a module.
ControllerName = str | Path | type[Controller]
Changes = Mapping[str, float | str] | None  # to the settings, by their dotted names

_STATE = ("uav", "phase", "position_m", "velocity_mps")
_ACTIONS = ("reference_action", "wanted_action", "executed_action")
SAMPLE = np.dtype(
    [
        ("time_s", "f8"),
        *((n, UAV[n]) for n in _STATE),
        *((n, COMMAND[n]) for n in (*_ACTIONS, "shield")),
    ]
)


class Flown(NamedTuple):
    """One flown episode: its mission, its result and its sampled states."""

    mission: Mission
    result: dict[str, Any]  # as in result.json
    # One of SAMPLE for each airborne UAV at each step. Where no command follows, actions are NaN.
    samples: Records


def with_parameters(controller: ControllerName, /, **parameters: Any) -> str:
    """Return the name of a controller whose constructor gets these keyword arguments."""
    return joined_name(_name_of(controller), parameters)


def plan(city: City | str, start_m: End, goal_m: End, *, settings: Changes = None) -> Route:
    """Return a route, whose `code` and `message` say whether one was found.

    A place is (x, y, z) in metres, or {"lat": ..., "lon": ..., "alt_m": ...}.
    """
    buildings = load_city(city) if isinstance(city, str) else city
    changes = tuple(Overrides.of(settings).assignments)
    mission, planner = _planning_in(buildings, changes, threading.get_ident())
    return plan_between(mission, start_m, goal_m, planner)


@lru_cache(maxsize=2)
def _planning_in(city: City, changes: tuple[str, ...], thread: int) -> tuple[Mission, Planner]:
    """Keep a planner, whose grid then serves the next call. Threads must not share one."""
    mission = empty_mission(city, Overrides(assignments=changes).settings())
    return mission, Planner(mission)


@as_keyboard_interrupt()
def fly(
    scenario: Path | str = DEFAULT_SCENARIO,
    controller: ControllerName = DEFAULT_CONTROLLER,
    *,
    shield: bool = True,
    seed: int | None = None,
    settings: Changes = None,
    out: Path | str | None = None,
    trajectories: str = "csv",
    every_s: float | None = None,
) -> Flown:
    """Fly a scenario on the direct engine. With `out`, write the run's folder too.

    Its `trajectories` are "csv", "parquet" or "none". `every_s` thins them, and the samples.
    """
    table = Trajectories(trajectories, every_s)
    mission = load_scenario(Path(scenario), Overrides.of(settings), seed)
    (name,) = checked_names([Choice(_name_of(controller))], mission, Path(scenario))
    mission = mission.but(controller=name, shield=shield)
    advice = "" if out else "Make room there, or set TMPDIR."  # that bag will be gone
    with tempfile.TemporaryDirectory() as scratch, Writing(Path(out or scratch), advice):
        folder = new_folder(Path(out), mission.spec.title) if out else Path(scratch)
        record(mission, folder, domain_id=0)
        if out:
            write_results(folder, table)
        return read_bag(folder, every_s=every_s or 0.0)[0]


@as_keyboard_interrupt()
def evaluate(
    suite: Path | str,
    controllers: Sequence[ControllerName] = (),
    *,
    city: str | None = None,
    shields: Sequence[bool] = (False, True),
    cases: Sequence[str] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    seeds: Sequence[int] | None = None,
    split: str = "test",
    settings: Changes = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[dict[str, Any]]:
    """Compare controllers on a suite, and return the rows of `uav evaluate`'s table.

    With `seeds`, in place of `seed`, intervals are across the tasks of those seeds.
    A case that the city has no place for is an error.
    """
    base, chosen = choose(str(suite), city, cases, Overrides.of(settings))
    sized = [replace(case, episodes=episodes or case.episodes) for case in chosen]
    choices = [Choice(_name_of(c)) for c in controllers or [default_controller(str(suite))]]
    names = checked_names(choices, base, scenario_of(str(suite)))
    variants = [Variant(name, shield) for name in names for shield in shields]
    evaluation = Evaluation(base, sized, variants, seed, split, seeds=Seeds.of(names, seeds))
    with (
        cluster_if_asked(workers, scheduler) as cluster,
        scores_in(None, evaluation.keys, seeds=evaluation.seeds) as scores,
    ):
        evaluation.run(scores, cluster)
        return table_rows(scores)


def read_bag(path: Path | str, *, every_s: float = 0.0) -> list[Flown]:
    """Return every episode of a bag, or of a run's folder. `every_s` thins the samples."""
    table = Trajectories(every_s=every_s)
    return [
        _flown(playback, table.stride(playback.fleet)) for playback in playbacks(Bag(Path(path)))
    ]


def _name_of(controller: ControllerName) -> str:
    if isinstance(controller, str | Path):
        return str(controller)
    if not hasattr(controller, "__qualname__"):
        raise InputError(
            f"give the class {type(controller).__name__} and not an instance, since each worker "
            "makes its own. with_parameters gives it its arguments"
        )
    return f"{controller.__module__}:{controller.__qualname__}"


def _flown(playback: Playback, stride: int) -> Flown:
    fleet, parts = playback.fleet, [np.empty(0, SAMPLE)]
    history = History(fleet)
    for step in playback:
        history.add(fleet.present_rows())
        if not len(rows := sampled_rows(fleet, stride)):
            continue
        part = np.zeros(len(rows), SAMPLE)
        part["time_s"], part[list(_STATE)] = fleet.time_s, fleet.uavs[list(_STATE)][rows]
        is_commanded = np.isin(rows, step.command.rows["uav"] if step.command else [])
        part["shield"] = fleet.commands["shield"][rows] * is_commanded
        for name in _ACTIONS:
            part[name] = np.where(is_commanded[:, None], fleet.commands[name][rows], np.nan)
        parts.append(part)
    result = Results(playback, history).document()
    return Flown(
        fleet.initial_mission.but(episodes=(playback.episode,)), result, np.concatenate(parts)
    )
