"""The actor and the critic, which all UAVs share.

Both read each neighbour with the same two layers and sum the codes, so any fleet size fits. The
actor reads one UAV's own observation. A central critic also reads what each neighbour observes
and does.
"""

import torch
from torch import Tensor, nn

from uav_core.learning_settings import MarlSettings
from uav_marl.learning.batches import Joint
from uav_marl.pilot import layer_sizes
from uav_marl.sensing.others import DIRECTION
from uav_marl.sensing.own import OWN_WIDTH, VELOCITY, WALL, WALL_AHEAD

_SATURATED = 5.0  # a longer drive changes the action's length by under 2%
_OWN_AXES = (VELOCITY, WALL, WALL_AHEAD)


def _complex(pairs: Tensor, first: int = 0) -> Tensor:
    return torch.view_as_complex(pairs[:, first : first + 2].contiguous())


def within_disc(actions: Tensor) -> Tensor:
    """Shorten noisy actions as the pilot does."""
    return actions / actions.square().sum(1, keepdim=True).sqrt().clamp(min=1.0)


class _Network(nn.Module):
    def __init__(self, settings: MarlSettings, more_own: int = 0, more_other: int = 0) -> None:
        super().__init__()
        self._sizes = layer_sizes(settings.neighbour_width, settings.trunk_width)
        self.context = self._layer("context", more_own)
        self.other_in = self._layer("other_in", more_other)
        self.other_out = self._layer("other_out")
        self.trunk_in, self.trunk_out = self._layer("trunk_in", more_own), self._layer("trunk_out")

    def _layer(self, name: str, more_inputs: int = 0) -> nn.Linear:
        return nn.Linear(self._sizes[name][0] + more_inputs, self._sizes[name][1])

    def _read(self, joint: Joint, own: Tensor, others: Tensor) -> Tensor:
        """`others` has passed its first layer."""
        hidden = others.add_(self.context(own).index_select(0, joint.owners)).relu_()
        codes = self.other_out(hidden).relu_()
        summed = codes.new_zeros(len(own), codes.shape[1]).index_add_(0, joint.owners, codes)
        summary: Tensor = self.trunk_out(self.trunk_in(torch.cat([own, summed], 1)).relu_())
        return summary.relu_()


class ActorNetwork(_Network):
    def __init__(self, settings: MarlSettings) -> None:
        super().__init__(settings)
        self.head = self._layer("head")

    def forward(self, joint: Joint) -> tuple[Tensor, Tensor]:
        """Return actions inside the unit disc, and a loss that keeps them from saturating."""
        drive = self.head(self._read(joint, joint.own, self.other_in(joint.others)))
        length = (drive.square().sum(1, keepdim=True) + 1).sqrt()
        return drive / length, (length - _SATURATED).relu().square().mean()


class CriticNetwork(_Network):
    """Values one UAV's action; or, made with `of_actions` off, its state."""

    def __init__(self, settings: MarlSettings, is_central: bool, of_actions: bool = True) -> None:
        more_own = (2 + 2 * len(_OWN_AXES)) * of_actions
        super().__init__(settings, more_own, 2 * of_actions + 2 * is_central * (1 + of_actions))
        self.peer = nn.Linear(OWN_WIDTH, settings.neighbour_width) if is_central else None
        self.head = nn.Linear(settings.trunk_width, 1)

    def forward(
        self, joint: Joint, actions: Tensor | None = None, peer_actions: Tensor | None = None
    ) -> Tensor:
        own, others = [joint.own], [joint.others]
        # Layers learn products slowly, so actions also come along and across what matters.
        towards = _complex(joint.others, DIRECTION).conj()
        if actions is not None:
            action = _complex(actions)
            axes = torch.stack([_complex(joint.own, first) for first in _OWN_AXES], 1).conj()
            own += [actions, torch.view_as_real(axes * action[:, None]).flatten(1)]
            others.append(torch.view_as_real(towards * action.index_select(0, joint.owners)))
        if self.peer:
            others.append(joint.peer_headings)
            if peer_actions is not None:
                turned = _complex(_of_peers(joint, peer_actions)) * _complex(joint.peer_headings)
                # The paper's observation has no direction, and its actions are in the map frame.
                others.append(torch.view_as_real(turned * towards.where(towards != 0, 1)))
        hidden = self.other_in(torch.cat(others, 1))
        if self.peer:
            hidden = hidden.add_(_of_peers(joint, self.peer(joint.own)))
        value: Tensor = self.head(self._read(joint, torch.cat(own, 1), hidden))
        return value.squeeze(1)


def _of_peers(joint: Joint, values: Tensor) -> Tensor:
    """Return each neighbour's row of values; zeros for one that waits."""
    return nn.functional.pad(values, (0, 0, 0, 1)).index_select(0, joint.peers)
