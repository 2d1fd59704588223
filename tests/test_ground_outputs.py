"""What a run over terrain writes and publishes: heights, the origin, markers and the summary."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from support import box, result_of, table_of, uav, write_scenario
from test_terrain import ground_z_m, heights_m, hills, place
from uav_core.bag.reader import Bag
from uav_sim.analysis.playback import playbacks
from uav_sim.views.scenery import scenery

pytestmark = pytest.mark.slow


def latest_messages(path):
    with path.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        entries = reader.iter_decoded_messages(["/origin", "/origin/amsl_m", "/markers/city"])
        return {entry.channel.topic: entry.decoded_message for entry in entries}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Fly from a pad in the wood, and return the folder with views and the printed summary."""
    folder, city = tmp_path_factory.mktemp("hills"), hills()
    sources = ["height", "estimated", "estimated", "estimated", "height", "height"]
    city = replace(
        city, terrain=replace(city.terrain, credit="A <b>survey"), height_sources=sources
    )
    (folder / "hills.geojson").write_bytes(city.geojson)
    zones = [box(-300, -300, -100, -200, floor_m=30, ceiling_m=50)]
    flights = [(place(-200, 200), place(60, 100))]
    scenario = write_scenario(folder, flights, city="hills.geojson", no_fly=zones)
    assert uav("run", scenario, "--engine", "direct", "--out", folder / "r").returncode == 0
    return folder / "v", uav("report", folder / "r", "--views", "--out", folder / "v").stdout


def test_tables_and_routes_say_what_each_height_is_above(run):
    rows, origin_m = table_of(run[0] / "trajectories.csv"), hills().origin_amsl_m
    assert list(rows[0])[-4:] == ["lat", "lon", "agl_m", "amsl_m"]
    table = np.array([[row[n] for n in ("x", "y", "z", "agl_m", "amsl_m")] for row in rows], float)
    assert table[:, 3] == pytest.approx(heights_m(table[:, :3]), abs=4)
    assert table[:, 4] == pytest.approx(table[:, 2] + origin_m, abs=1e-3)
    for feature in json.loads((run[0] / "routes.geojson").read_bytes())["features"]:
        own = feature["properties"]
        assert np.shape(feature["geometry"]["coordinates"]) == (len(own["agl_m"]), 2)
        assert (own["agl_m"][0], own["amsl_m"][0]) == pytest.approx((0, table[0, 4]), abs=0.2)


def test_the_summary_and_report_state_the_terrain_and_the_clearings(run):
    page, result = (run[0] / "report.html").read_text(encoding="utf-8"), result_of(run[0])
    (clearing,) = result["clearings"]
    assert "Terrain: A <b>survey" in run[1]
    assert "Terrain: A &lt;b&gt;survey" in page
    assert clearing in run[1]
    assert clearing in page
    assert result["flights"][0]["nearest_estimated_m"] is None  # the wood does not count


def test_the_bag_holds_the_origin_without_passing_sea_level_for_the_ellipsoid(run):
    for name in ("bag/bag.mcap", "views/views.mcap"):
        heard = latest_messages(run[0] / name)
        fix = heard["/origin"]
        assert (fix.header.frame_id, fix.latitude, fix.longitude) == ("map", 42.5, 1.5)
        assert math.isnan(fix.altitude)
        assert heard["/origin/amsl_m"].data == pytest.approx(hills().origin_amsl_m)


def test_markers_stand_on_the_ground(run):
    markers = latest_messages(run[0] / "views/views.mcap")["/markers/city"].markers[1:]
    points_m = {m.ns: np.array([(p.x, p.y, p.z) for p in m.points]) for m in markers}
    for name, low_m, high_m in (("ground", 0, 0), ("trees", 35, 35), ("no-fly zone", 30, 50)):
        above_m = heights_m(points_m[name][np.abs(points_m[name][:, :2]).max(axis=1) < 900])
        assert (above_m.min(), above_m.max()) == pytest.approx((low_m, high_m), abs=5)
    ends_m = ground_z_m([[0, -100], [410, -100]]) + 40
    wire_m = points_m["wire top"]
    assert wire_m[:, 2] == pytest.approx(np.interp(wire_m[:, 0], [0, 410], ends_m), abs=5)
    house_m = points_m["height from the map"]
    above_m = heights_m(house_m[np.abs(house_m[:, :2]).max(axis=1) < 300])
    assert above_m.min() < 0 < 12 < above_m.max()


def test_a_flat_city_says_so_and_claims_no_height_above_sea_level(tmp_path):
    scenario = write_scenario(tmp_path, [([0, 0, 20], [50, 0, 20])])
    done = uav("run", scenario, "--engine", "direct", "--out", tmp_path / "r")
    assert "taken to be flat" in done.stdout
    assert "taken to be flat" in (tmp_path / "r/report.html").read_text(encoding="utf-8")
    rows = table_of(tmp_path / "r/trajectories.csv")
    assert all((row["agl_m"], row["amsl_m"]) == (row["z"], "") for row in rows)
    assert latest_messages(tmp_path / "r/bag/bag.mcap").keys() == {"/origin"}


def test_a_view_that_cannot_hold_every_obstacle_keeps_those_nearest_to_the_route(run):
    fleet = next(playbacks(Bag(run[0]))).fleet
    layers = {layer.name: layer for layer in scenery(fleet, [], 50, 6).layers}
    (house_m,) = layers["height from the map"].prisms.polygons_m
    assert house_m.bounds == pytest.approx((90, 200, 130, 230), abs=0.1)
    assert "wire" not in layers
