"""Thinned trajectories and Parquet, and a report whose memory does not grow with the run."""

import numpy as np
import pyarrow.parquet
import pytest

from support import fly, mission_of, table_of, uav, write_scenario
from uav_core.bag.reader import Bag
from uav_sim import api
from uav_sim.analysis.playback import playbacks
from uav_sim.report import history, samples, sampling, trajectories
from uav_sim.report.folder import write_results
from uav_sim.report.replay_page import ReplayPage

pytestmark = pytest.mark.slow

FLIGHTS = [
    ([0, 0, 50], [400, 0, 50], {"id": "=a,1"}),
    ([400, 0, 50], [0, 0, 50], {"depart_s": 0.3}),
]
INTRUDER = {"id": "kite", "waypoints": [[0, 300, 40], [200, 300, 40]], "speed_mps": 15}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    return folder, api.fly(write_scenario(folder, FLIGHTS, intruders=[INTRUDER]), out=folder / "r")


def test_thinning_keeps_whole_periods_and_both_ends_of_each_flight(run, tmp_path):
    asked = ["--engine", "direct", "--every-s", 2, "--out", tmp_path]
    assert uav("run", run[0] / "scenario.yaml", *asked).returncode == 0
    every, ends = table_of(run[0] / "r/trajectories.csv"), set()
    for name, flight in zip(("'=a,1", "u1"), run[1].result["flights"], strict=True):
        ends |= {(name, flight["departed_s"]), (name, flight["ended_s"])}
    wanted = [r for r in every if float(r["t"]) % 2 == 0 or (r["uav"], float(r["t"])) in ends]
    assert table_of(tmp_path / "trajectories.csv") == wanted
    assert [row["t"] for row in table_of(tmp_path / "intruders.csv")][:2] == ["0.0", "2.0"]
    assert len(api.read_bag(tmp_path, every_s=2)[0].samples) == len(wanted)
    assert (tmp_path / "result.json").read_bytes() == (run[0] / "r/result.json").read_bytes()


def test_parquet_has_the_same_columns_with_exact_numbers(run, tmp_path):
    assert (
        uav("report", run[0] / "r", "--trajectories", "parquet", "--out", tmp_path).returncode == 0
    )
    table = pyarrow.parquet.read_table(tmp_path / "trajectories.parquet").to_pydict()
    rows, flown = table_of(run[0] / "r/trajectories.csv"), run[1].samples
    assert list(table) == list(rows[0])
    assert np.array_equal(np.transpose([table[n] for n in "xyz"]), flown["position_m"])
    assert table["lat"] == pytest.approx([float(row["lat"]) for row in rows], abs=1e-9)
    assert (set(table["uav"]), set(table["amsl_m"])) == ({"=a,1", "u1"}, {None})
    assert (tmp_path / "intruders.parquet").exists()
    assert not (tmp_path / "trajectories.csv").exists()


def test_the_api_can_leave_the_table_out_and_refuses_what_is_unknown(run, tmp_path):
    api.fly(run[0] / "scenario.yaml", out=tmp_path, trajectories="none")
    assert not list(tmp_path.glob("traj*"))
    for keys in ({"trajectories": "xlsx"}, {"every_s": -1}, {"every_s": np.nan}):
        with pytest.raises(api.InputError, match=next(iter(keys))):
            api.fly(run[0] / "scenario.yaml", **keys)


def test_a_huge_run_is_thinned_and_says_so_unless_every_step_is_asked_for(
    run, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "MOST_ROWS", 30)
    monkeypatch.setattr(trajectories, "_BLOCK_ROWS", 7)
    (tmp_path / "bag").symlink_to(run[0] / "r/bag")
    assert "a row every 2 s" in write_results(tmp_path).summary(tmp_path)
    assert 20 < len(table_of(tmp_path / "trajectories.csv")) <= 30
    assert "every" not in "".join(write_results(tmp_path, sampling.Trajectories(every_s=0)).notes)
    assert table_of(tmp_path / "trajectories.csv") == table_of(run[0] / "r/trajectories.csv")


def test_a_long_runs_tracks_are_thinned_as_they_come(run, monkeypatch):
    every = ReplayPage(next(playbacks(Bag(run[0] / "r")))).tracks
    monkeypatch.setattr(samples, "MOST_SAMPLES", 60)
    kept = ReplayPage(next(playbacks(Bag(run[0] / "r")))).tracks
    assert sum(map(len, kept)) <= 60 < sum(map(len, every))
    for whole, own in zip(every, kept, strict=True):
        assert np.array_equal(whole[[0, -1]], own[[0, -1]])
        for axis in (1, 2, 3):
            guesses_m = np.interp(whole[:, 0], own[:, 0], own[:, axis])
            assert np.abs(guesses_m - whole[:, axis]).max() < 0.2


def test_a_long_runs_series_keep_their_worst_values_in_few_points(tmp_path, monkeypatch):
    def flown():
        series = []

        def watch(world):
            series[:] = series or [history.Series(world.fleet)]
            series[0].add(world.fleet.present_rows())

        totals = fly(mission_of(tmp_path, FLIGHTS), watch=watch)
        assert min(series[0].separations_m) == totals.least_separations_m[0]
        return series[0]

    every = flown()
    monkeypatch.setattr(history, "_MOST_POINTS", 40)
    few = flown()
    assert 20 <= len(few.times_s) <= 40
    assert few.times_s == every.times_s[::8]
    firsts = range(0, len(every.times_s), 8)
    assert few.separations_m == [min(every.separations_m[n : n + 8]) for n in firsts]
    assert few.airborne == [max(every.airborne[n : n + 8]) for n in firsts]
