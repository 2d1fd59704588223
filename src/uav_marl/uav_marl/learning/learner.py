"""What the seven learners share: the actor, and flying rounds with it."""

from collections.abc import Callable, Sized
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch import nn

from uav_core.arrays import Records
from uav_core.clearance import extent_m
from uav_core.mission.model import Mission
from uav_core.plugins.weights import Weights
from uav_core.settings import Settings
from uav_learning.training.checkpoints import State
from uav_learning.training.learner import Learner, target_copy
from uav_marl.actor import KIND, SENSES_ABOUT
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer, Round, joint_step
from uav_marl.learning.batches import Batcher
from uav_marl.learning.migration import steps_of_format_1
from uav_marl.learning.networks import ActorNetwork
from uav_marl.sensing.observer import VERSION
from uav_marl.sensing.poses import Senses


class Environment(NamedTuple):
    """Where a learner collects experience: what flies a round, and in what kind of mission."""

    fly: Callable[[Explorer, Generator], None]  # one round of episodes
    mission: Mission


class FleetLearner(Learner):
    """The base of the multi-agent learners. A subclass adds its critics and `_update`."""

    observation_version = VERSION

    def __init__(
        self, algorithm: str, settings: Settings, seed: int, environment: Environment
    ) -> None:
        super().__init__(seed, settings.marl.cooling_updates)
        self._algorithm, self._recipe = algorithm, RECIPES[algorithm]
        self._settings, self._environment, self.episodes = settings.marl, environment, 0
        self._onboard = onboard = environment.mission.onboard
        is_3d = not settings.airspace.is_flat
        self.senses = Senses(settings.marl.ego_centric, settings.marl.encoded, is_3d)
        self._record = joint_step(self.senses)
        self.batch_of = Batcher(onboard.settings, self.senses, extent_m(onboard.space), self.device)
        self.actor = ActorNetwork(settings.marl, self.senses)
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

    def _shape(self, steps: Sized) -> tuple[int, int]:
        """Return the shape of an array with a value for each slot of so many joint steps."""
        return len(steps), self._record["slots"].shape[0]

    def _stored_steps(self, state: State, name: str) -> Records:
        """Return the joint steps that a checkpoint holds under a name."""
        if state.get("format_version") == 1:
            return steps_of_format_1(state[name], self._record, self._onboard.settings)
        return state[name].view(self._record)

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
        about = dict(zip(SENSES_ABOUT, self.senses, strict=True), barrier=self._recipe.has_barrier)
        return self.exported(actor, KIND, algorithm=self._algorithm, **about)

    def state(self) -> State:
        """Add the count of episodes to the learner's state."""
        return super().state() | {"episodes": self.episodes}

    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned."""
        super().restore(state)
        self.episodes = state["episodes"]
