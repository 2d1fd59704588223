"""Flying with noise, and keeping what happened as joint steps: all UAVs of an episode at once."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Ints, Records, Singles
from uav_core.controller import Batch
from uav_core.fleet.model import Fleet
from uav_core.numeric.kernels import kernel
from uav_core.plugins.weights import Weights
from uav_core.settings import Settings
from uav_core.vehicle.phases import TRUNCATED, Phase, has_ended, is_airborne
from uav_marl.actor import MarlActor
from uav_marl.algorithms import Recipe
from uav_marl.field import step_terms
from uav_marl.sensing.observer import Observations
from uav_marl.sensing.own import OWN_WIDTH
from uav_marl.sensing.poses import POSE, fill_pose

MOST_UAVS = 10  # of a training episode

SLOT = np.dtype(
    [
        ("pose", POSE),
        ("own", "f4", OWN_WIDTH),
        ("action", "f4", 2),
        ("reward", "f4"),
        ("is_listed", "?"),  # waiting or airborne
        ("acts", "?"),
        ("is_last", "?"),  # the action ended its flight
    ],
    align=True,
)
# An episode's joint steps follow each other. Its last one only shows where the one before led.
JOINT_STEP = np.dtype([("slots", SLOT, MOST_UAVS), ("leads_on", "?")], align=True)


class Round(NamedTuple):
    """The experience of one round of training episodes, as JOINT_STEP records."""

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


class Explorer(MarlActor):
    """An actor with Gaussian exploration noise, which records one round of episodes.

    The episodes must be numbered from 0, and `watch` must see every state.
    """

    def __init__(self, weights: Weights, recipe: Recipe, spread: float, rng: Generator) -> None:
        super().__init__(weights)
        self._recipe, self._spread, self._rng = recipe, spread, rng
        self._steps: list[Records] = []  # for each step, a joint step of each episode
        self._decided: tuple[Ints, Singles, Singles] | None = None

    def _chosen(self, batch: Batch, seen: Observations) -> Singles:
        noise = self._rng.standard_normal((len(batch), 2), np.float32)
        actions = self.actions(seen) + np.float32(self._spread) * noise
        self._decided = (batch.perception.rows, seen.own, actions)
        return actions

    def watch(self, fleet: Fleet) -> None:
        """Record a step's poses and actions, and the rewards for the step before."""
        uavs, steps = fleet.uavs, np.zeros(len(fleet.episodes), JOINT_STEP)
        _list_poses(uavs, self.is_ego, fleet.mission.packed_settings, steps)
        if self._decided:
            rows, own, actions = self._decided
            places = (uavs["episode"][rows], uavs["uav"][rows])
            steps["slots"]["own"][places], steps["slots"]["action"][places] = own, actions
        if self._steps:
            rows = fleet.present_rows()
            rewards = learner_rewards(step_terms(fleet, rows), self._recipe, fleet.mission.settings)
            _note_outcomes(uavs, rows, rewards, self._steps[-1])
        self._steps.append(steps)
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
def _list_poses(uavs: Records, is_ego: bool, settings: Settings, steps: Records) -> None:
    for uav in uavs:
        if not has_ended(uav):
            slot = steps[uav.episode].slots[uav.uav]
            fill_pose(uav, is_ego, settings, slot.pose)
            slot.is_listed, slot.acts = True, is_airborne(uav)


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
