"""Training the seven scheduled-flight learners, and the ablations, on an equal budget."""

import json
import multiprocessing
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from uav_core.plugins.weights import SUFFIX
from uav_marl.algorithms import RECIPES
from uav_sim.cli import build_parser
from uav_sim.report.tables import write_json
from uav_sim.training.plan import new_plan

MINUTES = 5
SEEDS = (0, 1, 2)
ABLATIONS = {
    "no-repulsion": ("apf-maddpg", "marl.repulsion_boost=0"),
    "even-replay": ("apf-maddpg", "marl.priority=0"),
    "no-rollback": ("apf-maddpg", "marl.rollback_share=0"),
    "paper-observation": ("apf-maddpg", "marl.ego_centric=0"),
    "sparse-maddpg": ("maddpg", "marl.plain_gain=0"),
}
_RUNS = {f"{name}-seed{seed}": [name, f"--seed={seed}"] for seed in SEEDS for name in RECIPES}
_RUNS |= {label: [name, f"--set={change}"] for label, (name, change) in ABLATIONS.items()}


def _train(label: str, folder: Path) -> None:
    from uav_learning.training.loop import POLICY_FILE
    from uav_sim.training.marl import MarlRun

    plan = new_plan(build_parser().parse_args(["train", *_RUNS[label], f"--minutes={MINUTES}"]))
    MarlRun(plan).learner.step()  # so that compiling is no part of the budget
    with tempfile.TemporaryDirectory() as scratch:
        # The budget is processor time, which other work on the machine does not use up.
        MarlRun(plan).train(Path(scratch), clock=time.process_time)
        shutil.copy(Path(scratch, POLICY_FILE), folder / f"{label}{SUFFIX}")
        result = json.loads(Path(scratch, "result.json").read_bytes())
    del result["losses"], result["teacher"]
    write_json(folder / f"{label}.json", result)


def train_all(folder: Path, workers: int) -> None:
    """Train what the folder does not hold yet."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = [label for label in _RUNS if not (folder / f"{label}.json").exists()]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        list(pool.map(_train, labels, [folder] * len(labels)))
