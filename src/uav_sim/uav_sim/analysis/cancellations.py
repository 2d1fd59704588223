"""Telling a cancellation that the user asked for, which is no failure, from one that is."""

import numpy as np

from uav_core.arrays import Records
from uav_core.fleet.model import Fleet
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER, NOBODY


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
