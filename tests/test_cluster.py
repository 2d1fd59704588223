"""Evaluations and trainings on real Dask clusters, and evaluations that were stopped."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support import DEADLINE_S, UAV, result_of, started, uav, wait_until
from uav_core.bag.reader import Bag
from uav_core.support.errors import InputError
from uav_sim import api
from uav_sim.cli import build_parser
from uav_sim.evaluation.runner import chunks_of
from uav_sim.suites.catalogue import SUITES, Case
from uav_sim.workers.transfer import write_files

pytestmark = pytest.mark.slow

# While the file GATE exists, it flies no episode from 8 on: it notes its process, and waits.
GATED = """
import os, pathlib, time
from nudges import nudge

class Gated:
    def __init__(self):
        self.size = float(pathlib.Path("size.txt").read_text())

    def act(self, batch):
        gate = pathlib.Path({gate!r})
        while batch.episode.min() >= 8 and gate.exists():
            gate.with_name(f"pid-{{os.getpid()}}").touch()
            time.sleep(0.02)
        return batch.fuse(nudge(batch, self.size))
"""
NUDGES = "def nudge(batch, size):\n    return size * (batch.uav[:, None] % 3 - 1)\n"
CANYONS = ["evaluate", "crowd", "--case", "canyon", "--episodes", 16, "--controller", "gated.py"]


def lay_out(folder):
    (folder / "gated.py").write_text(GATED.format(gate=str(folder / "gate")))
    (folder / "nudges.py").write_text(NUDGES)
    (folder / "size.txt").write_text("0.3")


def figures_of(folder):
    names = ("episodes.csv", "table.csv", "result.json")
    return [(folder / name).read_bytes() for name in names]


def waiting_pid(folder):
    wait_until(lambda: any(folder.glob("pid-*")))
    return int(next(folder.glob("pid-*")).name[4:])


def chunks_kept(folder):
    with contextlib.closing(sqlite3.connect(folder / "scores.sqlite")) as scores:
        return scores.execute("SELECT count(DISTINCT first) FROM chunks").fetchone()[0]


@pytest.fixture
def home(tmp_path, monkeypatch):
    lay_out(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The figures of one process."""
    folder = tmp_path_factory.mktemp("alone")
    lay_out(folder)
    assert uav(*CANYONS, "--out", "e", cwd=folder, cores=1).returncode == 0
    return figures_of(folder / "e")


@pytest.fixture
def scheduler(tmp_path_factory):
    """A cluster as users start one, in a folder that has none of the test's files."""
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
    shared.append(f"--scheduler-file={folder / 'address.json'}")
    with contextlib.ExitStack() as stack, contextlib.chdir(folder):
        for number, words in enumerate(
            [["scheduler", "--port=0"], *[["worker", "--nthreads=2", "--no-nanny"]] * 2]
        ):
            command = [sys.executable, "-m", "dask", *words, *shared]
            stack.enter_context(started(command, folder / f"log-{number}"))
        wait_until(lambda: (folder / "log-0").read_text().count("Register worker") == 2)
        address = json.loads((folder / "address.json").read_text())["address"]
        running = stack.pop_all()
    with running:
        yield address


def test_a_cluster_with_a_killed_worker_and_no_shared_files_gives_the_same_figures(
    scheduler, home, alone
):
    (home / "gate").touch()
    command = [*UAV, *CANYONS, "--scheduler", scheduler, "--record", "--out", "e"]
    with started(command, home / "log") as process:
        worker = waiting_pid(home)
        assert not Path(f"/proc/{worker}/cwd/gated.py").exists()
        os.kill(worker, signal.SIGKILL)
        (home / "gate").unlink()
        assert process.wait(DEADLINE_S) == 0, (home / "log").read_text()
    assert figures_of(home / "e") == alone
    assert list(Bag(home / "e/bags/canyon_gated-py-shield_0008").mission.episodes) == [
        *range(8, 16)
    ]


