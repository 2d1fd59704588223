"""The set encoder in torch, of which every actor and critic is made. `inference` explains it."""

from typing import Any

import torch
from torch import Tensor, nn

from uav_core.settings.learning import MarlSettings, TrainingSettings
from uav_learning.inference import Architecture


def summed(values: Tensor, owners: Tensor, count: int) -> Tensor:
    """Add up (members, k) values for each of `count` UAVs. `owners` names each member's UAV."""
    return values.new_zeros(count, values.shape[1]).index_add_(0, owners, values)


class SetEncoder(nn.Module):
    """A network over a UAV's own features and a set of neighbours of any size.

    `extra` gives the inputs and outputs of further layers, which a subclass has to apply itself.
    """

    head: nn.Linear

    def __init__(
        self,
        architecture: Architecture,
        settings: TrainingSettings | MarlSettings,
        **extra: tuple[int, int],
    ) -> None:
        super().__init__()
        self._member = architecture.member
        sizes = architecture.layer_sizes(settings.neighbour_width, settings.trunk_width)
        head = {"head": sizes.pop("head")}  # last, as checkpoints number the optimiser's moments
        for name, size in (sizes | extra | head).items():
            self.add_module(name, nn.Linear(*size))

    def layer(self, name: str, inputs: Tensor) -> Tensor:
        """Apply one linear layer, by its name."""
        layer: Any = self._modules[name]
        return nn.functional.linear(inputs, layer.weight, layer.bias)

    def encode(
        self, own: Tensor, members: Tensor, owners: Tensor, shift: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the (m, width) codes of all members, and the (n, outputs) of the head.

        `own` is (n, features) and `members` (m, features). `shift` adds to their first layer.
        """
        hidden = self.layer(f"{self._member}_in", members)
        hidden = hidden if shift is None else hidden.add_(shift)
        hidden = hidden.add_(self.layer("context", own).index_select(0, owners)).relu_()
        codes = self.layer(f"{self._member}_out", hidden).relu_()
        hidden = self.layer("trunk_in", torch.cat([own, summed(codes, owners, len(own))], 1))
        return codes, self.layer("head", self.layer("trunk_out", hidden.relu_()).relu_())
