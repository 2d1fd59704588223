"""The updates: behaviour cloning (eq. 31), and TD3 on the fused action (eq. 34 to 39).

With one critic, no delay and no smoothing, this is DDPG.
"""

import copy

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from uav_core.arrays import Records
from uav_core.settings import TrainingSettings
from uav_residual_policy.learning.networks import ActorNetwork, CriticInputs, CriticNetwork, Sights

_SMOOTHING_CUT = 2.5
_SATURATION_WEIGHT = 0.01


class Td3(nn.Module):
    def __init__(self, settings: TrainingSettings, is_whole: bool, device: torch.device) -> None:
        super().__init__()
        self._settings, self._device = settings, device
        self.actor = ActorNetwork(settings, is_whole)
        self.critics = nn.ModuleList(CriticNetwork(settings) for _ in range(settings.critics))
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.averaged_actor = copy.deepcopy(self.target_actor)
        self.to(device)
        self.optimisers = {
            name: torch.optim.Adam(network.parameters(), fused=True)
            for name, network in (("actor", self.actor), ("critics", self.critics))
        }
        self._tensors: dict[str, list[Tensor]] = {
            name: list(child.parameters()) for name, child in self.named_children()
        }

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
            noise = chance.standard_normal((len(batch), 3), np.float32)
            noise = noise.clip(-_SMOOTHING_CUT, _SMOOTHING_CUT) * self._settings.smoothing
            action = self.target_actor(after)[0] + torch.as_tensor(noise, device=self._device)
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

    def _descend(self, network: str, loss: Tensor, rate: float) -> None:
        if not loss.isfinite():
            return
        optimiser = self.optimisers[network]
        optimiser.param_groups[0]["lr"] = rate
        gradients = torch.autograd.grad(loss, self._tensors[network])
        for tensor, gradient in zip(self._tensors[network], gradients, strict=True):
            tensor.grad = gradient
        optimiser.step()

    @torch.no_grad()
    def _follow(self, follower: str, leader: str, rate: float) -> None:
        torch._foreach_lerp_(self._tensors[follower], self._tensors[leader], rate)
