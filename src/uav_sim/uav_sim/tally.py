"""Running totals for each flight, kept alike over a live fleet and over a bag."""

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet import Fleet
from uav_core.kernels import allocating_kernel, kernel
from uav_core.motion import clipped
from uav_core.neighbours import least_distance_m, neighbours_along_step
from uav_core.settings import Settings
from uav_core.state import Hold, Shield
from uav_core.vectors import dot, is_finite, norm, vec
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
    present: Ints,
    episode_of: Ints,
    settings: Settings,
    totals: Records,
    least_m: Records,
) -> None:
    for row in range(len(uavs)):
        totals[row].held_steps[uavs[row].hold] += 1
    # Only a pair nearer than its episode's record so far can set a new one.
    range_m = settings.separation.soft_m
    for row in present:
        range_m = max(range_m, least_m[episode_of[row]])
    starts, rows = neighbours_along_step(uavs, present, range_m, settings)
    for index, row in enumerate(present):
        total = totals[row]
        total.distance_m += norm(vec(uavs[row].velocity_mps)) * settings.world.step_s
        for near in range(starts[index], starts[index + 1]):
            if row < rows[near]:
                apart_m = least_distance_m(uavs[row], uavs[rows[near]], settings)
                least_m[episode_of[row]] = min(least_m[episode_of[row]], apart_m)
                total.collisions += apart_m < settings.separation.collision_m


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
