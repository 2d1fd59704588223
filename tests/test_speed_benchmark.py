"""The speed benchmark's verdicts. No test looks at a time."""

import numpy as np
import pytest

from benchmarks.speed import environment, flights, importing, paths, report, work
from benchmarks.speed.contest import Side, measure

OURS = importing.ROW.ours


@pytest.fixture(autouse=True)
def generated_map(monkeypatch):
    monkeypatch.delenv("UAV_TEST_CITIES", raising=False)


def test_a_peer_that_cannot_be_installed_is_shown_as_not_measured(monkeypatch):
    monkeypatch.setattr(environment, "obstacle_to", lambda peer: f"Installing {peer} failed")
    row = measure(importing.ROW, "astana")
    assert (row["name"], row["ratio"], row["target"]) == ("import", None, 3)
    assert "not measured: Installing osmnx failed" in report.tables([row], [])


def test_a_row_has_its_spread_and_memory_and_passes_over_a_rival_that_fails():
    rivals = [Side("broken", "importing:missing"), OURS._replace(name="twin")]
    row = measure(importing.ROW._replace(rivals=rivals, laps=2), "astana")
    assert 0 < row["ratio_low"] <= row["ratio"] <= row["ratio_high"]
    assert (row["peer"]["side"], row["peak_mb"] > 50) == ("twin", True)
    assert "has no attribute 'missing'" in row["peers_tried"]["broken"]
    assert report.UNLIKE["import"] in report.tables([row], [])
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
