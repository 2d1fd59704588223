"""Training the residual policy by TD3, DDPG or behaviour cloning."""

import math
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.mission.model import Mission
from uav_core.plugins.loader import load_controller, weights_path
from uav_core.plugins.weights import SUFFIX, Weights, read_weights
from uav_core.support.errors import InputError
from uav_learning.training.checkpoints import load_state, save_state
from uav_learning.training.loop import CHECKPOINT_FILE, Budget, Training
from uav_marl.algorithms import RECIPES
from uav_residual_policy.actor import KIND, Actor
from uav_residual_policy.learning.pipeline import ResidualLearner
from uav_residual_policy.transitions import TRANSITION
from uav_sim.analysis.statistics import METRICS
from uav_sim.suites.catalogue import SCHEDULE_3D, SUITES
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.tasks import TaskSource
from uav_sim.training.experience import find_bags, fly_round, read_transitions, record_teacher
from uav_sim.training.plan import TrainingPlan
from uav_sim.training.report import write_training
from uav_sim.training.task_pool import TaskMix, TaskPool
from uav_sim.training.validation import validate

_RECORDED_FILE = f"transitions{SUFFIX}"
_OWN_BAGS = "demonstrations"
_TITLES = {
    f"{suite}/{shield}/{metric}": f"{METRICS[metric].heading}: {suite}, {shield}"
    for suite, arrivals in (("stress", "all_success"), ("crowd", "uav_success"))
    for shield, metric in (
        ("unshielded", arrivals),
        ("shielded", "added_time"),
        ("shielded", "shield_share"),
        ("unshielded", "min_separation_m"),
        ("disturbed", "added_time"),
        ("disturbed", "shield_share"),
    )
}


class Inputs(NamedTuple):
    """A mission for each city, and the transitions of the user's bags. All seeds share them."""

    bases: list[Mission]
    recorded: Records | None
    initial: Weights | None = None  # of --init


def read_inputs(plan: TrainingPlan, folder: Path | None) -> Inputs:
    """Read and check the plan's cities and bags. `folder` is that of a training to resume."""
    bases = [
        suite_mission(city, plan.settings, Path(city).stem, plan.preset) for city in plan.cities
    ]
    for base in bases:  # a city that has no place for the tasks is refused
        if plan.algorithm in RECIPES:
            TaskSource(base, plan.seed, "training").check(*SUITES[SCHEDULE_3D])
        else:
            TaskMix(base, plan.seed, "training")
    has_begun = folder and (folder / CHECKPOINT_FILE).exists()
    initial = _initial(plan.init, plan) if plan.init and not has_begun else None
    if plan.bags and folder and (folder / _RECORDED_FILE).exists():
        return Inputs(bases, _kept(folder), initial)
    return Inputs(bases, _read(plan, plan.bags) if plan.bags else None, initial)


def _initial(name: str, plan: TrainingPlan) -> Weights:
    if not (path := weights_path(name)):
        raise InputError(f"--init {name}: it is neither a weights file nor a trained policy's name")
    weights, training = read_weights(path, [KIND]), plan.settings.training
    if Actor(weights).features.always:
        raise InputError(f"--init {name}: it replaces the tracker, and so has learnt no residual")
    widths = [len(weights.tensors[f"{layer}_out.bias"]) for layer in ("threat", "trunk")]
    if widths != [training.neighbour_width, training.trunk_width]:
        raise InputError(
            f"--init {name}: it needs training.neighbour_width={widths[0]} "
            f"and training.trunk_width={widths[1]}"
        )
    return weights


def _kept(folder: Path) -> Records:
    return load_state(folder / _RECORDED_FILE)["recorded"].view(TRANSITION)


def _read(plan: TrainingPlan, places: list[Path]) -> Records:
    bags = find_bags(places)
    print(f"Reading {len(bags)} bag{'s' * (len(bags) > 1)}", flush=True)
    return read_transitions(bags, plan.settings, plan.features, plan.reward)


class ResidualRun:
    """One seed's training of the residual policy, with its pool of tasks."""

    def __init__(self, plan: TrainingPlan, inputs: Inputs) -> None:
        self._plan, self._recorded, self._initial = plan, inputs.recorded, inputs.initial
        self._pool = TaskPool(inputs.bases, plan.seed)

    def _demonstrations(self, folder: Path) -> Records:
        if (folder / _RECORDED_FILE).exists():
            return _kept(folder)
        plan, recorded = self._plan, self._recorded
        if recorded is None:
            count = plan.settings.training.demonstrations
            print(f"Recording {count} episodes of {plan.init or 'the teacher'}", flush=True)
            shutil.rmtree(folder / _OWN_BAGS, ignore_errors=True)  # what a kill left unfinished
            teacher = Actor(self._initial) if self._initial else None
            record_teacher(self._pool, teacher, plan.seed, folder / _OWN_BAGS)
            recorded = _read(plan, [folder / _OWN_BAGS])
        save_state(folder / _RECORDED_FILE, {"recorded": recorded.view(np.uint8)})
        return recorded

    def train(self, folder: Path, leg_s: float = math.inf) -> bool:
        """Train in a folder for at most `leg_s`. If the budget is spent, report and return True."""
        with self._pool.on_all_cores():
            plan, recorded = self._plan, self._demonstrations(folder)
            flying = partial(fly_round, self._pool, plan.features, terms=plan.reward)
            environment = None if plan.offline else flying
            learner = ResidualLearner(
                plan.settings.training,
                plan.features,
                plan.seed,
                recorded,
                environment,
                plan.settings.residual.bound,
            )
            if self._initial:
                learner.start_from(self._initial)
            device = learner.device.type.upper()
            print(f"Learning from {len(recorded):,} transitions, on the {device}", flush=True)
            training = Training(learner, lambda own: validate(self._pool, Actor(own)), folder)
            budget = Budget(*plan.budget, leg_s)
            if not training.run(budget, plan.settings.training.validation_updates):
                return False
            teacher = validate(self._pool, load_controller("teacher"))
        titles = {name: title for name, title in _TITLES.items() if name in teacher}
        write_training(folder, plan, training, titles, teacher)
        return True
