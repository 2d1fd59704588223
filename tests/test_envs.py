"""The standard environments, by their own libraries' tests and by what they fly."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

from support import ROOT, fly, mission_of, result_of, uav, write_scenario
from uav_sim.envs import FleetEnv, observations, wanted_actions

HEAD_ON = [([0, 0, 30], [300, 0, 30]), ([300, 0, 30], [0, 0, 30])]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("shield", [False, True])
def test_the_libraries_own_checks(shield):
    parallel_api_test(FleetEnv(shield=shield), 300)
    parallel_seed_test(lambda: FleetEnv(suite="crowd", case="canyon", shield=shield), 10)
    check_env(gymnasium.make("uav/Avoidance-v0", shield=shield).unwrapped)


def test_the_vector_environment_equals_gymnasiums_own_vectorising_through_resets():
    options = {
        "suite": "crowd",
        "case": "canyon",
        "shield": False,
        "settings": {"world.max_steps": 45},
    }
    ours, theirs = (
        gymnasium.make_vec("uav/Avoidance-v0", 3, mode, **options)
        for mode in ("vector_entry_point", "sync")
    )
    assert data_equivalence(ours.reset(seed=5), theirs.reset(seed=5), exact=True)
    ours.action_space.seed(0)
    ends = np.zeros(2)
    for _ in range(200):
        actions = (
            ours.action_space.sample() + np.float32([[0, 0, -1], [0, 0, 0], [0, 1, 0]])
        ).clip(-1, 1)
        answer = ours.step(actions)
        assert answer[0] in ours.observation_space
        assert data_equivalence(answer, theirs.step(actions), exact=True)
        ends += answer[2].sum(), answer[3].sum()
    assert (ends >= 3).all()


@pytest.mark.parametrize(("shield", "phase"), [(False, "uav_collision"), (True, "arrived")])
def test_doing_nothing_crashes_unless_the_shield_is_on(tmp_path, shield, phase):
    env = FleetEnv(suite=write_scenario(tmp_path, HEAD_ON), shield=shield)
    env.reset(seed=0)
    while env.agents:
        _, rewards, terminated, _, infos = env.step({})
    assert {info["phase"] for info in infos.values()} == {phase}
    assert all(terminated.values())
    assert all((reward < -9) != shield for reward in rewards.values())


def test_an_agent_flies_as_a_controller_just_as_in_the_environment(tmp_path):
    gains = np.random.default_rng(0).normal(
        0, 0.02, (FleetEnv().observation_space("uav1").shape[0], 3)
    )
    mission, flown = mission_of(tmp_path, HEAD_ON, world={"max_steps": 80}), []

    class Pilot:
        def act(self, batch):
            flown.append(observations(batch))
            return wanted_actions(batch, flown[-1] @ gains)

    fly(mission, Pilot())
    env = FleetEnv(suite=tmp_path / "scenario.yaml")
    seen = env.reset(seed=0)[0]
    for expected in flown[:25]:
        assert np.array(list(seen.values())) == pytest.approx(expected, abs=1e-4)
        seen = env.step({agent: own @ gains for agent, own in seen.items()})[0]


def test_the_stable_baselines_example_trains_and_is_evaluated(tmp_path):
    example = ROOT / "examples/sb3_pilot.py"
    subprocess.run([sys.executable, example, "1000"], cwd=tmp_path, check=True)
    asked = ["crowd", "--case", "canyon", "--episodes", 1, "--controller", example, "--out", "e"]
    done = uav("evaluate", *asked, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert result_of(tmp_path / "e")["rows"][1]["hard_safe"] == 1
