import numpy as np
import pytest

from uav_core.mission.model import Mission, MissionSpec
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import braking_action, next_velocity, reach_m, stopping_point
from uav_core.vehicle.records import UAV

VARIANTS = [{}, {"world.step_s": 0.5, "vehicle.max_vertical_accel_mps2": 2}]


def uav_of(settings):
    uavs = np.zeros(1, UAV)
    uavs["limits"] = Mission(MissionSpec(settings=settings, bounds_m=(0, 0, 1, 1)), None).limits
    return uavs[0]


def wandering(settings, steps=3000):
    """Yield a UAV's record and next velocity under held, oversized and broken actions."""
    rng, uav = np.random.default_rng(0), uav_of(settings)
    uav["max_speed_mps"] = 17.0
    for step in range(steps):
        if step % 40 == 0:
            action = rng.normal(0, rng.choice([0.3, 1, 100]), 3)
        given = (np.nan, 0.0, np.inf) if step % 97 == 0 else as_vec(action)
        velocity = np.array(next_velocity(uav, given, settings.packed()))
        yield uav, velocity
        uav["velocity_mps"] = velocity


@pytest.mark.parametrize("changes", VARIANTS)
def test_no_action_breaks_a_limit(changes):
    settings = Settings().changed(changes)
    vehicle, speeds = settings.vehicle, []
    limits = np.array([vehicle.max_accel_mps2] * 2 + [vehicle.max_vertical_accel_mps2])
    for uav, velocity in wandering(settings):
        speeds.append(np.linalg.norm(velocity))
        assert abs(velocity[2]) <= vehicle.max_climb_mps + 1e-9
        assert (abs(velocity - uav["velocity_mps"]) <= limits * settings.world.step_s + 1e-9).all()
    assert max(speeds) == pytest.approx(17.0, abs=1e-9)


@pytest.mark.parametrize("changes", VARIANTS)
def test_braking_runs_straight_to_the_stopping_point(changes):
    settings = Settings().changed(changes)
    packed, step_s = settings.packed(), settings.world.step_s
    for before, velocity in list(wandering(settings, 600))[::20]:
        uav, position = before.copy(), np.zeros(3)
        uav["velocity_mps"] = velocity
        stop = np.array(stopping_point((0.0, 0.0, 0.0), as_vec(velocity), uav["limits"], packed))
        assert np.linalg.norm(stop) < reach_m(np.linalg.norm(velocity), uav["limits"], packed)
        for _ in range(100):
            action = braking_action(as_vec(uav["velocity_mps"]), uav["limits"], packed)
            uav["velocity_mps"] = next_velocity(uav, action, packed)
            position += uav["velocity_mps"] * step_s
            assert np.linalg.norm(np.cross(position, stop)) < 1e-9
        assert position == pytest.approx(stop, abs=1e-9)


def test_a_uav_at_top_speed_can_still_turn():
    uav = uav_of(Settings())
    uav["max_speed_mps"], uav["velocity_mps"] = 20.0, (20.0, 0.0, 0.0)
    assert next_velocity(uav, (0.0, 1.0, 0.0), Settings().packed())[1] > 0.49
