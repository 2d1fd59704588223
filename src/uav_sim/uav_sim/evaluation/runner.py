"""Flying every variant over a suite's episodes, in chunks spread over cores or a cluster."""

import math
import pickle
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from uav_core.arrays import Records
from uav_core.bag.brief import recorded_in_full
from uav_core.bag.reader import Bag
from uav_core.controller import Controller
from uav_core.mission.model import Mission
from uav_core.plugins.loader import BUILT_IN, load_controller
from uav_core.support import interrupts
from uav_sim.analysis.playback import playbacks
from uav_sim.analysis.scores import score_episodes, time_against
from uav_sim.engine.direct import DirectEngine
from uav_sim.engine.recording import record, reserved
from uav_sim.engine.solo import in_calm
from uav_sim.evaluation.seeds import Seeds
from uav_sim.evaluation.store import Key, Scores, Variant
from uav_sim.suites.catalogue import Case
from uav_sim.suites.tasks import Tasks, TaskSource
from uav_sim.suites.trips import NoPlaceError
from uav_sim.workers.base import Cluster
from uav_sim.workers.cores import on_cores
from uav_sim.workers.transfer import Files, pickled_controller, read_files, write_files

_CHUNK_UAVS = 1250  # at most; in smaller chunks, calling the kernels costs more than running them
_WORTH_HALVING_UAVS = 80
_LONGEST_LABEL = 200  # a file's name has at most 255 bytes


class Chunk(NamedTuple):
    """Consecutive episodes of one case, which one worker flies in every variant."""

    case: Case
    numbers: range
    task_seed: int | None = None  # where the evaluation has several


def chunks_of(case: Case) -> Iterator[Chunk]:
    """Split a case's episodes into chunks of about equal size.

    A chunk is one batch and one bag, so the split must not depend on the number of workers.
    """
    uavs, numbers = case.episodes * case.family.size, range(case.episodes)
    count = 2 * math.ceil(uavs / _CHUNK_UAVS / 2) if uavs >= _WORTH_HALVING_UAVS else 1
    size = math.ceil(case.episodes / count)
    return (Chunk(case, numbers[first : first + size]) for first in numbers[::size])


