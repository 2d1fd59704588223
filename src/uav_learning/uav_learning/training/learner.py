"""The base of every learner: Adam, target networks, learning-rate decay and checkpoints.

Every schedule follows the count of updates, never the clock, so that a seed repeats.
"""

import copy
import math
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from uav_core.arrays import Records
from uav_core.plugins.weights import Weights
from uav_core.support.errors import InputError
from uav_learning.training.checkpoints import State

Network = TypeVar("Network", bound=nn.Module)

SATURATION_WEIGHT = 0.01  # of the loss that keeps an actor's outputs out of their flat ends
_SMOOTHING_CUT = 2.5


def target_copy(network: Network) -> Network:
    """Return a copy that gets no gradients, for `Learner.follow` to move."""
    return copy.deepcopy(network).requires_grad_(False)


def _as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Records]:
    return {name: np.array(tensor.detach().cpu().numpy()) for name, tensor in tensors.items()}


class Learner(nn.Module):
    """The base class of the learners: it holds their networks, optimisers and random state.

    A subclass makes its networks as attributes, and then calls `prepare`.

    The methods take networks by the names of those attributes.
    """

    observation_version: ClassVar[int]

    def __init__(self, seed: int, cooling_updates: int) -> None:
        super().__init__()
        torch.set_num_threads(1)  # networks this small gain nothing from more
        threadpool_limits(1, "blas")
        torch.manual_seed(seed)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.seed, self.rng, self.updates = seed, np.random.default_rng(seed), 0
        self._cooling_updates = cooling_updates

    @property
    def stage(self) -> str:
        """The name of the present stage of training, for the progress bar."""
        return "online"

    @property
    def cooling(self) -> float:
        """The factor on learning rates and noise: 1 at first, a half after `cooling_updates`."""
        return self._cooling_updates / (self._cooling_updates + self.updates)

    def step(self) -> dict[str, float]:
        """Make one update, and return its losses."""
        raise NotImplementedError

    def weights(self) -> Weights:
        """Return the policy as it would be flown now."""
        raise NotImplementedError

    def prepare(self, *trained: str) -> None:
        """Move the networks to the device, and give an optimiser to each of these."""
        self.to(self.device)
        self._tensors: Any = {name: [*own.parameters()] for name, own in self.named_children()}
        self.optimisers = {n: torch.optim.Adam(self._tensors[n], fused=True) for n in trained}

    def optimise(self, network: str, loss: Tensor, rate: float) -> float:
        """Take one Adam step on a network, at the decayed rate, and return the loss.

        A loss that is not finite is returned without a step.
        """
        if math.isfinite(value := loss.item()):
            self.optimisers[network].zero_grad()
            torch.autograd.backward(loss, inputs=self._tensors[network])
            self.optimisers[network].param_groups[0]["lr"] = rate * self.cooling
            self.optimisers[network].step()
        return value

    @torch.no_grad()
    def soft_update(self, follower: str, leader: str, rate: float) -> None:
        """Move a `target_copy` a share of the way to its network (Polyak averaging)."""
        torch._foreach_lerp_(self._tensors[follower], self._tensors[leader], rate)

    def smoothed(self, actions: Tensor, spread: float) -> Tensor:
        """Add clipped noise to target actions: TD3's target policy smoothing."""
        noise = self.rng.standard_normal(actions.shape, np.float32)
        noise = noise.clip(-_SMOOTHING_CUT, _SMOOTHING_CUT) * spread
        return actions + torch.as_tensor(noise, device=self.device)

    def exported(self, actor: nn.Module, kind: str, **about: Any) -> Weights:
        """Return an actor as weights of a kind, with `about` in their metadata."""
        about |= {"observation_version": self.observation_version, "seed": self.seed}
        return Weights(kind, _as_arrays(actor.state_dict()), about | {"updates": self.updates})

    def network_state(self) -> State:
        """Return a copy of all networks, and of their optimisers' moments."""
        moments = {
            f"optimiser/{name}/{index}/{key}": tensor
            for name, optimiser in self.optimisers.items()
            for index, own in optimiser.state_dict()["state"].items()
            for key, tensor in own.items()
        }
        return _as_arrays(self.state_dict() | moments)

    def restore_networks(self, state: State) -> None:
        """Load the networks and their optimisers' moments from a `network_state`."""
        self.load_state_dict({name: torch.tensor(state[name]) for name in self.state_dict()})
        for name, optimiser in self.optimisers.items():
            stored = optimiser.state_dict()
            for path in (path for path in state if path.startswith(f"optimiser/{name}/")):
                index, key = path.split("/")[2:]
                stored["state"].setdefault(int(index), {})[key] = torch.tensor(state[path])
            optimiser.load_state_dict(stored)

    def state(self) -> State:
        """Return all that a training needs to carry on exactly."""
        values = {"updates": self.updates, "observation": self.observation_version}
        return self.network_state() | values | {"chance": self.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned, to resume the training."""
        if state["observation"] != self.observation_version:
            raise InputError("the checkpoint is of another observation version; train anew")
        self.restore_networks(state)
        self.rng.bit_generator.state, self.updates = state["chance"], state["updates"]
