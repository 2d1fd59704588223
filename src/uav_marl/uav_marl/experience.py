"""Flying with noise, and keeping what happened as joint steps: all UAVs of an episode at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.controller import Batch
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import Neighbours
from uav_core.fleet.perception import Perception
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.plugins.weights import Weights
from uav_core.settings import Settings
from uav_core.vehicle.phases import TRUNCATED, Phase, has_ended
from uav_core.vehicle.records import FIRST_INTRUDER, is_intruder
from uav_marl.actor import MarlActor
from uav_marl.algorithms import Recipe
from uav_marl.field import potential, step_terms
from uav_marl.sensing.observer import Observations, widths
from uav_marl.sensing.poses import POSE, Senses, fill_pose

_MOST_UAVS, _MOST_INTRUDERS = 10, 2  # of a training episode

# A user's own rewards for some rows of a fleet, after the commands that it has just flown.
OwnRewards = Callable[[Fleet, Records, Ints], Floats]


def joint_step(senses: Senses) -> np.dtype[np.void]:
    """Return the record of one episode's step, with a slot for each UAV and intruder.

    An episode's joint steps follow each other. Its last one only shows where the one before led.
    """
    own_width, _, axes = widths(senses)
    slot = [
        ("pose", POSE),
        ("heard", POSE),  # as the others have it, from a message that may be late
        ("own", "f4", own_width),
        ("action", "f4", axes),
        ("reward", "f4"),
        ("most_reward", "f4"),  # that the rest of its flight could earn
        ("is_listed", "?"),  # some other UAV has heard of it
        ("acts", "?"),
        ("is_last", "?"),  # the action ended its flight
    ]
    slots = ("slots", np.dtype(slot, align=True), _MOST_UAVS + _MOST_INTRUDERS * senses.is_3d)
    return np.dtype([slots, ("leads_on", "?")], align=True)


class Round(NamedTuple):
    """The experience of one round of training episodes, as `joint_step` records."""

    steps: Records
    successes: Records  # for each episode, whether every UAV arrived


def learner_rewards(terms: Records, recipe: Recipe, settings: Settings) -> Records:
    """Return the rewards that a learner trains on, from the TERMS of `uav_marl.field`.

    The crash and the repulsion are boosted. Without the field, plain progress is paid instead.
    """
    marl = settings.marl
    task = terms["arrival"] + marl.crash_boost * terms["crash"]
    if recipe.has_field:
        return task + terms["attraction"] + marl.repulsion_boost * terms["repulsion"]
    return task + marl.plain_gain * terms["progress_m"]


@allocating_kernel
def most_rewards(to_goal_m: Floats, has_field: bool, settings: Settings) -> Floats:
    """Return the most that UAVs so far from their goals can still earn."""
    most = np.empty(len(to_goal_m))
    for index, left_m in enumerate(to_goal_m):
        progress = potential(left_m, settings) if has_field else settings.marl.plain_gain * left_m
        most[index] = progress + settings.field.arrival
    return most


class Explorer(MarlActor):
    """An actor with Gaussian exploration noise, which records one round of episodes.

    The episodes must be numbered from 0, and `watch` must see every state.
    """

    def __init__(self, weights: Weights, recipe: Recipe, spread: float, rng: Generator) -> None:
        super().__init__(weights)
        self._recipe, self._spread, self._rng = recipe, spread, rng
        self._steps: list[Records] = []  # for each step, a joint step of each episode
        self._record = joint_step(self.senses)
        self._decided: tuple[Perception, Observations, Singles] | None = None
        self._goals_m = np.empty((0, 3))  # for each row, as it last saw its goal

    def _chosen(self, batch: Batch, seen: Observations) -> Singles:
        actions = self.actions(seen)
        actions += np.float32(self._spread) * self._rng.standard_normal(actions.shape, np.float32)
        self._decided = (batch.perception, seen, actions)
        return actions

    def watch(self, fleet: Fleet, own: OwnRewards | None = None) -> None:
        """Record a step's poses and actions, and the rewards for the step before, with `own`."""
        uavs, steps = fleet.uavs, np.zeros(len(fleet.episodes), self._record)
        if self._steps:
            rows = fleet.present_rows()
            terms = step_terms(fleet, rows, self._goals_m[rows])
            rewards = learner_rewards(terms, self._recipe, fleet.mission.settings)
            if own:
                has_flown = uavs["departed_step"][rows] != uavs["step"][rows]
                rewards[has_flown] += own(fleet, self._flown, rows[has_flown])
            _note_outcomes(uavs, rows, rewards, self._steps[-1])
        else:
            self._goals_m = uavs["goal_m"].copy()
        if self._decided:
            perception, seen, actions = self._decided
            rows, slots = perception.rows, steps["slots"]
            places = (uavs["episode"][rows], uavs["uav"][rows])
            slots["pose"][places], slots["own"][places] = seen.poses, seen.own
            slots["action"][places], slots["acts"][places] = actions, True
            to_goal_m = np.linalg.norm(seen.goals_m - seen.poses["position_m"], axis=1)
            most = most_rewards(to_goal_m, self._recipe.has_field, fleet.mission.packed_settings)
            slots["most_reward"][places] = np.inf if own else most  # a user's terms have no bound
            _list_heard(perception.scene, perception.neighbours, steps)
            self._goals_m[rows] = seen.goals_m
        self._steps.append(steps)
        if own:
            self._flown: Records = fleet.commands.copy()
        self._decided, self._fleet = None, fleet

    def finish(self) -> Round:
        """Return the recorded joint steps, episode by episode, and each episode's success."""
        by_episode = np.stack(self._steps, axis=1)
        is_kept = by_episode["leads_on"].copy()
        is_kept[:, 1:] |= by_episode["leads_on"][:, :-1]
        has_arrived = self._fleet.uavs["phase"] == Phase.ARRIVED
        successes = np.logical_and.reduceat(has_arrived, self._fleet.episode_starts[:-1])
        return Round(by_episode[is_kept], successes)


@kernel
def _list_heard(scene: Scene, near: Neighbours, steps: Records) -> None:
    for row in near.rows:
        other = scene.uavs[row]
        place = other.uav - (FIRST_INTRUDER - _MOST_UAVS) * is_intruder(other)
        slot = steps[other.episode].slots[place]
        if not slot.is_listed:
            fill_pose(other, scene.settings, slot.heard)
            slot.is_listed = True


@kernel
def _note_outcomes(uavs: Records, present: Ints, rewards: Records, before: Records) -> None:
    for index, row in enumerate(present):
        uav = uavs[row]
        step = before[uav.episode]
        slot = step.slots[uav.uav]
        if slot.acts:
            slot.reward, slot.is_last = rewards[index], has_ended(uav)
            step.leads_on = True
    # Being cut short is no end of the task, so nothing is learnt from that step.
    for row in present:
        if TRUNCATED[uavs[row].phase]:
            before[uavs[row].episode].leads_on = False