@dataclass
class Evaluation:
    """A comparison in which every variant flies the same episodes of each case."""

    base: Mission
    cases: Sequence[Case]
    variants: Sequence[Variant]
    seed: int = 0
    split: str = "test"
    bags: Path | None = None  # where to keep them
    sent: dict[str, bytes] = field(default_factory=dict)  # on a cluster, the user's controllers
    seeds: Seeds = field(default_factory=Seeds)  # to pool; its scores must have the same

    @property
    def keys(self) -> list[Key]:
        """Each pair of a case's name and a variant, in the order of the report's rows."""
        return [(case.name, variant) for case in self.cases for variant in self.variants]

    @cached_property
    def source(self) -> TaskSource:
        """The source that draws this evaluation's tasks."""
        return TaskSource(self.base, self.seed, self.split)

    def source_of(self, task_seed: int | None) -> TaskSource:
        """Return the source of one of the task seeds."""
        return self.source if task_seed is None else self.source.with_seed(task_seed)

    @cached_property
    def flown(self) -> list[Variant]:
        """The variants that fly each chunk, with each seed of a pooled training on its own."""
        each = (v.flown_in(own) for v in self.variants for own in self.seeds.passes(v.controller))
        return list(dict.fromkeys(each))

    @cached_property
    def _labels(self) -> dict[Variant, str]:
        """Name each variant's bags. Controllers such as a/b.py and a-b.py must not share them."""
        labels: dict[Variant, str] = {}
        for number, variant in enumerate(self.flown, start=1):
            label = re.sub(r"\W+", "-", str(variant))[-_LONGEST_LABEL:]
            labels[variant] = f"{label}.{number}" if label in labels.values() else label
        return labels

    def drop_impossible_cases(self) -> list[str]:
        """Leave out each case that the city has no place for, and return the reasons."""
        reasons = {}
        for case in self.cases:
            try:
                self.source.check(case)
            except NoPlaceError as error:
                reasons[case.name] = str(error)
        self.cases = [case for case in self.cases if case.name not in reasons]
        return list(reasons.values())

    def run(self, scores: Scores, cluster: Cluster | None = None) -> None:
        """Fly the chunks that `scores` lacks, on a cluster or else on this machine's cores."""
        if cluster:
            workers, work = cluster(self._to_send()), _fly_remotely
        else:
            count = 1 if self.base.spec.engine == "ros" else sum(1 for _ in self._missing(scores))
            workers, work = on_cores(count, self), _fly_here
        total = sum(case.episodes for case in self.cases) * len(self.seeds.each_task_seed)
        done = total - self.episodes_left(scores)
        with (
            interrupts.deferred(),
            workers as pool,
            tqdm(total=total, initial=done, unit="episode", leave=False, disable=None) as bar,
        ):
            for (case, numbers, seed), (flown, bags) in pool.results(work, self._missing(scores)):
                if self.bags:
                    write_files(self.bags, bags)
                scores.add(case.name, numbers[0], flown, seed)
                bar.update(len(numbers))

    def episodes_left(self, scores: Scores) -> int:
        """Return the number of episodes that `scores` still lacks."""
        return sum(len(chunk.numbers) for chunk in self._missing(scores))

    def _missing(self, scores: Scores) -> Iterator[Chunk]:
        return (
            chunk._replace(task_seed=seed)
            for case in self.cases
            for seed in self.seeds.each_task_seed
            for chunk in chunks_of(case)
            if not scores.has(case.name, chunk.numbers[0], seed)
        )

    def _to_send(self) -> "Evaluation":
        own = {variant.controller for variant in self.flown} - BUILT_IN.keys()
        return replace(self, sent={n: pickled_controller(n, load_controller(n)) for n in own})

    def fly_chunk(self, chunk: Chunk) -> dict[Variant, Records]:
        """Fly a chunk in this process, and return each variant's SCORE records."""
        controllers = {variant: self._controller(variant.controller) for variant in self.flown}
        parts: dict[Variant, list[Records]] = {variant: [] for variant in controllers}
        for tasks in self.source_of(chunk.task_seed).batches(chunk.case, chunk.numbers):
            for variant, controller in controllers.items():
                parts[variant].append(self._fly(chunk, tasks, variant, controller))
        return {variant: np.concatenate(scores) for variant, scores in parts.items()}

    def _controller(self, name: str) -> Controller:
        return pickle.loads(self.sent[name]) if name in self.sent else load_controller(name)

    def _fly(self, chunk: Chunk, tasks: Tasks, variant: Variant, controller: Controller) -> Records:
        mission = tasks.mission.but(**variant._asdict())
        case, episodes = chunk.case, mission.spec.episodes
        if self.bags is None and mission.spec.engine == "direct":
            engine = DirectEngine(mission, tasks.planner, controller)
            totals = engine.fly(episodes, tasks.routes)
            # Only where episodes fly alone is a call of the controller one fleet's step.
            inference_s = engine.inference_s if case.family.build else math.nan
            scores = score_episodes(totals, tasks.alone_steps, inference_s)
            if (calm := in_calm(mission)) is not mission:
                in_still_air = replace(tasks, mission=calm).fly(controller)
                scores["disturbed_time"] = time_against(totals, in_still_air)
            return scores
        with ExitStack() as stack:
            parent = self.bags or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            seed = "" if chunk.task_seed is None else f"_seed-{chunk.task_seed}"
            label = self._labels[variant] + seed
            folder = parent / f"{case.name}_{label}_{episodes[0].number:04}"
            shutil.rmtree(folder, ignore_errors=True)  # what a stop left unfinished
            folder.mkdir(parents=True)
            mission = recorded_in_full(mission)  # a score needs the deviation
            with reserved(mission.spec.engine) as domain_id:
                record(mission, folder, domain_id, routes=tasks.routes, controller=controller)
            return _score_bag(Bag(folder), tasks)


def _score_bag(bag: Bag, tasks: Tasks) -> Records:
    scores, first = [], 0
    for playback in playbacks(bag):
        for _ in playback:
            interrupts.check()
        end = first + len(playback.episode.flights)
        scores.append(score_episodes(playback.totals, tasks.alone_steps[first:end]))
        first = end
    return np.concatenate(scores)


def _fly_here(evaluation: Evaluation, chunk: Chunk) -> tuple[dict[Variant, Records], Files]:
    return evaluation.fly_chunk(chunk), {}


def _fly_remotely(evaluation: Evaluation, chunk: Chunk) -> tuple[dict[Variant, Records], Files]:
    with tempfile.TemporaryDirectory() as scratch:
        evaluation.bags = evaluation.bags and Path(scratch)
        return evaluation.fly_chunk(chunk), read_files(Path(scratch))
