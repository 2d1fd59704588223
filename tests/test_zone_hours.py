"""Flying among zones that have hours."""

import numpy as np
import pytest

from support import (
    DISTURBANCE,
    box,
    fly,
    mission_of,
    needs_ros,
    outcomes,
    result_of,
    uav,
    write_scenario,
)
from uav_core.vehicle.records import Hold
from uav_sim.engine.slots import with_slots

pytestmark = pytest.mark.slow

EAST = ([0, 0, 50], [900, 0, 50])
CORNERS = (400, -70, 600, 70)
EVENING = {"start_time": "2027-05-31T17:00+02:00"}
STADIUM = box(*CORNERS, name="Stadium", until="20:00", **{"from": "18:00"})


def closed(from_s, until_s=None, corners=CORNERS):
    return [box(*corners, name="z", until=until_s, **{"from": from_s})]


def flown(mission, corners=CORNERS, each_step=None, **options):
    """Fly, and return the totals and the times at which each UAV was over the corners."""
    mission, routes = with_slots(mission)
    times_s = [[] for _ in mission.spec.episodes[0].flights]

    def watch(world):
        rows = world.fleet.airborne_rows()
        points_m = world.fleet.uavs["position_m"][rows, :2]
        for row in rows[((points_m > corners[:2]) & (points_m < corners[2:])).all(axis=1)]:
            times_s[row].append(world.fleet.time_s)
        if each_step:
            each_step(world)

    return fly(mission, watch=watch, routes=routes, **options), times_s


def assert_kept_out(times_s, from_s, until_s):
    assert not [time_s for own in times_s for time_s in own if from_s <= time_s < until_s]


@pytest.mark.parametrize("keys", [{}, {"plan_departures": True}, {"disturbance": DISTURBANCE}])
def test_a_zone_is_avoided_during_its_hours_and_only_then(tmp_path, keys):
    clock = ["17:00", "17:58", "17:59:45", "19:00", "19:59", "19:59:55", "20:30", "42:30"]
    flights = [(*EAST, {"depart": time}) for time in clock]
    totals, times_s = flown(mission_of(tmp_path, flights, no_fly=[STADIUM], **EVENING, **keys))
    assert set(outcomes(totals)) == {"arrived"}
    assert [bool(own) for own in times_s] == [1, 1, 0, 0, 0, 1, 1, 0]
    assert_kept_out(times_s, 3600, 10_800)
    assert not totals.fleet.uavs["route_revision"].any()
    assert not totals.per_flight["held_steps"].any()


@pytest.mark.parametrize("keys", [{}, {"plan_departures": True}])
def test_flights_wait_on_the_ground_for_their_ends_and_the_wait_is_skipped(tmp_path, keys):
    inside, outside = [500, 0, 0], [0, 0, 0]
    flights = [
        (outside, inside, {"depart": "17:59:50", "aircraft": "A"}),
        (inside, outside, {"depart": "18:10", "aircraft": "A"}),
        ([500, 60, 0], [0, 300, 0], {"depart": "19:00"}),
    ]
    steps = []
    mission = mission_of(tmp_path, flights, no_fly=[STADIUM], **EVENING, **keys)
    totals, times_s = flown(mission, each_step=steps.append)
    assert set(outcomes(totals)) == {"arrived"}
    assert_kept_out(times_s, 3600, 10_800)
    uavs, held = totals.fleet.uavs, totals.per_flight["held_steps"]
    assert 107_800 < uavs["departed_step"][0] <= 108_000 == uavs["departed_step"][2]
    assert held.sum(axis=1).tolist() == (uavs["departed_step"] - uavs["depart_step"]).tolist()
    assert held[2, Hold.NO_FLY] == 36_000
    assert len(steps) < 2000


def test_a_flight_waits_where_no_way_leads_round(tmp_path):
    wall = (400, -9000, 600, 9000)
    totals, times_s = flown(mission_of(tmp_path, [EAST], no_fly=closed(10, 500, wall)), wall)
    assert outcomes(totals) == ["arrived"]
    assert 500 < min(times_s[0]) < 520


def test_a_flight_to_a_goal_that_never_opens_again_does_not_leave(tmp_path):
    totals = fly(mission_of(tmp_path, [([0, 0, 50], [500, 0, 50])], no_fly=closed(15)))
    assert outcomes(totals) == ["no_path"]
    assert "'z' does not open again" in totals.fleet.routes.routes[0, 0, 0].message


