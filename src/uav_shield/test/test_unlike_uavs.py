"""The shield alone, with nothing but `uav_core`, between UAVs whose limits differ."""

import numpy as np
import pytest

from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.mission.flights import Episode, Flight, Place
from uav_core.mission.model import empty_mission
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import next_velocity
from uav_core.vehicle.phases import Phase
from uav_shield.shield import shield


def least_distance_m(seed, is_shielded):
    """Six UAVs rush at one another's middle. Some can brake ten times as hard as others."""
    rng, settings = np.random.default_rng(seed), Settings().changed({"airspace.margin_m": 900})
    mission = empty_mission(City.open_air(Frame(0, 0)), settings)
    starts_m = rng.uniform((-200, -200, 40), (200, 200, 80), (6, 3)).tolist()
    ends = [Place(point_m=point_m) for point_m in starts_m]
    flights = tuple(Flight(id="", start=end, goal=end, max_speed_mps=20) for end in ends)
    fleet, least_m = Fleet(mission, [Episode(flights=flights)]), np.inf
    uavs, rows = fleet.perceived, np.arange(6)
    uavs["phase"] = Phase.CRUISING
    uavs["limits"] = [(6, accel_mps2, accel_mps2, 0) for accel_mps2 in (1, 10, 2, 8, 1.5, 5)]
    fleet.fit_sensing_range()
    for _ in range(400):
        wanted = uavs["position_m"].mean(axis=0) - uavs["position_m"]
        shield(Perception(fleet, rows), wanted)
        actions = fleet.commands["executed_action"] if is_shielded else wanted
        for uav, action in zip(uavs, actions, strict=True):
            uav["velocity_mps"] = next_velocity(uav, as_vec(action), mission.packed_settings)
        uavs["position_m"] += uavs["velocity_mps"] * settings.world.step_s
        fleet.uavs["position_m"] = uavs["position_m"]  # the UAVs fly their plans exactly
        gaps_m = np.linalg.norm(uavs["position_m"][:, None] - uavs["position_m"], axis=2)
        least_m = min(least_m, gaps_m[np.triu_indices(6, 1)].min())
    return least_m


@pytest.mark.parametrize("seed", range(4))
def test_each_uav_is_held_to_its_own_braking(seed):
    assert least_distance_m(seed, False) < 8 <= least_distance_m(seed, True) < 9
