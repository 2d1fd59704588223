"""The updates: behaviour cloning (eq. 31), and TD3 on the fused action (eq. 34 to 39).

With one critic, no delay and no smoothing, this is DDPG.
"""

import torch
from numpy.random import Generator
from torch import Tensor, nn

from uav_core.arrays import Records
from uav_core.learning_settings import TrainingSettings
from uav_residual_policy.learning.descent import Descent, follower_of, smoothed
from uav_residual_policy.learning.networks import ActorNetwork, CriticInputs, CriticNetwork, Sights

_SATURATION_WEIGHT = 0.01


class Td3(Descent):
    def __init__(self, settings: TrainingSettings, is_whole: bool, device: torch.device) -> None:
        super().__init__()
        self._settings = settings
        self.actor = ActorNetwork(settings, is_whole)
        self.critics = nn.ModuleList(CriticNetwork(settings) for _ in range(settings.critics))
        self.target_actor, self.target_critics = follower_of(self.actor), follower_of(self.critics)
        self.averaged_actor = follower_of(self.actor)
        self._prepare(device, "actor", "critics")

    def clone(self, demonstrations: Records, cooling: float) -> dict[str, float]:
        loss = self._cloning_loss(demonstrations)
        self._descend("actor", loss, self._settings.critic_rate * cooling)
        self._follow("target_actor", "actor", self._settings.target_rate)
        self._follow("averaged_actor", "actor", self._settings.target_rate)
        return {"cloning": loss.item()}

    def update_critics(self, batch: Records, cooling: float, chance: Generator) -> dict[str, float]:
        reward, discount, shielded = (
            self._column(batch, n) for n in ("reward", "discount", "shielded")
        )
        with torch.no_grad():
            after = Sights.of(batch["next_sight"], self._device)
            action = smoothed(self.target_actor(after)[0], self._settings.smoothing, chance)
            inputs = CriticInputs.of(after, after.limited(action), shielded)
            value = torch.stack([critic(inputs) for critic in self.target_critics]).amin(0)
            target = reward + discount * value
        seen = Sights.of(batch["sight"], self._device)
        inputs = CriticInputs.of(seen, self._column(batch, "action"), shielded)
        errors = torch.stack([critic(inputs) for critic in self.critics]) - target
        loss = errors.square().mean(1).sum()
        self._descend("critics", loss, self._settings.critic_rate * cooling)
        return {"critic": loss.item()}

    def update_actor(
        self, batch: Records, demonstrations: Records | None, cloning_weight: float, cooling: float
    ) -> dict[str, float]:
        seen = Sights.of(batch["sight"], self._device)
        action, saturation = self.actor(seen)
        value = self.critics[0](
            CriticInputs.of(seen, action, self._column(batch, "shielded"))
        ).mean()
        loss = _SATURATION_WEIGHT * saturation - value
        if demonstrations is not None:
            loss = loss + cloning_weight * self._cloning_loss(demonstrations)
        self._descend("actor", loss, self._settings.actor_rate * cooling)
        self._follow("target_actor", "actor", self._settings.target_rate)
        self._follow("target_critics", "critics", self._settings.target_rate)
        self._follow("averaged_actor", "actor", self._settings.averaging_rate)
        return {"actor": loss.item()}

    def _cloning_loss(self, demonstrations: Records) -> Tensor:
        """The reference is in both actions, so this is the error in the residual."""
        action, saturation = self.actor(Sights.of(demonstrations["sight"], self._device))
        error = nn.functional.mse_loss(action, self._column(demonstrations, "flown_action"))
        loss: Tensor = error + _SATURATION_WEIGHT * saturation
        return loss

    def _column(self, batch: Records, name: str) -> Tensor:
        return torch.as_tensor(batch[name].copy(), device=self._device)
