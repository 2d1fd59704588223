"""The phases of a flight, and named groups of them.

A group is an array of booleans that is indexed by phase. So `AIRBORNE[uav.phase]` tests one UAV in
a kernel, and `AIRBORNE[uavs["phase"]]` tests many. Never compare phases by their numbers.
"""

from enum import IntEnum

import numpy as np

from uav_core.arrays import Record, Records
from uav_core.numeric.kernels import kernel
from uav_core.vehicle.records import NEVER


class Phase(IntEnum):
    """Where a flight stands, or how it ended. FleetState.msg explains each value."""

    SCHEDULED = 0
    WAITING = 1
    CLIMBING = 2
    CRUISING = 3
    APPROACHING = 4
    LANDING = 5
    ARRIVED = 6
    UAV_COLLISION = 7
    BUILDING_COLLISION = 8
    LEFT_AIRSPACE = 9
    ENTERED_NO_FLY = 10
    TIMED_OUT = 11
    NO_PATH = 12
    CANCELLED = 13
    INTRUDER_COLLISION = 14
    NOT_ADDED = 15
    VEHICLE_NOT_READY = 16
    ODOMETRY_LOST = 17
    OFF_PLAN = 18
    DIVERTED = 19
    GROUNDED = 20
    OUT_OF_ENERGY = 21


def _group(*phases: Phase) -> Records:
    return np.isin(np.arange(len(Phase)), phases)


PENDING = _group(Phase.SCHEDULED, Phase.WAITING)  # not yet taken off
AIRBORNE = _group(Phase.CLIMBING, Phase.CRUISING, Phase.APPROACHING, Phase.LANDING)
ENDED = ~(PENDING | AIRBORNE)
DUE = AIRBORNE | _group(Phase.WAITING)  # airborne, or could take off at any step
AT_START = PENDING | _group(Phase.CLIMBING)  # it has not left its take-off column
REDIRECTABLE = ~ENDED & ~_group(Phase.LANDING)  # it can still be given a new goal or route
IN_COLUMN = _group(Phase.CLIMBING, Phase.LANDING)
HOLDS_COLUMN = IN_COLUMN | _group(Phase.APPROACHING)
COLLIDED = _group(Phase.UAV_COLLISION, Phase.BUILDING_COLLISION, Phase.INTRUDER_COLLISION)
VIOLATED = _group(Phase.LEFT_AIRSPACE, Phase.ENTERED_NO_FLY)
CRASHED = COLLIDED | VIOLATED | _group(Phase.OUT_OF_ENERGY)
TERMINATED = CRASHED | _group(Phase.ARRIVED)  # the endings that a controller answers for
TRUNCATED = ENDED & ~TERMINATED  # all other endings, such as a time-out or a cancellation


@kernel
def is_airborne(uav: Record) -> bool:
    """Tell whether a flight has taken off, and has not ended."""
    return bool(AIRBORNE[uav.phase])


@kernel
def has_ended(uav: Record) -> bool:
    """Tell whether a flight is over, for whatever reason."""
    return bool(ENDED[uav.phase])


@kernel
def was_flying(uav: Record) -> bool:
    """Tell whether a flight is airborne, or was until the end of the step just flown."""
    return is_airborne(uav) | bool((uav.ended_step == uav.step) & (uav.departed_step != NEVER))


@kernel
def is_present(uav: Record) -> bool:
    """Tell whether a UAV could be hit in the step just flown: it was flying, or it hovers."""
    return was_flying(uav) | bool(uav.is_hovering)
