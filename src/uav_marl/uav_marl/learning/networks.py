"""The actor and the critic, which all UAVs share.

Both read each neighbour with the same two layers and sum the codes, so any fleet size fits. The
actor reads one UAV's own observation. A central critic also reads what each neighbour observes
and does.
"""

import torch
from torch import Tensor, nn

from uav_core.settings.learning import MarlSettings
from uav_learning.inference import Architecture
from uav_learning.training.set_encoder import SetEncoder
from uav_marl.actor import architecture
from uav_marl.learning.batches import Joint
from uav_marl.sensing.others import DIRECTION, OTHER_WIDTH
from uav_marl.sensing.own import OWN_WIDTH, VELOCITY, WALL, WALL_AHEAD
from uav_marl.sensing.poses import Senses

_SATURATED = 5.0  # a longer drive changes the action's length by under 2%
_OWN_AXES = (VELOCITY, WALL, WALL_AHEAD)


def _complex(pairs: Tensor, first: int = 0) -> Tensor:
    return torch.view_as_complex(pairs[:, first : first + 2].contiguous())


def within_disc(actions: Tensor) -> Tensor:
    """Shorten (n, axes) noisy actions to a length of at most 1, as `MarlActor` does in flight."""
    return actions / actions.square().sum(1, keepdim=True).sqrt().clamp(min=1.0)


class ActorNetwork(SetEncoder):
    """The actor of every multi-agent learner."""

    def __init__(self, settings: MarlSettings, senses: Senses) -> None:
        super().__init__(architecture(senses), settings)

    def forward(self, joint: Joint) -> tuple[Tensor, Tensor]:
        """Return (n, axes) actions of a length below 1, and a loss against their saturating."""
        drive = self.encode(joint.own, joint.others, joint.owners)[1]
        length = (drive.square().sum(1, keepdim=True) + 1).sqrt()
        return drive / length, (length - _SATURATED).relu().square().mean()


class CriticNetwork(SetEncoder):
    """The critic: the value Q of one UAV's action or, with `of_actions` off, V of its state."""

    def __init__(
        self, settings: MarlSettings, senses: Senses, is_central: bool, of_actions: bool = True
    ) -> None:
        _, own_width, other_width, axes = architecture(senses)
        own_inputs = own_width + (axes + 2 * len(_OWN_AXES) + own_width - OWN_WIDTH) * of_actions
        other_inputs = other_width + (2 + other_width - OTHER_WIDTH) * of_actions
        other_inputs += (2 + axes * of_actions) * is_central
        extra = {"peer": (own_width, settings.neighbour_width)} if is_central else {}
        super().__init__(Architecture("other", own_inputs, other_inputs, 1), settings, **extra)
        self._is_central = is_central

    def forward(
        self, joint: Joint, actions: Tensor | None = None, peer_actions: Tensor | None = None
    ) -> Tensor:
        """Return the (n,) values. Both kinds of actions are (n, axes), each in its UAV's frame.

        A UAV is valued with its row of `actions`, and its neighbours' rows of `peer_actions`.
        """
        own, others = [joint.own], [joint.others]
        # Layers learn products slowly, so actions also come along and across what matters.
        towards = _complex(joint.others, DIRECTION).conj()
        if actions is not None:
            action = _complex(actions)
            axes = torch.stack([_complex(joint.own, first) for first in _OWN_AXES], 1).conj()
            own += [actions, torch.view_as_real(axes * action[:, None]).flatten(1)]
            others.append(torch.view_as_real(towards * action.index_select(0, joint.owners)))
            if actions.shape[1] == 3:
                climb = actions[:, 2:]
                own.append(climb * joint.own[:, OWN_WIDTH:])
                others.append(climb.index_select(0, joint.owners) * joint.others[:, OTHER_WIDTH:])
        if self._is_central:
            others.append(joint.peer_headings)
            if peer_actions is not None:
                theirs = _of_peers(joint, peer_actions)
                turned = _complex(theirs) * _complex(joint.peer_headings)
                # The paper's observation has no direction, and its actions are in the map frame.
                others.append(torch.view_as_real(turned * towards.where(towards != 0, 1)))
                others.append(theirs[:, 2:])
        peers = _of_peers(joint, self.layer("peer", joint.own)) if self._is_central else None
        return self.encode(torch.cat(own, 1), torch.cat(others, 1), joint.owners, peers)[1][:, 0]


def _of_peers(joint: Joint, values: Tensor) -> Tensor:
    """Return each neighbour's row of values; zeros for one that waits."""
    return nn.functional.pad(values, (0, 0, 0, 1)).index_select(0, joint.peers)
