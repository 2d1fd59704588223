"""APF-MADDPG in 3D: among buildings, with intruders and late messages."""

import math

import numpy as np
import pytest
import torch

from support import fly, mission_of, outcomes, result_of, uav
from uav_core.clearance import is_clear
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer
from uav_sim import DEFAULT_SCENARIO
from uav_sim.analysis.scores import score_episodes
from uav_sim.cli import build_parser
from uav_sim.suites.choosing import choose
from uav_sim.suites.tasks import TaskSource
from uav_sim.training.marl import MarlRun
from uav_sim.training.plan import new_plan
from uav_sim.training.residual import read_inputs

pytestmark = pytest.mark.slow

TINY = [f"--set=marl.{own}" for own in ("validation_arenas=1", "round_episodes=2", "batch=8")]


@pytest.fixture(scope="module")
def district():
    base, (case,) = choose("schedule-3d", "downtown", None, Overrides())
    return TaskSource(base, 0, "validation").draw(case, range(20))


def test_an_episode_has_buildings_in_the_way_two_intruders_and_late_messages(district):
    assert district.mission.margins.delay_steps > 0
    for episode in district.mission.spec.episodes:
        ends_m = [(own.start.point_m, own.goal.point_m) for own in episode.flights]
        assert (len(ends_m), len({own.id for own in episode.intruders})) == (10, 2)
        assert sum(not is_clear(district.mission.space, *own, 0.0) for own in ends_m) >= 5
        assert min(math.dist(*own) for own in ends_m) >= 120


def test_unshielded_the_shipped_policy_gets_through_where_blind_flight_does_not(district):
    def successes(controller):
        totals = district.but(controller=controller, shield=False).fly()
        return score_episodes(totals, district.alone_steps)["all_success"].mean()

    assert successes("reference") < 0.2
    assert successes("apf-maddpg") >= 0.9


def test_it_flies_an_ordinary_scenario_with_take_offs_and_landings(tmp_path):
    assert set(outcomes(fly(load_scenario(DEFAULT_SCENARIO), "apf-maddpg"))) == {"arrived"}
    flights = [([0, 0, 0], [400, 0, 0]), ([400, 30, 0], [0, 30, 0]), ([200, 200, 0], [400, 0, 0])]
    totals = fly(mission_of(tmp_path, flights), "apf-maddpg")
    assert outcomes(totals) == ["arrived"] * 3


def test_learning_sees_the_late_neighbours_and_intruders_that_flight_saw():
    words = ["train", "maddpg", "--city=downtown", "--set=disturbance.message_loss=0", *TINY]
    plan = new_plan(build_parser().parse_args(words))
    run = MarlRun(plan, read_inputs(plan, None).bases)
    explorer = Explorer(run.learner.weights(), RECIPES["maddpg"], 0.0, np.random.default_rng(0))
    run.arenas.fly_round(explorer, np.random.default_rng(0))
    steps = explorer.finish().steps
    joint = run.learner.batch_of(steps, np.flatnonzero(steps["leads_on"]))
    assert joint.others[:, -1].any(), "no intruder was seen"
    with torch.no_grad():
        actions = run.learner.actor(joint)[0].numpy()
    assert actions == pytest.approx(joint.actions.numpy(), abs=1e-5)
    assert actions.shape[1] == 3


@pytest.mark.parametrize("algorithm", ["apf-maddpg", "mappo"])
def test_the_command_trains_in_a_city_and_its_weights_refuse_the_arena(tmp_path, algorithm):
    words = ["train", algorithm, "--city=downtown", "--set=marl.ppo_rounds=1", *TINY]
    done = uav(*words, "--steps=3", "--out", tmp_path / "t")
    assert done.returncode == 0, done.stderr
    assert result_of(tmp_path / "t")["updates"] == 3
    done = uav("evaluate", "schedule", "--controller", tmp_path / "t", "--out", tmp_path / "e")
    assert (done.returncode, "trained in 3D" in done.stderr) == (2, True)
