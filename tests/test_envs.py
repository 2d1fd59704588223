"""The standard environments, by their own libraries' tests and by what they fly."""

import pickle
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import ANY

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import max_cycles_test, parallel_api_test, parallel_seed_test
from pettingzoo.test.state_test import state_test
from pettingzoo.utils import parallel_to_aec
from stable_baselines3.common.env_util import make_vec_env

from support import DISTURBANCE, ROOT, box, fly, mission_of, result_of, uav, write_scenario
from uav_core.support.errors import InputError
from uav_marl.field import paper_rewards, step_terms
from uav_sim.envs import AvoidanceEnv, FleetEnv, feature, observations, wanted_actions

HEAD_ON = [([0, 0, 30], [300, 0, 30]), ([300, 0, 30], [0, 0, 30])]
INTRUDER = [{"id": "plane", "waypoints": [[300, 0, 30], [-300, 0, 30]], "speed_mps": 15}]
ID = "uav/Avoidance-v0"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("shield", [False, True])
def test_the_libraries_own_checks(shield):
    parallel_api_test(FleetEnv(shield=shield), 300)
    parallel_seed_test(lambda: FleetEnv(suite="crowd", case="canyon", shield=shield), 10)
    check_env(gymnasium.make(ID, shield=shield).unwrapped)


def test_pettingzoos_checks_of_the_state_and_of_max_cycles(tmp_path):
    def parallel_env(**options):
        return FleetEnv(suite=write_scenario(tmp_path, HEAD_ON), render_mode=None, **options)

    def env(**options):
        return parallel_to_aec(parallel_env(**options))

    state_test(env(), parallel_env())
    max_cycles_test(SimpleNamespace(env=env, parallel_env=parallel_env))


def test_the_state_holds_every_uav_before_during_and_after_its_flight(tmp_path):
    flights = [([0, 0, 30], [40, 0, 30]), ([0, 90, 30], [300, 90, 30], {"depart_s": 1})]
    env, flags = FleetEnv(suite=write_scenario(tmp_path, flights)), []
    seen = env.reset(seed=0)[0]
    while env.agents:
        seen |= env.step({})[0]
        assert env.state() in env.state_space
        rows = env.state().reshape(2, -1)
        assert (rows[:, 11:] == list(seen.values())).all()
        flags.append(tuple(rows[:, 9:11].ravel()))
    assert list(dict.fromkeys(flags)) == [(1, 0, 0, 0), (1, 0, 1, 0), (1, 1, 1, 0), (1, 1, 1, 1)]
    assert rows[:, :3] == pytest.approx(rows[:, 6:9], abs=0.03)  # each is at its goal
    assert (rows[:, 3] > 0).all()  # and came from the west


@pytest.mark.parametrize(
    "options",
    [
        {"suite": "crowd", "case": "canyon", "settings": {"world.max_steps": 45}},
        {
            "suite": "intruder",
            "case": "street",
            "settings": {f"disturbance.{name}": value for name, value in DISTURBANCE.items()},
            "max_episode_steps": 45,
            "render_mode": None,
            "reward": "field",
            "reward_terms": ROOT / "examples/reward_terms.py",
        },
    ],
)
def test_the_vector_environment_equals_gymnasiums_own_vectorising_through_resets(options):
    ours, theirs = (
        gymnasium.make_vec(ID, 3, mode, shield=False, **options)
        for mode in ("vector_entry_point", "sync")
    )
    assert data_equivalence(ours.reset(seed=5), theirs.reset(seed=5), exact=True)
    ours.action_space.seed(0)
    masks = {20: [0, 1, 0], 45: [1, 0, 0], 46: [1, 1, 0], 100: [0, 0, 1], 150: [1, 1, 1]}
    ends = np.zeros(2)
    for step in range(200):
        if step in masks:
            seeds, mask = [step, None, 7], np.array(masks[step], bool)
            both = [env.reset(seed=seeds, options={"reset_mask": mask}) for env in (ours, theirs)]
            assert data_equivalence(*both, exact=True)
        actions = (
            ours.action_space.sample() + np.float32([[0, 0, -1], [0, 0, 0], [0, 1, 0]])
        ).clip(-1, 1)
        answer = ours.step(actions)
        assert answer[0] in ours.observation_space
        assert data_equivalence(answer, theirs.step(actions), exact=True)
        ends += answer[2].sum(), answer[3].sum()
    assert (ends >= 2).all()


