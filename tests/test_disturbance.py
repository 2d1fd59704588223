"""Delay, loss, position error and wind."""

import numpy as np
import pytest

from support import DISTURBANCE, box, fly, mission_of, outcomes
from uav_core.fleet.perception import Perception
from uav_core.mission.flights import Episode
from uav_core.support.errors import InputError
from uav_core.vehicle.records import ConflictKind, ShieldReason
from uav_planner.planner import Planner
from uav_sim.engine.solo import in_calm
from uav_sim.suites.trips import TaskArea
from uav_sim.world.monitor import find_conflicts

pytestmark = pytest.mark.slow

PAIR = [([0, 0, 50], [400, 0, 50]), ([400, 0, 50], [0, 0, 50])]


def off_plan_m(mission):
    errors_m = []

    def watch(world):
        uavs = world.fleet.uavs
        errors_m.append(np.linalg.norm(uavs["position_m"] - uavs["setpoint_m"], axis=1).max())

    fly(mission, "teacher", watch=watch)
    return max(errors_m)


@pytest.mark.parametrize("step_s", [0.05, 0.1, 0.5])
def test_the_derived_margin_holds_and_is_nearly_reached(tmp_path, step_s):
    keys = {"disturbance": DISTURBANCE, "actual": {"aimed": 1}, "world": {"step_s": step_s}}
    mission = mission_of(tmp_path, [([0, 0, 20], [1500, 0, 20])], **keys)
    assert 0.95 * mission.margins.error_m < off_plan_m(mission) <= mission.margins.error_m + 1e-6


def test_a_seed_decides_the_disturbance_whatever_flies_beside_it(tmp_path):
    mission = mission_of(tmp_path, PAIR, disturbance=DISTURBANCE)
    episodes = [
        mission.spec.episodes[0].model_copy(update={"number": n, "seed": n}) for n in (0, 1)
    ]
    together = fly(mission.but(episodes=tuple(episodes))).fleet.uavs["position_m"]
    alone = fly(mission.but(episodes=(episodes[1],))).fleet.uavs["position_m"]
    assert (together[2:] == alone).all()
    assert (together[:2] != alone).all()


def test_neighbours_are_known_only_from_late_and_sometimes_lost_messages(tmp_path):
    flights = [([0, 0, 50], [3000, 0, 50]), ([0, 99, 50], [3000, 99, 50])]
    mission, ages, lags_mps = mission_of(tmp_path, flights, disturbance=DISTURBANCE), [], []

    def watch(world):
        seen = Perception(world.fleet, world.fleet.airborne_rows())
        ages.extend(seen.ages)
        if world.step == 25:  # both are speeding up
            heard = seen.uavs[seen.neighbours.rows[0]]
            lags_mps.append(world.fleet.uavs["planned_mps"][1, 0] - heard["velocity_mps"][0])
            lags_mps.append(seen.ages[0] * 0.1 * mission.onboard.settings.vehicle.max_accel_mps2)

    fly(mission, "reference", watch=watch)
    assert min(ages) == 3
    assert np.mean(np.array(ages) > 3) == pytest.approx(0.1, abs=0.02)
    assert lags_mps[0] == pytest.approx(lags_mps[1])


@pytest.mark.parametrize("seed", range(3))
def test_uavs_leave_and_touch_real_pads(tmp_path, seed):
    keys = {"vertiports": {"roof": [0, 0], "yard": [90, 0]}, "seed": seed}
    keys |= {"obstacles": [box(-9, -9, 9, 9, height_m=30)], "disturbance": DISTURBANCE}
    uavs = fly(mission_of(tmp_path, [("roof", "yard"), ("yard", "roof")], **keys)).fleet.uavs
    assert uavs["position_m"][:, 2] == pytest.approx([0, 30], abs=0.051)
    assert np.abs(uavs["velocity_mps"][:, 2]).max() < 0.5


def test_a_start_at_the_very_edge_moves_in_for_scenarios_and_suites(tmp_path):
    keys = {"disturbance": DISTURBANCE, "airspace": {"margin_m": 0}}
    mission = mission_of(tmp_path, [([0, 0, 10], [200, 200, 120])], **keys)
    assert outcomes(fly(mission)) == ["arrived"]
    area = TaskArea(in_calm(mission), Planner(mission))
    trip = area.trip(np.array([0.2, 99, 50]), np.array([150.0, 99, 50]))
    assert outcomes(fly(mission.but(episodes=(Episode(flights=(trip.flight,)),)))) == ["arrived"]


@pytest.mark.parametrize(
    ("actual", "kind"),
    [
        ({}, None),
        ({"wind": 4}, ConflictKind.WIND),
        ({"position_error": 12}, ConflictKind.POSITION),
        ({"delay": 3}, ConflictKind.UNHEARD),
    ],
)
def test_past_a_bound_uavs_slow_or_stop_and_the_monitor_says_why(tmp_path, actual, kind):
    flights = [([0, 0, 60], [900, 0, 60]), ([0, 40, 60], [900, 40, 60])]
    keys = {"disturbance": DISTURBANCE | {"message_loss": 0}, "world": {"max_steps": 200}}
    kinds, reasons = set(), set()

    def watch(world):
        kinds.update(find_conflicts(world.fleet)["kind"].tolist())
        reasons.update(world.fleet.commands["shield"].tolist())

    totals = fly(mission_of(tmp_path, flights, actual=actual, **keys), watch=watch)
    flown_m = totals.fleet.uavs["position_m"][0, 0]
    if kind is None:
        assert (flown_m > 300, max(kinds, default=0) <= ConflictKind.SOFT) == (True, True)
    else:
        assert (flown_m < 200, kind in kinds) == (True, True)
    assert (ShieldReason.UNHEARD in reasons) == (kind == ConflictKind.UNHEARD)
    assert set(outcomes(totals)) == {"timed_out"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"disturbance": {"wind_accel_mps2": 4}}, "leaves too little to fly with"),
        ({"disturbance": {"delay_s": 4}, "world": {"step_s": 0.01}}, "raise world.step_s"),
        ({"disturbance": DISTURBANCE, "airspace": {"floor_m": 49, "ceiling_m": 51}}, "no room"),
    ],
)
def test_bounds_that_leave_no_safe_flight_are_refused(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        mission_of(tmp_path, PAIR, **keys)
