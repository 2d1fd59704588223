"""Flights keep to the ground that a map covers, and never cross what a crop removed."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely

from support import fly, mission_of, outcomes, result_of, uav, write_scenario
from uav_core.city.catalogue import load_city
from uav_core.city.fence import fence_around
from uav_core.city.importer import import_city, read_survey
from uav_core.city.model import City
from uav_core.clearance import is_clear
from uav_core.mission.model import empty_mission
from uav_core.mission.routes import Code
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_planner.planner import Planner

pytestmark = pytest.mark.slow

BOX = shapely.box(-0.0015, -0.0015, 0.0015, 0.0015)  # 330 m wide, amid downtown's towers


def saved(city, path):
    path.write_bytes(city.geojson)
    return path


@pytest.fixture(scope="module")
def crop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crop")
    whole = saved(load_city("downtown"), folder / "whole.geojson")
    return saved(import_city(read_survey(whole), BOX).city, folder / "crop.geojson")


def mission_in(city, margin_m=None):
    return empty_mission(city, Settings().changed({"airspace.margin_m": margin_m}))


def found_routes(mission, reach_m, count=40):
    rng, planner, routes = np.random.default_rng(0), Planner(mission), []
    while len(routes) < count:
        ends_m = [(*rng.uniform(-reach_m, reach_m, 2).tolist(), 20.0) for _ in range(2)]
        if (route := planner.plan(*ends_m)).code == Code.OK:
            routes.append(route.points_m)
    return routes


def crosses_downtown(points_m):
    space, points = mission_in(load_city("downtown")).space, list(map(tuple, points_m.tolist()))
    return not all(is_clear(space, a, b, 0.0) for a, b in pairwise(points))


def as_version_1(path, folder):
    document = json.loads(path.read_bytes())
    document["uav_city"] = {"version": 1, "origin": document["uav_city"]["origin"], "credit": ""}
    (folder / "old.geojson").write_text(json.dumps(document))
    return folder / "old.geojson"


@pytest.mark.parametrize("is_old", [False, True])
def test_routes_stay_inside_a_crop(crop, tmp_path, is_old):
    city = load_city(str(as_version_1(crop, tmp_path) if is_old else crop))
    box_m = city.frame.shapes_to_map(BOX).buffer(0.01)
    for points_m in found_routes(mission_in(city), 165):
        assert box_m.covers(shapely.LineString(points_m))
        assert not crosses_downtown(points_m)


@pytest.mark.parametrize("margin_m", [100, 1500])
def test_a_margin_holds_and_what_was_cropped_away_still_stands(crop, margin_m):
    routes = found_routes(mission_in(load_city(str(crop)), margin_m), 165 + margin_m, 20)
    assert np.abs(np.vstack(routes)[:, :2]).max() > 165 + margin_m / 2
    assert not any(map(crosses_downtown, routes))


def test_a_crop_imported_again_is_the_same_and_cropped_again_forgets_nothing(crop):
    assert load_city(str(crop)).geojson == crop.read_bytes()
    assert City.from_geojson(crop.read_bytes()).geojson == crop.read_bytes()
    again = import_city(read_survey(crop), shapely.box(0, 0, 0.01, 0.01)).city
    assert again.ground.equals(shapely.box(0, 0, 0.0015, 0.0015))
    kept, whole = again.plus(again.surroundings), load_city("downtown")
    tree = shapely.STRtree(shapely.buffer(kept.outlines_m, 0.05))
    buildings, covers = tree.query(whole.outlines_m, "covered_by")
    is_as_tall = kept.heights_m[covers] >= whole.heights_m[buildings]
    assert len(set(buildings[is_as_tall])) == len(whole)


def test_a_recorded_city_of_version_1_is_written_back_as_it_was():
    old = replace(load_city("astana"), ground=None).geojson
    assert json.loads(old)["uav_city"].keys() == {"version", "origin", "credit"}
    assert City.from_geojson(old).geojson == old


@pytest.fixture
def bent(tmp_path):
    """A town in the shape of an L, whose north-east quarter is not on the map."""
    city = load_city("downtown").only(np.arange(1))
    ground_m = shapely.box(-300, -300, 300, 300).difference(shapely.box(0, 0, 300, 300))
    city = replace(city, ground=city.frame.shapes_to_globe(ground_m))
    return str(saved(city, tmp_path / "bent.geojson"))


ACROSS = [([-50, 250, 30], [250, -50, 30])]


def test_a_flight_goes_round_unmapped_ground(bent, tmp_path):
    totals = fly(mission_of(tmp_path, ACROSS, city=bent))
    assert outcomes(totals) == ["arrived"]
    assert totals.per_flight["distance_m"][0] > 500  # straight across is 424 m


def test_an_end_off_the_map_is_refused_with_the_way_out(bent, tmp_path):
    with pytest.raises(InputError, match=r"100 m beyond the mapped ground.*airspace\.margin_m"):
        mission_of(tmp_path, [([-50, 250, 30], [100, 200, 30])], city=bent)
    with pytest.raises(InputError, match="too near the edge of the mapped ground"):
        mission_of(tmp_path, [([-50, 250, 30], [-0.5, 200, 30])], city=bent)


def test_the_result_says_how_much_was_flown_off_the_map(bent, tmp_path):
    scenario = write_scenario(tmp_path, ACROSS, city=bent)
    direct = ["run", scenario, "--engine=direct", "--controller=reference", "--out"]
    assert "unmapped" not in uav(*direct, tmp_path / "a").stdout
    assert result_of(tmp_path / "a")["unmapped_m"] == 0
    stored = ["--config", tmp_path / "a/settings.yaml", "--set=airspace.margin_m=10"]
    done = uav(*direct, tmp_path / "b", *stored)
    assert result_of(tmp_path / "b")["unmapped_m"] == pytest.approx(200 * 2**0.5, abs=3)
    assert "Flown over unmapped ground: 28" in done.stdout
    assert "Flown over unmapped ground: 28" in (tmp_path / "b/report.html").read_text("utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_a_fence_closes_all_but_the_ground(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 1500, (12, 2))), 250)
    ground_m = shapely.union_all(discs)
    fence = fence_around(ground_m)
    points = shapely.points(rng.uniform(fence.bounds_m[:2], fence.bounds_m[2:], (500, 2)))
    is_closed = shapely.intersects(fence.outlines_m[:, None], points).any(axis=0)
    assert np.array_equal(is_closed, ~shapely.intersects(ground_m, points))


def test_the_flight_through_cropped_manhattan(cities, tmp_path):
    survey = read_survey(cities / "manhattan_lower.osm")
    city = import_city(survey, shapely.box(-74.012, 40.705, -74.008, 40.708)).city
    ends = [(40.70771, -74.00832), (40.70597, -74.00878)]
    flight = [{"lat": lat, "lon": lon, "alt_m": 20} for lat, lon in ends]
    mission = mission_of(tmp_path, [flight], city=str(saved(city, tmp_path / "crop.geojson")))
    whole = mission_in(replace(import_city(survey).city, frame=city.frame)).space
    (flight,) = mission.spec.episodes[0].flights
    route = Planner(mission).route(flight.start.top_m, flight.goal.top_m)
    points = list(map(tuple, route.points_m.tolist()))
    assert route.code == Code.OK
    assert all(is_clear(whole, a, b, 0.0) for a, b in pairwise(points))


def test_an_estimated_building_in_the_way_is_called_a_guess():
    city = load_city("astana")
    x, y = city.outlines_m[city.is_estimated][20].representative_point().coords[0]
    message = Planner(mission_in(city)).plan((x, y, 10.0), (0.0, 0.0, 100.0)).message
    assert "That height is a guess. To correct one, edit its height_m" in message
