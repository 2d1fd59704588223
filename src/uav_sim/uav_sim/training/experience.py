"""The residual policy's transitions: recorded from the teacher, read from bags, or flown."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from uav_core.arrays import Records
from uav_core.bag.brief import recorded_in_full
from uav_core.bag.files import bags_at
from uav_core.bag.reader import Bag, bag_errors
from uav_core.controller import Controller
from uav_core.plugins.rewards import RewardTerms
from uav_core.settings import Settings
from uav_core.support import interrupts
from uav_core.support.cores import usable_cores
from uav_core.support.errors import InputError
from uav_learning.training.replay import Replay
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import TRANSITION, Collector
from uav_sim.analysis.playback import Playback, playbacks
from uav_sim.engine.recording import record
from uav_sim.suites.tasks import Tasks
from uav_sim.training.conditions import Conditions, calm_conditions
from uav_sim.training.retracking import retrack
from uav_sim.training.task_pool import FlightJob, TaskPool, TaskSet
from uav_sim.workers.base import in_order
from uav_sim.workers.cores import on_cores

_PATIENCE = 1.5  # a round waits for stragglers up to so many times its longest flight alone
_PARTS = 2  # a fixed number, so that a seed repeats on any number of cores


def record_teacher(pool: TaskPool, teacher: Controller | None, seed: int, folder: Path) -> None:
    """Write a bag for each city, with the shield off and, if training uses it, on.

    A given `teacher` flies in the place of the built-in one.
    """
    training, rng = pool.settings.training, np.random.default_rng(seed)
    kinds = list(product(map(TaskSet, pool.cities), calm_conditions(training)))
    shares = np.array_split(range(training.demonstrations), len(kinds))
    jobs = []
    for number, ((task_set, conditions), share) in enumerate(zip(kinds, shares, strict=True)):
        if len(share):
            picks = pool.mix(task_set).random(len(share), rng)
            fly = partial(_record, teacher, conditions.shield, folder / f"teacher-{number}")
            jobs.append(FlightJob(task_set, picks, fly))
    pool.fly(jobs)


def _record(teacher: Controller | None, shield: bool, folder: Path, tasks: Tasks) -> None:
    folder.mkdir(parents=True)
    mission = tasks.mission.but(controller="teacher", shield=shield)
    record(recorded_in_full(mission), folder, domain_id=0, routes=tasks.routes, controller=teacher)


def find_bags(places: Sequence[Path]) -> list[Path]:
    """Return every bag at or below these places, each once."""
    bags: list[Path] = []
    for place in places:
        if not place.exists():
            raise InputError(f"--bags {place}: No such file or directory")
        with bag_errors(place):
            found = bags_at(place)
        if not found:
            raise InputError(f"--bags {place}: it holds no rosbag (.mcap or .db3)")
        bags += found
    return list({bag.resolve(): bag for bag in bags}.values())


def read_transitions(
    paths: Sequence[Path],
    settings: Settings,
    features: FeatureSet,
    terms: RewardTerms | None = None,
) -> Records:
    """Return the bags' TRANSITION records, with observations and rewards computed anew.

    If there are more than the replay buffer holds, an even sample is kept.
    """
    store, rng = Replay(settings.training.replay, TRANSITION), np.random.default_rng(0)
    with on_cores(len(paths), (settings, features, terms)) as pool:
        # A few at a time, since those that finish early wait in memory for their turn.
        groups = [paths[n : n + usable_cores()] for n in range(0, len(paths), usable_cores())]
        for group in tqdm(groups, leave=False, disable=None):
            for transitions in chain(*in_order(pool, _read, group)):
                store.add_evenly(transitions, rng)
    if not len(store.held):
        raise InputError("the bags hold no conflict to learn from; record the stress suite")
    if not store.held["successful"].any():
        raise InputError("the bags hold no conflict in an episode that succeeded, so none to clone")
    return store.held


def _read(shared: tuple[Settings, FeatureSet, RewardTerms | None], path: Path) -> list[Records]:
    return list(bag_transitions(path, *shared))


def bag_transitions(
    path: Path, settings: Settings, features: FeatureSet, terms: RewardTerms | None = None
) -> Iterator[Records]:
    """Yield the TRANSITION records of each episode of a bag, under these settings' reward."""
    bag = Bag(path)
    # The flight is the bag's; how it is judged is this training's.
    judging = {"reward": settings.reward, "training": settings.training}
    bag.mission = bag.mission.but(settings=bag.mission.settings.model_copy(update=judging))
    return (_episode_transitions(playback, features, terms) for playback in playbacks(bag))


def _episode_transitions(
    playback: Playback, features: FeatureSet, terms: RewardTerms | None
) -> Records:
    fleet, last_step = playback.fleet, -1
    collector = Collector(fleet, features, terms)
    for step in playback:
        interrupts.check()
        rows = fleet.airborne_rows()
        if step.state.step != last_step + 1:
            collector.drop_open()
        if (step.command or not len(rows)) and fleet.load_routes(rows):
            if step.is_brief:
                retrack(fleet, rows)
            collector.add()
            last_step = step.state.step
    return collector.finish()


def fly_round(
    pool: TaskPool,
    features: FeatureSet,
    controller_of: Callable[[Generator], Controller],
    rng: Generator,
    terms: RewardTerms | None = None,
) -> Records:
    """Fly a random batch of training tasks in one city, and return its TRANSITION records.

    `controller_of` makes the exploring controller for a part of the batch, from its generator.
    """
    training, city = pool.settings.training, int(rng.integers(len(pool.cities)))
    task_set = TaskSet(city, is_flat=bool(rng.random() < training.flat_share))
    picks = pool.mix(task_set).random(training.round_episodes, rng)
    jobs = []
    for part, own_rng in enumerate(rng.spawn(min(_PARTS, len(picks)))):
        conditions = Conditions.random(training, own_rng)
        fly = partial(_collect, controller_of(own_rng), conditions, features, terms)
        jobs.append(FlightJob(task_set, picks[part::_PARTS], fly))
    return np.concatenate(pool.fly(jobs))


def _collect(
    controller: Controller,
    conditions: Conditions,
    features: FeatureSet,
    terms: RewardTerms | None,
    tasks: Tasks,
) -> Records:
    tasks = conditions.imposed_on(tasks, _PATIENCE)
    # The fleet exists only once the engine flies.
    collector_of = cache(lambda fleet: Collector(fleet, features, terms))
    totals = tasks.fly(controller, lambda world: collector_of(world.fleet).add())
    return collector_of(totals.fleet).finish()
