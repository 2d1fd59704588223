"""Running totals for each flight, kept alike over a live fleet and over a bag."""

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import ROUNDING_M
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import (
    FEW,
    closing_m,
    least_distance_m,
    neighbours_along_step,
    neighbours_of,
    offset_m,
    separation_in_step_m,
)
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import distance, dot, is_finite, norm, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import clipped, previous_position
from uav_core.vehicle.phases import Phase, was_flying
from uav_core.vehicle.records import NEVER, NOBODY, Hold, ShieldReason
from uav_core.vehicle.separation import furthest_m
from uav_marl.field import paper_rewards, step_terms
from uav_sim.world.outcomes import nearest_intruder_m

# The holds that count as delay. A return leg is not due until its stop is over.
DELAYS = [cause for cause in Hold if cause not in (Hold.NONE, Hold.STOP)]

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


class Totals:
    """A TOTALS record for each flight, and each episode's least separations in metres."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.per_flight = np.zeros(len(fleet.uavs), TOTALS)
        self._last_holds = np.zeros((len(fleet.uavs), 2), np.int64)  # each one's Hold and step
        self._episode_of = np.repeat(np.arange(len(fleet.episodes)), np.diff(fleet.episode_starts))
        self.least_separations_m = np.full(len(fleet.episodes), np.inf)  # of each episode
        self.least_to_intruders_m = self.least_separations_m.copy()

    def add_state(self) -> None:
        """Add the fleet's present state: distances, holds, separations and collisions."""
        fleet, present = self.fleet, self.fleet.present_rows()
        settings = fleet.mission.packed_settings
        if fleet.mission.settings.airspace.is_flat:
            terms = step_terms(fleet, present)
            self.per_flight["reward"][present] += paper_rewards(terms)
            self.per_flight["threatened_steps"][present] += terms["is_threatened"]
        if len(fleet.intruders):
            nearest_m = _nearest_intruders_m(fleet.uavs, present, fleet.intruders.records, settings)
            np.minimum.at(self.least_to_intruders_m, self._episode_of[present], nearest_m)
        _add_flying(fleet.uavs, fleet.active.rows, settings, self.per_flight)
        if fleet.mission.spec.timed_zones or fleet.changes or fleet.mission.spec.vehicles:
            _add_skipped_holds(fleet.uavs, fleet.active.rows, self._last_holds, self.per_flight)
        sums = self.per_flight, self.least_separations_m
        _add_pairs(fleet.uavs, present, self._episode_of, settings, *sums)

    def add_commands(self, rows: Ints) -> None:
        """Add the present commands of these rows: steps, shielding, deviation and effort."""
        _add_commands(self.fleet.commands, rows, self.per_flight)


@kernel
def _add_flying(uavs: Records, active: Ints, settings: Settings, per_flight: Records) -> None:
    for row in active:
        if uavs[row].hold != Hold.NONE:
            per_flight[row].held_steps[uavs[row].hold] += 1
        if was_flying(uavs[row]):
            per_flight[row].distance_m += norm(vec(uavs[row].velocity_mps)) * settings.world.step_s


@kernel
def _add_skipped_holds(uavs: Records, active: Ints, last_holds: Ints, per_flight: Records) -> None:
    """Count the idle steps that were skipped while flights waited for a zone or a battery."""
    for row in active:
        hold, step = last_holds[row, 0], last_holds[row, 1]
        if hold != Hold.NONE:
            per_flight[row].held_steps[hold] += uavs[row].step - step - 1
        last_holds[row, 0], last_holds[row, 1] = uavs[row].hold, uavs[row].step


@allocating_kernel
def _add_pairs(
    uavs: Records,
    present: Ints,
    episode_of: Ints,
    settings: Settings,
    sums: Records,
    least_m: Floats,
) -> None:
    first, slack_m = 0, closing_m(uavs, present, settings) + ROUNDING_M
    for end in range(1, len(present) + 1):
        episode = episode_of[present[first]]
        if end == len(present) or episode_of[present[end]] != episode:
            rows, first = present[first:end], end
            if len(rows) <= FEW:
                least_m[episode] = _add_few(uavs, rows, least_m[episode], slack_m, settings, sums)
            else:
                least_m[episode] = _add_many(uavs, rows, least_m[episode], settings, sums)


