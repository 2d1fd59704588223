"""Nothing recorded is lost, however a run ends."""

import os
import signal
from itertools import pairwise

import pytest

from support import (
    DEADLINE_S,
    UAV,
    needs_ros,
    result_of,
    started,
    table_of,
    uav,
    wait_until,
    write_scenario,
)
from uav_core.bag.reader import Bag
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_residual_policy.observation.layout import FeatureSet
from uav_sim import api
from uav_sim.training.experience import bag_transitions, find_bags

pytestmark = pytest.mark.slow

FLIGHTS = [([0, 0, 50], [9000, 0, 50]), ([200, 0, 50], [-9000, 0, 50])]


def saved_steps(folder):
    try:
        return sum(1 for _ in Bag(folder).steps())
    except InputError:
        return 0


def check_report(tmp_path, least_steps):
    done = uav("report", tmp_path / "r/bag", "--out", tmp_path / "report")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "The run was cut short.")
    assert result_of(tmp_path / "report")["cut_short"]
    assert "cut short" in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert len(table_of(tmp_path / "report/trajectories.csv")) >= 2 * least_steps
    (bag,) = find_bags([tmp_path / "r"])
    assert len(next(bag_transitions(bag, Settings(), FeatureSet()))) > 10


@pytest.mark.parametrize("engine", [pytest.param("ros", marks=needs_ros), "direct"])
def test_after_kill_9(tmp_path, engine):
    command = [*UAV, "run", write_scenario(tmp_path, FLIGHTS), "--engine", engine, "--rate", 10]
    with started([*command, "--out", tmp_path / "r"], tmp_path / "log") as process:
        wait_until(lambda: saved_steps(tmp_path / "r") >= 100)
        os.killpg(process.pid, signal.SIGKILL)
    assert not (tmp_path / "r/bag/metadata.yaml").exists()
    check_report(tmp_path, 100)


def test_after_a_write_fails_as_on_a_full_disk(tmp_path):
    limited = ["sh", "-c", 'ulimit -f 200 && exec "$@"', "sh", *UAV]
    command = [
        *limited,
        "run",
        write_scenario(tmp_path, FLIGHTS),
        "--engine=direct",
        "--out",
        tmp_path / "r",
    ]
    api.fly(tmp_path / "scenario.yaml", settings={"world.max_steps": 100})  # fills numba's cache
    with started(command, tmp_path / "log") as process:
        assert process.wait(DEADLINE_S) == 2
    assert "Traceback" not in (tmp_path / "log").read_text()
    check_report(tmp_path, 100)


def test_a_bag_cut_at_any_byte_loses_at_most_a_second(tmp_path):
    scenario = write_scenario(tmp_path, FLIGHTS, world={"max_steps": 100})
    api.fly(scenario, out=tmp_path / "r")
    whole = next((tmp_path / "r/bag").glob("*.mcap")).read_bytes()
    counts = []
    for size in range(50, len(whole), 397):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        counts.append(saved_steps(tmp_path / "cut.mcap"))
    assert counts == sorted(counts)
    assert counts[-1] == 101
    assert max(b - a for a, b in pairwise(counts)) <= 11
