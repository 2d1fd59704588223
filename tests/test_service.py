"""Priorities, round trips, hubs, fleets, demand and `uav capacity`."""

import json
import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from support import (
    ROOT,
    box,
    fly,
    mission_of,
    needs_ros,
    outcomes,
    result_of,
    table_of,
    uav,
    write_scenario,
)
from uav_core.mission.flights import Change
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario, load_service
from uav_core.support.errors import InputError
from uav_core.vehicle.records import Grounding, Hold
from uav_sim.capacity.trials import Study
from uav_sim.engine.slots import with_slots

pytestmark = pytest.mark.slow

DROPS = [[round(400 * math.cos(n / 2)), round(400 * math.sin(n / 2))] for n in range(12)]
ORDERS = {"per_hour": 300, "minutes": 8, "from": "hub", "to": DROPS, "return_after_s": 10}


def service_file(folder, hub=None, flights=(), demand=None, **keys):
    vertiports = {"hub": {"at": [0, 0], **(hub or {})}}
    return write_scenario(folder, flights, vertiports=vertiports, demand=demand or ORDERS, **keys)


def trial(path, seed=0):
    mission, service = load_service(path)
    return Study(mission.but(controller=DEFAULT_CONTROLLER), service, np.inf).fly(
        (service.per_hour, seed)
    )


def test_a_return_leg_is_due_after_its_stop_and_has_no_delay(tmp_path):
    path = write_scenario(tmp_path, [([0, 0], [600, 0], {"return_after_s": 45, "payload_kg": 1})])
    assert uav("run", path, "--engine", "direct", "--out", tmp_path / "run").returncode == 0
    out, back = result_of(tmp_path / "run")["flights"]
    assert (back["id"], back["returns_from"], back["payload_kg"]) == ("u0-return", "u0", 0)
    assert back["scheduled_s"] == back["departed_s"] == pytest.approx(out["ended_s"] + 45)
    assert {value for key, value in back.items() if key.startswith("delay")} == {0}


def test_nobody_lands_on_an_aircraft_during_its_stop(tmp_path):
    flights = [([0, y], [500, 0], {"return_after_s": 60}) for y in (0, 80)]
    totals = fly(mission_of(tmp_path, flights))
    uavs = totals.fleet.uavs
    assert outcomes(totals) == ["arrived"] * 4
    assert uavs["ended_step"][1] > uavs["departed_step"][2] == uavs["ended_step"][0] + 600


@pytest.mark.parametrize("is_planned", [False, True])
def test_the_highest_priority_does_not_queue_at_an_overloaded_hub(tmp_path, is_planned):
    urgent = [("hub", DROPS[n], {"priority": 2, "depart_s": 150 + 71 * n}) for n in range(5)]
    demand = ORDERS | {"per_hour": 900}
    flown = trial(service_file(tmp_path, flights=urgent, demand=demand, plan_departures=is_planned))
    assert (flown.failed, flown.ground_delay_s > 60, flown.urgent_wait_s < 15) == (0, True, True)


@pytest.mark.parametrize("controller", [DEFAULT_CONTROLLER, "teacher", "orca"])
@pytest.mark.parametrize("urgent", [0, 1])
def test_in_the_air_the_lower_priority_gives_way(tmp_path, controller, urgent):
    ends = [[-300, 0, 50], [300, 0, 50]]
    flights = [(*ends[::way], {"priority": int(n == urgent)}) for n, way in enumerate((1, -1))]
    totals = fly(mission_of(tmp_path, flights), controller)
    off_route = totals.per_flight["deviation_sum_m"]
    assert outcomes(totals) == ["arrived"] * 2
    assert off_route[urgent] < 0.2 * off_route[1 - urgent]


@pytest.mark.parametrize("urgent", [0, 1])
def test_the_higher_priority_goes_first_through_a_lane_and_down_to_a_pad(tmp_path, urgent):
    ranks = [{"priority": int(n == urgent)} for n in range(2)]
    walls = [box(-40, 5, 40, 300, height_m=200), box(-40, -300, 40, -5, height_m=200)]
    flat = {"floor_m": 30, "ceiling_m": 30, "south_m": -99, "north_m": 99}
    lane = [
        ([-s * 150, 20, 30], [s * 150, -20, 30], r) for s, r in zip((1, -1), ranks, strict=True)
    ]
    to_pad = [([s * 300, 0], [0, 0], r) for s, r in zip((1, -1), ranks, strict=True)]
    for flights, keys in ((lane, {"obstacles": walls, "airspace": flat}), (to_pad, {})):
        totals = fly(mission_of(tmp_path, flights, **keys))
        assert outcomes(totals) == ["arrived"] * 2
        assert totals.fleet.uavs["ended_step"].argmin() == urgent


def test_planning_and_more_pads_each_lower_the_delay(tmp_path):
    demand = ORDERS | {"per_hour": 330, "minutes": 15}

    def delay_s(pads, is_planned):
        path = service_file(tmp_path, {"pads": pads}, demand=demand, plan_departures=is_planned)
        return trial(path).delay_s

    assert 2 * delay_s(3, True) < delay_s(1, True) < delay_s(1, False)


