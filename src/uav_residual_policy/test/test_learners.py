import numpy as np
import pytest
import torch

from uav_core.settings.learning import TrainingSettings
from uav_residual_policy.learning.networks import ObservationBatch
from uav_residual_policy.learning.pipeline import ResidualLearner
from uav_residual_policy.learning.td3 import Td3
from uav_residual_policy.observation.layout import OWN, FeatureSet, columns
from uav_residual_policy.transitions import TRANSITION

SMALL = {"neighbour_width": 8, "trunk_width": 32, "batch": 64, "target_rate": 0.1}
BEST = np.array([0.5, -0.3, 0.2])


def bandit(count=2000):
    """One state, in which the reward peaks at BEST and the demonstrations do the opposite."""
    rng, transitions = np.random.default_rng(0), np.zeros(count, TRANSITION)
    transitions["observation"]["own"][:, columns(OWN, "heading")] = (0.6, 0.8)
    transitions["observation"]["own"][:, columns(OWN, "climb_limits")] = (-1, 1)
    transitions["next_observation"] = transitions["observation"]
    transitions["action"], transitions["flown_action"] = rng.uniform(-1, 1, (count, 3)), -BEST
    transitions["reward"] = -((transitions["action"] - BEST) ** 2).sum(axis=1)
    transitions["successful"] = 1
    return transitions


def learner_of(transitions, **changes):
    settings = TrainingSettings(**SMALL, actor_rate=3e-3, critic_rate=5e-3, **changes)
    return ResidualLearner(settings, FeatureSet(), 0, transitions, None)


def action_of(learner):
    return learner.actor(ObservationBatch.of(bandit(1)["observation"], learner.device))[0][
        0
    ].tolist()


@pytest.mark.parametrize("changes", [{}, {"critics": 1, "actor_delay": 1, "smoothing": 0}])
def test_it_clones_first_and_then_climbs_the_critic(changes):
    learner = learner_of(bandit(), cloning_updates=100, cloning_weight=0, **changes)
    while learner.stage == "cloning":
        learner.step()
    assert action_of(learner) == pytest.approx(-BEST, abs=0.05)
    for _ in range(500):
        learner.step()
    assert action_of(learner) == pytest.approx(BEST, abs=0.2)


def test_the_actor_learns_within_the_residuals_bound():
    settings = TrainingSettings(**SMALL, actor_rate=3e-3, cloning_updates=0, cloning_weight=0)
    learner = ResidualLearner(settings, FeatureSet(), 0, bandit(), None, bound=0.1)
    for _ in range(400):
        learner.step()
    assert action_of(learner) == pytest.approx(0.1 * np.sign(BEST), abs=1e-3)
    assert learner.weights().about["bound"] == 0.1


def test_the_regulariser_holds_the_actor_near_the_demonstrations_and_its_updates_are_delayed():
    learner = learner_of(bandit(), cloning_updates=0, cloning_weight=200)
    losses = [learner.step() for _ in range(300)]
    assert action_of(learner) == pytest.approx(-BEST, abs=0.05)
    assert ["actor" in step for step in losses[:4]] == [True, False, True, False]


def test_the_target_is_the_lower_critic_and_stops_at_an_ending():
    td3, batch = Td3(TrainingSettings(**SMALL), False, seed=0), bandit(2)
    batch["reward"], batch["discount"] = 1, (0.5, 0)
    with torch.no_grad():
        for critic, value in zip([*td3.critics, *td3.target_critics], (0, 0, 10, 4), strict=True):
            critic.head.weight.zero_()
            critic.head.bias.fill_(value)
    loss = td3.update_critics(batch)["critic"]
    assert loss == pytest.approx(2 * ((1 + 0.5 * 4) ** 2 + 1**2) / 2)


def test_an_update_that_is_not_finite_changes_nothing():
    td3, batch = Td3(TrainingSettings(**SMALL), False, seed=0), bandit(4)
    batch["reward"] = np.nan
    before = td3.network_state()
    assert np.isnan(td3.update_critics(batch)["critic"])
    np.testing.assert_equal(td3.network_state(), before)
