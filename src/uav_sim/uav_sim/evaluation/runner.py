"""Flying every variant over a suite's episodes, in chunks spread over the machine's cores."""

import math
import multiprocessing
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from uav_core import interrupts
from uav_core.arrays import Records
from uav_core.bag_reader import Bag
from uav_core.controller import Controller
from uav_core.loader import load_controller
from uav_core.mission import Mission
from uav_sim.direct import DirectEngine
from uav_sim.engines import record, reserved
from uav_sim.evaluation.scores import score_episodes, time_against
from uav_sim.evaluation.solo import in_calm
from uav_sim.evaluation.suites import Case
from uav_sim.evaluation.tasks import Tasks, TaskSource
from uav_sim.evaluation.trips import NoPlaceError
from uav_sim.playback import playbacks

_CHUNK_UAVS = 1250  # at most; in smaller chunks, calling the kernels costs more than running them
_POLL_S = 0.2


class Variant(NamedTuple):
    controller: str
    shield: bool

    def __str__(self) -> str:
        return f"{self.controller}{' + shield' if self.shield else ''}"


Scores = dict[tuple[str, Variant], Records]  # by case and variant, in order of episode


@dataclass
class Evaluation:
    base: Mission
    cases: Sequence[Case]
    variants: Sequence[Variant]
    seed: int = 0
    split: str = "test"
    bags: Path | None = None  # where to keep them

    @cached_property
    def source(self) -> TaskSource:
        return TaskSource(self.base, self.seed, self.split)

    def drop_impossible_cases(self) -> list[str]:
        """Leave out each case that the city has no place for, and say why."""
        reasons = {}
        for case in self.cases:
            try:
                self.source.check(case)
            except NoPlaceError as error:
                reasons[case.name] = str(error)
        self.cases = [case for case in self.cases if case.name not in reasons]
        return list(reasons.values())

    def run(self) -> Scores:
        parts: dict[tuple[str, Variant], list[Records]] = defaultdict(list)
        total = sum(case.episodes for case in self.cases)
        with (
            interrupts.deferred(),
            tqdm(total=total, unit="episode", leave=False, disable=None) as bar,
        ):
            for scores in self._chunk_scores():
                for key, part in scores.items():
                    parts[key].append(part)
                bar.update(len(part))
        keys = [(case.name, variant) for case in self.cases for variant in self.variants]
        return {key: np.sort(np.concatenate(parts[key]), order="episode") for key in keys}

    def _chunks(self, cores: int) -> list[tuple[int, range]]:
        chunks = []
        for index, case in enumerate(self.cases):
            rounds = math.ceil(case.episodes * case.family.size / _CHUNK_UAVS / cores)
            size = math.ceil(case.episodes / (rounds * cores))
            numbers = range(case.episodes)
            chunks += [(index, numbers[first : first + size]) for first in numbers[::size]]
        return chunks

    def _chunk_scores(self) -> Iterator[Scores]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        # A chunk is one bag, and which episodes that holds must not depend on the machine.
        chunks = self._chunks(1 if self.bags else cores or 1)
        workers = min(cores or 1, len(chunks))
        if workers == 1 or self.base.spec.engine == "ros":
            yield from (self.fly_chunk(*chunk) for chunk in chunks)
            return
        # Forked workers share the city, and inherit the deferring of signals.
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(workers, context, _adopt, (self,)) as pool:
            pending = {pool.submit(_fly_chunk, *chunk) for chunk in chunks}
            try:
                while pending:
                    done, pending = wait(pending, _POLL_S, FIRST_COMPLETED)
                    interrupts.check()
                    yield from (future.result() for future in done)
            finally:
                if pending:
                    for worker in multiprocessing.active_children():
                        worker.terminate()  # it stops at its next step, and closes its bag
                pool.shutdown(cancel_futures=True)

    def fly_chunk(self, case_index: int, numbers: range) -> Scores:
        case = self.cases[case_index]
        pilots = {variant: load_controller(variant.controller) for variant in self.variants}
        parts = [
            [self._fly(case, tasks, variant, pilot) for variant, pilot in pilots.items()]
            for tasks in self.source.batches(case, numbers)
        ]
        by_variant = zip(pilots, zip(*parts, strict=True), strict=True)
        return {(case.name, variant): np.concatenate(own) for variant, own in by_variant}

    def _fly(self, case: Case, tasks: Tasks, variant: Variant, pilot: Controller) -> Records:
        mission = tasks.mission.but(**variant._asdict())
        episodes = mission.spec.episodes
        if self.bags is None and mission.spec.engine == "direct":
            engine = DirectEngine(mission, tasks.planner, pilot)
            tally = engine.fly(episodes, tasks.routes)
            # Only where episodes fly alone is a call of the controller one fleet's step.
            inference_s = engine.inference_s if case.family.build else math.nan
            scores = score_episodes(tally, tasks.alone_steps, inference_s)
            if (calm := in_calm(mission)) is not mission:
                in_still_air = DirectEngine(calm, tasks.planner, pilot).fly(episodes, tasks.routes)
                scores["disturbed_time"] = time_against(tally, in_still_air)
            return scores
        with ExitStack() as stack:
            parent = self.bags or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            label = re.sub(r"\W+", "-", str(variant))
            folder = parent / f"{case.name}_{label}_{episodes[0].number:04}"
            folder.mkdir(parents=True)
            with reserved(mission.spec.engine) as domain_id:
                record(mission, folder, domain_id, routes=tasks.routes)
            return _score_bag(Bag(folder), tasks)


def _score_bag(bag: Bag, tasks: Tasks) -> Records:
    scores, first = [], 0
    for playback in playbacks(bag):
        for _ in playback:
            interrupts.check()
        end = first + len(playback.episode.flights)
        scores.append(score_episodes(playback.tally, tasks.alone_steps[first:end]))
        first = end
    return np.concatenate(scores)


_adopted: list[Evaluation] = []


def _adopt(evaluation: Evaluation) -> None:
    _adopted.append(evaluation)


def _fly_chunk(case_index: int, numbers: range) -> Scores:
    return _adopted[-1].fly_chunk(case_index, numbers)
