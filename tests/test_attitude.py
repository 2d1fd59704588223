"""The heading and tilt that odometry and transforms show."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import box, mission_of
from uav_core.fleet.model import Fleet
from uav_sim.engine.direct import DirectEngine
from uav_sim.views.attitude import Attitudes

ROWS, STEP_S = np.array([0]), 0.1


def shown(tmp_path, velocities_mps, steps=None):
    """Return the attitudes of a UAV that is bound north, and departs at step 0."""
    mission = mission_of(tmp_path, [([0, 0, 50], [0, 300, 50])])
    fleet = Fleet(mission, mission.spec.episodes)
    attitudes, records, fleet.uavs["departed_step"] = Attitudes(fleet), [], 0
    for step, velocity_mps in zip(steps or range(999), velocities_mps, strict=False):
        fleet.uavs["step"], fleet.uavs["velocity_mps"] = step, velocity_mps
        records.append(attitudes.of(ROWS))
    records = np.concatenate(records)
    return Rotation.from_quat(records["orientation"]).as_euler("ZYX", degrees=True), records


def test_a_uav_dips_its_nose_to_speed_up(tmp_path):
    angles_deg, records = shown(tmp_path, [(0, 0.981 * step, 0) for step in range(3)])
    assert angles_deg == pytest.approx(np.array([[90, 0, 0], [90, 45, 0], [90, 45, 0]]), abs=1e-6)
    assert records["angular_radps"][1] == pytest.approx([0, math.pi / 4 / STEP_S, 0])
    assert records["linear_mps"][1] == pytest.approx(0.981 * np.array([1, 0, 1]) / math.sqrt(2))


def test_a_uav_banks_into_a_left_turn_all_the_way_round(tmp_path):
    courses_rad = 0.5 * STEP_S * np.arange(200)
    angles_deg, records = shown(
        tmp_path, [(-10 * math.sin(c), 10 * math.cos(c), 0) for c in courses_rad]
    )
    bank_rad = math.atan2(10 * 0.5, 9.81)
    assert angles_deg[2:, 2] == pytest.approx(-math.degrees(bank_rad), abs=0.1)
    rate_radps = [0, -0.5 * math.sin(bank_rad), 0.5 * math.cos(bank_rad)]
    assert np.abs(records["angular_radps"][2:] - rate_radps).max() < 0.01


def test_the_heading_turns_at_a_limited_rate_and_is_held_when_slow(tmp_path):
    angles_deg, _ = shown(tmp_path, [(0, 0, 0), *[(5, 0, 0)] * 12, *[(0, -0.9, 6)] * 5])
    assert angles_deg[:, 0] == pytest.approx([*range(90, 0, -9), *[0] * 8], abs=1e-6)


def test_a_late_subscriber_sees_no_false_turn_and_a_repeated_step_the_same(tmp_path):
    velocities_mps = [(speed, 0, 0) for speed in (10, 10.5, 11, 11)]
    angles_deg, records = shown(tmp_path, velocities_mps, steps=[50, 51, 52, 52])
    assert angles_deg[:, 0] == pytest.approx(0, abs=1e-6)
    assert angles_deg[:, 1] == pytest.approx([0, 27, 27, 27], abs=0.01)
    assert records["angular_radps"] == pytest.approx(0, abs=1e-6)


def test_in_a_flight_the_thrust_and_the_angular_velocity_agree_with_the_track(tmp_path):
    tower = box(50, -15, 80, 25, height_m=150)
    mission, seen, made = (
        mission_of(tmp_path, [([0, 0, 0], [130, 0, 0])], obstacles=[tower]),
        [],
        [],
    )

    def watch(world):
        made[:] = made or [Attitudes(world.fleet)]
        seen.append((world.fleet.uavs["position_m"][0].copy(), made[0].of(ROWS)[0]))

    DirectEngine(mission.but(controller="reference")).fly(mission.spec.episodes, watch=watch)
    track_m, records = (np.array(own) for own in zip(*seen[:-1], strict=True))
    turns = Rotation.from_quat(records["orientation"])
    thrusts = np.diff(track_m, 2, axis=0) / STEP_S**2 + (0, 0, 9.81)
    thrusts /= np.linalg.norm(thrusts, axis=1, keepdims=True)
    assert turns[2:].apply([0, 0, 1]) == pytest.approx(thrusts, abs=1e-6)
    integrated = turns[0]
    for rate_radps in records["angular_radps"][1:]:
        integrated = integrated * Rotation.from_rotvec(rate_radps * STEP_S)
    assert integrated.approx_equal(turns[-1], 1e-6)
    assert np.ptp(turns.as_euler("ZYX"), axis=0).min() > 0.3
