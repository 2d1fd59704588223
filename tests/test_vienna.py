"""The Vienna benchmark: its judge, its scenarios, and flight in layers."""

import csv
import os
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

from benchmarks.outside import vienna_scenario
from benchmarks.outside.report import measure_outside
from benchmarks.outside.vienna_judge import judged, states_of
from support import box, fly, mission_of, result_of, table_of
from uav_core.bag.reader import Bag
from uav_core.scenario.loading import load_scenario
from uav_core.vehicle.records import ConflictKind
from uav_planner import grid, grids
from uav_planner.coordination import priorities
from uav_planner.coordination.members import Member
from uav_planner.planner import Planner
from uav_sim.engine.recording import record

LAYERS = {"separation": {"hard_m": 32, "vertical_m": 7.62}}
EAST_M, NORTH_M = 600_000, 5_340_000  # in EPSG:32633


def verdict(*tracks_m):
    states = (
        (np.flatnonzero(is_up := ~np.isnan(own_m[:, 0])), own_m[is_up])
        for own_m in np.array(tracks_m, float).transpose(1, 0, 2)
    )
    return judged(states, 32, 7.62)


@pytest.mark.parametrize(
    ("offsets_m", "losses", "nearest_m"),
    [
        ([[31.9, 0, 7.6]], 1, 31.9),
        ([[32.1, 0, 0]], 0, 32.1),
        ([[0, 0, 7.63]], 0, np.inf),
        ([[-40, 30, 0], [40, 30, 0]], 1, 30),  # only between the steps
        ([[5, 0, -9], [5, 0, 9]], 1, 5),
        ([[40, 0, 0], [0, 0, 76.2]], 0, 36),  # near in height, and then across
        ([[np.nan] * 3, [50, 0, 0]], 0, 50),
        ([[99, 30, 0]] * 20 + [[-99, 30, 0]] * 20, 1, 30),  # between two blocks
    ],
)
def test_the_judge_tests_the_cylinder_along_each_step(offsets_m, losses, nearest_m):
    found = verdict(np.zeros_like(offsets_m), offsets_m)
    assert (found.losses, found.nearest_m) == (losses, pytest.approx(nearest_m))


@pytest.mark.parametrize("shield", [False, True])
def test_the_judge_and_the_monitor_find_the_same_pairs(tmp_path, shield):
    ends = np.random.default_rng(0).uniform([0, 0, 40], [500, 500, 80], (24, 2, 3)).round()
    mission = mission_of(tmp_path, ends.tolist(), **LAYERS)
    record(mission.but(controller="reference", shield=shield), tmp_path, 0)
    rows = np.concatenate([step.conflicts.rows for step in Bag(tmp_path).steps()])
    pairs = set(rows[rows["kind"] >= ConflictKind.HARD][["uav", "other"]].tolist())
    assert judged(states_of(tmp_path / "bag"), 32, 7.62).losses == len(pairs)
    assert bool(pairs) != shield


@pytest.mark.parametrize(("above_m", "is_threat"), [(15, False), (9, True)])
def test_the_policy_ignores_a_neighbour_in_another_layer(tmp_path, above_m, is_threat):
    flights = [([0, 0, 50], [500, 0, 50]), ([500, 9, 50 + above_m], [0, 9, 50 + above_m])]
    totals = fly(mission_of(tmp_path, flights, **LAYERS))
    assert (totals.per_flight["deviation_sum_m"].max() > 1) == is_threat


def test_a_route_in_layers_keeps_its_height_round_a_tower(tmp_path):
    tower = [box(400, -100, 500, 100, height_m=300)]
    mission = mission_of(tmp_path, [([0, 0, 0], [900, 0, 0])], obstacles=tower, **LAYERS)
    points_m = Planner(mission).plan((0.0, 0.0, 0.0), (900.0, 0.0, 0.0)).points_m
    assert points_m[np.abs(points_m[:, 0] - 450) < 200, 2] == pytest.approx(60, abs=1e-9)


def test_a_planner_that_empties_its_grid_finds_the_same_routes(tmp_path, monkeypatch):
    towers = [box(400, y - 100, 500, y + 100, height_m=300) for y in range(0, 3000, 500)]
    mission = mission_of(tmp_path, [([0, 0, 50], [900, 2500, 50])], obstacles=towers)
    ends_m = [((0.0, y, 50.0), (900.0, y, 50.0)) for y in np.arange(0.0, 3000, 500).tolist()]
    wanted = [Planner(mission).route(*own).points_m.tolist() for own in ends_m]
    cleared, planner = [], Planner(mission)
    monkeypatch.setattr(grid, "_FIRST_TILES", 16)
    monkeypatch.setattr(grids, "_SHARED_NODES", 0)
    monkeypatch.setattr(grids, "clear", lambda own: cleared.append(grid.clear(own)))
    assert [planner.route(*own).points_m.tolist() for own in ends_m] == wanted
    assert cleared


