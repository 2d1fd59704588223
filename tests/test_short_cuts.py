"""What only saves time must change no answer."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from benchmarks.speed.flights import open_air, swarm_ends_m
from support import box, fly, mission_of, tasks
from uav_core.clearance import is_clear
from uav_core.fleet.corridors import in_corridor
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import find_neighbours
from uav_core.mission.model import empty_mission
from uav_core.numeric.vectors import as_vec
from uav_core.plugins.weights import Weights
from uav_core.settings import Settings
from uav_core.vehicle.motion import claim
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import COMMAND, NOBODY, UAV
from uav_learning import inference
from uav_planner import grid
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_planner.search import SearchResult
from uav_residual_policy.observation.suspects import find_suspects
from uav_residual_policy.observation.threats import Caution, rank_threats
from uav_shield.separation import PLANE, crossed_neighbour, crosses_a_plane, fill_planes
from uav_sim import api
from uav_sim.engine.planning import plan_between
from uav_sim.engine.recording import record
from uav_sim.engine.solo import fly_alone

pytestmark = pytest.mark.slow


def test_whatever_a_corridor_vouches_for_is_clear():
    drawn, rng, verdicts = tasks("downtown", "head-on", 2), np.random.default_rng(0), []

    def watch(world):
        if world.step % 10:
            return
        for uav in world.fleet.uavs[world.fleet.airborne_rows()]:
            a, b = (as_vec(np.array(end) + rng.normal(0, 2, 3)) for end in claim(uav, settings))
            margin_m = rng.uniform(0, 6)
            is_vouched = in_corridor(uav, a, b, margin_m)
            verdicts.append((is_vouched, is_clear(drawn.mission.space, a, b, margin_m)))

    settings = drawn.mission.packed_settings
    fly(drawn.mission, "teacher", watch=watch, routes=drawn.routes)
    assert set(verdicts) == {(True, True), (False, True), (False, False)}


@pytest.mark.parametrize("vertical_mps2", [2, 5, 9])
def test_the_quick_trial_of_a_tip_agrees_with_all_of_the_planes(vertical_mps2):
    rng, verdicts = np.random.default_rng(0), set()
    settings = Settings().packed()
    uavs, others, planes = np.zeros(3, UAV), np.array([1, 2]), np.empty(3, PLANE)
    uavs["uav"], uavs["phase"] = range(3), Phase.CRUISING
    uavs["limits"] = [(6, 5, vertical_mps2, 0), (6, 3, vertical_mps2, 0), (6, 8, 4, 0)]
    for _ in range(2000):
        uavs["position_m"] = rng.uniform(-1, 1, (3, 3)) * (40, 40, 10)
        uavs["velocity_mps"] = rng.uniform(-1, 1, (3, 3)) * (14, 14, 6)
        tip = as_vec(np.array(claim(uavs[0], settings)[1]) + rng.uniform(-0.3, 0.3, 3))
        count = fill_planes(uavs, uavs[0], others, settings, planes)
        crosses = crossed_neighbour(tip, planes, count) != NOBODY
        verdicts.add((crosses, crosses_a_plane(uavs, uavs[0], others, tip, settings)))
    assert verdicts == {(True, True), (False, False)}


@pytest.mark.parametrize("late_s", [0.0, 0.8])
def test_no_threat_is_ruled_out_before_it_is_ranked(late_s):
    rng, count, mission = np.random.default_rng(0), 300, open_air(*np.ones((2, 1, 3)) * 20)
    fleet, rows = Fleet(mission, mission.spec.episodes), np.arange(count)
    uavs, commands = np.zeros(count, UAV), np.zeros(count, COMMAND)
    uavs["uav"], uavs["phase"] = rows, Phase.CRUISING
    for name in ("max_accel_mps2", "max_vertical_accel_mps2"):
        uavs["limits"][name] = rng.uniform(0.5, 9, count)
    uavs["position_m"] = rng.uniform(-1, 1, (count, 3)) * (300, 300, 60)
    for field in (uavs["velocity_mps"], commands["course_mps"]):
        field[:] = rng.uniform(-1, 1, (count, 3)) * (20, 20, 4) * rng.random((count, 1))
    scene = fleet.scene(rows)._replace(uavs=uavs, commands=commands)
    near, caution = find_neighbours(uavs, rows, rows, 250.0), Caution(18.0, late_s)
    suspects = find_suspects(scene, near, caution)

    def threats(among, row):
        others, found = among.rows[among.starts[row] : among.starts[row + 1]], rows.copy()
        return found[: rank_threats(scene, row, others, caution, found, np.empty(count))].tolist()

    expected = [threats(near, row) for row in rows]
    assert [threats(suspects, row) for row in rows] == expected
    assert 300 < sum(map(len, expected)) <= suspects.starts[-1] < len(near.rows) / 4


def test_a_search_that_carries_on_finds_the_path_of_one_that_never_stopped(monkeypatch):
    settings = Settings().changed({"planner.heuristic_weight": 1})
    mission = empty_mission(api.load_city("astana"), settings)
    ends_m = (-740.0, 130.0, 20.0), (490.0, -390.0, 20.0)
    whole_m = Planner(mission).search(1.0, ends_m, 10**7)[1]
    monkeypatch.setattr(grid, "_FIRST_TILES", 12)  # so that the grid fills up on the way too
    planner = Planner(mission)
    for limit, between_m in ((500, None), (900, ends_m[::-1]), (2000, None), (1000, None)):
        assert planner.search(1.0, ends_m, limit)[0] == SearchResult.AT_LIMIT
        if between_m:
            planner.search(1.0, between_m, 100)
    assert len(whole_m) > 100
    assert np.array_equal(planner.search(1.0, ends_m, 10**7)[1], whole_m)


def test_the_kept_planner_answers_as_a_new_one_in_any_thread_and_for_any_settings():
    city, rng = api.load_city("downtown"), np.random.default_rng(0)
    trips = [(*rng.uniform((-400, -400, 15), (400, 400, 40), (2, 3)).tolist(),) for _ in range(24)]
    changes = [{"planner.clearance_m": 3 + n // 8} for n in range(len(trips))]
    with ThreadPoolExecutor(2) as pool:
        kept = pool.map(lambda ends, own: api.plan(city, *ends, settings=own), trips, changes)
    lengths_m = [
        plan_between(empty_mission(city, Settings().changed(own)), *ends).length_m
        for ends, own in zip(trips, changes, strict=True)
    ]
    assert [route.length_m for route in kept] == lengths_m
    assert np.count_nonzero(lengths_m) > 5


@pytest.mark.parametrize("rows", [0, 1, 6, 17])
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (7, 3), (44, 48), (131, 70)])
def test_a_layer_sums_its_inputs_in_order_to_the_last_bit(rows, inputs, outputs):
    rng = np.random.default_rng(0)
    weight, bias, given = (
        rng.standard_normal(shape, np.float32)
        for shape in ((outputs, inputs), outputs, (rows, inputs + 2))
    )
    expected = np.tile(bias, (rows, 1))
    for source in range(inputs):
        expected += given[:, source, None] * weight[:, source]
    weights = Weights("actor", {"own.weight": weight, "own.bias": bias}, {})
    layer = inference.dense_layer(weights, "own", inputs, outputs)
    assert np.array_equal(inference.apply(layer, given)[:, :outputs], expected)


def test_the_least_separation_of_a_large_fleet_is_that_of_all_pairs():
    mission = open_air(*swarm_ends_m(60, np.random.default_rng(0)))
    mission = mission.but(settings=mission.settings.changed({"world.max_steps": 100}))
    tracks_m = []
    totals = fly(
        mission, "reference", False, lambda w: tracks_m.append(w.fleet.uavs["position_m"].copy())
    )
    along_m = np.linspace(tracks_m[:-1], tracks_m[1:], 40).reshape(-1, 60, 3)
    least_m = min(pdist(points_m).min() for points_m in along_m)
    assert totals.least_separations_m[0] == pytest.approx(least_m, abs=1e-3)


@pytest.mark.parametrize(
    "keys", [{}, {"world": {"max_steps": 1500}}, {"changes": [{"at_s": 20, "cancel": "u3"}]}]
)
def test_flights_that_rest_fly_and_play_back_as_if_all_were_awake(tmp_path, monkeypatch, keys):
    times_s = [0, 400, 2, 200, 1000, 90, 91]
    flights = [([0, 30 * n, 20], [80, 30 * n, 20], {"depart_s": t}) for n, t in enumerate(times_s)]
    mission = mission_of(tmp_path, flights, **keys)

    def flown(name):
        (tmp_path / name).mkdir()
        active = []
        record(mission, tmp_path / name, 0, watch=lambda w: active.append(len(w.fleet.active.rows)))
        (episode,) = api.read_bag(tmp_path / name)
        return episode.result, episode.samples["position_m"].tolist(), min(active)

    *resting, fewest = flown("resting")
    monkeypatch.setattr(Fleet, "update_active", Fleet.activate_all)
    assert (*resting, len(flights)) == flown("awake")
    assert fewest < len(flights)


def test_a_flight_that_is_timed_alone_flies_as_on_the_engine(tmp_path):
    wall = box(40, -30, 60, 30, height_m=60)
    mission = mission_of(tmp_path, [([0, 0, 0], [120, 10, 0])], obstacles=[wall])
    (episode,), track_m = mission.spec.episodes, []
    routes = first_routes(Planner(mission), [episode])
    fly(mission, "reference", False, lambda w: track_m.append(w.fleet.uavs["position_m"].tolist()))
    alone_m = fly_alone(mission, episode.flights[0], routes[0, 0, 0])
    assert alone_m.tolist() == [position_m for (position_m,) in track_m]
