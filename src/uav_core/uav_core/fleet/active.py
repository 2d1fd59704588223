"""The active rows: the flights that a step looks at, so that only traffic costs time.

A flight that is long over, or not nearly due, is inactive: nothing about it changes, and even its
`step` is only brought up to date when the active rows are chosen again.
"""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.numeric.kernels import allocating_kernel
from uav_core.vehicle.phases import has_ended
from uav_core.vehicle.records import NEVER

ACTIVE_STEPS = 64  # the active rows are chosen again after so many steps


class ActiveRows(NamedTuple):
    """The rows of `Fleet.uavs` that a step has to look at, grouped by episode."""

    rows: Ints  # in order; each episode's first row is among them, and keeps its time
    starts: Ints  # of each episode, in `rows`
    queue: Ints  # each episode's rows in order of departure


@allocating_kernel
def _is_active(uavs: Records, episode_starts: Ints, ahead_steps: float) -> Records:
    is_active = np.empty(len(uavs), np.bool_)
    for episode in range(len(episode_starts) - 1):
        first, end = episode_starts[episode], episode_starts[episode + 1]
        step, soonest = uavs[first].step, first
        for row in range(first, end):
            uav = uavs[row]
            uav.step = step
            is_over = has_ended(uav) and uav.ended_step < step and uav.route_due_step == NEVER
            is_far_off = not has_ended(uav) and uav.depart_step - step > ahead_steps
            is_active[row] = uav.is_hovering or not (is_over or is_far_off)
            if is_far_off and (soonest == first or uav.depart_step < uavs[soonest].depart_step):
                soonest = row
        # Idle time is skipped up to the next departure.
        is_active[first] = is_active[soonest] = True
    return is_active


def active_rows(uavs: Records, episode_starts: Ints, queue: Ints, ahead_steps: float) -> ActiveRows:
    """Choose the rows of flights that are under way, just ended, or due within so many steps.

    `queue` holds all rows, in order of departure within each episode.
    """
    is_active = _is_active(uavs, episode_starts, ahead_steps)
    rows = np.flatnonzero(is_active)
    return ActiveRows(rows, np.searchsorted(rows, episode_starts), queue[is_active[queue]])