def test_further_pads_stay_on_their_roof_or_are_refused(tmp_path):
    roof = [box(-16, -16, 16, 16, height_m=20)]
    mission = load_scenario(service_file(tmp_path, {"pads": 3}, obstacles=roof))
    pads = {f.start.point_m for f in mission.spec.episodes[0].flights if f.start.vertiport == "hub"}
    assert [z for _, _, z in pads] == [20] * 3
    with pytest.raises(InputError, match=r"has room for \d+ of its 30 pads"):
        load_scenario(service_file(tmp_path, {"pads": 30}, obstacles=roof))


def test_a_limited_fleet_has_no_aircraft_in_two_places(tmp_path):
    demand = ORDERS | {"per_hour": 150, "vehicle": "m100"}
    path = service_file(tmp_path, {"fleet": 2}, demand=demand)
    assert uav("run", path, "--engine", "direct", "--out", tmp_path / "run").returncode == 0
    flights = sorted(result_of(tmp_path / "run")["flights"], key=lambda f: f["departed_s"])
    assert {flight["aircraft"] for flight in flights} == {"hub-m100-1", "hub-m100-2"}
    own = [flight for flight in flights if flight["aircraft"] == "hub-m100-1"]
    for before, after in pairwise(own):
        assert (before["ended_s"] < after["departed_s"], before["to"]) == (True, after["from"])
    assert max(flight["delay_fleet_s"] for flight in flights) > 100
    assert max(flight["delay_charging_s"] for flight in flights) == pytest.approx(120, abs=1)


def test_aircraft_join_the_fleet_where_they_land_and_a_flight_left_without_is_grounded(tmp_path):
    ports = {"a": {"at": [0, 0], "fleet": 1}, "b": {"at": [300, 0], "fleet": 0}, "c": [0, 300]}
    totals = fly(mission_of(tmp_path, [("b", "c"), ("a", "b"), ("a", "b")], vertiports=ports))
    assert outcomes(totals) == ["arrived", "arrived", "grounded"]
    assert totals.fleet.uavs["grounding"][2] == Grounding.FLEET
    assert totals.per_flight["held_steps"][0, Hold.FLEET] > 100


def test_demand_is_seeded_and_has_its_rate_shares_and_nearest_hubs(tmp_path):
    demand = ORDERS | {"per_hour": 2000, "minutes": 30, "begin": "8:10", "return_after_s": None}
    demand |= {"from": ["west", "east"], "vehicle": {"m100": 3, "m350": 1}}
    ports = {"west": [-99, 0], "east": [99, 0]}
    path = write_scenario(tmp_path, [], vertiports=ports, demand=demand, start_time="8:00")
    first, again, other = (load_scenario(path, seed=n).spec.episodes[0].flights for n in (1, 1, 2))
    assert first == again != other
    assert len(first) == pytest.approx(1000, abs=100)
    assert 600 <= first[0].depart_s <= first[-1].depart_s <= 2400
    assert Counter(f.vehicle for f in first)["m100"] / len(first) == pytest.approx(0.75, abs=0.05)
    assert all(f.start.point_m[0] * f.goal.point_m[0] > 0 for f in first)


