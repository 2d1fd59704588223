"""A trained policy in flight. It needs no torch, and its network reads no planned path.

`learning.networks` has the same network in torch, and explains it.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Records, Singles
from uav_core.controller import Batch
from uav_core.errors import InputError
from uav_core.kernels import allocating_kernel
from uav_core.mission import Mission
from uav_core.vectors import at_most, store
from uav_core.weights import Weights
from uav_marl.barrier import filtered
from uav_marl.sensing.observer import VERSION, Observations, observe
from uav_marl.sensing.others import OTHER_WIDTH
from uav_marl.sensing.own import OWN_WIDTH
from uav_marl.sensing.poses import flat, out_of_frame
from uav_marl.traps import Traps
from uav_residual_policy.layers import apply, apply_rectified, encode, packed_layers, stored_width

KIND = "pilot"


class Layers(NamedTuple):
    context: Singles
    other_in: Singles
    other_out: Singles
    trunk_in: Singles
    trunk_out: Singles
    head: Singles


def layer_sizes(other_width: int, trunk_width: int) -> dict[str, tuple[int, int]]:
    """Return each layer's inputs and outputs."""
    return {
        "context": (OWN_WIDTH, other_width),
        "other_in": (OTHER_WIDTH, other_width),
        "other_out": (other_width, other_width),
        "trunk_in": (OWN_WIDTH + other_width, trunk_width),
        "trunk_out": (trunk_width, trunk_width),
        "head": (trunk_width, 2),
    }


class Pilot:
    def __init__(self, weights: Weights) -> None:
        weights.check_observation(VERSION)
        self.is_ego = bool(weights.about.get("ego_centric"))
        self._has_barrier = bool(weights.about.get("barrier"))
        widths = (stored_width(weights, name) for name in ("other_out", "trunk_out"))
        self._layers = Layers(**packed_layers(weights, layer_sizes(*widths)))
        self.reset()

    def reset(self) -> None:
        self._traps = Traps()

    def check(self, mission: Mission) -> None:
        if not mission.settings.airspace.is_flat:
            raise InputError(
                "it flies at one height, so it needs airspace.floor_m and airspace.ceiling_m "
                "to be equal, as in examples/arena.yaml or the suite 'schedule'"
            )

    def act(self, batch: Batch) -> Floats:
        seen = observe(batch.perception, self.is_ego)
        wanted = _in_map_frame(seen.poses, self._chosen(batch, seen))
        if batch.mission.spec.shield:  # which makes the tracker's blind flight safe
            is_trapped = self._traps.is_trapped(batch)
            wanted[is_trapped] = batch.reference_action[is_trapped]
        return filtered(batch.perception, wanted) if self._has_barrier else wanted

    def _chosen(self, batch: Batch, seen: Observations) -> Singles:
        return self.actions(seen)

    def actions(self, seen: Observations) -> Singles:
        """Return the (n, 2) actions, each in its UAV's frame."""
        return _forward(self._layers, seen)


@allocating_kernel
def _forward(layers: Layers, seen: Observations) -> Singles:
    actions, width = np.empty((len(seen.own), 2), np.float32), layers.other_out.shape[1]
    scratch = np.empty((4, layers.trunk_in.shape[0] + layers.trunk_in.shape[1]), np.float32)
    joined, context, hidden, code = scratch[0], scratch[1], scratch[2], scratch[3]
    for index, own in enumerate(seen.own):
        for unit in range(OWN_WIDTH + width):
            joined[unit] = own[unit] if unit < OWN_WIDTH else 0.0
        apply(layers.context, own, context)
        for other in seen.others[seen.starts[index] : seen.starts[index + 1]]:
            encode(layers.other_in, layers.other_out, other, context, hidden, code)
            for unit in range(width):
                joined[OWN_WIDTH + unit] += code[unit]
        apply_rectified(layers.trunk_in, joined, scratch[1])
        apply_rectified(layers.trunk_out, scratch[1], scratch[2])
        apply(layers.head, scratch[2], scratch[3])
        x, y, _ = flat(scratch[3])
        length = math.sqrt(1.0 + x * x + y * y)
        actions[index, 0], actions[index, 1] = x / length, y / length
    return actions


@allocating_kernel
def _in_map_frame(poses: Records, actions: Singles) -> Floats:
    """An action is at most 1 long, which is within the limits whichever way the frame points."""
    wanted = np.empty((len(poses), 3))
    for index in range(len(poses)):
        store(wanted[index], out_of_frame(poses[index], at_most(flat(actions[index]), 1.0)))
    return wanted
