"""The reward, the replay and the rollback."""

import numpy as np
import pytest

from uav_core.settings import Settings
from uav_learning.training.learner import Learner
from uav_marl.field import potential, repulsion

torch = pytest.importorskip("torch")

from uav_marl.learning.priorities import Priorities  # noqa: E402
from uav_marl.learning.rollback import Rollback  # noqa: E402

PACKED = Settings().packed()


@pytest.mark.parametrize(("to_goal_m", "gain"), [(5, 15), (20, 10), (70, 8)])
def test_a_metre_of_progress_earns_its_bands_gain(to_goal_m, gain):
    assert potential(to_goal_m + 1.0, PACKED) - potential(to_goal_m + 0.0, PACKED) == pytest.approx(
        gain
    )


def test_the_repulsion_is_a_finite_penalty_that_ends_at_its_radius():
    values = [repulsion(surface_m, PACKED) for surface_m in (0.0, 1.0, 4.0, 8.0, 50.0)]
    assert values == pytest.approx([-6 * (7 / 8) ** 2] * 2 + [-6 / 64, 0, 0])


@pytest.mark.parametrize("alpha", [0.0, 0.6, 1.0])
def test_sampling_follows_the_priorities_and_the_weights_undo_that(alpha):
    rng, errors = np.random.default_rng(0), np.array([0.0, -1.0, 2.0, 9.0, 0.3])
    priorities = Priorities(11, alpha)
    priorities.add(np.arange(7), np.arange(7) < 5)
    priorities.update(np.arange(5), errors)
    slots, weights = priorities.sample(50_000, 1.0, rng)
    expected = (abs(errors) + 0.01) ** alpha
    assert np.bincount(slots) / len(slots) == pytest.approx(expected / expected.sum(), abs=1e-3)
    assert np.bincount(slots, weights) / len(slots) == pytest.approx([0.2] * 5, abs=0.01)


class Networks(Learner):
    def __init__(self):
        super().__init__(seed=0, cooling_updates=1)
        self.actor = torch.nn.Linear(1, 1)
        self.prepare("actor")

    def drift(self):
        self.optimise("actor", self.actor(torch.ones(1, device=self.device)).sum(), 0.1)
        return self.actor.bias.item()


def test_only_a_collapse_restores_the_policy_of_the_best_window():
    networks = Networks()
    rollback = Rollback(Settings().changed({"marl.rollback_episodes": 10}).marl, networks)
    best = networks.drift()
    rollback.judge([True] * 9 + [False])
    dipped = networks.drift()
    rollback.judge([True] * 8 + [False] * 2)
    assert networks.actor.bias.item() == dipped != best
    rollback.judge([True] * 7 + [False] * 3)
    assert (networks.actor.bias.item(), rollback.count) == (best, 1)
    rollback.judge([False] * 3)  # the window begins anew
    rollback.judge([True] * 7)  # and a lucky best does not hold training back for ever
    assert rollback.count == 1
