"""Running totals for each flight, kept alike over a live fleet and over a bag."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.clearance import ROUNDING_M
from uav_core.fleet import Fleet
from uav_core.kernels import allocating_kernel, kernel
from uav_core.motion import clipped, previous_position
from uav_core.neighbours import FEW, closing_m, least_distance_m, neighbours_along_step, offset_m
from uav_core.settings import Settings
from uav_core.state import Hold, Shield, was_flying
from uav_core.vectors import distance, dot, is_finite, norm, vec
from uav_marl.field import paper_rewards, step_terms
from uav_sim.world.outcomes import nearest_intruder_m

TOTALS = np.dtype(
    [
        ("steps", "i8"),  # flown
        ("shielded_steps", "i8"),
        ("held_steps", "i8", len(Hold)),  # by cause
        ("distance_m", "f8"),
        ("deviation_sum_m", "f8"),
        ("effort_sum", "f8"),  # of squared actions
        ("collisions", "i8"),  # with UAVs listed later, so that a pair counts once
        # Of the potential field, in a flat airspace only.
        ("reward", "f8"),
        ("threatened_steps", "i8"),
    ]
)


class Tally:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.totals = np.zeros(len(fleet.uavs), TOTALS)
        self._episode_of = np.repeat(np.arange(len(fleet.episodes)), np.diff(fleet.episode_starts))
        self.least_separations_m = np.full(len(fleet.episodes), np.inf)  # of each episode
        self.least_to_intruders_m = self.least_separations_m.copy()

    def add_state(self) -> None:
        fleet, present = self.fleet, self.fleet.present_rows()
        if fleet.mission.settings.airspace.is_flat:
            terms = step_terms(fleet, present)
            self.totals["reward"][present] += paper_rewards(terms)
            self.totals["threatened_steps"][present] += terms["is_threatened"]
        if len(fleet.intruders):
            intruders, settings = fleet.intruders.records, fleet.mission.packed_settings
            _add_intruders(
                fleet.uavs,
                present,
                self._episode_of,
                intruders,
                settings,
                self.least_to_intruders_m,
            )
        _add_state(
            fleet.uavs,
            fleet.roster.rows,
            present,
            self._episode_of,
            fleet.mission.packed_settings,
            self.totals,
            self.least_separations_m,
        )

    def add_commands(self, rows: Ints) -> None:
        _add_commands(self.fleet.commands, rows, self.totals)


@allocating_kernel
def _add_state(
    uavs: Records,
    awake: Ints,
    present: Ints,
    episode_of: Ints,
    settings: Settings,
    totals: Records,
    least_m: Records,
) -> None:
    for row in awake:
        if uavs[row].hold != Hold.NONE:
            totals[row].held_steps[uavs[row].hold] += 1
    for row in present:
        if was_flying(uavs[row]):
            totals[row].distance_m += norm(vec(uavs[row].velocity_mps)) * settings.world.step_s
    first, slack_m = 0, closing_m(uavs, present, settings) + ROUNDING_M
    for end in range(1, len(present) + 1):
        episode = episode_of[present[first]]
        if end == len(present) or episode_of[present[end]] != episode:
            if end - first <= FEW:
                least_m[episode] = _add_few(
                    uavs, present, first, end, least_m[episode], slack_m, settings, totals
                )
            else:
                rows = present[first:end]
                least_m[episode] = _add_many(uavs, rows, least_m[episode], settings, totals)
            first = end


@kernel
def _add_pair(uav: Record, later: Record, settings: Settings, total: Record) -> float:
    apart_m = least_distance_m(uav, later, settings)
    if apart_m < settings.separation.collision_m:
        total.collisions += not _had_collided(uav, later, settings)
    return apart_m


@kernel
def _had_collided(uav: Record, other: Record, settings: Settings) -> bool:
    """Outside vehicles stay in the air after a collision, which must count only once."""
    before_m = distance(previous_position(uav, settings), previous_position(other, settings))
    are_both_idle = not (was_flying(uav) or was_flying(other))
    return are_both_idle and before_m < settings.separation.collision_m


@kernel
def _add_few(
    uavs: Records,
    rows: Ints,
    first: int,
    end: int,
    least_m: float,
    slack_m: float,
    settings: Settings,
    totals: Records,
) -> float:
    """Count one episode's collisions, and return its least separation so far."""
    range_m = max(least_m, settings.separation.collision_m) + slack_m
    for own in range(first, end):
        for later in range(own + 1, end):
            uav, other = uavs[rows[own]], uavs[rows[later]]
            if dot(offset_m(uav, other), offset_m(uav, other)) <= range_m**2:
                least_m = min(least_m, _add_pair(uav, other, settings, totals[rows[own]]))
    return least_m


@allocating_kernel
def _add_many(
    uavs: Records, rows: Ints, least_m: float, settings: Settings, totals: Records
) -> float:
    """As `_add_few`. Any pairs will do to bound the range, so that not all pairs are in it."""
    for index in range(1, len(rows)):
        least_m = min(least_m, least_distance_m(uavs[rows[index - 1]], uavs[rows[index]], settings))
    range_m = max(least_m, settings.separation.collision_m)
    starts, near = neighbours_along_step(uavs, rows, range_m, settings)
    for index, row in enumerate(rows):
        for pair in range(starts[index], starts[index + 1]):
            if row < near[pair]:
                least_m = min(
                    least_m, _add_pair(uavs[row], uavs[near[pair]], settings, totals[row])
                )
    return least_m


@kernel
def _add_intruders(
    uavs: Records,
    present: Ints,
    episode_of: Ints,
    intruders: Records,
    settings: Settings,
    least_m: Records,
) -> None:
    for row in present:
        apart_m = nearest_intruder_m(uavs[row], intruders, settings)
        least_m[episode_of[row]] = min(least_m[episode_of[row]], apart_m)


@kernel
def _add_commands(commands: Records, rows: Ints, totals: Records) -> None:
    for row in rows:
        command, total = commands[row], totals[row]
        action = vec(command.executed_action)
        total.steps += 1
        total.shielded_steps += command.shield != Shield.NONE
        total.deviation_sum_m += command.deviation_m
        if is_finite(action):
            total.effort_sum += dot(clipped(action, 1.0), clipped(action, 1.0))
