"""The bag for viewers."""

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.spatial.transform import Rotation

from support import box, table_of, uav, write_scenario
from uav_sim import api

pytestmark = pytest.mark.slow


def corners_m(marker):
    return np.array([(point.x, point.y, point.z) for point in marker.points])


def check_rules(markers):
    """The rules of Marker.msg and of RViz's page on display types."""
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    assert (markers[0].action, markers[0].ns) == (3, "")  # with a name, it would clear only those
    for marker in markers[1:]:
        turn, size = marker.pose.orientation, marker.scale
        assert (marker.header.frame_id, marker.action) == ("map", 0)
        assert np.linalg.norm([turn.x, turn.y, turn.z, turn.w]) == pytest.approx(1)
        assert min(size.x, size.y, size.z) > 0
        assert len(marker.colors) in (0, len(marker.points))
        for ink in (marker.color, *marker.colors):
            assert 0 < ink.a <= 1
            assert all(0 <= share <= 1 for share in (ink.r, ink.g, ink.b))
        assert bool(marker.text) == (marker.type == 9) != bool(marker.points)
        assert len(marker.points) % {5: 2, 7: 1, 9: 1, 11: 3}[marker.type] == 0
        assert np.isfinite(corners_m(marker)).all()


def test_the_views_hold_the_city_the_uavs_and_their_conflict_in_standard_messages(tmp_path):
    flights = [([0, 0, 20], [150, 0, 20], {"id": "Süd 2"}), ([150, 0, 20], [0, 0, 20])]
    keys = {"obstacles": [box(0, 30, 20, 40, height_m=50)], "no_fly": [box(50, 50, 60, 60)]}
    api.fly(write_scenario(tmp_path, flights, **keys), out=tmp_path / "r")
    assert uav("report", tmp_path / "r", "--views", "--out", tmp_path / "v").returncode == 0
    heard = {}
    with (tmp_path / "v/views/views.mcap").open("rb") as file:
        for entry in make_reader(
            file, decoder_factories=[DecoderFactory()]
        ).iter_decoded_messages():
            assert not entry.schema.name.startswith("uav_msgs")
            heard.setdefault(entry.channel.topic, []).append(entry.decoded_message)

    for topic in ("city", "routes", "fleet"):
        for array in heard[f"/markers/{topic}"]:
            check_rules(array.markers)
    (city,) = heard["/markers/city"]
    solids = {marker.ns: corners_m(marker).reshape(-1, 3, 3) for marker in city.markers[1:]}
    assert solids["no-fly zone"][..., 2].max() == 120
    # Triangles that all face outwards enclose the volume, here with the ground as their base.
    assert np.linalg.det(solids["height from the map"]).sum() / 6 == pytest.approx(10_000, rel=0.01)

    shown = [{marker.ns: marker for marker in array.markers} for array in heard["/markers/fleet"]]
    row = [row for row in table_of(tmp_path / "r/trajectories.csv") if row["uav"] == "Süd 2"][40]
    place_m = pytest.approx([float(row[axis]) for axis in "xyz"], abs=1e-4)
    transform = heard["/tf"][40].transforms[0]
    shift = transform.transform.translation
    assert (transform.child_frame_id, [shift.x, shift.y, shift.z]) == ("Sud_2/base_link", place_m)
    assert list(corners_m(shown[40]["uavs"])[0]) == place_m
    assert 0 < sum("conflicts" in markers for markers in shown) < len(shown)
    assert {"/clock", "/markers/routes"} < heard.keys()

    odometry = heard["/Sud_2/odom"][40]
    turn, linear = odometry.pose.pose.orientation, odometry.twist.twist.linear
    quaternion, rotation = [turn.x, turn.y, turn.z, turn.w], transform.transform.rotation
    assert [rotation.x, rotation.y, rotation.z, rotation.w] == quaternion != [0, 0, 0, 1]
    velocity_mps = Rotation.from_quat(quaternion).apply([linear.x, linear.y, linear.z])
    assert velocity_mps == pytest.approx([float(row[f"v{axis}"]) for axis in "xyz"], abs=1e-3)
