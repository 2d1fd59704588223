"""The actor and the critic.

Both read each threat with the same two layers and sum the codes, so any number of neighbours
fits. The actor proposes an action of its own, made of a push away from each threat and a free
part, and a gate moves the reference action towards it. That move is the residual.

On a CPU, `backprop` and `ends` work out the same functions and their gradients; a test holds them
to these.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uav_core.arrays import Records
from uav_core.learning_settings import TrainingSettings
from uav_residual_policy.observation.layout import MOST_THREATS, OWN, OWN_INPUTS, THREAT, columns
from uav_residual_policy.sizes import layer_sizes

SATURATED = 2.5  # beyond this, tanh and the gate pass almost no gradient
OWN_AXES = ("velocity", "wall_direction", "tip_wall_direction")
THREAT_AXES = ("offset", "relative_velocity", "miss_direction", "claim_direction")


class Sights(NamedTuple):
    """A batch of observations, with all its threats in one list."""

    own: Tensor
    threats: Tensor
    owners: Tensor  # each threat's place in the batch

    @classmethod
    def of(cls, sights: Records, device: torch.device) -> "Sights":
        owners, places = np.nonzero(np.arange(MOST_THREATS) < sights["count"][:, None])
        own, threats = np.ascontiguousarray(sights["own"]), sights["threats"][owners, places]
        own_t, threats_t, owners_t = (
            torch.as_tensor(a, device=device) for a in (own, threats, owners)
        )
        return cls(own_t.float(), threats_t.float(), owners_t)

    def feature(self, name: str) -> Tensor:
        return self.own[:, columns(OWN, name)]

    def threat_feature(self, name: str) -> Tensor:
        return self.threats[:, columns(THREAT, name)]

    def turned(self, vectors: Tensor) -> Tensor:
        """Turn from the map frame into the body frame, or back."""
        (cos, sin), (x, y, z) = self.feature("heading").unbind(1), vectors.unbind(1)
        return torch.stack([x * cos + y * sin, x * sin - y * cos, z], 1)

    def summed(self, values: Tensor) -> Tensor:
        """Add up, for each UAV, the values of its threats."""
        return values.new_zeros(len(self.own), values.shape[1]).index_add_(0, self.owners, values)

    def limited(self, actions: Tensor) -> Tensor:
        lowest, highest = self.feature("climb_limits").chunk(2, 1)
        return torch.cat([actions[:, :2].clamp(-1, 1), actions[:, 2:].clamp(lowest, highest)], 1)


class Network(nn.Module):
    def __init__(self, settings: TrainingSettings, more_own: int = 0, more_threat: int = 0) -> None:
        super().__init__()
        sizes = layer_sizes(settings.neighbour_width, settings.trunk_width)

        def layer(name: str, more_inputs: int = 0) -> nn.Linear:
            return nn.Linear(sizes[name][0] + more_inputs, sizes[name][1])

        self.context, self.threat_in = layer("context", more_own), layer("threat_in", more_threat)
        self.threat_out = layer("threat_out")
        self.trunk_in, self.trunk_out = layer("trunk_in", more_own), layer("trunk_out")

    def _read(self, seen: Sights, own: Tensor, threats: Tensor) -> tuple[Tensor, Tensor]:
        """Return each threat's code, and each UAV's."""
        hidden = (self.threat_in(threats) + self.context(own).index_select(0, seen.owners)).relu_()
        codes = self.threat_out(hidden).relu_()
        joined = torch.cat([own, seen.summed(codes)], 1)
        return codes, self.trunk_out(self.trunk_in(joined).relu_()).relu_()


class ActorNetwork(Network):
    def __init__(self, settings: TrainingSettings, is_whole: bool) -> None:
        """A whole actor has no gate: it flies alone, without the reference action."""
        super().__init__(settings)
        sizes = layer_sizes(settings.neighbour_width, settings.trunk_width)
        self.pushes, self.head = nn.Linear(*sizes["pushes"]), nn.Linear(*sizes["head"])
        self.is_whole = is_whole

    def forward(self, seen: Sights) -> tuple[Tensor, Tensor]:
        """Return the fused actions in the map frame, and a loss that keeps them from saturating."""
        codes, summary = self._read(seen, seen.own[:, :OWN_INPUTS], seen.threats)
        from_miss, from_claim = self.pushes(codes).chunk(2, 1)
        pushes = from_miss * seen.threat_feature("miss_direction")
        pushes = pushes + from_claim * seen.threat_feature("claim_direction")
        free, gate = self.head(summary).split([3, 1], 1)
        drive = seen.turned(free - seen.summed(pushes))
        level, climb = torch.split(drive.tanh(), [2, 1], 1)
        lowest, highest = seen.feature("climb_limits").chunk(2, 1)
        actions = torch.cat([level, torch.lerp(lowest, highest, (climb + 1) / 2)], 1)
        if not self.is_whole:
            actions = torch.lerp(
                seen.turned(seen.feature("reference_action")), actions, gate.sigmoid()
            )
        saturation = (torch.cat([drive, gate / 2], 1).abs() - SATURATED).relu().square().mean()
        return actions, saturation


class CriticNetwork(Network):
    """Values a fused action (eq. 34 and 35). Only it knows whether the shield is on."""

    def __init__(self, settings: TrainingSettings) -> None:
        super().__init__(settings, 7 + len(OWN_AXES), len(THREAT_AXES))
        self.head = nn.Linear(settings.trunk_width, 1)

    def forward(self, inputs: "CriticInputs") -> Tensor:
        value: Tensor = self.head(self._read(*inputs)[1])
        return value.squeeze(1)


class CriticInputs(NamedTuple):
    seen: Sights
    own: Tensor
    threats: Tensor

    @classmethod
    def of(cls, seen: Sights, actions: Tensor, shielded: Tensor) -> "CriticInputs":
        """Add the action's part along each direction that matters, which layers learn slowly."""
        action = seen.turned(actions)
        own_axes = torch.stack([seen.feature(name) for name in OWN_AXES], 1)
        threat_axes = torch.stack([seen.threat_feature(name) for name in THREAT_AXES], 1)
        residual = action - seen.feature("reference_action")
        along_own = (own_axes * action[:, None]).sum(2)
        along_threats = (threat_axes * action.index_select(0, seen.owners)[:, None]).sum(2)
        own = [seen.own[:, :OWN_INPUTS], action, residual, along_own, shielded[:, None]]
        return cls(seen, torch.cat(own, 1), torch.cat([seen.threats, along_threats], 1))
