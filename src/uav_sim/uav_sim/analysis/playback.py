"""Replaying a bag's episodes step by step, to rebuild the fleet's state."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from uav_core.bag.reader import Bag, Step
from uav_core.fleet.model import Fleet
from uav_core.messages.packing import copy_fields
from uav_core.mission.flights import Change, Episode
from uav_core.support.errors import InputError
from uav_sim.analysis.totals import Totals


class Playback:
    """One episode of a bag, as an iterable of its steps that can be used once.

    At each step, `fleet` and `totals` are up to date.
    """

    def __init__(self, bag: Bag, episode: Episode, steps: Iterator[Step]) -> None:
        self.episode, self._steps = episode.with_changes(bag.changes.get(episode.number, ())), steps
        self.fleet = Fleet(bag.mission, [self.episode])
        self.fleet.routes.routes = {k: r for k, r in bag.routes.items() if k[0] == episode.number}
        self.totals = Totals(self.fleet)
        self.is_whole = False  # the bag has every step, up to the episode's last

    def __iter__(self) -> Iterator[Step]:
        next_step: int | None = 0
        has_gap = False
        for step in self._steps:
            has_gap |= next_step is not None and step.state.step != next_step
            mirror_step(self.fleet, step, self.episode.changes)
            self.totals.add_state()
            if step.command:
                self.totals.add_commands(step.command.rows["uav"].astype(int))
            # Time is skipped only while nothing flies.
            next_step = step.state.step + 1 if len(self.fleet.airborne_rows()) else None
            self.is_whole = step.state.is_last and not has_gap
            yield step


def mirror_step(fleet: Fleet, step: Step, changes: Sequence[Change]) -> None:
    """Write a recorded step into a fleet. `changes` are the episode's, at least up to that step."""
    fleet.begin_state(step.state.step, changes[: step.state.changes])
    copy_fields(step.state.rows, fleet.uavs)
    fleet.note_step()
    if step.command:
        copy_fields(step.command.rows, fleet.commands)


def check_episode(bag: Bag, number: int | None) -> None:
    """Refuse the number of an episode that the bag does not hold."""
    numbers = list(bag.mission.episodes)
    if number is not None and number not in numbers:
        raise InputError(f"{bag.path}: it holds episodes {numbers[0]} to {numbers[-1]} only")


def playbacks(bag: Bag) -> Iterator[Playback]:
    """Yield a Playback for each of the mission's episodes; one never recorded has no steps."""
    groups = groupby(bag.steps(), key=lambda step: step.state.episode)
    number, steps = next(groups, (None, iter(())))
    for episode in bag.mission.spec.episodes:
        is_recorded = episode.number == number
        yield Playback(bag, episode, steps if is_recorded else iter(()))
        if is_recorded:
            number, steps = next(groups, (None, iter(())))
