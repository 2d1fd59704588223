"""From flown steps, live or out of a bag, to the transitions that learners train on.

A transition lasts from one decision of the policy to its next, `training.hold_s` later. If the
tracker takes over in between, it lasts until the policy acts again or the flight ends.
"""

import math
from collections.abc import Callable

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.plugins.rewards import RewardTerms
from uav_core.settings import Settings
from uav_core.vehicle.phases import ENDED, TERMINATED, Phase
from uav_residual_policy.observation.layout import MOST_THREATS, OWN_WIDTH, THREAT_WIDTH, FeatureSet
from uav_residual_policy.observation.observer import observe
from uav_residual_policy.reward import action_rewards, hand_back_reward, state_rewards

# Half precision halves the replay and its checkpoints; features are all near 1.
STORED_OBSERVATION = np.dtype(
    [("own", "f2", OWN_WIDTH), ("threats", "f2", (MOST_THREATS, THREAT_WIDTH)), ("count", "i2")]
)
TRANSITION = np.dtype(
    [
        ("observation", STORED_OBSERVATION),
        ("next_observation", STORED_OBSERVATION),
        ("action", "f4", 3),  # fused, as the controller wanted it; in the map frame
        ("flown_action", "f4", 3),  # after the shield
        ("reward", "f4"),
        ("discount", "f4"),  # of what follows; 0 once the flight has ended
        ("shielded", "f4"),
        ("successful", "f4"),  # every UAV of its episode arrived
    ]
)

_OPEN = np.dtype(
    [("reward", "f8"), ("discount", "f8"), ("is_open", "?"), ("is_acting", "?")], align=True
)


def hold_steps(settings: Settings) -> int:
    """Return the number of steps between the decisions that bound a transition."""
    return max(round(settings.training.hold_s / settings.world.step_s), 1)


class Collector:
    """Builds TRANSITION records from the steps of a fleet, whether live or replayed.

    A user's own `terms` add to the reward.
    """

    def __init__(
        self, fleet: Fleet, features: FeatureSet, terms: RewardTerms | None = None
    ) -> None:
        self._fleet, self._features, self._terms = fleet, features, terms
        self._open = np.zeros(len(fleet.uavs), _OPEN)
        self._drafts = np.zeros(len(fleet.uavs), TRANSITION)
        self._drafts["shielded"] = fleet.mission.spec.shield
        self._before, self._follows_gap = np.zeros_like(fleet.commands), False
        self._closed: list[Records] = [self._drafts[:0]]
        self._closed_rows: list[Ints] = [np.empty(0, np.int64)]

    def drop_open(self) -> None:
        """Discard the unfinished transitions, after a gap in the recorded steps."""
        self._open[:], self._follows_gap = 0, True

    def add(self) -> None:
        """Take in one step: add its rewards, and close and open the transitions that are due.

        Call it at every step, while the fleet holds that step's state and commands.
        """
        fleet, settings, state = self._fleet, self._fleet.mission.settings, self._open
        uavs, phases = fleet.uavs, fleet.uavs["phase"]
        has_ended = state["is_open"] & ENDED[phases]
        rewarded = np.flatnonzero(state["is_acting"] | has_ended)
        self._earn(state_rewards, rewarded)
        if self._terms:
            self._earn(self._terms.total, rewarded)
        state["discount"] *= math.exp(-settings.world.step_s / settings.training.horizon_s)
        if has_ended.any():
            terminated = np.flatnonzero(has_ended & TERMINATED[phases])  # the rest teach nothing
            state["discount"][terminated] = 0.0
            self._close(terminated)
            state[has_ended] = 0
        rows = fleet.airborne_rows()
        due = rows[uavs["step"][rows] % hold_steps(settings) == 0]
        if len(due) and not self._follows_gap:  # smoothness needs the action before, too
            self._decide(due)
        self._follows_gap = False
        self._earn(action_rewards, rows[state["is_acting"][rows]])
        self._before = fleet.commands.copy()

    def _earn(self, rewards: Callable[[Fleet, Records, Ints], Floats], rows: Ints) -> None:
        earned = rewards(self._fleet, self._before, rows)
        self._open["reward"][rows] += self._open["discount"][rows] * earned

    def _decide(self, due: Ints) -> None:
        fleet, state, drafts = self._fleet, self._open, self._drafts
        seen = observe(Perception(fleet, due), self._features)
        rows, observed = due[seen.indices], np.empty(len(seen.indices), STORED_OBSERVATION)
        observed["own"] = seen.own
        observed["threats"] = seen.threats
        observed["count"] = seen.counts
        drafts["next_observation"][rows] = observed
        self._close(rows[state["is_open"][rows]])
        for row in np.setdiff1d(due[state["is_acting"][due]], rows, assume_unique=True):
            earned = hand_back_reward(fleet.uavs[row], fleet.commands[row])
            state["reward"][row] += state["discount"][row] * earned
            state["is_acting"][row] = False

        wanted = fleet.commands["wanted_action"][rows]
        drafts["observation"][rows], drafts["action"][rows] = observed, np.clip(wanted, -1.0, 1.0)
        drafts["flown_action"][rows] = np.clip(fleet.commands["executed_action"][rows], -1.0, 1.0)
        state[rows] = (0.0, 1.0, True, True)
        state[rows[~np.isfinite(wanted).all(axis=1)]] = 0

    def _close(self, rows: Ints) -> None:
        closed = self._drafts[rows]
        closed[["reward", "discount"]] = self._open[["reward", "discount"]][rows]
        self._closed.append(closed)
        self._closed_rows.append(rows)

    def finish(self) -> Records:
        """Return all finished transitions (eq. 30), marked where every UAV arrived.

        Unlike the paper's, they hold the fused action and a reward, and a discount for the end
        flag.
        """
        transitions, uavs = np.concatenate(self._closed), self._fleet.uavs
        failed = uavs["episode"][uavs["phase"] != Phase.ARRIVED.value]
        episodes = uavs["episode"][np.concatenate(self._closed_rows)]
        transitions["successful"] = ~np.isin(episodes, failed)
        return transitions
