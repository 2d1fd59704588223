"""`uav train`, as users run it."""

import os
import signal
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support import DEADLINE_S, fly, needs_ros, result_of, started, tasks, uav
from uav_core.plugins.weights import read_weights
from uav_learning.training.checkpoints import load_state
from uav_sim.analysis.scores import score_episodes
from uav_sim.cli import build_parser
from uav_sim.engine.recording import record
from uav_sim.training.plan import new_plan, resumed_plan

pytestmark = pytest.mark.slow


def small(**changes):
    settings = {"crowds": 0, "validation_episodes": 1, "cloning_updates": 300, **changes}
    words = [
        word for key, value in settings.items() for word in ("--set", f"training.{key}={value}")
    ]
    return ["--city", "downtown", *words]


def policy_of(folder):
    return (folder / "policy.safetensors").read_bytes()


def signalled(number, update, arguments, log):
    """Run `uav`, which signals its own processes during that update. Return its exit status."""
    program = f"""
import os, runpy
from uav_residual_policy.learning.pipeline import ResidualLearner

def step(learner, usual=ResidualLearner.step):
    if learner.updates + 1 == {update}:
        os.killpg(os.getpid(), {number:d})
    return usual(learner)

ResidualLearner.step = step
runpy.run_module("uav_sim", run_name="__main__")
"""
    with started([sys.executable, "-c", program, *arguments], log) as process:
        return process.wait(DEADLINE_S)


def test_a_seed_repeats_on_any_cores_and_through_a_kill_and_a_ctrl_c(tmp_path):
    sizes = {"cloning_updates": 20, "offline_updates": 20, "round_updates": 70, "round_episodes": 2}
    asked = [
        "train",
        "td3",
        "--steps",
        400,
        *small(demonstrations=4, validation_updates=100, batch=32, **sizes),
    ]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert uav(*asked, "--out", whole, cores=1).returncode == 0

    log, again = tmp_path / "log", [*asked, "--out", broken]
    assert signalled(signal.SIGKILL, 150, again, log) == -signal.SIGKILL
    assert signalled(signal.SIGINT, 250, [*again, "--resume"], log) == 130
    assert "Traceback" not in log.read_text()
    assert load_state(broken / "checkpoint.safetensors")["updates"] == 250
    refused = uav("train", "td3", "--out", broken, "--resume", "--seed", 5)
    assert (refused.returncode, "other seed" in refused.stderr) == (2, True)
    assert uav("train", "td3", "--out", broken, "--resume").returncode == 0

    assert policy_of(broken) == policy_of(whole)
    scores = [[row["score"] for row in result_of(f)["validations"]] for f in (whole, broken)]
    assert scores[0] == scores[1]
    assert len(set(scores[0])) == 4
    kept = read_weights(whole / "policy.safetensors", ["actor"]).about["updates"]
    assert kept == 100 * (1 + scores[0].index(max(scores[0])))
    logged = EventAccumulator(str(broken / "tensorboard")).Reload().Scalars("validation/score")
    assert [event.value for event in logged] == pytest.approx(scores[0])


def test_offline_training_on_the_teachers_bags_beats_the_reference(tmp_path):
    (tmp_path / "bags").mkdir()
    shown = tasks("downtown", "head-on", 12)
    record(shown.mission.but(controller="teacher", shield=False), tmp_path / "bags", 0)
    asked = ["--bags", tmp_path / "bags", "--offline", "--steps", 700, *small(cloning_updates=600)]
    assert uav("train", "td3", *asked, "--out", tmp_path / "t").returncode == 0
    unseen, successes = tasks("astana", "head-on", 20), []
    for controller in ("reference", str(tmp_path / "t/policy.safetensors")):
        totals = fly(unseen.mission, controller, False, routes=unseen.routes)
        successes.append(score_episodes(totals, unseen.alone_steps)["all_success"].mean())
    assert successes[1] > successes[0] + 0.2


@needs_ros
def test_from_a_bag_recorded_over_dds_to_weights_flying_in_the_policy_node(tmp_path):
    assert (
        uav("run", "--engine", "ros", "--controller", "teacher", "--out", tmp_path / "a").returncode
        == 0
    )

    def without(module):
        (tmp_path / module).mkdir()
        (tmp_path / module / f"{module}.py").write_text("raise ImportError('not installed')")
        return os.pathsep.join([str(tmp_path / module), os.environ.get("PYTHONPATH", "")])

    asked = ["--bags", tmp_path / "a", "--offline", "--steps", 350, "--out", tmp_path / "t"]
    assert uav("train", "td3", *asked, *small(), PYTHONPATH=without("rclpy")).returncode == 0
    controller = ["--controller", tmp_path / "t/policy.safetensors", "--no-shield"]
    done = uav(
        "run", "--engine", "ros", *controller, "--out", tmp_path / "b", PYTHONPATH=without("torch")
    )
    assert not done.stderr.count("Traceback"), done.stderr
    result = result_of(tmp_path / "b")
    assert (result["cut_short"], result["uav_collisions"] < 2) == (
        False,
        True,
    )  # bare, two pairs do


@pytest.mark.parametrize(
    ("words", "features"),
    [(["bc"], [True, True, True]), (["ddpg", "--preset", "paper"], [False, False, False])],
)
def test_the_baselines_train(tmp_path, words, features):
    sizes = small(demonstrations=3, cloning_updates=5, offline_updates=5, round_episodes=2)
    done = uav("train", *words, "--steps", 20, *sizes, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    about = read_weights(tmp_path / "policy.safetensors", ["actor"]).about
    assert [about[name] for name in ("walls", "claims", "always")] == features


def test_a_small_budget_reaches_the_flights_and_a_resume_may_extend_it(tmp_path):
    def options(*words):
        return build_parser().parse_args(["train", "td3", "--set", "reward.crash=3", *words])

    plan = new_plan(options("--steps", "400"))
    assert plan.settings.training.cloning_updates + plan.settings.training.offline_updates == 200
    plan.save(tmp_path)
    longer = resumed_plan(options("--steps", "9000"), tmp_path)
    assert (longer.steps, longer.settings) == (9000, plan.settings)


def test_bad_bags_and_resumes_are_refused_before_anything_is_written(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "junk.mcap").write_text("junk")
    for words, cause in (
        (["--bags", "empty"], "it holds no rosbag"),
        (["--bags", "junk.mcap"], "junk.mcap: cannot be read as a bag"),
        (["--resume"], "no training to resume"),
    ):
        done = uav("train", "td3", *words, *small(), cwd=tmp_path)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "runs").exists()
