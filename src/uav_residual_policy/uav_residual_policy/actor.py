"""A trained residual actor in flight. It needs no torch.

`learning.networks` has the same network in torch, and explains it.
"""

import math

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records, Singles
from uav_core.controller import Batch, fused
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import ZERO, Vec, add, add_scaled, between, store
from uav_core.plugins.weights import Weights
from uav_learning.inference import Architecture, Layers, apply, dense_layer, evaluate
from uav_residual_policy.observation.body import turned
from uav_residual_policy.observation.layout import (
    OWN,
    OWN_INPUTS,
    THREAT,
    THREAT_WIDTH,
    VERSION,
    FeatureSet,
    Observations,
    columns,
)
from uav_residual_policy.observation.observer import observe

KIND = "actor"


ARCHITECTURE = Architecture("threat", OWN_INPUTS, THREAT_WIDTH, outputs=4)  # a push, and the gate
PUSH_AXES = ("miss_direction", "claim_direction")  # each threat pushes against these

_MISS, _CLAIM = (columns(THREAT, name).start for name in PUSH_AXES)


class Actor:
    """The controller that flies trained weights: it corrects the reference near conflicts."""

    def __init__(self, weights: Weights) -> None:
        weights.check_observation(VERSION)
        about = weights.about
        self.features = FeatureSet(**{n: about[n] for n in FeatureSet._fields if n in about})
        self._bound = about.get("bound", math.inf)  # of the residual, in its training
        self._layers = Layers.of(weights, ARCHITECTURE)
        self._pushes = dense_layer(weights, "pushes", self._layers.member_out.shape[1] - 1, 2)

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) wanted actions: the reference, corrected where the policy acts."""
        seen, wanted = observe(batch.perception, self.features), batch.reference_action
        if len(seen.indices):
            bound = min(self._bound, batch.mission.settings.residual.bound)
            _correct(wanted, seen.indices, self._chosen(batch, seen), bound, self.features.always)
        return wanted

    def _chosen(self, batch: Batch, seen: Observations) -> Floats:
        return self.actions(seen)

    def actions(self, seen: Observations) -> Floats:
        """Return the (m, 3) actions in the map frame, before the residual's bound."""
        actions, own = np.empty((len(seen.own), 3)), seen.own.view(OWN).reshape(-1)
        _forward(self._layers, self._pushes, seen, own, self.features.always, actions)
        return actions


@kernel
def _correct(wanted: Floats, indices: Ints, actions: Floats, bound: float, replaces: bool) -> None:
    """Turn these rows' reference actions into the actor's, as far as the bound allows."""
    for place, index in enumerate(indices):
        for axis in range(3):
            reference, action = wanted[index, axis], actions[place, axis]
            wanted[index, axis] = (
                action if replaces else fused(reference, action - reference, bound)
            )


@kernel
def _triple(values: Singles, first: int) -> Vec:
    return (np.float64(values[first]), np.float64(values[first + 1]), np.float64(values[first + 2]))


@kernel
def _fused_action(own: Record, push: Vec, head: Singles, replaces_tracker: bool) -> Vec:
    """Move the reference action towards the actor's own by the gate's share, in the map frame.

    The learned gate takes the place of the fixed scale beta of eq. 32.
    """
    heading = (np.float64(own.heading[0]), np.float64(own.heading[1]), 0.0)
    x, y, z = turned(add(push, _triple(head, 0)), heading)
    lowest, highest = own.climb_limits[0], own.climb_limits[1]
    climb = lowest + (highest - lowest) * (math.tanh(z) + 1.0) / 2.0
    proposal = (math.tanh(x), math.tanh(y), climb)
    share = 1.0 if replaces_tracker else 1.0 / (1.0 + math.exp(-np.float64(head[3])))
    return between(turned(_triple(own.reference_action, 0), heading), proposal, share)


@allocating_kernel
def _listed_threats(seen: Observations) -> tuple[Singles, Ints]:
    """Return all UAVs' threats in one list, and where each UAV's begin."""
    starts = np.zeros(len(seen.counts) + 1, np.int64)
    for index, count in enumerate(seen.counts):
        starts[index + 1] = starts[index] + count
    threats = np.empty((starts[-1], THREAT_WIDTH), np.float32)
    for index, count in enumerate(seen.counts):
        for place in range(count):
            for feature in range(THREAT_WIDTH):
                threats[starts[index] + place, feature] = seen.threats[index, place, feature]
    return threats, starts


@allocating_kernel
def _forward(
    layers: Layers,
    pushes: Singles,
    seen: Observations,
    named: Records,
    replaces_tracker: bool,
    actions: Floats,
) -> None:
    threats, starts = _listed_threats(seen)
    codes, heads = evaluate(layers, seen.own, threats, starts)
    sizes = apply(pushes, codes)
    for index in range(len(named)):
        push = ZERO
        for place in range(starts[index], starts[index + 1]):
            push = add_scaled(push, _triple(threats[place], _MISS), -np.float64(sizes[place, 0]))
            push = add_scaled(push, _triple(threats[place], _CLAIM), -np.float64(sizes[place, 1]))
        store(actions[index], _fused_action(named[index], push, heads[index], replaces_tracker))
