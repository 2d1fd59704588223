"""Every phase is placed in its groups here, so that a new one cannot be left out unseen."""

import numpy as np
import pytest

from uav_core.vehicle import phases
from uav_core.vehicle.phases import Phase, has_ended, is_airborne
from uav_core.vehicle.records import UAV

FLYING = "AIRBORNE DUE "
CRASH = "ENDED TERMINATED CRASHED "
GROUPS_OF = {
    Phase.SCHEDULED: "PENDING AT_START REDIRECTABLE",
    Phase.WAITING: "PENDING DUE AT_START REDIRECTABLE",
    Phase.CLIMBING: FLYING + "AT_START REDIRECTABLE IN_COLUMN HOLDS_COLUMN",
    Phase.CRUISING: FLYING + "REDIRECTABLE",
    Phase.APPROACHING: FLYING + "REDIRECTABLE HOLDS_COLUMN",
    Phase.LANDING: FLYING + "IN_COLUMN HOLDS_COLUMN",
    Phase.ARRIVED: "ENDED TERMINATED",
    Phase.UAV_COLLISION: CRASH + "COLLIDED",
    Phase.BUILDING_COLLISION: CRASH + "COLLIDED",
    Phase.INTRUDER_COLLISION: CRASH + "COLLIDED",
    Phase.LEFT_AIRSPACE: CRASH + "VIOLATED",
    Phase.ENTERED_NO_FLY: CRASH + "VIOLATED",
    Phase.TIMED_OUT: "ENDED TRUNCATED",
    Phase.NO_PATH: "ENDED TRUNCATED",
    Phase.CANCELLED: "ENDED TRUNCATED",
    Phase.NOT_ADDED: "ENDED TRUNCATED",
    Phase.VEHICLE_NOT_READY: "ENDED TRUNCATED",
    Phase.ODOMETRY_LOST: "ENDED TRUNCATED",
    Phase.DIVERTED: "ENDED TRUNCATED",
    Phase.GROUNDED: "ENDED TRUNCATED",
    Phase.OUT_OF_ENERGY: CRASH,
    Phase.OFF_PLAN: "ENDED TRUNCATED",
}


@pytest.mark.parametrize("phase", Phase)
def test_each_phase_is_in_its_groups(phase):
    groups = {name: own for name, own in vars(phases).items() if isinstance(own, np.ndarray)}
    expected, uav = set(GROUPS_OF[phase].split()), np.zeros(1, UAV)[0]
    uav["phase"] = phase
    assert {name for name, group in groups.items() if group[phase]} == expected
    assert (is_airborne(uav), has_ended(uav)) == ("AIRBORNE" in expected, "ENDED" in expected)
