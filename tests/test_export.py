"""Exported routes, read back by MAVSDK and pymavlink, and flown straight between waypoints."""

from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.mission_raw import MissionRaw
from pymavlink import mavwp
from pymavlink.dialects.v20 import common as mavlink

from support import box, uav, wait_until, write_scenario
from test_terrain import FRAME, SLACK_M, THINGS, ground_z_m, heights_m, hills, place
from uav_core.bag.reader import Bag
from uav_core.mission.flights import Zone
from uav_sim import api
from uav_sim.export.fences import fences_for
from uav_sim.export.names import file_stems

pytestmark = pytest.mark.slow

ORIGIN_M = hills().origin_amsl_m
KML = "{http://www.opengis.net/kml/2.2}"


@pytest.fixture(scope="module")
def importer():
    """MAVSDK's importer, which needs an autopilot. It is handed heartbeats, with no socket."""
    link = mavlink.MAVLink(None, 1, 1)
    heartbeat = link.heartbeat_encode(
        mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, 0, 0, 3
    )
    with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as sdk:
        sdk.add_any_connection("raw://")
        wait_until(lambda: sdk.pass_received_raw_bytes(heartbeat.pack(link)) or sdk.get_systems())
        missions = MissionRaw(sdk.get_systems()[0])
        yield lambda path: missions.import_qgroundcontrol_mission(str(path))


def exported(folder, *formats):
    """Export the run in a folder beside it, and return what the last export printed."""
    for name in formats:
        done = uav("export", folder / "run", "--format", name, "--out", folder / "out")
        assert done.returncode == 0, done.stderr
    return done.stdout


def wpl_items(path):
    loader = mavwp.MAVWPLoader()
    return [loader.wp(index) for index in range(loader.load(str(path)))][1:]


def legs_m(items, frame, origin_m=0.0):
    """Return points less than a metre apart, straight between the items that have a position."""
    rows = np.array([(item.y, item.x, item.z) for item in items if item.frame != 2])
    points_m = np.column_stack([frame.to_map(rows[:, :2]), rows[:, 2] - origin_m])
    legs = pairwise(points_m)
    return np.vstack([np.linspace(a, b, 2 + int(np.linalg.norm(b - a))) for a, b in legs])


def test_over_hills_each_format_holds_legs_that_clear_ground_and_wire(tmp_path, importer):
    (tmp_path / "hills.geojson").write_bytes(hills().geojson)
    flights = [(place(-500, -300), place(480, 300)), (place(205, -220), place(205, 60))]
    api.fly(write_scenario(tmp_path, flights, city="hills.geojson"), out=tmp_path / "run")
    said = exported(tmp_path, "kml", "wpl", "plan")
    assert "above sea level" in said
    assert "no separation in time" in said
    lines = ElementTree.parse(tmp_path / "out/routes.kml").iter(f"{KML}LineString")
    for number, ((start, _), line) in enumerate(zip(flights, lines, strict=True)):
        items = wpl_items(tmp_path / f"out/u{number}.waypoints")
        assert [items[k].command for k in (0, 1, -2, -1)] == [22, 178, 16, 21]
        assert {item.frame for item in items} == {0, 2}
        assert (items[0].x, items[0].y) == pytest.approx((start["lat"], start["lon"]), abs=1e-7)
        points_m = legs_m(items[:-1], FRAME, ORIGIN_M)
        assert 9 < heights_m(points_m).min() < heights_m(points_m).max() < 121
        assert heights_m(legs_m(items, FRAME, ORIGIN_M))[-1] == pytest.approx(0, abs=3 * SLACK_M)
        under = shapely.intersects_xy(THINGS["span"][1], points_m[:, :2])
        wire_m = np.interp(points_m[under, 0], [0, 410], ground_z_m([[0, -100], [410, -100]]) + 40)
        assert (points_m[under, 2] > wire_m).all()

        planned = importer(tmp_path / f"out/u{number}.plan").mission_items
        assert np.array([(i.command, i.frame, i.x / 1e7, i.y / 1e7) for i in planned]) == (
            pytest.approx(np.array([(i.command, i.frame, i.x, i.y) for i in items]), abs=1e-7)
        )
        altitudes_m = pytest.approx([item.z for item in items if item.frame != 2], abs=0.01)
        assert [item.z for item in planned if item.frame != 2] == altitudes_m
        assert line.findtext(f"{KML}altitudeMode") == "absolute"
        corners = line.findtext(f"{KML}coordinates").split()
        assert [float(corner.split(",")[2]) for corner in corners[1:]] == altitudes_m


