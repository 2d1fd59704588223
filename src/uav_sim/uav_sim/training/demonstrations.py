"""Bags as the training set: recording the teacher, and reading anybody's recordings."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from tqdm import tqdm

from uav_core import interrupts
from uav_core.arrays import Records
from uav_core.bag_reader import Bag
from uav_core.errors import InputError
from uav_core.settings import Settings
from uav_residual_policy.learning.replay import Replay
from uav_residual_policy.observation.layout import Senses
from uav_residual_policy.transitions import TRANSITION, Collector
from uav_sim.engines import record
from uav_sim.playback import Playback, playbacks
from uav_sim.training.mixes import Mix


def record_teacher(mixes: Sequence[Mix], seed: int, folder: Path) -> None:
    """Write a bag for each city, with the shield off and, if training uses it, on."""
    training, chance = mixes[0].settings.training, np.random.default_rng(seed)
    kinds = list(product(mixes, (False, True) if training.shielded_share else (False,)))
    shares = np.array_split(range(training.demonstrations), len(kinds))
    for number, ((mix, shield), share) in enumerate(zip(kinds, shares, strict=True)):
        if len(share):
            tasks, own_folder = mix.random(len(share), chance), folder / f"teacher-{number}"
            own_folder.mkdir(parents=True)
            mission = tasks.mission.but(controller="teacher", shield=shield)
            record(mission, own_folder, domain_id=0, routes=tasks.routes)


def find_bags(places: Sequence[Path]) -> list[Path]:
    """Return every bag at or below these places, each once."""
    bags: list[Path] = []
    for place in places:
        if not place.exists():
            raise InputError(f"--bags {place}: No such file or directory")
        files = sorted(place.rglob("*")) if place.is_dir() else [place]
        found = [
            file.parent if place.is_dir() and file.with_name("metadata.yaml").exists() else file
            for file in files
            if file.suffix in (".mcap", ".db3") or file.name.endswith((".mcap.zstd", ".db3.zstd"))
        ]
        if not found:
            raise InputError(f"--bags {place}: it holds no rosbag (.mcap or .db3)")
        bags += found
    return list({bag.resolve(): bag for bag in bags}.values())


def read_transitions(paths: Sequence[Path], settings: Settings, senses: Senses) -> Records:
    """Work out observations and rewards anew. Past the replay's size, keep an even sample."""
    store, chance = Replay(settings.training.replay, TRANSITION), np.random.default_rng(0)
    for path in tqdm(paths, unit="bag", leave=False, disable=None):
        for transitions in bag_transitions(path, settings, senses):
            store.add_evenly(transitions, chance)
    if not len(store.held):
        raise InputError("the bags hold no conflict to learn from; record the stress suite")
    if not store.held["successful"].any():
        raise InputError("the bags hold no conflict in an episode that succeeded, so none to clone")
    return store.held


def bag_transitions(path: Path, settings: Settings, senses: Senses) -> Iterator[Records]:
    bag = Bag(path)
    # The flight is the bag's; how it is judged is this training's.
    judging = {"reward": settings.reward, "training": settings.training}
    bag.mission = bag.mission.but(settings=bag.mission.settings.model_copy(update=judging))
    return (_episode_transitions(playback, senses) for playback in playbacks(bag))


def _episode_transitions(playback: Playback, senses: Senses) -> Records:
    fleet, last_step = playback.fleet, -1
    collector = Collector(fleet, senses)
    for step in playback:
        interrupts.check()
        rows = fleet.airborne_rows()
        if step.state.step != last_step + 1:
            collector.drop_open()
        if (step.command or not len(rows)) and fleet.load_routes(rows):
            collector.add()
            last_step = step.state.step
    return collector.finish()