def test_drops_read_alike_from_geojson_and_a_table(tmp_path):
    drops = [("Süd", 51.001, 7.002, 3), ("=2", 51.003, 7.001, 1), ("shut", 51.002, 7.003, 0)]
    features = [
        {
            "type": "Feature",
            "properties": {"name": n, "weight": w},
            "geometry": {"type": "Point", "coordinates": [lon, lat]},
        }
        for n, lat, lon, w in drops
    ]
    (tmp_path / "d.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    rows = [("Name", "Latitude", "Longitude", "Weight"), *drops]
    text = "\n".join(";".join(map(str, row)).replace(".", ",") for row in rows)
    (tmp_path / "d.csv").write_text(text, encoding="utf-8-sig")
    read = [
        load_scenario(
            service_file(tmp_path, demand=ORDERS | {"to": name}, origin={"lat": 51, "lon": 7})
        )
        for name in ("d.geojson", "d.csv")
    ]
    assert read[0].spec.episodes == read[1].spec.episodes
    assert {f.goal.vertiport for f in read[0].spec.episodes[0].flights} == {"Süd", "=2", "hub"}


@pytest.mark.parametrize(
    ("hub", "demand", "cause"),
    [
        ({}, {"from": "hubb"}, "Did you mean 'hub'"),
        ({}, {"to": "none.geojson"}, "none.geojson"),
        ({}, {"to": "hub"}, "no drop but its own hub"),
        ({}, {"per_hour": 10**6}, "limit of 20,000 flights"),
        ({}, {"begin": "8:00"}, "needs a start_time"),
        ({}, {"perhour": 3}, "Did you mean 'per_hour'"),
        ({"fleet": 3}, {"vehicle": ["m100", "m350"]}, "a number for each type"),
        ({"fleet": {"m100": 3}}, {"vehicle": "m350"}, "no number for 'm350'"),
        ({"pads": 0}, {}, "pads"),
        ({"pads": [[3, 0]]}, {}, "m apart"),
    ],
)
def test_a_bad_service_is_refused_with_its_cause(tmp_path, hub, demand, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(service_file(tmp_path, hub, demand=ORDERS | demand))


def test_slots_are_not_given_to_flights_that_will_be_grounded(tmp_path):
    flights = [([0, 0], [900, 0], {"max_speed_mps": speed}) for speed in (5, 20)]
    mission = mission_of(
        tmp_path, flights, wind={"speed_mps": 9}, departures={"enabled": True, "queue_s": 0}
    )
    assert [flight.slot_s for flight in with_slots(mission)[0].spec.episodes[0].flights] == [0, 0]


@pytest.mark.parametrize(
    ("hub", "bottleneck"), [({}, "the pads at 'hub'"), ({"fleet": 3}, "the fleet at 'hub'")]
)
def test_capacity_brackets_the_limit_and_names_the_bottleneck(tmp_path, hub, bottleneck):
    done = uav(
        "capacity",
        service_file(tmp_path, hub),
        "--seeds",
        2,
        "--delay-s",
        20,
        "--out",
        tmp_path / "out",
    )
    result = result_of(tmp_path / "out")
    rows, capacity = result["rows"], result["capacity_per_hour"]
    assert (done.returncode, result["bottleneck"]) == (0, bottleneck)
    assert all((row["mean_delay_s"] <= 20) == (row["per_hour"] <= capacity) for row in rows)
    assert min(row["per_hour"] for row in rows if not row["carried"]) <= 1.1 * capacity
    assert len(table_of(tmp_path / "out" / "curve.csv")) == len(rows)
    assert bottleneck in done.stdout


def test_capacity_needs_a_demand_that_can_fly(tmp_path):
    done = uav("capacity", write_scenario(tmp_path, [([0, 0], [99, 0])]))
    assert (done.returncode, "no demand" in done.stderr) == (2, True)
    done = uav("capacity", service_file(tmp_path, wind={"speed_mps": 30}), "--out", tmp_path / "o")
    assert (done.returncode, "ground every flight" in done.stdout) == (1, True)


def test_the_example_is_short_and_loads():
    path = ROOT / "examples" / "service" / "service.yaml"
    assert len(path.read_text(encoding="utf-8").splitlines()) < 30
    assert {f.vehicle for f in load_scenario(path).spec.episodes[0].flights} == {"quad", "heavy"}


@needs_ros
def test_both_engines_fly_a_service_with_the_same_bits(tmp_path):
    vehicles = {
        "a": {
            "type": "m100",
            "max_speed_mps": 16,
            "max_accel_mps2": 2,
            "swap_s": 5,
            "battery_wh": 40,
        }
    }
    vehicles["b"] = {"type": "m350", "max_accel_mps2": 10}
    near = [[150, 0], [0, 150], [-150, 20]]
    path = service_file(
        tmp_path,
        {"pads": 2, "fleet": {"a": 1, "b": 2}},
        [
            ("hub", near[0], {"vehicle": "b", "priority": 1, "depart_s": 9}),
            ("hub", [9000, 0], {"vehicle": "a"}),
        ],
        ORDERS | {"per_hour": 400, "minutes": 1, "to": near, "vehicle": ["a", "b"]},
        vehicles=vehicles,
        wind={"speed_mps": 6, "from_deg": 40, "gust_mps": 2},
    )
    for engine in ("ros", "direct"):
        done = uav("run", path, "--engine", engine, "--out", tmp_path / engine)
        assert "Grounded: 1." in done.stdout, done.stderr
    for name in ("trajectories.csv", "flights.csv"):
        assert (tmp_path / "ros" / name).read_bytes() == (tmp_path / "direct" / name).read_bytes()


def test_a_return_leg_that_waited_for_its_slot_is_not_shut_out_by_later_stops(tmp_path):
    flights = [([0, 60 * n], [400, 0], {"return_after_s": 40}) for n in range(4)]
    mission = mission_of(tmp_path, flights, plan_departures=True)
    episode = mission.spec.episodes[0]
    slotted = [*episode.flights]
    slotted[4] = slotted[4].model_copy(update={"slot_s": 100.0})  # into the second one's stop
    episode = episode.model_copy(update={"flights": tuple(slotted)})
    uavs = fly(mission.but(episodes=(episode,))).fleet.uavs
    assert 1000 < uavs["departed_step"][4] < np.sort(uavs["ended_step"][:4])[2]


def test_an_aircraft_is_not_lent_twice_when_its_return_leg_is_called_off(tmp_path):
    ports = {"a": {"at": [0, 0], "fleet": 1}, "b": [300, 0]}
    flights = [
        ("a", "b", {"return_after_s": 5, "priority": 1, "depart_s": 30}),
        ("a", "b", {"depart_s": 10}),
    ]
    mission = mission_of(tmp_path, flights, vertiports=ports)
    episode = mission.spec.episodes[0].with_changes([Change(step=50, kind="cancel", uav=2)])
    assert outcomes(fly(mission.but(episodes=(episode,)))) == ["arrived", "grounded", "cancelled"]