def test_in_a_flat_city_heights_are_above_terrain_and_fences_spare_the_route(tmp_path, importer):
    zones = [
        box(100, -45, 120, 30, name="low", ceiling_m=20),
        box(150, 60, 170, 80, name="beside"),
        {"name": "round", "center": [50, -90], "radius_m": 30},
    ]
    flights = [([0, 0, 0], [300, 0, 0]), ([0, 40, 50], [90, 40, 50], {"id": "../<a>\x01"})]
    keys = {"no_fly": zones, "obstacles": [box(200, -30, 240, 30, height_m=200)]}
    api.fly(write_scenario(tmp_path, flights, **keys), out=tmp_path / "run")
    said, frame = exported(tmp_path, "kml", "wpl", "plan"), Bag(tmp_path / "run").mission.city.frame
    assert "'low' in u0.plan" in said
    items = wpl_items(tmp_path / "out/u0.waypoints")
    assert {item.frame for item in items} == {10, 2}
    assert not shapely.dwithin(
        shapely.box(200, -30, 240, 30), shapely.points(legs_m(items, frame)), 2
    ).any()
    fence = importer(tmp_path / "out/u0.plan").geofence_items
    assert [item.command for item in fence] == [5002] * 4 + [5004]
    corners_m = frame.to_map(np.array([(item.y, item.x) for item in fence]) / 1e7)
    assert shapely.Polygon(corners_m[:4]).bounds == pytest.approx((150, 60, 170, 80), abs=0.02)
    assert (*corners_m[4], fence[4].param1) == pytest.approx((50, -90, 30), abs=0.5)
    airborne = wpl_items(tmp_path / "out/_.__a__.waypoints")
    assert [(item.command, item.z) for item in airborne] == [(16, 50), (178, 0), (16, 50)]
    document = ElementTree.parse(tmp_path / "out/routes.kml")
    assert [name.text for name in document.iter(f"{KML}name")][1:] == ["u0", "../<a> "]
    assert {mode.text for mode in document.iter(f"{KML}altitudeMode")} == {"relativeToGround"}
    again = uav("export", tmp_path / "run", "--format", "plan", "--out", tmp_path / "out")
    assert (again.returncode, "already holds" in again.stderr) == (2, True)


def test_a_zone_with_a_hole_or_many_corners_becomes_plain_fences():
    outline = shapely.Point(0, 0).buffer(900, quad_segs=200) - shapely.box(-200, -99, 500, 200)
    rings_m = [ring.coords[:] for ring in shapely.get_rings(outline)]
    zone = Zone(name="ring", rings_m=rings_m, floor_m=0, ceiling_m=200)
    fences = fences_for([zone], np.array([[0, 0, 50], [300, 0, 50]]))
    assert (fences.circles_m, fences.left_out) == ([], [])
    assert shapely.union_all(fences.polygons_m).symmetric_difference(outline).area < 1e-3
    assert not shapely.get_num_interior_rings(fences.polygons_m).any()
    assert shapely.get_num_coordinates(fences.polygons_m).max() <= 256


def test_a_rerouted_flight_is_whole_and_one_with_no_route_is_named(tmp_path):
    flights = [([0, 0, 0], [900, 0, 0]), ([0, 99, 0], [900, 99, 0]), ([0, -60, 20], [-99, 0, 20])]
    changes = [
        {"at_s": 15, "close": {"name": "fire", "center": [600, -20], "radius_m": 60}},
        {"at_s": 25, "cancel": "u1"},
    ]
    keys = {"no_fly": [box(-60, -999, -50, 999)], "changes": changes}
    api.fly(write_scenario(tmp_path, flights, **keys), out=tmp_path / "run")
    said, frame = exported(tmp_path, "wpl"), Bag(tmp_path / "run").mission.city.frame
    assert "for want of a route: 'u2'" in said
    assert len(list((tmp_path / "out").iterdir())) == 2
    diverted, recalled = (wpl_items(tmp_path / f"out/u{n}.waypoints") for n in (0, 1))
    points_m = legs_m(diverted, frame)
    assert (*points_m[0, :2], *points_m[-1]) == pytest.approx((0, 0, 900, 0, 0), abs=0.02)
    assert np.linalg.norm(points_m[:, :2] - (600, -20), axis=1).min() > 60
    assert len(diverted) < 30
    points_m = legs_m(recalled, frame)
    assert (*points_m[-1], recalled[-1].command) == pytest.approx((0, 99, 0, 21), abs=0.02)
    assert points_m[:, 0].max() > 200


def test_file_names_are_ids_where_that_is_safe_and_never_clash():
    ids = ["a/b", "a_b", "A_B", "007", "Süd 2", "Su\u0308d 2", "..", "nul", "é" * 300, "é" * 301]
    assert file_stems(ids) == [
        *("a_b_3", "a_b", "A_B_2", "007", "Süd 2", "Su\u0308d 2_2", "__", "_nul"),
        *("é" * 60, "é" * 60 + "_2"),
    ]
