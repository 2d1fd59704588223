"""Via points, and flights that stay at their goals."""

import json

import numpy as np
import pytest

from support import DISTURBANCE, box, fly, mission_of, outcomes, uav, write_scenario
from uav_core.scenario.loading import load_scenario
from uav_core.support.errors import InputError
from uav_sim import api
from uav_sim.engine.slots import with_slots

pytestmark = pytest.mark.slow

VIAS = [[400, 0, 30], [400, 400, 80], [0, 400, 50]]
STAYING = {"world": {"stay_at_goal": True}}


def flown(mission, each_step=lambda world: None):
    mission, routes = with_slots(mission)
    points_m = []

    def watch(world):
        points_m.append(world.fleet.uavs["position_m"].copy())
        each_step(world)

    return fly(mission, watch=watch, routes=routes), np.array(points_m).transpose(1, 0, 2)


def assert_passes(track_m, vias):
    for via_m in vias:
        near = np.flatnonzero(np.linalg.norm(track_m - via_m, axis=1) < 6)
        assert len(near), via_m
        track_m = track_m[near[0] :]


@pytest.mark.parametrize("z", [0, 40])
@pytest.mark.parametrize(
    "vias", [VIAS, [[20, 0, 40]], VIAS[:2] * 2, [[200, 0, 40], [400, 100, 40]]]
)
def test_a_round_flight_passes_its_points_in_order(tmp_path, z, vias):
    totals, (track_m,) = flown(mission_of(tmp_path, [([0, 0, z], [0, 0, z], {"via": vias})]))
    assert outcomes(totals) == ["arrived"]
    assert_passes(track_m, vias)
    assert totals.fleet.uavs["route_revision"][0] == 0


@pytest.mark.parametrize("keys", [{}, {"disturbance": DISTURBANCE}])
@pytest.mark.parametrize("at_s", [5, 21, 24, 30])
def test_a_new_route_keeps_the_points_not_yet_passed(tmp_path, at_s, keys):
    changes = [{"at_s": at_s, "close": box(180, 370, 220, 430, name="z")}]
    flights = [([0, 0, 0], [0, 0, 0], {"via": VIAS})]
    totals, (track_m,) = flown(mission_of(tmp_path, flights, changes=changes, **keys))
    assert outcomes(totals) == ["arrived"]
    assert_passes(track_m, VIAS)
    assert totals.fleet.uavs["route_revision"][0] == 1
    assert totals.per_flight["distance_m"][0] < 1750


def test_a_uav_that_is_pushed_past_a_point_turns_back(tmp_path):
    def push(world):
        if 3 < world.fleet.time_s < 14 and world.fleet.uavs["planned_m"][0, 1] < 12:
            world.fleet.commands["executed_action"][0, 1] = 0.4

    flights = [([0, 0, 50], [600, 0, 50], {"via": [[200, 0, 50]]})]
    totals, (track_m,) = flown(mission_of(tmp_path, flights), push)
    assert outcomes(totals) == ["arrived"]
    assert_passes(track_m, [[200, 0, 50]])
    assert totals.fleet.uavs["route_revision"][0] > 0


def test_uavs_that_take_turns_in_a_lane_keep_their_points(tmp_path):
    walls = [box(0, s * 5, 200, s * 300, height_m=99) for s in (1, -1)]
    vias = [[100, 0, 30], [240, 60, 30]], [[100, 0, 30], [-40, 60, 30]]
    flights = [
        ([-60, 0, 30], [300, 0, 30], {"via": vias[0]}),
        ([260, 0, 30], [-99, 0, 30], {"via": vias[1]}),
    ]
    keys = {"obstacles": walls, "airspace": {"floor_m": 30, "ceiling_m": 30}}
    totals, tracks_m = flown(mission_of(tmp_path, flights, **keys))
    assert outcomes(totals) == ["arrived"] * 2
    for track_m, own in zip(tracks_m, vias, strict=True):
        assert_passes(track_m, own)


