"""A user's own reward terms."""

import json
import shutil

import numpy as np
import pytest

from support import ROOT, box, fly, mission_of, uav, write_scenario
from uav_core.plugins.rewards import RewardTerms
from uav_core.support.errors import InputError
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import Collector
from uav_sim.cli import build_parser
from uav_sim.envs import FleetEnv
from uav_sim.training.plan import new_plan

EXAMPLE = ROOT / "examples/reward_terms.py"
PASSING = [([0, 0, 30], [200, 0, 30]), ([200, 12, 30], [0, 12, 30])]


def written(folder, source):
    (folder / "terms.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    return folder / "terms.py"


def options(*words):
    return build_parser().parse_args(["train", *map(str, words)])


def test_a_term_sees_the_step_as_it_was_flown(tmp_path):
    names = ["nearest_uav_m", "nearest_wall_m", "has_arrived", "has_crashed", "is_shielded"]
    source = "from numpy import hypot\ndef _helper(a, b): ...\n"
    source += "".join(f"def {name}(step): return step.{name}\n" for name in [*names, "time_s"])
    source += "def push(step): return (step.wanted_action - step.reference_action)[:, 2]\n"
    source += "def height(step):\n  step.position_m[:] = 0\n  return step.position_m[:, 2]\n"
    scenario = write_scenario(tmp_path, PASSING, obstacles=[box(-50, -60, 250, -40, height_m=99)])
    env = FleetEnv(suite=scenario, shield=False, reward_terms=written(tmp_path, source))
    env.reset(seed=0)
    steps = [env.step({"u0": [0, 0, 0.05]})[4]["u0"]["reward_parts"]]
    while "u0" in env.agents:
        steps.append(env.step({})[4]["u0"]["reward_parts"])
    seen = {name: [own[name] for own in steps] for name in steps[0]}
    assert (seen["nearest_uav_m"][0], min(seen["nearest_uav_m"])) == pytest.approx((100, 12), 0.03)
    assert seen["nearest_wall_m"] == pytest.approx([40] * len(steps), abs=1)
    assert seen["has_arrived"] == [0] * (len(steps) - 1) + [1]
    assert not any(seen["has_crashed"] + seen["is_shielded"])
    assert seen["time_s"][:2] == pytest.approx([0.1, 0.2])
    assert seen["push"][:2] == pytest.approx([0.1, 0])
    assert seen["height"][0] == pytest.approx(30, abs=0.1)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def a(step:\n", r", line 1: SyntaxError"),
        ("\nimport no_such_module", r", line 2, in <module>: ModuleNotFoundError"),
        ("x = 1", r": it defines no reward term"),
        ("\ndef a(step, k): ...", r", line 2, in a: a reward term takes one argument"),
        ("def a(step):\n  return step.speed", r", line 2, in a: AttributeError.*\n +return step"),
        ("def a(step):\n  pass", r", line 1, in a: it returned None"),
        ("def a(step):\n  return step.goal_m", r", line 1, in a: .* \(2, 3\), and not \(2,\)"),
        ("def a(step):\n  return 'x'", r", line 1, in a: it returned no array"),
        ("def a(step):\n  return step.time_s * float('nan')", r", line 1, in a: it returned NaN"),
        ("def safety(step): ...", r": the reward already has a part 'safety'"),
    ],
)
def test_a_mistake_names_the_users_file_and_line(tmp_path, source, cause):
    def step():
        env = FleetEnv(suite=write_scenario(tmp_path, PASSING), reward_terms=path)
        env.reset(seed=0)
        env.step({})

    path = written(tmp_path, source)
    with pytest.raises(InputError, match=rf"terms\.py{cause}"):
        step()


def test_the_residual_learners_transitions_earn_the_terms(tmp_path):
    terms = RewardTerms.read(written(tmp_path, "def bonus(step): return 7 * step.has_arrived"))
    collectors = []

    def watch(world):
        if not collectors:
            features = FeatureSet(always=True)
            collectors.extend(Collector(world.fleet, features, own) for own in (None, terms))
        for collector in collectors:
            collector.add()

    fly(mission_of(tmp_path, PASSING), "teacher", watch=watch)
    plain, own = (collector.finish() for collector in collectors)
    assert own["reward"] - plain["reward"] == pytest.approx(7 * (own["discount"] == 0), abs=0.5)
    assert (own["discount"] == 0).sum() == 2


