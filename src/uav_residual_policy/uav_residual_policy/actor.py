"""A trained actor in flight (eq. 32 and 33). It needs no torch.

`learning.networks` has the same network in torch, and explains it.
"""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.controller import Batch
from uav_core.kernels import kernel
from uav_core.vectors import ZERO, Vec, store
from uav_core.weights import Weights
from uav_residual_policy.fusion import action_of, drive_of, pushed
from uav_residual_policy.layers import apply, apply_rectified, encode, packed_layers, stored_width
from uav_residual_policy.observation.layout import OWN, OWN_INPUTS, VERSION, Observations, Senses
from uav_residual_policy.observation.observer import observe
from uav_residual_policy.sizes import layer_sizes

KIND = "actor"


class Layers(NamedTuple):
    context: Singles
    threat_in: Singles
    threat_out: Singles
    pushes: Singles
    trunk_in: Singles
    trunk_out: Singles
    head: Singles


class Actor:
    def __init__(self, weights: Weights) -> None:
        weights.check_observation(VERSION)
        self.senses = Senses(*(bool(weights.about.get(name)) for name in Senses._fields))
        widths = (stored_width(weights, name) for name in ("threat_out", "trunk_out"))
        self._layers = Layers(**packed_layers(weights, layer_sizes(*widths)))
        self._scratch = np.empty((4, sum(self._layers.trunk_in.shape) + 4), np.float32)

    def act(self, batch: Batch) -> Floats:
        seen, wanted = observe(batch.perception, self.senses), batch.reference_action
        if not len(seen.indices):
            return wanted
        wanted[seen.indices] = self._chosen(batch, seen)
        return wanted if self.senses.always else batch.fuse(wanted - batch.reference_action)

    def _chosen(self, batch: Batch, seen: Observations) -> Floats:
        return self.actions(seen)

    def actions(self, seen: Observations) -> Floats:
        """Return the (m, 3) actions in the map frame, before the residual's bound."""
        actions, own = np.empty((len(seen.own), 3)), seen.own.view(OWN).reshape(-1)
        _forward(
            self._layers,
            own,
            seen.own,
            seen.threats,
            seen.counts,
            self.senses.always,
            self._scratch,
            actions,
        )
        return actions


@kernel
def _read_threats(layers: Layers, own: Singles, threats: Singles, scratch: Singles) -> Vec:
    """Write the trunk's input into `scratch[0]`, and return the threats' summed push."""
    joined, context, hidden, code = scratch[0], scratch[1], scratch[2], scratch[3]
    width, push = layers.threat_out.shape[1], ZERO
    for unit in range(OWN_INPUTS + width):
        joined[unit] = own[unit] if unit < OWN_INPUTS else 0.0
    apply(layers.context, own, context)
    for place in range(len(threats)):
        threat = threats[place]
        encode(layers.threat_in, layers.threat_out, threat, context, hidden, code)
        for unit in range(width):
            joined[OWN_INPUTS + unit] += code[unit]
        apply(layers.pushes, code, hidden)
        push = pushed(push, threat, hidden)
    return push


@kernel
def _forward(
    layers: Layers,
    named: Records,
    own: Singles,
    threats: Singles,
    counts: Ints,
    is_whole: bool,
    scratch: Singles,
    actions: Floats,
) -> None:
    for index in range(len(own)):
        push = _read_threats(layers, own[index], threats[index, : counts[index]], scratch)
        apply_rectified(layers.trunk_in, scratch[0], scratch[1])
        apply_rectified(layers.trunk_out, scratch[1], scratch[2])
        apply(layers.head, scratch[2], scratch[3])
        drive = drive_of(named[index], push, scratch[3])
        store(actions[index], action_of(named[index], drive, np.float64(scratch[3, 3]), is_whole))
