"""What the seven learners share: flying rounds, cooling, weights and checkpoints.

Every schedule follows the count of updates, never the clock, so that a seed repeats.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch import nn

from uav_core.errors import InputError
from uav_core.settings import Settings
from uav_core.vectors import Vec
from uav_core.weights import Weights
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer, Round
from uav_marl.learning.batches import Batcher
from uav_marl.learning.networks import ActorNetwork
from uav_marl.pilot import KIND
from uav_marl.sensing.observer import VERSION
from uav_residual_policy.learning.checkpoints import State, as_arrays, restore_torch, torch_arrays
from uav_residual_policy.learning.descent import Descent, follower_of, training_device

SATURATION_WEIGHT = 0.01


class Environment(NamedTuple):
    fly: Callable[[Explorer, Generator], None]  # one round of episodes
    size_m: Vec  # of its airspace


class FleetLearner(Descent):
    stage = "online"

    def __init__(
        self, algorithm: str, settings: Settings, seed: int, environment: Environment
    ) -> None:
        super().__init__()
        self._algorithm, self._recipe = algorithm, RECIPES[algorithm]
        self._settings, self._seed, self._environment = settings.marl, seed, environment
        self._chance = np.random.default_rng(seed)
        self.updates = self.episodes = 0
        self.device = training_device(seed)
        self.batch_of = Batcher(settings, environment.size_m, self.device)
        self.actor = ActorNetwork(settings.marl)
        self.averaged_actor = follower_of(self.actor)

    @property
    def _cooling(self) -> float:
        return self._settings.cooling_updates / (self._settings.cooling_updates + self.updates)

    def step(self) -> dict[str, float]:
        """Make one update, and return its losses."""
        losses = self._update()
        self.updates += 1
        # While it is young, the average forgets faster.
        rate = max(self._settings.averaging_rate, min(10 / self.updates, 1))
        self._follow("averaged_actor", "actor", rate)
        return losses

    def _update(self) -> dict[str, float]:
        raise NotImplementedError

    def _fly_round(self, spread: float) -> Round:
        chance = np.random.default_rng([self._seed, self.episodes])
        explorer = Explorer(self._weights(self.actor), self._recipe, spread, chance)
        self._environment.fly(explorer, chance)
        flown = explorer.finish()
        self.episodes += len(flown.successes)
        return flown

    def counts(self) -> dict[str, float]:
        return {"episodes": self.episodes}

    def weights(self) -> Weights:
        return self._weights(self.averaged_actor)

    def _weights(self, actor: nn.Module) -> Weights:
        about = {"observation_version": VERSION, "ego_centric": bool(self._settings.ego_centric)}
        about |= {"barrier": self._recipe.has_barrier, "seed": self._seed, "updates": self.updates}
        return Weights(KIND, as_arrays(actor.state_dict()), {"algorithm": self._algorithm, **about})

    def state(self) -> State:
        values = {"updates": self.updates, "episodes": self.episodes, "observation": VERSION}
        chance = {"chance": self._chance.bit_generator.state}
        return State(torch_arrays(self, self.optimisers), {**values, **chance})

    def restore(self, state: State) -> None:
        if state.values["observation"] != VERSION:
            raise InputError("the checkpoint is of another observation version; train anew")
        restore_torch(self, self.optimisers, state.arrays)
        self._chance.bit_generator.state = state.values["chance"]
        self.updates, self.episodes = state.values["updates"], state.values["episodes"]
