"""The cities of a training, and the cores on which their tasks are drawn and flown."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from uav_core.mission import Mission
from uav_sim.evaluation.tasks import Tasks
from uav_sim.training.mixes import Drawn, Mix, Pick
from uav_sim.workers.base import Crew, Result, in_order
from uav_sim.workers.cores import Cores

_MOST_CORES = 4  # a validation has that many flights, and a round fewer


class Ground(NamedTuple):
    city: int
    split: str = "training"
    is_flat: bool = False


class Sortie(NamedTuple):
    """Tasks that fly side by side, with whatever else their flight needs."""

    ground: Ground
    picks: Sequence[Pick]
    orders: Any


class Grounds:
    def __init__(self, bases: Sequence[Mission], seed: int) -> None:
        self.cities, self.settings = range(len(bases)), bases[0].settings
        # Every training seed is judged on the same tasks, so that their scores compare.
        self._mixes = {
            (city, split): Mix(base, own_seed, split)
            for city, base in enumerate(bases)
            for split, own_seed in (("training", seed), ("validation", 0))
        }
        self._crew: Crew | None = None

    def mix(self, ground: Ground) -> Mix:
        mix = self._mixes[ground.city, ground.split]
        return mix.flat if ground.is_flat else mix

    @contextmanager
    def on_all_cores(self) -> Iterator[None]:
        """`fly` works only within this. No result depends on how many cores there are."""
        with Cores(_MOST_CORES).holding(self) as self._crew:
            yield

    def fly(self, work: Callable[[Tasks, Any], Result], sorties: Sequence[Sortie]) -> list[Result]:
        """Return `work(tasks, orders)` for each sortie."""
        assert self._crew
        wanted = dict.fromkeys((own.ground, pick) for own in sorties for pick in own.picks)
        missing = [(ground, pick) for ground, pick in wanted if pick not in self.mix(ground).drawn]
        for (ground, pick), task in self._crew.results(_draw, missing):
            self.mix(ground).drawn[pick] = task
        jobs = ((own, [*map(self.mix(own.ground).task, own.picks)]) for own in sorties)
        return in_order(self._crew, partial(_fly, work), jobs)


def _draw(grounds: Grounds, job: tuple[Ground, Pick]) -> Drawn:
    return grounds.mix(job[0]).task(job[1])


def _fly(
    work: Callable[[Tasks, Any], Result], grounds: Grounds, job: tuple[Sortie, list[Drawn]]
) -> Result:
    sortie, tasks = job
    return work(grounds.mix(sortie.ground).joined(tasks), sortie.orders)
