"""What every training shares: its budget, progress, logs, validation and checkpoints."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from uav_core.plugins.trainings import POLICY_FILE as POLICY_FILE
from uav_core.plugins.weights import SUFFIX, Weights
from uav_core.support import interrupts
from uav_learning.training.checkpoints import load_state, save_state
from uav_learning.training.learner import Learner

CHECKPOINT_FILE = f"checkpoint{SUFFIX}"
_LOG_UPDATES = 200
_CHECKPOINT_S = 60.0

Validator = Callable[[Weights], dict[str, float]]  # its figures hold a "score": higher is better
Clock = Callable[[], float]  # in seconds


class Budget(NamedTuple):
    """The limits of a training, in updates and in seconds. It ends at the first one reached."""

    updates: float = math.inf
    duration_s: float = math.inf
    leg_s: float = math.inf  # after so long, `run` pauses at a checkpoint


class Training:
    """The training loop: it updates and validates a learner, and saves the best policy so far.

    If its folder holds a checkpoint, it resumes from that.
    """

    def __init__(
        self, learner: Learner, validate: Validator, folder: Path, clock: Clock = time.monotonic
    ) -> None:
        self._learner, self._validate, self._folder, self._clock = learner, validate, folder, clock
        self._began_s = self._saved_s = clock()
        self._recent: dict[str, list[float]] = defaultdict(list)
        self.validations: list[dict[str, float]] = []
        self.losses: list[dict[str, float]] = []
        self.skipped_updates = 0
        if (folder / CHECKPOINT_FILE).exists():
            state = load_state(folder / CHECKPOINT_FILE)
            learner.restore(state)
            self.validations, self.losses = state["validations"], state["losses"]
            self.skipped_updates = state["skipped_updates"]
            self._began_s -= state["elapsed_s"]

    @property
    def elapsed_s(self) -> float:
        """The seconds spent on this training, including those before it was resumed."""
        return self._clock() - self._began_s

    @property
    def best(self) -> dict[str, float]:
        """The figures of the validation with the highest score so far."""
        return max(self.validations, key=lambda figures: figures["score"])

    def run(self, budget: Budget, validation_updates: int, early: Container[int] = ()) -> bool:
        """Train until the budget is spent. Return False if it paused at `budget.leg_s` first.

        It validates every `validation_updates`, after the updates in `early`, and at the end.
        """
        pause_s = self._clock() + budget.leg_s
        learner, layout = self._learner, "{percentage:3.0f}%|{bar}| {remaining} left, {desc}"
        with (
            interrupts.deferred(),
            SummaryWriter(self._folder / "tensorboard", purge_step=learner.updates + 1) as log,
            tqdm(
                total=1, initial=self._spent(budget), bar_format=layout, leave=False, disable=None
            ) as bar,
        ):
            try:
                while self._spent(budget) < 1:
                    interrupts.check()
                    is_due = learner.updates % validation_updates == 0 or learner.updates in early
                    if learner.updates and is_due:
                        self._check(log, budget)
                    if self._clock() - self._saved_s > _CHECKPOINT_S:
                        self._save()
                    self._step(log)
                    bar.set_description_str(f"{learner.stage}, update {learner.updates:,}", False)
                    bar.update(self._spent(budget) - bar.n)
                    if self._clock() > pause_s:
                        self._save()
                        return False
                self._check(log, budget)
            except interrupts.Interrupted:
                self._save()
                raise
        return True

    def _spent(self, budget: Budget) -> float:
        return min(
            max(self._learner.updates / budget.updates, self.elapsed_s / budget.duration_s), 1
        )

    def _step(self, log: Any) -> None:
        losses, updates = self._learner.step(), self._learner.updates
        if all(map(math.isfinite, losses.values())):
            for name, loss in losses.items():
                self._recent[name].append(loss)
        else:
            self.skipped_updates += 1
        if updates % _LOG_UPDATES == 0:
            means = {name: float(np.mean(values)) for name, values in self._recent.items()}
            self._recent.clear()
            self.losses.append({"updates": updates, **means})
            for name, mean in means.items():
                log.add_scalar(f"loss/{name}", mean, updates)

    def _check(self, log: Any, budget: Budget) -> None:
        updates = self._learner.updates
        if self.validations and self.validations[-1]["updates"] == updates:
            return
        weights = self._learner.weights()
        figures = self._validate(weights)
        for name, value in figures.items():
            log.add_scalar(f"validation/{name}", value, updates)
        log.flush()
        self.validations.append({"updates": updates, "elapsed_s": self.elapsed_s, **figures})
        is_best = self.best is self.validations[-1]
        if is_best:
            weights.save(self._folder / POLICY_FILE)
        self._save()
        left = tqdm.format_interval(self.elapsed_s * (1 / self._spent(budget) - 1))
        verdict = ", the best so far" if is_best else ""
        tqdm.write(f"Update {updates:,}: score {figures['score']:.3f}{verdict}; {left} left")

    def _save(self) -> None:
        state = self._learner.state() | {"validations": self.validations, "losses": self.losses}
        state |= {"skipped_updates": self.skipped_updates, "elapsed_s": self.elapsed_s}
        save_state(self._folder / CHECKPOINT_FILE, state)
        self._saved_s = self._clock()
