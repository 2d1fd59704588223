"""Flying over hills, wires and woods."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.interpolate import RegularGridInterpolator

from support import DISTURBANCE, box, fly, mission_of, outcomes
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.city.terrain import Terrain
from uav_core.clearance import height_span_m, is_clear, room_m, stays_in_airspace
from uav_core.mission.model import empty_mission
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_core.vehicle.phases import IN_COLUMN
from uav_shield.hostile import HOSTILE
from uav_sim import api

pytestmark = pytest.mark.slow

FRAME = Frame(42.5, 1.5)
LONS, LATS = 1.5 + 0.0005 * np.arange(-30, 31), 42.5 + 0.0004 * np.arange(-30, 31)
SLACK_M = 1.5  # between the bilinear terrain and the airspace's triangles, on these sharp ridges


def ridges_m():
    """Sharp ridges that run north, with slopes of up to 45 degrees, on a rise to the north."""
    column, row = np.meshgrid(np.arange(61), np.arange(61))
    return 1000 + 36.0 * np.abs(column % 10 - 5) + 6 * row + 8 * np.sin(row + column)


def ground_z_m(points_m):
    amsl_m = RegularGridInterpolator((LATS, LONS), ridges_m())
    return amsl_m(FRAME.to_globe(np.array(points_m, float)[:, :2])[:, ::-1]) - amsl_m([42.5, 1.5])


THINGS = {
    "house": ("building", shapely.box(90, 200, 130, 230), 12),
    "span": ("wire", shapely.box(0, -103, 410, -97), 40),  # from ridge to ridge
    "wood": ("trees", shapely.box(-400, 100, -100, 400), 35),
    "crane": ("crane", shapely.Point(200, -350).buffer(70), 100),
    "corner": ("building", shapely.box(-600, -600, -590, -590), 5),
    "other corner": ("building", shapely.box(590, 590, 600, 600), 5),
}


def hills():
    kinds, outlines, heights_m = zip(*THINGS.values(), strict=True)
    heights_m, outlines = np.array(heights_m, float), np.array(outlines)
    city = City.from_outlines_m(FRAME, list(THINGS), outlines, heights_m, 0 * heights_m)
    terrain = Terrain.of(ridges_m(), LONS[0], LATS[0], 0.0005, 0.0004)
    return replace(city, terrain=terrain, kinds=dict(zip(THINGS, kinds, strict=True)))


def over_hills(folder, flights, **keys):
    (folder / "hills.geojson").write_bytes(hills().geojson)
    return mission_of(folder, flights, city="hills.geojson", **keys)


def place(x, y, **height):
    lon, lat = FRAME.to_globe(np.array([[x, y]], float))[0].tolist()
    return {"lat": lat, "lon": lon, **height}


def flown(mission, controller="ddpg", shield=True):
    """Return the totals, and the position and speed of every UAV outside a column at each step."""
    samples = []

    def watch(world):
        uavs = world.fleet.uavs[world.fleet.airborne_rows()]
        samples.append(uavs[["position_m", "velocity_mps"]][~IN_COLUMN[uavs["phase"]]])

    totals, uavs = fly(mission, controller, shield, watch), np.concatenate(samples)
    return totals, uavs["position_m"], np.linalg.norm(uavs["velocity_mps"], axis=1)


def heights_m(points_m):
    return points_m[:, 2] - ground_z_m(points_m)


def test_the_ground_is_the_terrain_with_zero_at_the_origin():
    points_m = np.random.default_rng(0).uniform(-900, 900, (2000, 2))
    city = City.from_geojson(hills().geojson)
    assert city.ground_z_m([0, 0]) == pytest.approx(0, abs=1e-3)
    errors_m = np.abs(city.ground_z_m(points_m) - ground_z_m(points_m))
    assert np.median(errors_m) < 0.1
    assert errors_m.max() < 3 * SLACK_M


def test_a_segment_is_judged_along_its_whole_length():
    rng, mission = np.random.default_rng(1), empty_mission(hills(), Settings())
    space, verdicts = mission.space, set()
    for _ in range(400):
        ends_m = rng.uniform(-400, 400, 3) + rng.uniform(-120, 120, (2, 3))
        ends_m[:, 2] = mission.city.ground_z_m(ends_m) + rng.uniform(10, 120, 2)
        points_m, (a, b) = np.linspace(*ends_m, 1500), map(as_vec, ends_m)
        above_m = points_m[:, 2] - mission.city.ground_z_m(points_m)
        outside_m = max(10 - above_m.min(), above_m.max() - 120)
        least_m = min(room_m(space, as_vec(point_m), 9.0) for point_m in points_m[::3])
        if abs(outside_m) > 0.3:
            assert stays_in_airspace(space, a, b, 1e-9) == (outside_m < 0)
        if abs(least_m - 3) > 1:
            assert is_clear(space, a, b, 3.0) == (least_m > 3)
        verdicts.add((outside_m < 0, least_m > 3))
    assert len(verdicts) == 4


def test_buildings_stand_wires_hang_and_woods_follow_the_ground():
    space = empty_mission(hills(), Settings()).space

    def top_m(name, x, y):
        return height_span_m(space, list(THINGS).index(name), (x, y, 0.0))[1]

    corners_m = shapely.get_coordinates(THINGS["house"][1])
    assert top_m("house", 120, 210) == pytest.approx(ground_z_m(corners_m).max() + 12, abs=3)
    ends_m = ground_z_m([[0, -100], [410, -100]])
    assert top_m("span", 205, -100) == pytest.approx(ends_m.mean() + 40, abs=3)
    assert top_m("span", 205, -100) > ground_z_m([[205, -100]])[0] + 150
    for x in (-380, -300, -230):
        assert top_m("wood", x, 200) == pytest.approx(ground_z_m([[x, 200]])[0] + 35, abs=SLACK_M)


@pytest.mark.parametrize("disturbance", [{}, DISTURBANCE])
def test_flights_between_pads_cross_ridges_at_the_cruising_height(tmp_path, disturbance):
    pads = {"w": [-500, -300], "e": [480, 300], "s": [205, -220], "n": [205, 60]}
    flights = [("w", "e"), ("e", "w"), ("s", "n")]
    mission = over_hills(tmp_path, flights, vertiports=pads, disturbance=disturbance)
    totals, points_m, _ = flown(mission)
    assert set(outcomes(totals)) == {"arrived"}
    above_m = points_m[:, 2] - mission.city.ground_z_m(points_m)
    assert 10 <= above_m.min() < above_m.max() <= 120
    assert 10 - SLACK_M < heights_m(points_m).min() < heights_m(points_m).max() < 120 + 3 * SLACK_M
    assert 55 < np.median(heights_m(points_m)) < 80
    under_wire = (np.abs(points_m[:, 1] + 100) < 3) & (np.abs(points_m[:, 0] - 205) < 205)
    assert (points_m[under_wire, 2] > ground_z_m([[0, -100], [410, -100]]).min() + 40).all()


@pytest.mark.parametrize("controller", HOSTILE)
@pytest.mark.parametrize("disturbance", [{}, DISTURBANCE])
def test_hostile_controllers_touch_no_ground_wire_or_ceiling(tmp_path, controller, disturbance):
    rng = np.random.default_rng(0)
    spots = [place(x, y, alt_m=70) for x in range(-360, 400, 90) for y in (-200, -30)]
    flights = [(spot, spots[rng.integers(len(spots))] | {"alt_m": 90}) for spot in spots]
    keys = {"disturbance": disturbance, "actual": {"aimed": True}, "world": {"max_steps": 700}}
    mission = over_hills(tmp_path, flights, **keys)
    totals, points_m, _ = flown(mission, controller)
    assert set(outcomes(totals)) <= {"arrived", "timed_out"}
    above_m = points_m[:, 2] - mission.city.ground_z_m(points_m)
    assert 10 - 1e-6 <= above_m.min() < above_m.max() <= 120 + 1e-6
    assert not set(outcomes(fly(mission, controller, False))) <= {"arrived", "timed_out"}


def test_heights_are_above_the_ground_or_sea_level_as_named(tmp_path):
    ground_m, origin_m = ground_z_m([[300, 300]])[0], ridges_m()[30, 30]
    starts = [place(300, 300, alt_m=50), place(300, 300, amsl_m=origin_m + ground_m + 50)]
    starts += [[300, 300, ground_m + 50], place(300, 300)]
    (tmp_path / "birds.csv").write_text("t,id,x,y,alt_m\n0,b,300,300,50\n9,b,300,350,50\n")
    goal = place(0, 0, alt_m=50)
    mission = over_hills(tmp_path, [(start, goal) for start in starts], intruders="birds.csv")
    (episode,) = mission.spec.episodes
    z_m = [flight.start.point_m[2] for flight in episode.flights] + [
        episode.intruders[0].track[0][3]
    ]
    assert z_m == pytest.approx(ground_m + np.array([50, 50, 50, 0, 50]), abs=0.5)


def test_heights_that_cannot_be_meant_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"below the ground, which is at z = \d"):
        over_hills(tmp_path, [([0, 500, 0], [0, 0, 50])])
    with pytest.raises(InputError, match="above sea level, but the city has no terrain"):
        mission_of(tmp_path, [(place(0, 0, amsl_m=500), place(300, 0))])
    with pytest.raises(InputError, match=r"over terrain, airspace\.floor_m must be below"):
        over_hills(tmp_path, [([0, 0, 20], [9, 9, 20])], airspace={"floor_m": 20, "ceiling_m": 20})


@pytest.mark.parametrize("height", [{}, {"alt_m": 20}])
@pytest.mark.parametrize("spot_m", [(-250, 250), (225, -350)])
def test_a_chosen_place_is_clear_of_trees_and_of_a_cranes_reach(tmp_path, spot_m, height):
    here, there = place(*spot_m, **height), place(450, 300, alt_m=30)
    mission = over_hills(tmp_path, [(here, there), (there, here, {"depart_s": 200})])
    assert outcomes(fly(mission)) == ["arrived"] * 2
    assert len(mission.city.clearings) == 1
    assert (
        0
        < shapely.area(hills().outlines_m).sum() - shapely.area(mission.city.outlines_m).sum()
        < 5000
    )
    assert not is_clear(
        mission.space,
        (200.0, -350.0, 0.0),
        (200.0, -350.0, -1.0 + ground_z_m([[200, -350]])[0]),
        0.0,
    )
    assert api.plan(hills(), here, there).code == api.Code.OK


def test_a_place_above_the_trees_clears_none(tmp_path):
    mission = over_hills(tmp_path, [(place(-250, 250, alt_m=80), place(0, 0, alt_m=50))])
    assert not mission.city.clearings


def test_a_flight_in_the_air_keeps_its_height_and_one_from_a_pad_cruises(tmp_path):
    for start_m, airspace, wanted_m in ((20, {}, 20), (0, {}, 60), (0, {"ceiling_m": 40}, 37.5)):
        mission = mission_of(tmp_path, [([0, 0, start_m], [900, 0, 20])], airspace=airspace)
        assert np.median(flown(mission, "reference")[1][:, 2]) == pytest.approx(wanted_m, abs=0.5)


def test_a_cruising_flight_keeps_further_from_walls_the_faster_it_flies(tmp_path):
    towers = [box(300, -300, 400, -7, height_m=200), box(300, 7, 400, 300, height_m=200)]
    towers.append(box(600, -40, 650, 30, height_m=200))
    mission = mission_of(
        tmp_path, [([0, 0, 0], [900, 0, 0], {"max_speed_mps": 25})], obstacles=towers
    )
    _, points_m, speeds_mps = flown(mission, "reference")
    rooms_m = np.array([room_m(mission.space, as_vec(point_m), 50.0) for point_m in points_m])
    assert speeds_mps.max() > 24
    assert (rooms_m > 0.4 * speeds_mps).all()