def test_our_own_cluster_is_private_and_what_it_leaves_undone_resumes_without_it(home, alone):
    (home / "gate").touch()
    with started([*UAV, *CANYONS, "--workers", 2], home / "log") as process:
        waiting_pid(home)
        (folder,) = home.glob("runs/*")
        wait_until(lambda: chunks_kept(folder) == 1)
        family = [own := psutil.Process(process.pid), *own.children(recursive=True)]
        sockets = [c for member in family for c in member.net_connections() if c.status == "LISTEN"]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        os.killpg(process.pid, signal.SIGINT)
        (home / "gate").unlink()
        assert process.wait(DEADLINE_S) == 130
    assert "Traceback" not in (home / "log").read_text()
    assert not psutil.wait_procs(family[1:], DEADLINE_S)[1]

    (home / "nudges.py").write_text(NUDGES + "# changed")
    refused = uav(*CANYONS, "--resume", "--seed", 1, cwd=home)
    assert (refused.returncode, "in: controller files, --seed." in refused.stderr) == (2, True)
    (home / "nudges.py").write_text(NUDGES)
    assert "Flying 8 episodes" in uav(*CANYONS, "--resume", cwd=home).stdout
    assert figures_of(folder) == alone


def test_a_killed_evaluation_leaves_no_process_and_resumes_with_its_bags(home, alone):
    (home / "gate").touch()
    asked = [*CANYONS, "--record", "--out", "e"]
    with started([*UAV, *asked], home / "log") as process:
        waiting = psutil.Process(waiting_pid(home))
        wait_until(lambda: chunks_kept(home / "e") == 1)
        process.kill()
        process.wait()
        wait_until(lambda: not waiting.is_running() or waiting.status() == psutil.STATUS_ZOMBIE)
    (home / "gate").unlink()
    assert "Flying 8 episodes" in uav(*asked, "--resume", cwd=home).stdout
    assert figures_of(home / "e") == alone


def test_seeds_give_the_same_policies_on_cores_and_in_legs_on_a_cluster(
    scheduler, home, monkeypatch
):
    from uav_sim.commands import train
    from uav_sim.training import seeds

    sizes = {"validation_arenas": 1, "round_episodes": 2, "batch": 16}
    asked = ["train", "apf-maddpg", "--steps", "4", "--seeds", "3,1"]
    asked += [f"--set=marl.{name}={value}" for name, value in sizes.items()]
    assert uav(*asked, "--out", "here", cwd=home).returncode == 0
    monkeypatch.setattr(seeds, "LEG_S", 0.0)
    train.main(build_parser().parse_args([*asked, "--scheduler", scheduler, "--out", "there"]))
    policies = {
        name: [
            (home / side / name / "policy.safetensors").read_bytes() for side in ("here", "there")
        ]
        for name in ("seed-1", "seed-3", "")
    }
    assert all(here == there for here, there in policies.values())
    assert policies["seed-1"] != policies["seed-3"]
    result = result_of(home / "there")
    assert policies[""] == policies[f"seed-{result['seed']}"]
    assert result["best"]["score"] == max(own["best"]["score"] for own in result["seeds"])

    assert (
        uav("train", "apf-maddpg", "--resume", "--steps", 5, "--out", "there", cwd=home).returncode
        == 0
    )
    assert [result_of(home / f"there/seed-{seed}")["updates"] for seed in (1, 3)] == [5, 5]


def test_what_cannot_work_is_refused_before_anything_is_written(home):
    for words, cause in (
        (["--resume"], "no evaluation to resume"),
        (["--workers", 0], "from 1 to"),
        (["--workers", 1, "--scheduler", "127.0.0.1:1"], "not allowed with"),
        (["--scheduler", "nonsense://127.0.0.1:1"], "no scheduler answers there"),
    ):
        done = uav(*CANYONS, *words, cwd=home)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (home / "runs").exists()
    with pytest.raises(InputError, match="not both"):
        api.evaluate("crowd", workers=1, scheduler="127.0.0.1:1")
    with pytest.raises(InputError, match="lies outside"):
        write_files(home / "e", {"../gated.py": b""})


def test_without_a_cluster_dask_is_never_imported():
    code = "import sys, uav_sim.api, uav_sim.commands.evaluate; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("episodes", [1, 2, 3, 17, 250, 251, 1001])
@pytest.mark.parametrize("suite", ["nominal", "traffic"])
def test_chunks_hold_each_episode_once(suite, episodes):
    chunks = chunks_of(Case("own", SUITES[suite][0].family, episodes))
    assert [number for chunk in chunks for number in chunk.numbers] == list(range(episodes))
