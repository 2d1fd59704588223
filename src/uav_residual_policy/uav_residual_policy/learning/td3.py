"""The updates: behaviour cloning (eq. 31), and TD3 on the fused action (eq. 34 to 39).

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
    ActorNetwork,
    ObservationBatch,
    critic_values,
)
from uav_residual_policy.observation.layout import VERSION


class Td3(Learner):
    """An actor, its critics and their target copies. Batches are arrays of TRANSITION."""

    observation_version = VERSION

    def __init__(self, settings: TrainingSettings, is_whole: bool, seed: int) -> None:
        super().__init__(seed, settings.cooling_updates)
        self._settings = settings
        self.actor = ActorNetwork(settings, is_whole)
        self.critics = nn.ModuleList(SetEncoder(CRITIC, settings) for _ in range(settings.critics))
        self.target_actor, self.target_critics = target_copy(self.actor), target_copy(self.critics)
        self.averaged_actor = target_copy(self.actor)
        self.prepare("actor", "critics")

    def clone(self, demonstrations: Records) -> dict[str, float]:
        """Move the actor towards the demonstrated actions, and return the loss."""
        loss = self.descend("actor", self._cloning_loss(demonstrations), self._settings.critic_rate)
        self.follow("target_actor", "actor", self._settings.target_rate)
        self.follow("averaged_actor", "actor", self._settings.target_rate)
        return {"cloning": loss}

    @torch.no_grad()
    def td_target(self, batch: Records) -> Tensor:
        """Return the (n,) TD3 target: the reward, plus the discounted lower of the next values."""
        after = ObservationBatch.of(batch["next_observation"], self.device)
        action = after.limited(self.smoothed(self.target_actor(after)[0], self._settings.smoothing))
        value = critic_values(self.target_critics, after, action, self._column(batch, "shielded"))
        return self._column(batch, "reward") + self._column(batch, "discount") * value.amin(0)

    def update_critics(self, batch: Records) -> dict[str, float]:
        """Move the critics towards the target, and return the sum of their squared errors."""
        seen, shielded = (
            ObservationBatch.of(batch["observation"], self.device),
            self._column(batch, "shielded"),
        )
        self._last_states = seen, shielded
        values = critic_values(self.critics, seen, self._column(batch, "action"), shielded)
        loss = (values - self.td_target(batch)).square().mean(1).sum()
        return {"critic": self.descend("critics", loss, self._settings.critic_rate)}

    def update_actor(self, demonstrations: Records | None, weight: float) -> dict[str, float]:
        """Climb the first critic in the states of its last update, and clone with this weight."""
        (seen, shielded), settings = self._last_states, self._settings
        actions, saturation = self.actor(seen)
        value = critic_values([self.critics[0]], seen, actions, shielded).mean()
        loss = SATURATION_WEIGHT * saturation - value
        if demonstrations is not None:
            loss = loss + weight * self._cloning_loss(demonstrations)
        losses = {"actor": self.descend("actor", loss, settings.actor_rate)}
        self.follow("target_actor", "actor", settings.target_rate)
        self.follow("target_critics", "critics", settings.target_rate)
        self.follow("averaged_actor", "actor", settings.averaging_rate)
        return losses

    def _cloning_loss(self, demonstrations: Records) -> Tensor:
        """The reference is in both actions, so the error is that of the residual."""
        actions, saturation = self.actor(
            ObservationBatch.of(demonstrations["observation"], self.device)
        )
        error = nn.functional.mse_loss(actions, self._column(demonstrations, "flown_action"))
        return error + SATURATION_WEIGHT * saturation

    def _column(self, batch: Records, name: str) -> Tensor:
        return torch.as_tensor(batch[name].copy(), device=self.device)
