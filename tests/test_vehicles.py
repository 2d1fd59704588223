"""Vehicle types, wind and batteries."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import box, fly, mission_of, outcomes, result_of, uav, write_scenario
from uav_core.scenario.loading import load_scenario
from uav_core.support.errors import InputError
from uav_core.vehicle.energy import phase_power_w
from uav_core.vehicle.records import Grounding, Hold
from uav_core.vehicle.types import BUILT_IN_TYPES, VehicleType
from uav_shield.hostile import HOSTILE

pytestmark = pytest.mark.slow

M100 = VehicleType(**BUILT_IN_TYPES["m100"])
PADS = {"a": [0, 0], "b": [1000, 0]}
WEST_WIND = {"speed_mps": 8, "from_deg": 270}


def watched(mission, **options):
    """Fly, and return the totals with the UAV records of every step."""
    steps = []
    totals = fly(mission, watch=lambda world: steps.append(world.fleet.uavs.copy()), **options)
    return totals, np.stack(steps)


def seconds(totals):
    return (totals.fleet.uavs["ended_step"] - totals.fleet.uavs["departed_step"]) / 10


def test_each_type_keeps_its_own_limits_in_one_fleet(tmp_path):
    slow = {"max_speed_mps": 6, "max_climb_mps": 1, "max_accel_mps2": 1, "max_jerk_mps3": 2}
    flights = [([0, y, 0], [300, y, 0], {"vehicle": v}) for y, v in ((0, "slow"), (99, "M350"))]
    totals, steps = watched(mission_of(tmp_path, flights, vehicles={"slow": slow}))
    assert outcomes(totals) == ["arrived"] * 2
    for row, limits in enumerate([(6, 1, 1, 2), (23, 5, 5, 20)]):
        velocity_mps = steps["velocity_mps"][: totals.fleet.uavs["ended_step"][row], row]
        reached = [
            np.linalg.norm(velocity_mps, axis=1).max(),
            np.abs(velocity_mps[:, 2]).max(),
            *(np.abs(np.diff(velocity_mps, n, axis=0)).max() * 10**n for n in (1, 2)),
        ]
        assert np.all(np.array(reached) <= np.array(limits) + 1e-6)
        assert np.all(np.array(reached[:3]) > 0.9 * np.array(limits[:3]))


@pytest.mark.parametrize("controller", HOSTILE)
@pytest.mark.parametrize("wind", [{}, WEST_WIND | {"gust_mps": 2}])
def test_hostile_controllers_cannot_join_uavs_whose_braking_differs_fivefold(
    tmp_path, controller, wind
):
    vehicles = {f"a{a}": {"max_accel_mps2": a, "max_jerk_mps3": 3 * a} for a in (2, 10)}
    ring_m = [[90 * float(np.cos(n)), 90 * float(np.sin(n)), 40] for n in np.arange(8) * np.pi / 4]
    flights = [(p, ring_m[n - 4], {"vehicle": [*vehicles][n % 2]}) for n, p in enumerate(ring_m)]
    keys = {"world": {"max_steps": 400}, "actual": {"aimed": True}, "wind": wind}
    walls = [box(20, 20, 40, 40, height_m=100)]
    totals = fly(
        mission_of(tmp_path, flights, vehicles=vehicles, obstacles=walls, **keys), controller
    )
    assert totals.least_separations_m[0] >= 8
    assert set(outcomes(totals)) <= {"arrived", "timed_out"}


@pytest.mark.parametrize(
    ("goal_m", "speed_mps"), [([2000, 0], 28), ([-2000, 0], 12), ([0, 2000], 336**0.5)]
)
def test_top_speed_is_airspeed(tmp_path, goal_m, speed_mps):
    totals, steps = watched(mission_of(tmp_path, [([0, 0, 60], [*goal_m, 60])], wind=WEST_WIND))
    assert seconds(totals)[0] == pytest.approx(2000 / speed_mps, abs=7)
    airspeeds_mps = np.linalg.norm(steps["velocity_mps"][:, 0] - [8, 0, 0], axis=1)
    assert 19.9 < airspeeds_mps.max() < 20.01


def test_the_wind_grows_with_height_from_its_stated_one(tmp_path):
    flights = [([1000, 50 * n, z], [0, 50 * n, z]) for n, z in enumerate((15, 30, 110))]
    steps = watched(mission_of(tmp_path, flights, wind=WEST_WIND | {"height_m": 30}))[1]
    expected_mps = 20 - 8 * (np.array([15, 30, 110]) / 30) ** 0.25
    assert -steps["velocity_mps"][300, :, 0] == pytest.approx(expected_mps, abs=0.01)


def test_gusts_push_within_the_margin_that_they_add(tmp_path):
    mission = mission_of(tmp_path, [([0, 0, 60], [900, 0, 60])], wind=WEST_WIND | {"gust_mps": 4})
    steps = watched(mission)[1]
    assert 0.05 < steps["off_plan_m"].max() <= mission.margins.error_m
    assert not steps["alarm"].any()


def test_a_flight_with_no_headway_or_too_little_energy_stays_down_and_says_why(tmp_path):
    flights = [
        ([0, 0, 0], [500, 0, 0], {"max_speed_mps": 8}),
        ([5000, 99, 0], [0, 99, 0], {"vehicle": "m100", "return_after_s": 5}),
        ([0, 200, 0], [5000, 200, 0], {"vehicle": "m100"}),
    ]
    done = uav(
        "run",
        write_scenario(tmp_path, flights, wind=WEST_WIND),
        "--engine",
        "direct",
        "--out",
        tmp_path / "run",
    )
    slow, upwind, downwind, back = result_of(tmp_path / "run")["flights"]
    assert done.returncode == 1
    assert [f["outcome"] for f in (slow, upwind, back)] == ["grounded"] * 3
    assert "headway" in slow["grounded_because"]
    assert upwind["grounded_because"] in done.stdout
    assert "holds 130 Wh" in upwind["grounded_because"]
    assert (slow["departed_s"], slow["energy_wh"], upwind["energy_wh"]) == (None, None, 0)
    assert downwind["energy_wh"] == pytest.approx(downwind["flight_s"] * 463 / 3600, rel=0.03)
    assert downwind["battery_left"] == pytest.approx(1 - downwind["energy_wh"] / 130, abs=1e-3)
    assert 'id="energy"' in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_the_m100_has_the_published_power():
    assert list(phase_power_w(M100, 0.25, 1.2)) == pytest.approx([593, 513, 491], abs=0.6)


@pytest.mark.parametrize(("log", "phase"), [("takeoff", 0), ("cruise", 1), ("landing", 2)])
def test_the_m100_is_near_its_flight_logs(log, phase):
    if not (path := Path(os.environ.get("UAV_TEST_WORLD", ""), f"energy/m100_{log}.csv")).exists():
        pytest.skip("UAV_TEST_WORLD has no power logs")
    for grams, logged_w in pd.read_csv(path).groupby("payload")["y"].median().items():
        assert phase_power_w(M100, grams / 1000, 1.225)[phase] == pytest.approx(logged_w, rel=0.12)


def test_a_payload_costs_energy_and_a_flight_of_no_type_has_no_limit(tmp_path):
    flights = [
        ([0, 99 * n, 0], [900, 99 * n, 0], {"vehicle": "m100", "payload_kg": n}) for n in (0, 1)
    ]
    totals = fly(mission_of(tmp_path, [*flights, ([0, 300, 0], [30_000, 300, 0])]))
    empty_wh, loaded_wh, untyped_wh = totals.fleet.uavs["used_wh"]
    assert outcomes(totals) == ["arrived"] * 3
    assert (loaded_wh / empty_wh, untyped_wh) == (pytest.approx(1.42, abs=0.02), 0)


@pytest.mark.parametrize("turnaround", [{"swap_s": 200}, {"charge_w": 300}])
def test_an_aircraft_carries_its_charge_and_waits_for_more(tmp_path, turnaround):
    legs = [(*ends, {"vehicle": "q", "aircraft": "one"}) for ends in ("ab", "ba", "ab", "ba")]
    vehicles = {"q": {"type": "m100", "battery_wh": 55, **turnaround}}
    totals = fly(mission_of(tmp_path, legs, vertiports=PADS, vehicles=vehicles))
    uavs, waits_s = totals.fleet.uavs, totals.per_flight["held_steps"][:, Hold.CHARGING] / 10
    left_wh = uavs["charge_wh"] - uavs["used_wh"]
    assert outcomes(totals) == ["arrived"] * 4
    assert uavs["charge_wh"][1] == pytest.approx(left_wh[0])
    assert left_wh.min() > 0.2 * 55
    if "swap_s" in turnaround:
        assert (waits_s.round().tolist(), uavs["charge_wh"][2]) == ([0, 0, 200, 0], 55)
    else:
        assert waits_s[3] > 100
        assert uavs["charge_wh"][3] - left_wh[2] == pytest.approx(waits_s[3] / 12, abs=0.02)


@pytest.mark.parametrize(("may_divert", "outcome"), [(True, "diverted"), (False, "out_of_energy")])
def test_a_flight_that_runs_short_diverts_while_it_can(tmp_path, may_divert, outcome):
    wall = box(500, -1500, 520, 1500, name="wall")
    keys = {"changes": [{"at_s": 20, "close": wall}], "diversion": {"enabled": may_divert}}
    keys |= {"vehicles": {"q": {"type": "m100", "battery_wh": 32}}, "airspace": {"margin_m": 2000}}
    totals = fly(mission_of(tmp_path, [("a", "b", {"vehicle": "q"})], vertiports=PADS, **keys))
    assert outcomes(totals) == [outcome]
    assert ("battery" in totals.fleet.changes[-1].name) == may_divert


def test_an_aircraft_whose_trip_is_grounded_flies_its_next(tmp_path):
    own = {"vehicle": "m100", "aircraft": "one", "return_after_s": 5}
    flights = [("a", [9000, 0], own), ("a", "b", own | {"depart_s": 10})]
    totals = fly(mission_of(tmp_path, flights, vertiports=PADS))
    assert outcomes(totals) == ["grounded", "arrived"] * 2
    assert totals.fleet.uavs["grounding"][[0, 2]].tolist() == [Grounding.ENERGY, Grounding.OUTBOUND]


@pytest.mark.parametrize(
    ("flight", "vehicles", "cause"),
    [
        ({"vehicle": "m1000"}, {}, "Did you mean 'm100'"),
        ({"vehicle": "m100", "payload_kg": 3}, {}, "raise max_payload_kg"),
        ({"vehicle": "m100", "max_speed_mps": 30}, {}, "allows 12"),
        ({}, {"q": {"type": "m10"}}, "no type 'm10'"),
        ({}, {"q": {"battery_wh": 90}}, "give mass_kg"),
        ({}, {"q": {"type": "m100", "batery_wh": 90}}, "Did you mean 'battery_wh'"),
    ],
)
def test_a_bad_vehicle_is_refused_with_its_cause(tmp_path, flight, vehicles, cause):
    with pytest.raises(InputError, match=cause):
        mission_of(tmp_path, [([0, 0, 0], [99, 0, 0], flight)], vehicles=vehicles)


def test_a_timetable_takes_the_new_keys_and_keeps_the_users_own_columns(tmp_path):
    (tmp_path / "t.csv").write_text(
        "id;from;to;Vehicle;Priority;Payload (kg);return_after_s;vehicle_id;payload\n"
        "x;a;b;M100;2;0,5 kg;30;N7;blood\n"
    )
    (path := tmp_path / "s.yaml").write_text(f"city: none\nflights: t.csv\nvertiports: {PADS}")
    out, back = load_scenario(path).spec.episodes[0].flights
    assert (out.vehicle, out.priority, out.payload_kg, back.payload_kg) == ("m100", 2, 0.5, 0)
    assert back.extra == {"vehicle_id": "N7", "payload": "blood"}


def test_flights_with_batteries_queue_for_a_busy_pad_on_the_ground(tmp_path):
    starts_m = [[25 * (n % 20), 500 + 25 * (n // 20), 0] for n in range(100)]
    flights = [(start_m, [250, 0, 0], {"vehicle": "q"}) for start_m in starts_m]
    totals = fly(mission_of(tmp_path, flights, vehicles={"q": {"type": "m100", "battery_wh": 65}}))
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.fleet.uavs["departed_step"].max() > 3000
    assert totals.fleet.uavs["ended_step"].max() < 8000, "the queue blocked those cleared to land"


@pytest.mark.parametrize("heading", ["priority", "priority_note"])
def test_priorities_in_words_are_refused_once_or_kept_as_a_note(tmp_path, heading):
    (tmp_path / "t.csv").write_text(f"id,from,to,{heading}\nx,a,b,high\ny,b,a,low\n")
    (path := tmp_path / "s.yaml").write_text(f"city: none\nflights: t.csv\nvertiports: {PADS}")
    if heading == "priority_note":
        assert load_scenario(path).spec.episodes[0].flights[0].extra == {heading: "high"}
        return
    with pytest.raises(InputError, match="holds 'high'") as refusal:
        load_scenario(path)
    assert len(refusal.value.problems) == 1


def test_an_aircraft_keeps_its_type_from_leg_to_leg(tmp_path):
    legs = [
        ([0, 0, 0], [300, 0, 0], {"aircraft": "a", "vehicle": "m100"}),
        ([300, 0, 0], [0, 0, 0], {"aircraft": "a", "vehicle": "m350", "depart_s": 200}),
    ]
    with pytest.raises(InputError, match="another vehicle type than flight 'u0'"):
        mission_of(tmp_path, legs, vehicles={name: {"type": name} for name in ("m100", "m350")})
