"""Training several seeds side by side, on this machine's cores or on a cluster."""

import io
import json
import math
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from uav_core.support import interrupts
from uav_core.support.files import replace_file
from uav_learning.training.loop import CHECKPOINT_FILE, POLICY_FILE
from uav_marl.algorithms import RECIPES
from uav_sim.report.pages import PAGE_FILE
from uav_sim.report.tables import write_json
from uav_sim.training.marl import MarlRun
from uav_sim.training.plan import TrainingPlan
from uav_sim.training.residual import Inputs, ResidualRun
from uav_sim.workers.base import Cluster
from uav_sim.workers.cores import on_cores
from uav_sim.workers.transfer import Files, read_files, write_files

LEG_S = 600.0  # on a cluster, a checkpoint comes home after so long


class Trainer:
    """Runs any algorithm's plan on a worker, and keeps its drawn tasks from one job to the next."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._last: tuple[TrainingPlan, ResidualRun] | None = None  # it holds its drawn tasks

    def train(self, plan: TrainingPlan, folder: Path, leg_s: float = math.inf) -> bool:
        """Train in a folder for at most `leg_s`, and tell whether the training is over."""
        if plan.algorithm in RECIPES:
            return MarlRun(plan, self._inputs.bases).train(folder, leg_s)
        if not self._last or self._last[0] != plan:
            self._last = (plan, ResidualRun(plan, self._inputs))
        return self._last[1].train(folder, leg_s)


class _Leg(NamedTuple):
    """A stretch of one seed's training on a cluster, with the files of its folder so far."""

    plan: TrainingPlan
    files: Files
    duration_s: float


class _Progress(io.TextIOBase):
    """Passes on a seed's validations, under its name."""

    def __init__(self, seed: int) -> None:
        self._seed, self._terminal = seed, sys.stdout
        self.lines: list[str] = []

    def write(self, text: str) -> int:
        if text.startswith("Update "):
            self.lines.append(f"Seed {self._seed}: {text}")
            print(self.lines[-1], file=self._terminal, flush=True)
        return len(text)


class _NoTerminal(io.TextIOBase):
    """Passes on warnings. Progress bars, which would overwrite each other, stay off."""

    def __init__(self) -> None:
        self._errors = sys.stderr

    def write(self, text: str) -> int:
        return self._errors.write(text)


def _train_here(trainer: Trainer, job: tuple[Path, TrainingPlan]) -> None:
    folder, plan = job
    with _shown_briefly(plan.seed):
        trainer.train(plan, folder)


@contextmanager
def _shown_briefly(seed: int) -> Iterator[list[str]]:
    progress = _Progress(seed)
    with redirect_stdout(progress), redirect_stderr(_NoTerminal()):
        yield progress.lines


def _train_leg(trainer: Trainer, leg: _Leg) -> tuple[bool, Files, list[str]]:
    """Train one leg. Return whether the training is over, the changed files and progress lines."""
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        write_files(Path(scratch), leg.files)
        with _shown_briefly(leg.plan.seed) as lines:
            is_over = trainer.train(leg.plan, Path(scratch), leg.duration_s)
        files = read_files(Path(scratch)).items()
    return is_over, {name: new for name, new in files if new != leg.files.get(name)}, lines


def train_seeds(
    plans: Mapping[Path, TrainingPlan], inputs: Inputs, cluster: Cluster | None
) -> None:
    """Train each plan into its folder, on a cluster or else on this machine's cores."""
    start = cluster or partial(on_cores, len(plans))
    with interrupts.deferred(), start(Trainer(inputs)) as pool:
        if not cluster:
            list(pool.results(_train_here, plans.items()))
            return
        going_on = {plan.seed: folder for folder, plan in plans.items()}
        while going_on:
            legs = (_Leg(plans[own], read_files(own), LEG_S) for own in list(going_on.values()))
            for leg, (is_over, files, lines) in pool.results(_train_leg, legs):
                # The checkpoint goes last, so that a kill never leaves it ahead of the policy.
                names = sorted(files, key=lambda name: name == CHECKPOINT_FILE)
                write_files(going_on[leg.plan.seed], {name: files[name] for name in names})
                for line in lines:
                    print(line, flush=True)
                if is_over:
                    del going_on[leg.plan.seed]


def keep_the_best(folder: Path, plans: Mapping[Path, TrainingPlan]) -> None:
    """Copy the policy with the best validation score up into the folder of all seeds."""
    best = {own: json.loads((own / "result.json").read_bytes())["best"] for own in plans}
    chosen = max(plans, key=lambda own: best[own]["score"])
    replace_file(folder / POLICY_FILE, (chosen / POLICY_FILE).read_bytes())
    seeds = [{"seed": plans[own].seed, "folder": own.name, "best": best[own]} for own in plans]
    about = {"algorithm": plans[chosen].algorithm, "seed": plans[chosen].seed}
    write_json(folder / "result.json", about | {"best": best[chosen], "seeds": seeds})
    rows = [
        [plans[own].seed, best[own]["score"], best[own]["updates"], own / PAGE_FILE]
        for own in plans
    ]
    print(tabulate(rows, ["Seed", "Score", "At update", "Report"], floatfmt=".3f", intfmt=","))
    print(f"Policy: {folder / POLICY_FILE}, from seed {plans[chosen].seed}")
