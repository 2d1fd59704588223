"""Preparing a training from its plan, and running it in its folder."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from uav_core.arrays import Records
from uav_core.loader import load_controller
from uav_core.mission import Mission
from uav_core.weights import SUFFIX
from uav_residual_policy.actor import Actor
from uav_residual_policy.learning.checkpoints import State, load_state, save_state
from uav_residual_policy.learning.loop import Budget, Training
from uav_residual_policy.learning.pipeline import ResidualLearner
from uav_residual_policy.transitions import TRANSITION
from uav_sim.evaluation.choosing import suite_mission
from uav_sim.evaluation.statistics import METRICS
from uav_sim.training.demonstrations import find_bags, read_transitions, record_teacher
from uav_sim.training.mixes import Mix
from uav_sim.training.plan import Plan
from uav_sim.training.report import write_training
from uav_sim.training.rounds import fly_round
from uav_sim.training.validation import Validation

_RECORDED_FILE = f"transitions{SUFFIX}"
_OWN_BAGS = "demonstrations"
_TITLES = {
    f"{suite}/{shield}/{metric}": f"{METRICS[metric].heading}: {suite}, {shield}"
    for suite, arrivals in (("stress", "all_success"), ("crowd", "uav_success"))
    for shield, metric in (
        ("unshielded", arrivals),
        ("shielded", "added_time"),
        ("shielded", "shield_share"),
    )
}


class Run:
    """Making one checks all that the user gave, and writes nothing."""

    def __init__(self, plan: Plan, folder: Path | None) -> None:
        """`folder` is that of a training to resume."""
        self._plan = plan
        self._bases: list[Mission] = [
            suite_mission(city, plan.settings, Path(city).stem, plan.preset) for city in plan.cities
        ]
        self._mixes = [Mix(base, plan.seed, "training") for base in self._bases]
        self._recorded: Records | None = None
        if folder and (folder / _RECORDED_FILE).exists():
            self._recorded = load_state(folder / _RECORDED_FILE).arrays["recorded"].view(TRANSITION)
        elif plan.bags:
            self._recorded = self._read(plan.bags)

    def _read(self, places: list[Path]) -> Records:
        bags = find_bags(places)
        print(f"Reading {len(bags)} bag{'s' * (len(bags) > 1)}", flush=True)
        return read_transitions(bags, self._plan.settings, self._plan.senses)

    def _demonstrations(self, folder: Path) -> Records:
        plan, recorded = self._plan, self._recorded
        if recorded is None:
            print(
                f"Recording {plan.settings.training.demonstrations} episodes of the teacher",
                flush=True,
            )
            shutil.rmtree(folder / _OWN_BAGS, ignore_errors=True)  # what a kill left unfinished
            record_teacher(self._mixes, plan.seed, folder / _OWN_BAGS)
            recorded = self._read([folder / _OWN_BAGS])
        if not (folder / _RECORDED_FILE).exists():
            save_state(folder / _RECORDED_FILE, State({"recorded": recorded.view(np.uint8)}, {}))
        return recorded

    def train(self, folder: Path) -> None:
        plan, recorded = self._plan, self._demonstrations(folder)
        environment = None if plan.offline else partial(fly_round, self._mixes, plan.senses)
        learner = ResidualLearner(
            plan.settings.training, plan.senses, plan.seed, recorded, environment
        )
        print(
            f"Learning from {len(recorded):,} transitions, on the {learner.device.type.upper()}",
            flush=True,
        )
        # Every training seed is judged on the same tasks, so that their scores compare.
        validation = Validation([Mix(base, 0, "validation") for base in self._bases])
        training = Training(learner, lambda weights: validation.figures(Actor(weights)), folder)
        training.run(Budget(*plan.budget), plan.settings.training.validation_updates)
        teacher = validation.figures(load_controller("teacher"))
        titles = {name: title for name, title in _TITLES.items() if name in teacher}
        write_training(folder, plan, training, titles, teacher)
