"""Training the seven scheduled-flight learners on equal budgets, in our setting and the paper's."""

import json
import multiprocessing
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measurements import SEEDS
from uav_core.plugins.weights import SUFFIX
from uav_marl.algorithms import RECIPES
from uav_sim.cli import build_parser
from uav_sim.report.tables import write_json
from uav_sim.training.plan import new_plan

ABLATIONS = {
    "no-repulsion": ("apf-maddpg", "marl.repulsion_boost=0"),
    "even-replay": ("apf-maddpg", "marl.priority=0"),
    "no-rollback": ("apf-maddpg", "marl.rollback_share=0"),
    "sparse-maddpg": ("maddpg", "marl.plain_gain=0"),
}
PAPER_ABLATIONS = {
    "paper-random-discs": "marl.fixed_discs=false",
    "paper-even-replay": "marl.priority=0",
}
TWO_HOURS = "paper-apf-maddpg-two-hours"

_OURS, _PAPER = ["--minutes=5"], ["--preset=paper", "--minutes=10"]
RUNS = {
    f"{prefix}{name}-seed{seed}": [name, f"--seed={seed}", *words]
    for prefix, words in (("", _OURS), ("paper-", _PAPER))
    for seed in SEEDS
    for name in RECIPES
}
RUNS |= {label: [name, *_OURS, f"--set={change}"] for label, (name, change) in ABLATIONS.items()}
RUNS |= {label: ["apf-maddpg", *_PAPER, f"--set={own}"] for label, own in PAPER_ABLATIONS.items()}
RUNS[TWO_HOURS] = ["apf-maddpg", "--preset=paper", "--minutes=120"]


def _train(label: str, folder: Path) -> None:
    from uav_learning.training.loop import POLICY_FILE
    from uav_sim.training.marl import MarlRun

    plan, work = new_plan(build_parser().parse_args(["train", *RUNS[label]])), folder / label
    MarlRun(plan).learner.step()  # so that compiling is no part of the budget
    work.mkdir(exist_ok=True)
    # The budget is processor time, which other work on the machine does not use up.
    MarlRun(plan).train(work, clock=time.process_time)
    shutil.copy(work / POLICY_FILE, folder / f"{label}{SUFFIX}")
    result = json.loads((work / "result.json").read_bytes())
    del result["losses"], result["teacher"]
    write_json(folder / f"{label}.json", result)
    shutil.rmtree(work)


def train_all(labels: list[str], folder: Path, workers: int) -> None:
    """Train the RUNS that the folder does not hold yet. One that was stopped carries on."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = [label for label in labels if not (folder / f"{label}.json").exists()]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        list(pool.map(_train, labels, [folder] * len(labels)))
