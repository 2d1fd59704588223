"""What all sets of networks share: a step of Adam, and copies that follow the trained ones."""

import copy
import math
from typing import TypeVar

import numpy as np
import torch
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)

_SMOOTHING_CUT = 2.5


def smoothed(actions: Tensor, spread: float, chance: Generator) -> Tensor:
    """Add TD3's clipped noise to target actions."""
    noise = chance.standard_normal(actions.shape, np.float32).clip(-_SMOOTHING_CUT, _SMOOTHING_CUT)
    return actions + torch.as_tensor(noise * spread, device=actions.device)


def follower_of(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


def training_device(seed: int) -> torch.device:
    """Seed torch, and return where it is to learn."""
    torch.set_num_threads(1)  # networks this small gain nothing from more
    threadpool_limits(1, "blas")
    torch.manual_seed(seed)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Descent(nn.Module):
    """Its children are the networks, which the methods take by name."""

    def _prepare(self, device: torch.device, *trained: str) -> None:
        self._device = device
        self.to(device)
        self._tensors: dict[str, list[Tensor]] = {
            name: list(child.parameters()) for name, child in self.named_children()
        }
        self.optimisers = {n: torch.optim.Adam(self._tensors[n], fused=True) for n in trained}

    def _descend(self, network: str, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._tensors[network])
        for tensor, gradient in zip(self._tensors[network], gradients, strict=True):
            tensor.grad = gradient
        self._step(network, loss.item(), rate)

    def _step(self, network: str, loss: float, rate: float) -> None:
        """Follow the gradients that the network holds, unless their loss is not finite."""
        if math.isfinite(loss):
            self.optimisers[network].param_groups[0]["lr"] = rate
            self.optimisers[network].step()

    @torch.no_grad()
    def _follow(self, follower: str, leader: str, rate: float) -> None:
        torch._foreach_lerp_(self._tensors[follower], self._tensors[leader], rate)