def test_slots_levels_and_hours_respect_them(tmp_path):
    vias = [[500, 0, 40]]
    flights = [
        ([0, 0, 40], [500, 500, 40], {"via": vias}),
        ([400, 0, 40], [-99, 0, 40], {"via": [[-50, 0, 40]]}),
    ]
    flights.append(([0, 700, 0], [0, 700, 0], {"via": [[300, 700, 40]]}))
    zones = [box(250, 650, 350, 750, name="z", until=500, **{"from": 5})]
    totals, tracks_m = flown(mission_of(tmp_path, flights, plan_departures=True, no_fly=zones))
    assert outcomes(totals) == ["arrived"] * 3
    assert totals.fleet.episodes[0].flights[1].level_m > 0
    assert totals.fleet.uavs["departed_step"][2] > 4800
    for track_m, flight in zip(tracks_m, flights, strict=True):
        assert_passes(track_m, flight[2]["via"])


def test_they_are_exported(tmp_path):
    flights = [([0, 0, 0], [0, 0, 0], {"via": [[300, 0, 83]]})]
    scenario = write_scenario(tmp_path, flights, origin={"lat": 51, "lon": 71})
    assert uav("run", scenario, "--engine", "direct", "--out", tmp_path / "r").returncode == 0
    assert (
        uav("export", tmp_path / "r", "--format", "plan", "--out", tmp_path / "e").returncode == 0
    )
    items = json.loads((tmp_path / "e/u0.plan").read_text())["mission"]["items"]
    assert pytest.approx([51, 71.004274, 83], abs=1e-5) in [item["params"][4:] for item in items]


def timetable(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f'id,from,to,Via\na,hub,hub,"{cell}"\nb,hub,hub,\n')
    text = "{city: none, origin: {lat: 51, lon: 71}, vertiports: {hub: [0, 0]}, flights: t.csv}"
    (tmp_path / "s.yaml").write_text(text)
    return load_scenario(tmp_path / "s.yaml").spec.episodes[0].flights[0]


@pytest.mark.parametrize(
    "cell",
    [
        "0 0 80; 0 0 40.5",
        "0,0,80|0,0,40.5",
        "[[0, 0, 80], [0, 0, 40.5]]",
        "0 0 80;0 0 40,5;",
        "{lat: 51, lon: 71, alt_m: 80}; 0, 0, 40.5",
        "[{lat:51,lon:71,alt_m:80}, [0,0,40.5]]",
    ],
)
def test_a_timetable_holds_them(tmp_path, cell):
    assert np.allclose(timetable(tmp_path, cell).via_m, [[0, 0, 80], [0, 0, 40.5]], atol=1e-6)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("the old bridge", "write each point as x y z"),
        ("51.001 71.002 80", "look like degrees"),
        ("{lat: 51, lon: 71}", "via point 1 is not in the open air"),
        ("0 0 80; 0 0 500", "via point 2 is outside the airspace"),
    ],
)
def test_a_bad_one_is_refused(tmp_path, cell, cause):
    with pytest.raises(InputError, match=cause):
        timetable(tmp_path, cell)


def test_flights_that_stay_report_their_own_times(tmp_path):
    flights = [
        ([0, 0, 50], [100, 0, 50], {"depart_s": 10, "arrive_by": 25}),
        ([0, 99, 50], [900, 99, 50]),
    ]
    found = []
    for keys in ({}, STAYING):
        scenario = write_scenario(tmp_path, flights, **keys)
        short, _ = api.fly(scenario).result["flights"]
        (row,) = api.evaluate(scenario, shields=[True], episodes=1)
        found.append([short[n] for n in ("departed_s", "ended_s", "flight_s", "delay_s", "late")])
        found[-1] += [row["flight_time_s"]]
    assert found[1] == pytest.approx(found[0], abs=2)


@pytest.mark.parametrize(
    ("second", "keys", "cause"),
    [
        (([0, 7, 50], [99, 50, 50]), STAYING, "the start of flight 'u1' is 7 m from that of 'u0'"),
        (([0, 50, 50], [99, 0, 55]), STAYING, "the goal of flight 'u1' is 5 m from"),
        (([99, 0, 50], [0, 0, 50], {"aircraft": "a"}), STAYING, "they meet in the air"),
        (([0, 50, 50], [99, 50, 50]), {"airspace": {"west_m": 500}}, "west_m, no room is left"),
    ],
)
def test_what_cannot_be_flown_is_refused(tmp_path, second, keys, cause):
    flights = [([0, 0, 50], [99, 0, 50], {"aircraft": "a"}), second]
    mission_of(tmp_path, flights)
    with pytest.raises(InputError, match=cause):
        mission_of(tmp_path, flights, **keys)