@pytest.mark.parametrize("keys", [{}, {"plan_departures": True}])
@pytest.mark.parametrize(("hours_s", "passes"), [((150, 900), False), ((0, 100), True)])
def test_a_flight_that_leaves_late_gets_the_route_for_then(tmp_path, hours_s, passes, keys):
    before = ([0, 700, 50], EAST[0], {"aircraft": "A", "max_speed_mps": 5})
    flights = [before, (*EAST, {"aircraft": "A", "depart_s": 10})]
    totals, times_s = flown(mission_of(tmp_path, flights, no_fly=closed(*hours_s), **keys))
    assert set(outcomes(totals)) == {"arrived"}
    assert bool(times_s[1]) == passes
    assert totals.fleet.uavs["route_revision"][1] == (not keys)


def dawdle(speed_mps, from_s, until_s):
    def each_step(world):
        uavs, commands = world.fleet.uavs, world.fleet.commands
        if from_s <= world.fleet.time_s < until_s:
            is_fast = np.linalg.norm(uavs["planned_mps"], axis=1) > speed_mps
            brake = np.clip(-uavs["planned_mps"] / 2, -1, 1)
            commands["executed_action"][is_fast] = brake[is_fast]

    return each_step


@pytest.mark.parametrize("goal", [EAST[1], [500, 0, 50], [500, 0, 0]])
@pytest.mark.parametrize("delay", [dawdle(5, 0, 120), dawdle(0, 2, 90), dawdle(0, 18, 95)])
def test_a_flight_that_is_delayed_in_the_air_is_out_in_time(tmp_path, goal, delay):
    mission = mission_of(
        tmp_path, [(EAST[0], goal)], no_fly=closed(110, 200), diversion={"wait_s": 200}
    )
    totals, times_s = flown(mission, each_step=delay)
    assert outcomes(totals) == ["arrived"]
    assert totals.fleet.uavs["departed_step"][0] == 0
    assert_kept_out(times_s, 110, 200)


def test_a_uav_that_stays_inside_is_in_violation_from_the_hour_on(tmp_path):
    mission = mission_of(tmp_path, [EAST], no_fly=closed(110, 200))
    for shield in (True, False):
        totals, _ = flown(mission, each_step=dawdle(0, 20, 999), shield=shield)
        assert outcomes(totals) == ["entered_no_fly"]
        assert totals.fleet.uavs["ended_step"][0] == 1100


def test_no_more_flights_leave_for_a_pad_than_can_land_before_it_closes(tmp_path):
    flights = [([0, 30 * n - 300, 0], [500, 0, 0]) for n in range(20)]
    totals, times_s = flown(mission_of(tmp_path, flights, no_fly=closed(150, 2000)))
    assert set(outcomes(totals)) == {"arrived"}
    assert_kept_out(times_s, 150, 2000)
    uavs = totals.fleet.uavs
    is_early = uavs["departed_step"] < 1500
    assert is_early.any()
    assert (uavs["ended_step"][is_early] < 1500).all()


def test_a_surprise_and_its_new_routes_leave_the_hours_alone(tmp_path):
    changes = [
        {"at_s": 3, "close": box(200, -60, 250, 60, name="z")},
        {"at_s": 8, "open": "z"},
        {"at_s": 9, "flight": "u0", "goal": [950, 0, 50]},
    ]
    totals, times_s = flown(mission_of(tmp_path, [EAST], no_fly=closed(20, 90), changes=changes))
    assert outcomes(totals) == ["arrived"]
    assert totals.fleet.uavs["route_revision"][0] == 3
    assert times_s == [[]]


@needs_ros
@pytest.mark.parametrize("is_planned", [False, True])
def test_both_engines_agree_and_the_bag_replays(tmp_path, is_planned):
    corners = (100, -30, 160, 30)
    flights = [
        ([0, 0, 20], [250, 0, 20], {"aircraft": "A", "max_speed_mps": 12}),
        ([250, 0, 20], [0, 0, 20], {"aircraft": "A"}),
        ([0, 99, 0], [130, 0, 0], {"depart_s": 30}),
    ]
    zones = closed(40, 4000, corners)
    scenario = write_scenario(tmp_path, flights, no_fly=zones, plan_departures=is_planned)
    for engine in ("ros", "direct"):
        done = uav("run", scenario, "--engine", engine, "--out", tmp_path / engine)
        assert done.returncode == 0, done.stdout + done.stderr
    for name in ("trajectories.csv", "flights.csv"):
        assert (tmp_path / "ros" / name).read_bytes() == (tmp_path / "direct" / name).read_bytes()
    result = result_of(tmp_path / "ros")
    assert not result["cut_short"]
    assert result["flights"][2]["delay_no_fly_s"] == result["flights"][2]["delay_s"] > 3900
