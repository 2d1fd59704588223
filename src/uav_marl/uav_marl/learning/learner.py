"""What the seven learners share: the actor, and flying rounds with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch import nn

from uav_core.numeric.vectors import Vec
from uav_core.plugins.weights import Weights
from uav_core.settings import Settings
from uav_learning.training.checkpoints import State
from uav_learning.training.learner import Learner, target_copy
from uav_marl.actor import KIND
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer, Round
from uav_marl.learning.batches import Batcher
from uav_marl.learning.networks import ActorNetwork
from uav_marl.sensing.observer import VERSION


class Environment(NamedTuple):
    """Where a learner collects experience: a function that flies a round, and the arena's size."""

    fly: Callable[[Explorer, Generator], None]  # one round of episodes
    size_m: Vec  # of its airspace


class FleetLearner(Learner):
    """The base of the multi-agent learners. A subclass adds its critics and `_update`."""

    observation_version = VERSION

    def __init__(
        self, algorithm: str, settings: Settings, seed: int, environment: Environment
    ) -> None:
        super().__init__(seed, settings.marl.cooling_updates)
        self._algorithm, self._recipe = algorithm, RECIPES[algorithm]
        self._settings, self._environment, self.episodes = settings.marl, environment, 0
        self.batch_of = Batcher(settings, environment.size_m, self.device)
        self.actor = ActorNetwork(settings.marl)
        self.averaged_actor = target_copy(self.actor)

    def step(self) -> dict[str, float]:
        """Make one update, and return its losses."""
        losses = self._update()
        self.updates += 1
        # While it is young, the average forgets faster.
        rate = max(self._settings.averaging_rate, min(10 / self.updates, 1))
        self.soft_update("averaged_actor", "actor", rate)
        return losses

    def _update(self) -> dict[str, float]:
        raise NotImplementedError

    def _fly_round(self, spread: float) -> Round:
        rng = np.random.default_rng([self.seed, self.episodes])
        explorer = Explorer(self._weights(self.actor), self._recipe, spread, rng)
        self._environment.fly(explorer, rng)
        flown = explorer.finish()
        self.episodes += len(flown.successes)
        return flown

    def counts(self) -> dict[str, float]:
        """Return the training's counters by name: here, the episodes flown."""
        return {"episodes": self.episodes}

    def weights(self) -> Weights:
        """Return the policy to fly: a moving average of the recent actors."""
        return self._weights(self.averaged_actor)

    def _weights(self, actor: nn.Module) -> Weights:
        about = {"ego_centric": self._settings.ego_centric, "barrier": self._recipe.has_barrier}
        return self.exported(actor, KIND, algorithm=self._algorithm, **about)

    def state(self) -> State:
        """Add the count of episodes to the learner's state."""
        return super().state() | {"episodes": self.episodes}

    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned."""
        super().restore(state)
        self.episodes = state["episodes"]
