"""The row that trains."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import work
from benchmarks.speed.contest import Row, Side
from benchmarks.speed.side import Lap, Run, timed
from uav_core.plugins.loader import load_controller
from uav_core.settings import Settings
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import TRANSITION
from uav_sim.suites.choosing import suite_mission
from uav_sim.training.experience import fly_round
from uav_sim.training.task_pool import TaskPool

_LOSS_FACTOR = 3.0  # two sound runs on different batches stay this near each other


def _prepare(folder: Path, city: str) -> None:
    """Fly a round of training tasks, so that a batch has as many neighbours as in training."""
    pool = TaskPool([suite_mission(city, Settings(), "speed")], seed=0)
    with pool.on_all_cores():
        teacher = load_controller("teacher")
        flown = fly_round(pool, FeatureSet(), lambda _: teacher, np.random.default_rng(0))
    work.save(folder, transitions=flown)


def td3(folder: Path, setting: str) -> Run:
    from uav_residual_policy.learning.pipeline import ResidualLearner

    settings = Settings().changed({"training.cloning_updates": 0, "training.cloning_weight": 0})
    transitions = work.load(folder)["transitions"].view(TRANSITION)
    learner = ResidualLearner(settings.training, FeatureSet(), 0, transitions, None)

    def run(lap: int) -> Lap:
        seconds, losses = timed(lambda: [learner.step()["critic"] for _ in range(work.UPDATES)])
        return Lap(seconds, work.UPDATES, float(np.mean(losses)))

    return run


def _fault(ours: list[Any], theirs: list[Any]) -> str:
    own, other = np.median(ours), np.median(theirs)
    is_alike = other / _LOSS_FACTOR < own < other * _LOSS_FACTOR
    return "" if is_alike else f"the critics' losses are {own:.3g} and {other:.3g}"


_PEER = [
    Side("Stable-Baselines3", "peers.baselines:td3", adam)
    for adam in ("fused Adam", "foreach Adam")
]
ROW = Row("td3", 1.5, "updates", _prepare, Side("learner", "updates:td3"), _PEER, _fault, laps=9)
