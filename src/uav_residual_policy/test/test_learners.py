import copy

import numpy as np
import pytest
import torch

from uav_core.learning_settings import TrainingSettings
from uav_residual_policy.learning.cpu_gradients import CpuGradients
from uav_residual_policy.learning.gradients import Gradients, Judged, Networks, Shown
from uav_residual_policy.learning.networks import CriticInputs, Sights
from uav_residual_policy.learning.pipeline import ResidualLearner
from uav_residual_policy.learning.replay import Replay
from uav_residual_policy.learning.td3 import Td3
from uav_residual_policy.observation.layout import OWN, Senses, columns
from uav_residual_policy.transitions import TRANSITION

CPU = torch.device("cpu")
SMALL = {"neighbour_width": 8, "trunk_width": 32, "batch": 64, "target_rate": 0.1}
BEST = np.array([0.5, -0.3, 0.2])


def bandit(count=2000):
    """One state, in which the reward peaks at BEST and the demonstrations do the opposite."""
    chance, transitions = np.random.default_rng(0), np.zeros(count, TRANSITION)
    transitions["sight"]["own"][:, columns(OWN, "heading")] = (0.6, 0.8)
    transitions["sight"]["own"][:, columns(OWN, "climb_limits")] = (-1, 1)
    transitions["next_sight"] = transitions["sight"]
    transitions["action"], transitions["flown_action"] = chance.uniform(-1, 1, (count, 3)), -BEST
    transitions["reward"] = -((transitions["action"] - BEST) ** 2).sum(axis=1)
    transitions["successful"] = 1
    return transitions


def learner_of(transitions, **changes):
    settings = TrainingSettings(**SMALL, actor_rate=3e-3, critic_rate=5e-3, **changes)
    return ResidualLearner(settings, Senses(), 0, transitions, None)


def action_of(learner):
    return learner._td3.actor(Sights.of(bandit(1)["sight"], learner.device))[0][0].tolist()


@pytest.mark.parametrize("changes", [{}, {"critics": 1, "actor_delay": 1, "smoothing": 0}])
def test_it_clones_first_and_then_climbs_the_critic(changes):
    learner = learner_of(bandit(), cloning_updates=100, cloning_weight=0, **changes)
    while learner.stage == "cloning":
        learner.step()
    assert action_of(learner) == pytest.approx(-BEST, abs=0.05)
    for _ in range(500):
        learner.step()
    assert action_of(learner) == pytest.approx(BEST, abs=0.2)


def test_the_regulariser_holds_the_actor_near_the_demonstrations_and_its_updates_are_delayed():
    learner = learner_of(bandit(), cloning_updates=0, cloning_weight=200)
    losses = [learner.step() for _ in range(300)]
    assert action_of(learner) == pytest.approx(-BEST, abs=0.05)
    assert ["actor" in step for step in losses[:4]] == [True, False, True, False]


def test_the_target_is_the_lower_critic_and_stops_at_an_ending():
    td3, batch = Td3(TrainingSettings(**SMALL), False, CPU), bandit(2)
    batch["reward"], batch["discount"] = 1, (0.5, 0)
    with torch.no_grad():
        for critic, value in zip([*td3.critics, *td3.target_critics], (0, 0, 10, 4), strict=True):
            critic.head.weight.zero_()
            critic.head.bias.fill_(value)
    loss = td3.update_critics(batch, 1.0, np.random.default_rng(0))["critic"]
    assert loss == pytest.approx(2 * ((1 + 0.5 * 4) ** 2 + 1**2) / 2)


def test_an_update_that_is_not_finite_changes_nothing():
    td3, batch = Td3(TrainingSettings(**SMALL), False, CPU), bandit(4)
    batch["reward"] = np.nan
    inputs = CriticInputs.of(Sights.of(batch["sight"], CPU), torch.zeros(4, 3), torch.zeros(4))
    before = td3.critics[0](inputs)
    assert np.isnan(td3.update_critics(batch, 1.0, np.random.default_rng(0))["critic"])
    assert torch.equal(td3.critics[0](inputs), before)


def test_a_full_store_keeps_the_newest_or_an_even_sample():
    newest, even, chance = (
        Replay(500, np.dtype(int)),
        Replay(500, np.dtype(int)),
        np.random.default_rng(0),
    )
    for part in np.split(np.arange(9000), 30):
        newest.add_newest(part)
        even.add_evenly(part, chance)
    assert sorted(newest.held) == list(range(8500, 9000))
    assert np.histogram(even.held, 3, (0, 9000))[0] == pytest.approx([167] * 3, abs=35)


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize("most_threats", [0, 8])
def test_the_cpu_gradients_are_those_of_autograd(is_whole, most_threats):
    torch.manual_seed(0)
    chance, td3 = np.random.default_rng(0), Td3(TrainingSettings(**SMALL), is_whole, CPU)
    ours = Networks(td3.actor, td3.critics, td3.target_actor, td3.target_critics)
    with torch.no_grad():
        td3.actor.head.weight *= 15  # so that some of its outputs saturate

    def sights(count):
        own = np.zeros(count, TRANSITION)["sight"]
        for name in ("own", "threats"):
            own[name] = chance.normal(size=own[name].shape)
        own["count"] = chance.integers(most_threats + 1, size=count)
        return Sights.of(own, CPU)

    seen, actions, shielded, target = sights(40), torch.randn(40, 3), *torch.randn(2, 40)
    judged, shown = Judged(seen, shielded), Shown(sights(30), torch.randn(30, 3), 0.7)
    assert td3.actor(seen)[1] > 0

    def results(kind, networks):
        own = kind(networks)
        yield own.target_actions(seen)
        yield own.target_values(seen, actions, shielded)
        yield torch.tensor(own.fit_critics(seen, actions, shielded, target))
        yield from (tensor.grad for tensor in networks.critics.parameters())
        for parts in ((judged, None), (None, shown), (judged, shown)):
            yield torch.tensor(own.fit_actor(*parts))
            yield from (tensor.grad for tensor in networks.actor.parameters())

    both = results(CpuGradients, ours), results(Gradients, copy.deepcopy(ours))
    for fast, plain in zip(*both, strict=True):
        torch.testing.assert_close(fast, plain, rtol=1e-3, atol=1e-5)
