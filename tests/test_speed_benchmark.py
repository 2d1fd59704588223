"""The speed benchmark's verdicts. No test looks at a time."""

from contextlib import contextmanager
from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks.speed import (
    calls,
    contest,
    environment,
    features,
    flights,
    importing,
    inputs,
    paths,
    report,
    traffic,
    work,
)
from benchmarks.speed.contest import Side, measure
from benchmarks.speed.side import Lap

pytestmark = pytest.mark.slow

OURS = importing.ROW.ours


@pytest.fixture(autouse=True)
def generated_map(monkeypatch):
    monkeypatch.delenv("UAV_TEST_CITIES", raising=False)


def test_a_peer_that_cannot_be_installed_is_shown_as_not_measured(monkeypatch):
    monkeypatch.setattr(environment, "obstacle_to", lambda peer: f"Installing {peer} failed")
    row = measure(importing.ROW, "astana")
    assert (row["name"], row["ratio"], row["target"]) == ("import", None, 3)
    assert "not measured: Installing osmnx failed" in report.tables({"rows": [row]})


def test_a_row_compares_with_the_fastest_rival_that_works_lap_by_lap(monkeypatch):
    @contextmanager
    def scripted(side, _):
        """Each side's setting holds the seconds of its laps."""
        if not side.setting:
            raise contest.NotMeasuredError("it is broken")
        laps = [Lap(float(seconds), 10, None) for seconds in side.setting.split()]
        yield Mock(side=side, peak_mb=1, lap=laps.__getitem__)

    monkeypatch.setattr(contest, "started", scripted)
    rivals = [Side("broken", ""), Side("slow", "", "9 9 9"), Side("fast", "", "2 8 4")]
    made_up = {"prepare": Mock(), "fault": Mock(return_value=""), "laps": 3}
    row = measure(importing.ROW._replace(ours=Side("", "", "1 1 1"), rivals=rivals, **made_up), "")
    assert [row[f"ratio{end}"] for end in ("_low", "", "_high")] == [3, 4, 6]
    assert row["ratio_in_all"] == pytest.approx(14 / 3)
    assert (row["peer"]["side"], row["rate"], row["peer"]["rate"]) == ("fast (2 8 4)", 10, 2.5)
    assert row["peers_tried"]["broken"] == "it is broken"


def test_real_sides_report_their_memory_and_their_failures():
    rivals = [Side("broken", "importing:missing"), OURS._replace(name="twin")]
    row = measure(importing.ROW._replace(rivals=rivals, laps=2), "astana")
    assert (row["peer"]["side"], row["peak_mb"] > 50) == ("twin", True)
    assert "has no attribute 'missing'" in row["peers_tried"]["broken"]
    assert report.UNLIKE["import"] in report.tables({"rows": [row]})
    assert report.UNLIKE.keys() == report.ROWS.keys()


def test_wrong_answers_are_told():
    given = {
        "ends": np.array([[[0, 0, 0], [2, 0, 0]]]),
        "free": np.ones((3, 2, 1), bool),
        "cell_m": 5,
    }
    given["free"][1, 0, 0] = False
    ways = ([[1, 1, 0]], [[1, 0, 0]], [])
    lengths_m = [work.grid_length_m(given, [[0, 0, 0], *way, [2, 0, 0]], 0) for way in ways]
    assert lengths_m == pytest.approx([10 * 2**0.5, -1, -1])
    peer = [{"path_m": 100.5, "least_m": 100}]
    assert (paths.unequal([100], peer), paths.unequal([100.5], peer)) == ("", "the lengths differ")
    assert "too long" in paths.unequal([100], [{"path_m": 103, "least_m": 100}])
    assert paths.too_long([103] * 21, peer * 21) == "our paths are 3.0% longer"
    sound, close = ({"least_m": m, "progress_m": 590} for m in (8.1, 3))
    assert flights.swarm_fault([sound], [close]) == "its UAVs came within 3.0 m"
    assert importing.fault([{"a": 1, "b": 1}], [{"a": 1, "b": 2}]).endswith("1 are alike")
    assert paths.unclear([100], [{"is_clear": False}]) == "a path lacks its clearance"
    ours, theirs = (
        {"airborne": 1000, "losses": 0},
        {"airborne": 900, "conflicts": 4, "speed_mps": 12},
    )
    assert traffic.fault([ours], [theirs]) == ""
    assert "separation" in traffic.fault([ours | {"losses": 1}], [theirs])
    assert "airborne" in traffic.fault([ours], [theirs | {"airborne": 50}])
    assert "no conflict" in traffic.fault([ours], [theirs | {"conflicts": 0}])


def test_every_peer_whose_side_reads_the_work_is_installed_with_numpy():
    brings_numpy = ("numpy", "vmas", "osmnx", "bluesky")
    for peer, packages in environment.PEERS.items():
        assert any(package.startswith(brings_numpy) for package in packages), peer


def test_a_feature_is_measured_on_both_sizes_or_says_why_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for size in (50, 500):
        (tmp_path / str(size)).mkdir()
        inputs.write_town(tmp_path / str(size), size)
    assert len(calls.importing(500)()) == 500
    smaller = (own._replace(small=50) for own in features.FEATURES[1:3])
    imported, planned = map(features.measured, smaller)
    assert [len(imported[name]) for name in ("seconds", "peak_mb")] == [2, 2]
    assert "town.geojson: No such file" in planned["not_measured"]
    steep = imported | {"seconds": [1, 13], "peak_mb": [100, 200]}
    text = report.tables({"features": [steep, planned]})
    assert (text.count("missed"), "13.0×, missed" in text) == (1, True)


def test_generated_traffic_stands_in_for_viennas(tmp_path, monkeypatch):
    monkeypatch.delenv("UAV_TEST_WORLD", raising=False)
    traffic.ROWS[1].prepare(tmp_path, "")
    given = work.load(tmp_path)
    assert len(given["starts"]) == round(1667 * given["depart_s"].max() / 3600) + 1
    trips_m = np.linalg.norm(given["goals"] - given["starts"], axis=1) * 111_000
    assert trips_m.mean() == pytest.approx(5700, rel=0.1)
