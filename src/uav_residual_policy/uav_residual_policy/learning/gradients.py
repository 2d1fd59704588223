"""The losses of TD3 and of cloning, with their gradients by autograd. It runs on any device."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from uav_residual_policy.learning.networks import ActorNetwork, CriticInputs, Sights

SATURATION_WEIGHT = 0.01


class Networks(NamedTuple):
    actor: ActorNetwork
    critics: nn.ModuleList
    target_actor: ActorNetwork
    target_critics: nn.ModuleList


class Judged(NamedTuple):
    """States in which the first critic judges the actor."""

    seen: Sights
    shielded: Tensor


class Shown(NamedTuple):
    """Demonstrations. The reference is in both actions, so the error is that of the residual."""

    seen: Sights
    actions: Tensor
    weight: float


class Gradients:
    """Each `fit` returns a loss, and leaves its gradients in the network."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks

    @torch.no_grad()
    def target_actions(self, seen: Sights) -> Tensor:
        actions: Tensor = self._networks.target_actor(seen)[0]
        return actions

    @torch.no_grad()
    def target_values(self, seen: Sights, actions: Tensor, shielded: Tensor) -> Tensor:
        """Return a row for each critic."""
        inputs = CriticInputs.of(seen, actions, shielded)
        return torch.stack([critic(inputs) for critic in self._networks.target_critics])

    def fit_critics(self, seen: Sights, actions: Tensor, shielded: Tensor, target: Tensor) -> float:
        inputs, critics = CriticInputs.of(seen, actions, shielded), self._networks.critics
        errors = torch.stack([critic(inputs) for critic in critics]) - target
        return _backward(errors.square().mean(1).sum(), critics)

    def fit_actor(self, judged: Judged | None, shown: Shown | None) -> float:
        actor, losses = self._networks.actor, []
        if judged:
            actions, saturation = actor(judged.seen)
            value = self._networks.critics[0](
                CriticInputs.of(judged.seen, actions, judged.shielded)
            )
            losses.append(SATURATION_WEIGHT * saturation - value.mean())
        if shown:
            actions, saturation = actor(shown.seen)
            error = nn.functional.mse_loss(actions, shown.actions)
            losses.append(shown.weight * (error + SATURATION_WEIGHT * saturation))
        return _backward(torch.stack(losses).sum(), actor)


def _backward(loss: Tensor, network: nn.Module) -> float:
    network.zero_grad()
    torch.autograd.backward(loss, inputs=list(network.parameters()))
    return loss.item()
