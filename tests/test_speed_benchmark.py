"""The speed benchmark's verdicts. No test looks at a time."""

from contextlib import contextmanager
from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks.speed import contest, environment, flights, importing, paths, report, work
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
