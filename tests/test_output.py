"""Commands whose output cannot be written: a full disk, and a pipe that nobody reads."""

import os
import re
import shlex
import subprocess

import pytest

from support import DEADLINE_S, UAV, environment, needs_ros, result_of, uav, write_scenario
from uav_sim import api
from uav_sim.report.folder import write_results

pytestmark = pytest.mark.slow

FLIGHTS = [([0, 0, 50], [3000, 0, 50]), ([200, 0, 50], [-3000, 0, 50])]


def completed(command, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    words = list(map(str, command))
    return subprocess.run(
        words, env=environment(), text=True, timeout=DEADLINE_S, check=False, **streams
    )


def with_files_up_to(kilobytes, *arguments):
    limited = ["bash", "-c", f'ulimit -f {kilobytes} && exec "$@"', "bash"]
    return completed([*limited, *UAV, *arguments])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A whole run, which also fills numba's cache before any limit is set."""
    folder = tmp_path_factory.mktemp("whole")
    api.fly(write_scenario(folder, FLIGHTS), out=folder / "r")
    return folder


@pytest.mark.parametrize("engine", [pytest.param("ros", marks=needs_ros), "direct"])
def test_a_full_disk_names_the_bag_and_the_command_that_rescues_it(run, tmp_path, engine):
    out = tmp_path / "my run"
    done = with_files_up_to(60, "run", run / "scenario.yaml", "--engine", engine, "--out", out)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert f"uav: {out}/bag/bag.mcap: File too large." in done.stderr
    rescue = shlex.split(re.search("run: uav (report .*) FOLDER", done.stderr)[1])
    assert uav(*rescue, tmp_path / "rescued").returncode == 0
    assert result_of(tmp_path / "rescued")["flights"][0]["distance_m"] > 50


@pytest.mark.parametrize(
    "name", ["trajectories.csv", "mission.json", "flights.csv", "routes.geojson", "report.html"]
)
def test_each_file_of_the_results_is_named_when_the_disk_fills_up(run, tmp_path, name):
    (tmp_path / "bag").symlink_to(run / "r/bag")
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"report .*bag --out") as caught:
        write_results(tmp_path)
    assert caught.value.filename == str(tmp_path / name)
    assert not (tmp_path / "result.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report {}/r", "out/bag/bag.mcap: File too large. The bag is unharmed."),
        ("evaluate {}/scenario.yaml --episodes 1", "out/scores.sqlite: .*--resume carries on"),
    ],
)
def test_other_commands_name_the_file_and_the_way_on(run, tmp_path, arguments, message):
    done = with_files_up_to(8, *arguments.format(run).split(), "--out", tmp_path / "out")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert re.search(message, done.stderr), done.stderr


def test_a_full_standard_output_is_named():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = completed([*UAV, "settings"], stdout=full)
    assert (done.returncode, done.stderr) == (2, "uav: standard output: No space left on device\n")


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("command", ["settings", "--help"])
def test_a_closed_pipe_is_no_error(closed_pipe, command):
    done = completed([*UAV, command], stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_closed_pipe_leaves_the_status_of_bad_input(closed_pipe):
    assert completed([*UAV, "fly"], stdout=closed_pipe, stderr=closed_pipe).returncode == 2


def test_a_run_into_a_closed_pipe_is_whole(run, tmp_path, closed_pipe):
    asked = ["run", run / "scenario.yaml", "--engine", "direct", "--out", tmp_path]
    done = completed([*UAV, *asked], stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (0, "")
    for name in ("result.json", "trajectories.csv", "report.html"):
        assert (tmp_path / name).read_bytes() == (run / "r" / name).read_bytes()