def write_files(folder):
    """Write a small town in the forms of Metropolis 2's files."""

    def layer(name, bounds_m, **columns):
        shapes = [shapely.box(*np.add(own, (EAST_M, NORTH_M) * 2)) for own in bounds_m]
        geopandas.GeoDataFrame(columns, geometry=shapes, crs=32633).to_file(folder / f"{name}.gpkg")

    def degrees(x, y):
        point = geopandas.GeoSeries([shapely.Point(EAST_M + x, NORTH_M + y)], crs=32633)
        return point.to_crs(4326)[0].coords[0]

    layer("buildings", [(1, -20, 40, 20)], bldg_h_max=[25.0], fictional_height=[300.0])
    layer("geofences", [(250, -60, 350, 60)], height=[500])
    layer("airspace", [(-400, -600, 1000, 600)], max_h=[500])
    lon, lat = degrees(600, 300)
    loiter = [30, lon - 0.0009, lon + 0.0009, lat - 0.0009, lat + 0.0009]
    rows = [
        ["00:00:00", "D1", "MP20", "00:00:00", degrees(0, 0), degrees(600, 0), 1, *[""] * 6],
        ["00:00:00", "D2", "MP30", "00:01:05", degrees(0, 300), (lon, lat), 3, *loiter, ""],
    ]
    with (folder / "flights_very_low_40_0.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    (folder / "metrics_very_low_40_0.csv").write_text(
        ",Scenario_name,SAF2,#Succeful_aircraft_number,EFF6,PRI1,PRI2\n"
        "0,1_very_low_40_0_,7,2,0.5,500,5000\n1,1_very_low_40_0_W1,9,9,9,9,9\n"
        "2,3_very_low_40_0_,3,2,0.7,0.0,0.0\n3,2_very_low_40_0_,1,1,7.4,600,6000\n"
    )


@pytest.mark.slow
def test_the_benchmark_flies_their_files_as_an_ordinary_scenario(tmp_path):
    (tmp_path / "vienna").mkdir()
    write_files(tmp_path / "vienna")
    measure_outside(["vienna"], None, 1, tmp_path / "out", tmp_path, ["very_low"])
    tables = result_of(tmp_path / "out")["tables"]
    (outcome,), (ours, central, _, decentral) = tables["vienna"], tables["vienna-published"]
    assert (outcome["Arrived"], ours["Losses of separation"]) == ("2, 100.00%", "0")
    assert (central["Weighted flight time (s)"], decentral["Weighted distance (m)"]) == ("100", "–")
    assert "2, 100.00%" in (tmp_path / "out/vienna.md").read_text(encoding="utf-8")
    mission = load_scenario(tmp_path / "out/vienna/very_low.yaml")
    flights = mission.spec.episodes[0].flights
    (fence,), (closed,) = mission.spec.zones, mission.spec.timed_zones
    asked = [(own.depart_s, own.max_speed_mps, own.priority) for own in flights]
    assert asked == [(0, 10.29, 1), (65, 15.43, 3)]
    assert (fence.ceiling_m, mission.city.heights_m.tolist()) == (152.4, [25])
    assert closed.closed_s == ((104, 134),)
    first = table_of(tmp_path / "out/vienna/very_low/flights.csv")[0]
    assert float(first["distance_m"]) > 600 + 2 * 25


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("UAV_TEST_WORLD"), reason="UAV_TEST_WORLD is not set")
def test_every_flight_of_the_densest_real_file_is_accepted(tmp_path):
    data = Path(os.environ["UAV_TEST_WORLD"], "vienna")
    city = vienna_scenario.write_city(data, tmp_path)
    vienna_scenario.write_scenario(
        city, vienna_scenario.read_demand(data, "ultra"), tmp_path / "ultra.yaml"
    )
    spec = load_scenario(tmp_path / "ultra.yaml").spec
    assert (len(spec.episodes[0].flights), len(spec.zones), len(spec.timed_zones)) == (8274, 24, 5)


def test_a_group_is_given_up_at_once_if_its_roadmap_leads_one_nowhere(tmp_path, monkeypatch):
    mission = mission_of(tmp_path, [([0, 0, 50], [200, 0, 50])], **LAYERS).onboard
    ways_m = np.array([[[0, 0, 50], [200, 0, 200]], [[0, 99, 50], [0, 200, 50]]], float)
    members = [Member(way_m, False, 10.0, 5.0, 0.0) for way_m in ways_m]
    monkeypatch.delattr(priorities, "quickest_path")  # unguided, it took minutes
    assert not priorities.PriorityPlanner(mission, members, [], 2.0).paths(np.random.default_rng(0))