def test_misuse_is_refused_with_its_cause(tmp_path):
    scenario = write_scenario(tmp_path, HEAD_ON)
    envs = gymnasium.make_vec(ID, 2, suite=scenario)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(envs.action_space.sample())
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    for mask in ([0, 1], [True], [False, False]):
        with pytest.raises(ValueError, match="2 booleans"):
            envs.reset(options={"reset_mask": np.array(mask)})
    with pytest.raises(ValueError, match="3 seeds"):
        envs.reset(seed=[1, 2, 3])
    with pytest.raises(TypeError, match="render_mode must be None"):
        FleetEnv(suite=scenario, render_mode="human")
    with pytest.raises(InputError, match="at least one step"):
        FleetEnv(suite=scenario, max_cycles=0)


def test_stable_baselines_makes_it_by_its_id_and_it_survives_pickling(tmp_path):
    options = {"suite": write_scenario(tmp_path, HEAD_ON)}
    with pytest.warns(UserWarning, match="rgb_array"):  # it asks for that first
        env = make_vec_env(ID, env_kwargs=options).envs[0].unwrapped
    env.reset(seed=0)
    twin, action = pickle.loads(pickle.dumps(env)), np.float32([0, 1, 0])
    assert data_equivalence(twin.step(action), env.step(action), exact=True)
    assert env.render() is None


def flown_to_the_end(env, action=(0, 0, 0)):
    env.reset(seed=0)
    steps = [env.step(np.float32(action))]
    while not any(steps[-1][2:4]):
        steps.append(env.step(np.float32(action)))
    return steps


@pytest.mark.parametrize("limit", [{"world.max_steps": 60}, {"world.patience_s": 0}])
def test_a_time_out_is_observed_and_rewarded_as_if_the_flight_went_on(tmp_path, limit):
    flights = [([0, 0, 30], [30, 0, 30]), ([200, 5, 30], [-100, 5, 30])]
    options, backwards = {"suite": write_scenario(tmp_path, flights)}, (-1, 0, 0)
    steps = flown_to_the_end(AvoidanceEnv(settings=limit, **options), backwards)
    going_on = gymnasium.make(ID, max_episode_steps=len(steps), **options)
    expected = flown_to_the_end(going_on, backwards)
    assert len(steps) == limit.get("world.max_steps", 45)  # else thrice 30 m at 20 m/s
    assert steps[-1][2:] == (False, True, {"phase": "timed_out", "reward_parts": ANY})
    assert expected[-1][4]["phase"] == "cruising"
    assert data_equivalence(steps[-1][:2], expected[-1][:2], exact=True)
    assert not np.array_equal(steps[-1][0], steps[-2][0])


@pytest.mark.parametrize(
    ("keys", "action", "phase"),
    [
        ({"intruders": INTRUDER}, (0, 0, 0), "intruder_collision"),
        ({"obstacles": [box(-50, -90, 350, -10, height_m=200)]}, (0, 1, 0), "building_collision"),
        ({}, (0, 0, -1), "left_airspace"),
    ],
)
def test_a_crash_terminates_with_its_penalty_and_a_last_observation(tmp_path, keys, action, phase):
    env = AvoidanceEnv(suite=write_scenario(tmp_path, HEAD_ON[:1], **keys), shield=False)
    *_, before, (seen, reward, *end) = flown_to_the_end(env, action)
    assert (end, reward < -9) == ([True, False, {"phase": phase, "reward_parts": ANY}], True)
    assert end[2]["reward_parts"]["crash"] < -9
    assert seen in env.observation_space
    assert not np.array_equal(seen, before[0])