def test_a_multi_agent_learners_steps_earn_the_terms(tmp_path):
    from uav_sim.training.marl import MarlRun

    source = "def rate(step): return 1 + step.wanted_action[:, 0] ** 2"
    small = ["--set=marl.validation_arenas=1", "--set=marl.round_episodes=1"]
    plan = new_plan(options("apf-maddpg", "--reward", written(tmp_path, source), *small))
    run, slots = MarlRun(plan), []
    for terms in (None, plan.reward):
        rng = np.random.default_rng(0)
        explorer = Explorer(run.learner.weights(), RECIPES["apf-maddpg"], 0.3, rng)
        run.arenas.fly_round(explorer, rng, terms)
        steps = explorer.finish().steps
        slots.append(steps["slots"][steps["leads_on"]])
    added, acts = slots[1]["reward"] - slots[0]["reward"], slots[0]["acts"]
    assert not added[~acts].any()
    assert 0.999 < added[acts].min() < added[acts].max() < 2.001


def test_cloning_takes_no_terms():
    with pytest.raises(InputError, match="takes no --reward"):
        new_plan(options("bc", "--reward", EXAMPLE))


MARKING = """
import os
from pathlib import Path

def marked(step):
    with Path({log!r}).open("a") as log:
        print(os.getpid(), file=log)
    return -step.deviation_m
"""


@pytest.mark.slow
def test_terms_reach_every_seed_and_a_cluster_and_outlive_their_file(tmp_path):
    log = tmp_path / "log"
    path = written(tmp_path, MARKING.format(log=str(log)))
    small = {"validation_arenas": 1, "round_episodes": 1, "round_updates": 2}
    asked = ["train", "iddpg", "--out", tmp_path / "t"]
    first = [*(f"--set=marl.{k}={v}" for k, v in small.items()), "--seeds=0,1", "--reward", path]
    done = uav(*asked, *first, "--steps=2")
    assert done.returncode == 0, done.stderr
    assert "further terms marked" in (tmp_path / "t/seed-1/report.html").read_text()
    plan = json.loads((tmp_path / "t/seed-1/training.json").read_bytes())
    assert "def marked(step)" in plan["reward"]["source"]

    refused = uav(*asked, "--resume", "--reward", EXAMPLE)
    assert (refused.returncode, "other reward terms" in refused.stderr) == (2, True)
    moved = shutil.move(path, tmp_path / "moved.py")
    assert uav(*asked, "--resume", "--reward", moved).returncode == 0
    moved.unlink()
    log.unlink()
    done = uav(*asked, "--resume", "--steps=4", "--workers=1")
    assert done.returncode == 0, done.stderr
    assert log.exists()

    arena = [ROOT / "examples/arena.yaml", "--episodes=1", "--no-shield", "--set=world.max_steps=5"]
    done = uav("evaluate", *arena, "--controller", tmp_path / "t", "--out", tmp_path / "e")
    assert done.returncode == 0, done.stderr
    assert "across 2 training seeds" in (tmp_path / "e/table.tex").read_text()


@pytest.mark.slow
def test_the_residual_training_calls_the_terms_on_its_bags_and_in_flight(tmp_path):
    source = "def disturbed(step):\n  assert not step.settings.disturbance.delay_s\n"
    source += "  print('a bag')\n  return -step.deviation_m"
    small = {"demonstrations": 3, "crowds": 0, "validation_episodes": 1, "round_episodes": 2}
    small |= {"shielded_share": 1, "disturbed_share": 1, "flat_share": 0}
    settings = [f"--set=training.{key}={value}" for key, value in small.items()]
    asked = ["td3", "--steps=8", "--city=downtown", "--reward", written(tmp_path, source)]
    done = uav("train", *asked, *settings, "--out", tmp_path / "t", cores=1)
    assert "a bag" in done.stdout
    assert done.returncode == 2
    assert "terms.py, line 2, in disturbed: AssertionError" in done.stderr
