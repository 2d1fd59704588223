"""The seeds that an evaluation pools: those that drew its tasks, and those of trainings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from uav_core.plugins.loader import is_folder
from uav_core.plugins.trainings import policies_by_seed
from uav_core.support.errors import InputError

EPISODES, TASK_SEEDS, TRAINING_SEEDS = "episodes", "task seeds", "training seeds"


class Pass(NamedTuple):
    """One flight through a case's episodes. A seed is None where there is only one."""

    controller: str  # the one that flies; of a training's folder, one seed's weights
    task_seed: int | None = None
    training_seed: int | None = None


@dataclass(frozen=True)
class Seeds:
    """What an evaluation pools. By default nothing, and its intervals are across episodes."""

    tasks: tuple[int, ...] = ()
    trainings: Mapping[str, Mapping[int, str]] = field(default_factory=dict)  # weights, by folder

    @classmethod
    def of(cls, controllers: Sequence[str], tasks: Sequence[int] | None) -> "Seeds":
        """Pool these task seeds, and each controller that is the folder of several trainings."""
        if tasks is not None and len(set(tasks)) < 2:
            raise InputError(
                "--seeds lists two seeds or more, as in --seeds 0,1,2,3,4. For one, give --seed"
            )
        found = {name: policies_by_seed(Path(name)) for name in filter(is_folder, controllers)}
        trainings = {
            name: {seed: str(path) for seed, path in own.items()}
            for name, own in found.items()
            if len(own) > 1
        }
        return cls(tuple(dict.fromkeys(() if tasks is None else map(int, tasks))), trainings)

    @property
    def each_task_seed(self) -> tuple[int | None, ...]:
        """The task seeds, or else None alone."""
        return self.tasks or (None,)

    def passes(self, controller: str) -> list[Pass]:
        """Return a controller's passes. Each of its trainings flies the tasks of every seed."""
        trained = self.trainings.get(controller, {}).items()
        return [
            Pass(flown, task_seed, training_seed)
            for training_seed, flown in trained or [(None, controller)]
            for task_seed in self.each_task_seed
        ]

    def across(self, *controllers: str) -> str:
        """Say what the intervals of a controller, or of a difference of two, are across."""
        if self.trainings.keys() & controllers:
            return TRAINING_SEEDS
        return TASK_SEEDS if self.tasks else EPISODES

    def groups(self, controller: str) -> dict[int | None, list[Pass]]:
        """Return a controller's passes by the seed that its intervals are across."""
        groups: dict[int | None, list[Pass]] = {}
        for own in self.passes(controller):
            seed = own.task_seed if own.training_seed is None else own.training_seed
            groups.setdefault(seed, []).append(own)
        return groups

    def in_words(self, controller: str) -> str:
        """Say what a controller's intervals are across, with the number of any seeds."""
        across = self.across(controller)
        return across if across == EPISODES else f"{len(self.groups(controller))} {across}"