@pytest.mark.parametrize(("shield", "phase"), [(False, "uav_collision"), (True, "arrived")])
def test_doing_nothing_crashes_unless_the_shield_is_on(tmp_path, shield, phase):
    env = FleetEnv(suite=write_scenario(tmp_path, HEAD_ON), shield=shield)
    env.reset(seed=0)
    while env.agents:
        _, rewards, terminated, _, infos = env.step({})
    assert {info["phase"] for info in infos.values()} == {phase}
    assert all(terminated.values())
    assert all((reward < -9) != shield for reward in rewards.values())


def test_every_column_has_a_name_that_says_what_it_holds(tmp_path):
    # Flying east, with the other UAV 5 m to the south and 2 m above.
    flights = [([0, 0, 30], [300, 0, 30]), ([200, -5, 32], [-100, -5, 32])]
    wall = [box(-50, 12, 350, 30, height_m=99)]
    env = FleetEnv(suite=write_scenario(tmp_path, flights, obstacles=wall), shield=False)
    env.reset(seed=0)
    for _ in range(45):
        seen = env.step({})[0]["u0"]
    named = dict(zip(env.feature_names, seen, strict=True))
    assert len(named) == len(seen)
    assert all(feature(seen, name) == value for name, value in named.items())
    assert named["velocity.along"] > 10 * abs(named["velocity.right"])
    assert named["threat0.offset.along"] > named["threat0.offset.right"] > 0
    assert named["threat0.offset.up"] > 0
    assert named["ray_nearness.-90"] > named["ray_nearness.90"]
    assert named["climb_limits.least"] < 0 < named["climb_limits.greatest"]
    offsets = feature(np.stack([seen, seen]), "threats.offset")
    assert offsets.shape == (2, 8, 3)
    assert (offsets[1, 0] == feature(seen, "threat0.offset")).all()
    assert list(feature(seen, "threats.nearness") > 0) == [True] + [False] * 7
    state = dict(zip(env.state_names, env.state(), strict=True))
    assert state["u0.true_velocity.east"] > 0 > state["u1.true_velocity.east"]
    assert state["u0.threat0.nearness"] == named["threat0.nearness"]
    with pytest.raises(InputError, match="Did you mean 'goal_nearness'"):
        feature(seen, "goal_nearnes")


@pytest.mark.parametrize(
    ("kind", "earned"),
    [
        ("residual", {"goal", "reference", "safety", "arrival", "shield", "smoothness"}),
        ("field", {"attraction", "repulsion", "arrival"}),
    ],
)
def test_the_parts_of_either_reward_sum_to_it(tmp_path, kind, earned):
    settings = {"field.influence_m": 20}
    env = AvoidanceEnv(
        suite=write_scenario(tmp_path, HEAD_ON), others="reference", reward=kind, settings=settings
    )
    steps = flown_to_the_end(env)
    for _, reward, _, _, info in steps:
        assert sum(info["reward_parts"].values()) == pytest.approx(reward)
    assert {
        name for *_, info in steps for name, own in info["reward_parts"].items() if own
    } == earned


def test_the_fields_reward_is_the_one_that_an_evaluation_scores(tmp_path):
    mission, scored = mission_of(tmp_path, HEAD_ON, field={"influence_m": 20}), []

    def watch(world):
        if (rows := world.fleet.present_rows())[0] == 0:
            scored.append(paper_rewards(step_terms(world.fleet, rows))[0])

    fly(mission, "reference", False, watch)
    options = {"others": "reference", "shield": False, "reward": "field"}
    steps = flown_to_the_end(AvoidanceEnv(suite=tmp_path / "scenario.yaml", **options))
    assert [step[1] for step in steps] == pytest.approx(scored[1:], abs=1e-4)


def test_an_agent_flies_as_a_controller_just_as_in_the_environment(tmp_path):
    gains = np.random.default_rng(0).normal(
        0, 0.02, (FleetEnv().observation_space("uav1").shape[0], 3)
    )
    mission, flown = mission_of(tmp_path, HEAD_ON, world={"max_steps": 80}), []

    class MarlActor:
        def act(self, batch):
            flown.append(observations(batch))
            return wanted_actions(batch, flown[-1] @ gains)

    fly(mission, MarlActor())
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
