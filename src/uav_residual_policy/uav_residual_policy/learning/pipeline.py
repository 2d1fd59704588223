"""Algorithm 1: clone the demonstrations, learn from the bags, then learn from flights."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_core.plugins.weights import Weights
from uav_core.settings.learning import TrainingSettings
from uav_learning.training.checkpoints import State
from uav_learning.training.replay import Replay, sample
from uav_residual_policy.actor import KIND
from uav_residual_policy.exploration import Explorer
from uav_residual_policy.learning.networks import FULL_RANGE, ActorNetwork
from uav_residual_policy.learning.td3 import Td3
from uav_residual_policy.observation.layout import OWN, FeatureSet, columns
from uav_residual_policy.transitions import TRANSITION

# Flies a round of tasks, with a controller for each random stream, and returns its transitions.
Environment = Callable[[Callable[[Generator], Controller], Generator], Records]

_NEGLIGIBLE_WEIGHT = 1e-4


class ResidualLearner(Td3):
    """The residual policy's training: behaviour cloning, then offline and online TD3."""

    def __init__(
        self,
        settings: TrainingSettings,
        features: FeatureSet,
        seed: int,
        recorded: Records,
        environment: Environment | None,
        bound: float = FULL_RANGE,
    ) -> None:
        """Start from the `recorded` transitions of the demonstrations.

        Without an environment it stays offline. With `features.always`, it only clones.
        """
        super().__init__(settings, features.always, seed, FULL_RANGE if features.always else bound)
        self._features, self._recorded, self._environment = features, recorded, environment
        self._successful = recorded[recorded["successful"] == 1]
        self._replay = Replay(settings.replay, TRANSITION)

    def start_from(self, weights: Weights) -> None:
        """Give the actor and its copies these trained weights."""
        tensors = {name: torch.tensor(array) for name, array in weights.tensors.items()}
        if self._features.lateness and not weights.about.get("lateness"):
            for name in ("context.weight", "trunk_in.weight"):  # to them, it meant something else
                tensors[name][:, columns(OWN, "constraint")] = 0.0
        for actor in (self.actor, self.target_actor, self.averaged_actor):
            actor.load_state_dict(tensors)

    @property
    def _online_updates(self) -> int:
        """The number of updates since the online stage began; negative before that."""
        settings = self._settings
        online = self.updates - settings.cloning_updates - settings.offline_updates
        return online if self._environment else -1

    @property
    def stage(self) -> str:
        """The present stage of training: "cloning", "offline" or "online"."""
        if self._features.always or self.updates < self._settings.cloning_updates:
            return "cloning"
        return "offline" if self._online_updates < 0 else "online"

    def step(self) -> dict[str, float]:
        """Make one update, and return its losses."""
        settings, rng = self._settings, self.rng
        if self.stage == "cloning":
            losses = self.clone(sample(self._successful, settings.batch, rng))
        else:
            if self.stage == "online" and self._online_updates % settings.round_updates == 0:
                self._fly_round()
            losses = self._reinforce()
        self.updates += 1
        return losses

    def _fly_round(self) -> None:
        assert self._environment
        rng = np.random.default_rng([self.seed, self.updates])
        spread = self._settings.exploration * self.cooling
        explorer_of = partial(Explorer, self._weights(self.actor), spread)
        self._replay.add_newest(self._environment(explorer_of, rng))

    def _reinforce(self) -> dict[str, float]:
        settings, rng = self._settings, self.rng
        flown = round(settings.batch * (1 - settings.demonstration_share))
        batch = sample(self._recorded, settings.batch, rng)
        if flown and self._replay.added:
            batch[:flown] = sample(self._replay.held, flown, rng)
        losses = self.update_critics(batch)
        if self.updates % settings.actor_delay == 0:
            halvings = max(self._online_updates, 0) / settings.cloning_half_life
            weight = settings.cloning_weight * 0.5**halvings
            is_cloning = weight > _NEGLIGIBLE_WEIGHT
            shown = sample(self._successful, settings.batch, rng) if is_cloning else None
            losses |= self.update_actor(shown, weight)
        return losses

    def weights(self) -> Weights:
        """Return the average of the recent actors."""
        return self._weights(self.averaged_actor)

    def _weights(self, actor: ActorNetwork) -> Weights:
        return self.exported(actor, KIND, bound=actor.bound, **self._features._asdict())

    def state(self) -> State:
        """Add the replay to the learner's state."""
        return super().state() | self._replay.state()

    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned."""
        super().restore(state)
        self._replay.restore(state)
