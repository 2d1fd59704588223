"""From flown steps, live or out of a bag, to the transitions that learners train on.

A transition lasts from one decision of the policy to its next, `training.hold_s` later. If the
tracker takes over in between, it lasts until the policy acts again or the flight ends.
"""

import math

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.endings import has_outcome
from uav_core.fleet import Fleet
from uav_core.kernels import kernel
from uav_core.neighbours import Neighbours
from uav_core.perception import Perception
from uav_core.settings import Settings
from uav_core.space import Space
from uav_core.state import Phase, has_ended
from uav_residual_policy.observation.layout import MOST_THREATS, OWN_WIDTH, THREAT_WIDTH, Senses
from uav_residual_policy.observation.observer import observe
from uav_residual_policy.reward import action_reward, ending_reward, hand_back_reward, state_reward

# Half precision halves the replay and its checkpoints; features are all near 1.
SIGHT = np.dtype(
    [("own", "f2", OWN_WIDTH), ("threats", "f2", (MOST_THREATS, THREAT_WIDTH)), ("count", "i2")]
)
TRANSITION = np.dtype(
    [
        ("sight", SIGHT),
        ("next_sight", SIGHT),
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
    return max(round(settings.training.hold_s / settings.world.step_s), 1)


class Collector:
    """Call `add` at every step, while the fleet holds that step's state and commands."""

    def __init__(self, fleet: Fleet, senses: Senses) -> None:
        self._fleet, self._senses = fleet, senses
        self._open = np.zeros(len(fleet.uavs), _OPEN)
        self._drafts = np.zeros(len(fleet.uavs), TRANSITION)
        self._drafts["shielded"] = fleet.mission.spec.shield
        self._before, self._follows_gap = np.zeros_like(fleet.commands), False
        self._closed: list[Records] = [self._drafts[:0]]
        self._closed_rows: list[Ints] = [np.empty(0, np.int64)]

    def drop_open(self) -> None:
        """Forget what is under way, since steps are missing."""
        self._open[:], self._follows_gap = 0, True

    def add(self) -> None:
        fleet, mission = self._fleet, self._fleet.mission
        uavs, settings, state = fleet.uavs, mission.packed_settings, self._open
        acting = Perception(fleet, np.flatnonzero(state["is_acting"]))
        _add_arrival(
            uavs,
            self._before,
            fleet.commands,
            acting.rows,
            acting.in_range,
            mission.space,
            settings,
            state,
        )
        if _advance(uavs, settings, state):
            ended = np.flatnonzero(state["is_open"] & (uavs["phase"] >= Phase.ARRIVED.value))
            self._close(ended[state["discount"][ended] == 0.0])  # not those cut short
            state[ended] = 0
        rows = fleet.airborne_rows()
        due = rows[uavs["step"][rows] % hold_steps(mission.settings) == 0]
        if len(due) and not self._follows_gap:  # smoothness needs the action before, too
            self._decide(due)
        self._follows_gap = False
        _add_departure(uavs, self._before, fleet.commands, rows, settings, state)

    def _decide(self, due: Ints) -> None:
        fleet, state, drafts = self._fleet, self._open, self._drafts
        seen = observe(Perception(fleet, due), self._senses)
        rows, sights = due[seen.indices], np.empty(len(seen.indices), SIGHT)
        sights["own"], sights["threats"], sights["count"] = seen.own, seen.threats, seen.counts
        drafts["next_sight"][rows] = sights
        self._close(rows[state["is_open"][rows]])
        leaving = np.setdiff1d(due[state["is_acting"][due]], rows, assume_unique=True)
        _hand_back(fleet.uavs, fleet.commands, leaving, fleet.mission.packed_settings, state)

        wanted = fleet.commands["wanted_action"][rows]
        drafts["sight"][rows], drafts["action"][rows] = sights, np.clip(wanted, -1.0, 1.0)
        drafts["flown_action"][rows] = np.clip(fleet.commands["executed_action"][rows], -1.0, 1.0)
        state[rows] = (0.0, 1.0, True, True)
        state[rows[~np.isfinite(wanted).all(axis=1)]] = 0

    def _close(self, rows: Ints) -> None:
        closed = self._drafts[rows]
        closed["reward"], closed["discount"] = (
            self._open["reward"][rows],
            self._open["discount"][rows],
        )
        self._closed.append(closed)
        self._closed_rows.append(rows)

    def finish(self) -> Records:
        transitions, uavs = np.concatenate(self._closed), self._fleet.uavs
        failed = uavs["episode"][uavs["phase"] != Phase.ARRIVED.value]
        transitions["successful"] = ~np.isin(uavs["episode"], failed)[
            np.concatenate(self._closed_rows)
        ]
        return transitions


@kernel
def _add_arrival(
    uavs: Records,
    before: Records,
    commands: Records,
    rows: Ints,
    neighbours: Neighbours,
    space: Space,
    settings: Settings,
    states: Records,
) -> None:
    """Add the rewards for the state that the last step led to."""
    for index, row in enumerate(rows):
        uav, command = uavs[row], commands[row]
        if not has_ended(uav):
            others = neighbours.rows[neighbours.starts[index] : neighbours.starts[index + 1]]
            earned = state_reward(uavs, uav, before[row], command, others, space, settings)
            states[row].reward += states[row].discount * earned


@kernel
def _advance(uavs: Records, settings: Settings, states: Records) -> bool:
    """Discount by a step, and settle the flights that have ended. Tell whether there are any."""
    factor, any_ended = math.exp(-settings.world.step_s / settings.training.horizon_s), False
    for row in range(len(uavs)):
        uav, state = uavs[row], states[row]
        if state.is_open:
            if has_outcome(uav):
                state.reward += state.discount * ending_reward(uav, settings)
                state.discount = 0.0
            state.discount *= factor
            any_ended |= has_ended(uav)
    return any_ended


@kernel
def _hand_back(
    uavs: Records, commands: Records, rows: Ints, settings: Settings, states: Records
) -> None:
    for row in rows:
        state = states[row]
        state.reward += state.discount * hand_back_reward(uavs[row], commands[row], settings)
        state.is_acting = False


@kernel
def _add_departure(
    uavs: Records,
    before: Records,
    commands: Records,
    rows: Ints,
    settings: Settings,
    states: Records,
) -> None:
    """Add the rewards for the actions that are about to be flown."""
    for row in rows:
        command = commands[row]
        if states[row].is_acting:
            earned = action_reward(uavs[row], before[row], command, settings)
            states[row].reward += states[row].discount * earned
        before[row] = command
