"""Algorithm 1: clone the demonstrations, learn from the bags, then learn from flights.

Every schedule follows the count of updates, never the clock, so that a seed repeats.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_core.errors import InputError
from uav_core.learning_settings import TrainingSettings
from uav_core.weights import Weights
from uav_residual_policy.actor import KIND
from uav_residual_policy.exploration import Explorer
from uav_residual_policy.learning.checkpoints import State, as_arrays, restore_torch, torch_arrays
from uav_residual_policy.learning.descent import training_device
from uav_residual_policy.learning.replay import Replay, sample
from uav_residual_policy.learning.td3 import Td3
from uav_residual_policy.observation.layout import VERSION, Senses
from uav_residual_policy.transitions import TRANSITION

# Flies a round of tasks, with a controller for each random stream, and returns its transitions.
Environment = Callable[[Callable[[Generator], Controller], Generator], Records]

_NEGLIGIBLE_WEIGHT = 1e-4


class ResidualLearner:
    def __init__(
        self,
        settings: TrainingSettings,
        senses: Senses,
        seed: int,
        recorded: Records,
        environment: Environment | None,
    ) -> None:
        """Without an environment it stays on the bags. With `senses.always`, it only clones."""
        self._settings, self._senses, self._seed = settings, senses, seed
        self._recorded, self._environment = recorded, environment
        self._successful = recorded[recorded["successful"] == 1]
        self._replay = Replay(settings.replay, TRANSITION)
        self._chance = np.random.default_rng(seed)
        self.updates = 0
        self.device = training_device(seed)
        self._td3 = Td3(settings, senses.always, self.device)

    @property
    def _online_updates(self) -> int:
        """Negative until the flights begin."""
        settings = self._settings
        online = self.updates - settings.cloning_updates - settings.offline_updates
        return online if self._environment else -1

    @property
    def stage(self) -> str:
        if self._senses.always or self.updates < self._settings.cloning_updates:
            return "cloning"
        return "offline" if self._online_updates < 0 else "online"

    def step(self) -> dict[str, float]:
        """Make one update, and return its losses."""
        settings, chance = self._settings, self._chance
        cooling = settings.cooling_updates / (settings.cooling_updates + self.updates)
        if self.stage == "cloning":
            losses = self._td3.clone(sample(self._successful, settings.batch, chance), cooling)
        else:
            if self.stage == "online" and self._online_updates % settings.round_updates == 0:
                self._fly_round(cooling)
            losses = self._reinforce(cooling)
        self.updates += 1
        return losses

    def _fly_round(self, cooling: float) -> None:
        assert self._environment
        chance = np.random.default_rng([self._seed, self.updates])
        spread = self._settings.exploration * cooling
        explorer_of = partial(Explorer, self._weights(self._td3.actor), spread)
        self._replay.add_newest(self._environment(explorer_of, chance))

    def _reinforce(self, cooling: float) -> dict[str, float]:
        settings, chance = self._settings, self._chance
        flown = round(settings.batch * (1 - settings.demonstration_share)) * bool(
            self._replay.added
        )
        batch = sample(self._recorded, settings.batch, chance)
        if flown:
            batch[:flown] = sample(self._replay.held, flown, chance)
        losses = self._td3.update_critics(batch, cooling, chance)
        if self.updates % settings.actor_delay == 0:
            halvings = max(self._online_updates, 0) / settings.cloning_half_life
            weight = settings.cloning_weight * 0.5**halvings
            is_cloning = weight > _NEGLIGIBLE_WEIGHT
            shown = sample(self._successful, settings.batch, chance) if is_cloning else None
            losses |= self._td3.update_actor(shown, weight, cooling)
        return losses

    def weights(self) -> Weights:
        return self._weights(self._td3.averaged_actor)

    def _weights(self, actor: torch.nn.Module) -> Weights:
        about = {"observation_version": VERSION, **self._senses._asdict()}
        about |= {"seed": self._seed, "updates": self.updates}
        return Weights(KIND, as_arrays(actor.state_dict()), about)

    def state(self) -> State:
        arrays = torch_arrays(self._td3, self._td3.optimisers)
        values = {"updates": self.updates, "added": self._replay.added, "observation": VERSION}
        return State(
            arrays | {"replay": self._replay.held.view(np.uint8)},
            values | {"chance": self._chance.bit_generator.state},
        )

    def restore(self, state: State) -> None:
        if state.values["observation"] != VERSION:
            raise InputError("the checkpoint is of another observation version; train anew")
        restore_torch(self._td3, self._td3.optimisers, state.arrays)
        self._replay.restore(state.arrays["replay"].view(TRANSITION), state.values["added"])
        self._chance.bit_generator.state = state.values["chance"]
        self.updates = state.values["updates"]
