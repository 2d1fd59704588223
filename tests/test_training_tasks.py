"""What the residual policy trains on: short meetings, conditions, bounds and first weights."""

import numpy as np
import pytest

from support import fly, mission_of, outcomes, source, tasks, uav
from uav_core.plugins.loader import shipped_weights
from uav_core.plugins.weights import read_weights
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import Collector
from uav_sim.analysis.scores import score_episodes
from uav_sim.suites.catalogue import MEETINGS_ONLY
from uav_sim.training.conditions import Conditions

pytestmark = pytest.mark.slow

HEAD_ON = [([0, 0, 60], [400, 0, 60]), ([400, 0, 60], [0, 0, 60])]


def scores_of(drawn, controller, shield):
    return score_episodes(drawn.but(controller=controller, shield=shield).fly(), drawn.alone_steps)


@pytest.mark.parametrize("case", MEETINGS_ONLY, ids=lambda case: case.name)
def test_a_meeting_that_is_cut_short_is_still_a_conflict(case):
    drawn = source("downtown").draw(case, range(20))
    bare = scores_of(drawn, "reference", False)
    assert drawn.alone_steps.max() < 250
    assert (bare["hard_safe"].mean() <= 0.1, bare["building_collision"].any()) == (True, False)


def test_conditions_bring_disturbance_and_unlike_vehicles():
    drawn = Conditions(True, True, True).imposed_on(tasks("downtown", "canyon", 1), patience=5)
    totals = drawn.but(controller="ddpg").fly()
    assert drawn.mission.margins.oldest_steps > 0
    assert len(np.unique(totals.fleet.uavs["airframe"]["max_accel_mps2"])) > 2
    assert set(outcomes(totals)) == {"arrived"}


@pytest.mark.parametrize("case", ["ring-32", "canyon"])
def test_a_queue_that_late_messages_set_off_slowly_is_no_stall(case):
    drawn = Conditions(True, True).imposed_on(tasks("downtown", case, 2), patience=0.4)
    groups = set()
    drawn.but(controller="ddpg").fly(watch=lambda world: groups.update(world.fleet.uavs["group"]))
    assert groups == {-1}


def test_nearness_to_an_intruder_costs_reward(tmp_path):
    def reward(miss_m):
        bird = {"id": "bird", "waypoints": [[400, miss_m, 60], [0, miss_m, 60]], "speed_mps": 10}
        mission = mission_of(tmp_path, HEAD_ON[:1], intruders=[bird])
        collectors = []

        def watch(world):
            collectors[:] = collectors or [Collector(world.fleet, FeatureSet())]
            collectors[0].add()

        assert outcomes(fly(mission, "reference", False, watch)) == ["arrived"]
        return collectors[0].finish()["reward"].sum()

    assert reward(5) < reward(15) - 2


def test_the_wide_policy_passes_widely_within_the_bound_of_its_training(tmp_path):
    largest = []

    def watch(world):
        commands = world.fleet.commands
        largest.append(abs(commands["wanted_action"] - commands["reference_action"]).max())

    totals = fly(mission_of(tmp_path, HEAD_ON), "ddpg-wide", False, watch)
    assert max(largest) == pytest.approx(1.5)
    assert totals.least_separations_m[0] > 17.9


def test_a_training_starts_from_the_weights_that_it_is_given(tmp_path):
    sizes = ["crowds=0", "intruders=0", "demonstrations=4", "validation_episodes=1", "actor_rate=0"]
    words = ["train", "ddpg", "--city=downtown", *(f"--set=training.{own}" for own in sizes)]
    done = uav(*words, "--init=ddpg", "--steps=4", "--offline", "--out", tmp_path / "t")
    assert done.returncode == 0, done.stderr
    paths = (tmp_path / "t/policy.safetensors", shipped_weights("ddpg"))
    np.testing.assert_equal(*(dict(read_weights(path, ["actor"]).tensors) for path in paths))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["td3", "--init=orca"], "neither a weights file"),
        (["td3", "--init=bc"], "replaces the tracker"),
        (["td3", "--init=ddpg", "--set=training.trunk_width=8"], "trunk_width=128"),
        (["mappo", "--init=ddpg"], "takes no --init"),
        (["mappo", "--preset=wide"], "only the preset paper"),
        (["cbf-maddpg", "--city=downtown"], "takes no --city"),
    ],
)
def test_what_cannot_be_trained_is_refused(tmp_path, words, cause):
    done = uav(
        "train",
        *words,
        "--city=downtown" if words[0] == "td3" else "--seed=0",
        "--out",
        tmp_path / "t",
    )
    assert (done.returncode, cause in done.stderr, (tmp_path / "t").exists()) == (2, True, False)