@kernel
def _add_pair(uav: Record, later: Record, settings: Settings, total: Record) -> float:
    if least_distance_m(uav, later, settings) < settings.separation.collision_m:
        total.collisions += not _had_collided(uav, later, settings)
    return separation_in_step_m(uav, later, settings)


@kernel
def _had_collided(uav: Record, other: Record, settings: Settings) -> bool:
    """Outside vehicles stay in the air after a collision, which must count only once."""
    before_m = distance(previous_position(uav, settings), previous_position(other, settings))
    are_both_idle = not (was_flying(uav) or was_flying(other))
    return are_both_idle and before_m < settings.separation.collision_m


@kernel
def _add_few(
    uavs: Records, rows: Ints, least_m: float, slack_m: float, settings: Settings, sums: Records
) -> float:
    """Count one episode's collisions, and return its least separation so far."""
    range_m = furthest_m(max(least_m, settings.separation.collision_m), settings) + slack_m
    for own in range(len(rows)):
        for later in range(own + 1, len(rows)):
            uav, other = uavs[rows[own]], uavs[rows[later]]
            if dot(offset_m(uav, other), offset_m(uav, other)) <= range_m**2:
                least_m = min(least_m, _add_pair(uav, other, settings, sums[rows[own]]))
    return least_m


@allocating_kernel
def _add_many(
    uavs: Records, rows: Ints, least_m: float, settings: Settings, per_flight: Records
) -> float:
    """Do as `_add_few`, by a neighbour search whose range any few pairs serve to bound."""
    for index in range(1, len(rows) if least_m > settings.separation.soft_m else 0):
        uav, other = uavs[rows[index - 1]], uavs[rows[index]]
        least_m = min(least_m, separation_in_step_m(uav, other, settings))
    range_m = max(least_m, settings.separation.collision_m)
    near = neighbours_along_step(uavs, rows, range_m, settings)
    for index, row in enumerate(rows):
        for other in neighbours_of(near, index):
            if row < other:
                least_m = min(least_m, _add_pair(uavs[row], uavs[other], settings, per_flight[row]))
    return least_m


@allocating_kernel
def _nearest_intruders_m(
    uavs: Records, rows: Ints, intruders: Records, settings: Settings
) -> Floats:
    return np.array([nearest_intruder_m(uavs[row], intruders, settings) for row in rows])


@kernel
def _add_commands(commands: Records, rows: Ints, per_flight: Records) -> None:
    for row in rows:
        command, total = commands[row], per_flight[row]
        action = vec(command.executed_action)
        total.steps += 1
        total.shielded_steps += command.shield != ShieldReason.NONE
        total.deviation_sum_m += command.deviation_m
        if is_finite(action):
            total.effort_sum += dot(clipped(action, 1.0), clipped(action, 1.0))


def cancelled_on_request(fleet: Fleet) -> Records:
    """Return, for each flight, whether it has ended as cancelled because the user asked.

    That holds for the later flights of its aircraft too, which are cancelled along with it. It
    does not hold for those that are cancelled because the aircraft's flight before has failed.
    """
    uavs = fleet.uavs
    is_cancelled = (uavs["phase"] == Phase.CANCELLED.value) & (uavs["ended_step"] != NEVER)
    is_asked = np.zeros(len(uavs), bool)
    is_asked[[change.uav for change in fleet.changes if change.kind == "cancel"]] = True
    is_asked &= is_cancelled
    followers = np.flatnonzero(is_cancelled & (uavs["follows_row"] != NOBODY))
    for row in followers[np.argsort(uavs["depart_step"][followers], kind="stable")]:
        is_asked[row] |= is_asked[uavs["follows_row"][row]]
    return is_asked
