"""The actor and the critic.

Both read each threat with the same two layers and sum the codes, so any number of neighbours
fits. The actor proposes an action of its own, made of a push away from each threat and a free
part, and a gate moves the reference action towards it. That move is the residual.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uav_core.arrays import Records
from uav_core.settings.learning import TrainingSettings
from uav_learning.inference import Architecture
from uav_learning.training.set_encoder import SetEncoder, summed
from uav_residual_policy.actor import ARCHITECTURE, PUSH_AXES
from uav_residual_policy.observation.layout import (
    MOST_THREATS,
    OWN,
    OWN_INPUTS,
    THREAT,
    THREAT_WIDTH,
    columns,
)

SATURATED = 2.5  # beyond this, tanh and the gate pass almost no gradient
FULL_RANGE = 2.0  # of an action on one axis; a residual with this bound is free
OWN_AXES = ("velocity", "wall_direction", "tip_wall_direction")
THREAT_AXES = ("offset", "relative_velocity", "miss_direction", "claim_direction")
# A critic also reads the action, the residual and whether the shield is on: 7 numbers.
CRITIC = Architecture("threat", OWN_INPUTS + 7 + len(OWN_AXES), THREAT_WIDTH + len(THREAT_AXES), 1)


class ObservationBatch(NamedTuple):
    """A batch of observations, with all its threats in one list."""

    own: Tensor
    threats: Tensor
    owners: Tensor  # each threat's place in the batch

    @classmethod
    def of(cls, observed: Records, device: torch.device) -> "ObservationBatch":
        """Turn STORED_OBSERVATION records into tensors on a device."""
        owners, places = np.nonzero(np.arange(MOST_THREATS) < observed["count"][:, None])
        own, threats = np.ascontiguousarray(observed["own"]), observed["threats"][owners, places]
        own_t, threats_t, owners_t = (
            torch.as_tensor(a, device=device) for a in (own, threats, owners)
        )
        return cls(own_t.float(), threats_t.float(), owners_t)

    def feature(self, name: str) -> Tensor:
        """Return the (n, width) columns of one of the UAVs' own features, by its name in OWN."""
        return self.own[:, columns(OWN, name)]

    def threat_feature(self, name: str) -> Tensor:
        """Return the (threats, width) columns of one feature, by its name in THREAT."""
        return self.threats[:, columns(THREAT, name)]

    def turned(self, vectors: Tensor) -> Tensor:
        """Turn (n, 3) vectors from the map frame into the body frame, or back."""
        (cos, sin), (x, y, z) = self.feature("heading").unbind(1), vectors.unbind(1)
        return torch.stack([x * cos + y * sin, x * sin - y * cos, z], 1)

    def limited(self, actions: Tensor) -> Tensor:
        """Clip (n, 3) actions to ±1 horizontally, and to each UAV's climb limits vertically."""
        lowest, highest = self.feature("climb_limits").chunk(2, 1)
        return torch.cat([actions[:, :2].clamp(-1, 1), actions[:, 2:].clamp(lowest, highest)], 1)

    def bounded(self, actions: Tensor, bound: float) -> Tensor:
        """Clip (n, 3) actions to within a bound of the reference action on each axis (eq. 32)."""
        if bound >= FULL_RANGE:
            return actions
        reference = self.turned(self.feature("reference_action"))
        return actions.clamp(reference - bound, reference + bound)


class ActorNetwork(SetEncoder):
    """The residual policy's actor. With `replaces_tracker` it has no gate."""

    def __init__(
        self, settings: TrainingSettings, replaces_tracker: bool, bound: float = FULL_RANGE
    ) -> None:
        super().__init__(ARCHITECTURE, settings, pushes=(settings.neighbour_width, len(PUSH_AXES)))
        self.replaces_tracker, self.bound = replaces_tracker, bound

    def forward(self, seen: ObservationBatch) -> tuple[Tensor, Tensor]:
        """Return the (n, 3) fused actions in the map frame, and a loss against their saturating."""
        codes, head = self.encode(seen.own[:, :OWN_INPUTS], seen.threats, seen.owners)
        axes = torch.stack([seen.threat_feature(name) for name in PUSH_AXES], 1)
        pushes = (self.layer("pushes", codes)[:, :, None] * axes).sum(1)
        free, gate = torch.split(head, [3, 1], 1)
        drive = seen.turned(free - summed(pushes, seen.owners, len(head)))
        level, climb = torch.split(drive.tanh(), [2, 1], 1)
        lowest, highest = seen.feature("climb_limits").chunk(2, 1)
        actions = torch.cat([level, torch.lerp(lowest, highest, (climb + 1) / 2)], 1)
        if not self.replaces_tracker:
            reference = seen.turned(seen.feature("reference_action"))
            actions = torch.lerp(reference, actions, gate.sigmoid())
        saturation = (torch.cat([drive, gate / 2], 1).abs() - SATURATED).relu().square().mean()
        if (bounded := seen.bounded(actions, self.bound)) is not actions:
            saturation = saturation + (actions - bounded).square().mean()
        return bounded, saturation


def critic_values(
    critics: Any, seen: ObservationBatch, actions: Tensor, shielded: Tensor
) -> Tensor:
    """Return the (critics, n) values of fused actions (eq. 34, eq. 35), given in the map frame.

    Only critics know whether the shield is on. They also get the action's part along each
    direction that matters, since layers learn such products slowly.
    """
    action = seen.turned(actions)
    own_axes = torch.stack([seen.feature(name) for name in OWN_AXES], 1)
    threat_axes = torch.stack([seen.threat_feature(name) for name in THREAT_AXES], 1)
    residual = action - seen.feature("reference_action")
    along_own = (own_axes * action[:, None]).sum(2)
    along_threats = (threat_axes * action.index_select(0, seen.owners)[:, None]).sum(2)
    own = torch.cat([seen.own[:, :OWN_INPUTS], action, residual, along_own, shielded[:, None]], 1)
    threats = torch.cat([seen.threats, along_threats], 1)
    return torch.stack([critic.encode(own, threats, seen.owners)[1][:, 0] for critic in critics])
