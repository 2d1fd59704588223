"""The gradient updates: behaviour cloning, and TD3 on the fused action.

With one critic, no delay and no smoothing, this is DDPG.
"""

import torch
from torch import Tensor, nn

from uav_core.arrays import Records
from uav_core.settings.learning import TrainingSettings
from uav_learning.training.learner import SATURATION_WEIGHT, Learner, target_copy
from uav_learning.training.set_encoder import SetEncoder
from uav_residual_policy.learning.networks import (
    CRITIC,
    FULL_RANGE,
    ActorNetwork,
    ObservationBatch,
    critic_values,
)
from uav_residual_policy.observation.layout import VERSION


class Td3(Learner):
    """An actor, its critics and their target copies. Batches are arrays of TRANSITION."""

    observation_version = VERSION

    def __init__(
        self,
        settings: TrainingSettings,
        replaces_tracker: bool,
        seed: int,
        bound: float = FULL_RANGE,
    ) -> None:
        super().__init__(seed, settings.cooling_updates)
        self._settings = settings
        self.actor = ActorNetwork(settings, replaces_tracker, bound)
        self.critics = nn.ModuleList(SetEncoder(CRITIC, settings) for _ in range(settings.critics))
        self.target_actor, self.target_critics = target_copy(self.actor), target_copy(self.critics)
        self.averaged_actor = target_copy(self.actor)
        self.prepare("actor", "critics")

    def clone(self, demonstrations: Records) -> dict[str, float]:
        """Move the actor towards the demonstrated actions, and return the loss."""
        loss = self.optimise(
            "actor", self._cloning_loss(demonstrations), self._settings.critic_rate
        )
        self.soft_update("target_actor", "actor", self._settings.target_rate)
        self.soft_update("averaged_actor", "actor", self._settings.target_rate)
        return {"cloning": loss}

    @torch.no_grad()
    def td_target(self, batch: Records) -> Tensor:
        """Return the (n,) TD3 target: the reward plus the discounted lower next value (eq. 37).

        The next action is the target actor's fused one (eq. 36), with the smoothing noise and the
        clip that the paper omits. The reward and the discount span a transition of several steps.
        """
        after = ObservationBatch.of(batch["next_observation"], self.device)
        action = self.smoothed(self.target_actor(after)[0], self._settings.smoothing)
        action = after.bounded(after.limited(action), self.actor.bound)
        value = critic_values(self.target_critics, after, action, self._column(batch, "shielded"))
        return self._column(batch, "reward") + self._column(batch, "discount") * value.amin(0)

    def update_critics(self, batch: Records) -> dict[str, float]:
        """Take a step on the critics' summed squared TD errors (eq. 38), and return that loss."""
        seen = ObservationBatch.of(batch["observation"], self.device)
        shielded = self._column(batch, "shielded")
        self._last_states = seen, shielded
        values = critic_values(self.critics, seen, self._column(batch, "action"), shielded)
        loss = (values - self.td_target(batch)).square().mean(1).sum()
        return {"critic": self.optimise("critics", loss, self._settings.critic_rate)}

    def update_actor(self, demonstrations: Records | None, weight: float) -> dict[str, float]:
        """Take a step on the actor's loss (eq. 39), move the targets, and return the loss.

        The loss is minus the first critic's value in the states of its last update, plus `weight`
        times the cloning loss. A small term against saturation is added to the paper's.
        """
        (seen, shielded), settings = self._last_states, self._settings
        actions, saturation = self.actor(seen)
        value = critic_values([self.critics[0]], seen, actions, shielded).mean()
        loss = SATURATION_WEIGHT * saturation - value
        if demonstrations is not None:
            loss = loss + weight * self._cloning_loss(demonstrations)
        losses = {"actor": self.optimise("actor", loss, settings.actor_rate)}
        self.soft_update("target_actor", "actor", settings.target_rate)
        self.soft_update("target_critics", "critics", settings.target_rate)
        self.soft_update("averaged_actor", "actor", settings.averaging_rate)
        return losses

    def _cloning_loss(self, demonstrations: Records) -> Tensor:
        """Return the behaviour-cloning loss (eq. 31), against the action that was flown.

        The reference is in both actions, so the error is that of the residual. The paper clones the
        reference action itself.
        """
        actions, saturation = self.actor(
            ObservationBatch.of(demonstrations["observation"], self.device)
        )
        error = nn.functional.mse_loss(actions, self._column(demonstrations, "flown_action"))
        return error + SATURATION_WEIGHT * saturation

    def _column(self, batch: Records, name: str) -> Tensor:
        return torch.as_tensor(batch[name].copy(), device=self.device)
