"""Flights that cannot reach their goals wait on the ground, or land at a safe place."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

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
from uav_core.bag.reader import Bag
from uav_core.city.model import TREES, WIRE, City
from uav_core.mission.alternates import nearest_alternate
from uav_core.mission.flights import Place
from uav_core.vehicle.records import Hold
from uav_planner.planner import Planner
from uav_planner.requests import answer_requests
from uav_sim.analysis.playback import playbacks
from uav_sim.engine.direct import DirectEngine

pytestmark = pytest.mark.slow

PADS = ([0, 0, 0], [900, 0, 0])
WALL = box(600, -9000, 650, 9000, name="z")
EVERYWHERE = box(-9000, -9000, 9000, 9000, name="z")
SMALL = {"airspace": {"margin_m": 20, "ceiling_m": 55}}  # so that a failed search is short
SOON = {"diversion": {"wait_s": 5}, **SMALL}


def hovering(point, until_s=5000):
    (x, y, z) = point
    return [{"id": "h", "waypoints": [point, [x, y + until_s / 100, z]], "speed_mps": 0.01}]


@pytest.mark.parametrize("zone", [WALL, box(850, -50, 950, 50, name="z", ceiling_m=4)])
def test_a_barred_flight_waits_on_the_ground_and_the_wait_is_skipped(tmp_path, zone):
    changes, steps = [{"at_s": 1, "close": zone}, {"at_s": 7200, "open": "z"}], []
    totals = fly(
        mission_of(tmp_path, [(*PADS, {"depart_s": 60})], changes=changes, **SMALL),
        watch=steps.append,
    )
    assert outcomes(totals) == ["arrived"]
    assert 72_000 < totals.fleet.uavs["departed_step"][0] < 72_020
    assert totals.per_flight["held_steps"][0, Hold.NO_FLY] > 71_300
    assert len(steps) < 1000


@pytest.mark.parametrize("keys", [{}, {"disturbance": DISTURBANCE}])
@pytest.mark.parametrize("zone", [WALL, EVERYWHERE, box(850, -50, 950, 50, name="z", ceiling_m=4)])
def test_flights_that_are_cut_off_land_apart(tmp_path, zone, keys):
    flights = [([0, 12 * n, 50], [900, 12 * n, 0]) for n in range(4)]
    changes = [{"at_s": 15, "close": zone}]
    totals = fly(mission_of(tmp_path, flights, changes=changes, **SOON, **keys))
    assert outcomes(totals) == ["diverted"] * 4
    ends_m = totals.fleet.uavs["position_m"]
    assert (ends_m[:, 2] < 0.1).all()
    assert min(np.linalg.norm(ends_m[a] - ends_m[b]) for a in range(4) for b in range(a)) > 14
    assert totals.fleet.uavs["ended_step"].max() < 800
    assert totals.least_separations_m[0] >= 8


@pytest.mark.parametrize(("wait_s", "outcome"), [(20, "diverted"), (40, "arrived")])
def test_it_first_waits_for_as_long_as_is_set(tmp_path, wait_s, outcome):
    changes = [{"at_s": 8, "close": WALL}, {"at_s": 40, "open": "z"}]
    totals = fly(
        mission_of(tmp_path, [PADS], changes=changes, diversion={"wait_s": wait_s}, **SMALL)
    )
    assert outcomes(totals) == [outcome]
    assert totals.fleet.uavs["goal_m"][0].tolist() == PADS[outcome == "arrived"]
    assert totals.fleet.uavs["asked_revision"][0] <= 3


def test_one_that_is_caught_while_it_climbs_lands_on_its_pad(tmp_path):
    totals = fly(mission_of(tmp_path, [PADS], changes=[{"at_s": 1, "close": EVERYWHERE}]))
    assert outcomes(totals) == ["diverted"]
    assert totals.fleet.uavs["position_m"][0] == pytest.approx(PADS[0], abs=0.1)


def test_in_a_flat_airspace_it_goes_back(tmp_path):
    keys = {"airspace": {"floor_m": 30, "ceiling_m": 30}, "changes": [{"at_s": 9, "close": WALL}]}
    totals = fly(mission_of(tmp_path, [([0, 0, 30], [900, 0, 30])], **SOON | keys))
    assert outcomes(totals) == ["diverted"]
    assert totals.fleet.uavs["position_m"][0] == pytest.approx([0, 0, 30], abs=5)


def test_a_goal_that_stays_taken_diverts_alike_alone_and_among_episodes(tmp_path):
    keys = {"intruders": hovering([400, 0, 3]), "world": {"patience_s": 0}}
    mission = mission_of(tmp_path, [([0, 0, 0], [400, 0, 0])], **keys)
    alone, episode = fly(mission), mission.spec.episodes[0]
    both = DirectEngine(mission).fly([episode.model_copy(update={"number": n}) for n in (0, 1)])
    assert outcomes(alone) + outcomes(both) == ["diverted"] * 3
    assert (both.fleet.uavs["position_m"] == alone.fleet.uavs["position_m"]).all()
    assert alone.least_to_intruders_m[0] >= 8
    keys["diversion"] = {"enabled": False}
    assert outcomes(fly(mission_of(tmp_path, [([0, 0, 0], [400, 0, 0])], **keys))) == ["timed_out"]


def test_any_cause_can_divert_a_flight_even_out_of_its_landing_column(tmp_path):
    def watch(world):
        own = world.fleet.uavs[0]
        if own["position_m"][0] > 199 and own["position_m"][2] < 6 and not own["is_diverted"]:
            assert world.diversions.divert(0, "a test said so")

    totals = fly(mission_of(tmp_path, [([0, 0, 0], [200, 0, 0])]), watch=watch)
    assert outcomes(totals) == ["diverted"]
    assert np.linalg.norm(totals.fleet.uavs["position_m"][0] - [200, 0, 0]) > 15


@pytest.mark.parametrize("kind", [TREES, WIRE, "lake", "coast", "taken"])
def test_a_safe_place_is_none_of_these(tmp_path, kind):
    mission = mission_of(
        tmp_path, [([-300, -300, 0], [300, 300, 0])], obstacles=[box(150, 0, 160, 9, height_m=9)]
    )
    city, area, taken_m = mission.city, shapely.box(-60, -200, 60, 200), np.empty((0, 3))
    assert nearest_alternate(mission.onboard, (0.0, 0.0, 60.0), [], taken_m).point_m == (0, 0, 0)
    if kind in (TREES, WIRE):
        city = city.plus(City.of_kind(kind, city.frame, ["a"], np.array([area]), 20))
    elif kind == "taken":
        taken_m = np.array([[x, y, 0] for x in range(-60, 61, 10) for y in range(-200, 201, 10)])
    else:
        shape = area if kind == "lake" else shapely.LineString([(60, -900), (60, 900)])
        geometry = shapely.geometry.mapping(city.frame.shapes_to_globe(shape))
        city = replace(city, landmarks=[{"properties": {"kind": "water"}, "geometry": geometry}])
    place = nearest_alternate(replace(mission, city=city).onboard, (0.0, 0.0, 60.0), [], taken_m)
    assert 60 < (place.point_m[0] if kind == "coast" else abs(place.point_m[0])) < 110
    assert place.column_m > 0


def test_a_free_pad_goes_first_unless_it_is_far(tmp_path):
    mission, pad = mission_of(tmp_path, [PADS]).onboard, Place(point_m=(0, 0, 0), column_m=12)
    found = [
        nearest_alternate(mission, (x, 0.0, 60.0), [pad], np.empty((0, 3))) for x in (150.0, 250.0)
    ]
    assert [place.point_m[0] for place in found] == [0, 250]


@pytest.mark.parametrize("engine", ["direct", pytest.param("ros", marks=needs_ros)])
def test_a_run_says_where_and_why_and_how_long_it_was_inside(tmp_path, engine):
    flights = [(*PADS, {"via": [[100, 50, 40]]})]
    scenario = write_scenario(tmp_path, flights, changes=[{"at_s": 15, "close": EVERYWHERE}])
    for name in dict.fromkeys(("direct", engine)):
        done = uav("run", scenario, "--engine", name, "--out", tmp_path / name)
    tracks = [(tmp_path / name / "trajectories.csv").read_bytes() for name in ("direct", engine)]
    result = result_of(tmp_path / engine)
    (flight,) = result["flights"]
    assert (done.returncode, result["all_success"], flight["outcome"]) == (1, False, "diverted")
    assert tracks[0] == tracks[1]
    assert result["in_closed_zone_s"] == flight["in_closed_zone_s"]
    assert flight["in_closed_zone_s"] == pytest.approx(flight["ended_s"] - 15, abs=0.3)
    assert f"landed at [{flight['alternate_x_m']:.0f}"[:-1] in done.stdout
    assert "because no way led out of a closed zone" in done.stdout
    assert "inside closed zones" in done.stdout


def test_the_planner_needs_only_what_the_messages_carry(tmp_path):
    flights = [(*PADS, {"via": [[100, 50, 40], [500, 50, 40]]}), ([0, 99, 50], [900, 99, 50])]
    keys = {"changes": [{"at_s": 20, "close": WALL}], "intruders": hovering([300, 50, 40])}
    mission = mission_of(tmp_path, flights, **keys, **SOON)
    DirectEngine(mission).record(tmp_path / "bag")
    bag, planner = Bag(tmp_path / "bag"), Planner(mission)
    playback = next(playbacks(bag))
    routes = playback.fleet.routes.routes = {k: r for k, r in bag.routes.items() if not k[2]}
    for _ in playback:
        answer_requests(planner, playback.fleet)
    assert len(routes) == len(bag.routes) >= 7
    for key, route in bag.routes.items():
        assert np.array_equal(route.points_m, routes[key].points_m)
        assert route.message == routes[key].message
