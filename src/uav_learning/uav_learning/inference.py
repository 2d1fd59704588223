"""The set encoder, a Deep Sets network, in flight. `training.set_encoder` is its torch twin.

It reads a UAV's own features and a set of members, which are its neighbours. Two layers give each
member a code, the codes are summed, and two more layers and a head read that sum. So any number of
neighbours fits. Sums run in one fixed order, without BLAS, so no batch changes a bit.
"""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Singles
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.plugins.weights import Weights
from uav_core.support.errors import InputError
from uav_learning.lanes import LANES, add_scaled_lanes, load_lanes, store_lanes

_TOGETHER = 6  # rows, whose sums fill twelve of AVX2's sixteen registers
_MISSING = np.empty(0, np.float32)


class Architecture(NamedTuple):
    """The numbers of a set encoder's inputs and outputs, and the name of its members."""

    member: str  # the members' two layers are stored as <member>_in and <member>_out
    own_inputs: int
    member_inputs: int
    outputs: int

    def layer_sizes(self, member_width: int, trunk_width: int) -> dict[str, tuple[int, int]]:
        """Return the inputs and outputs of each layer, in the order of `Layers`."""
        return {
            "context": (self.own_inputs, member_width),
            f"{self.member}_in": (self.member_inputs, member_width),
            f"{self.member}_out": (member_width, member_width),
            "trunk_in": (self.own_inputs + member_width, trunk_width),
            "trunk_out": (trunk_width, trunk_width),
            "head": (trunk_width, self.outputs),
        }


class Layers(NamedTuple):
    """A set encoder's layers, each as `dense_layer` returns it."""

    context: Singles  # what the UAV's own features add to each member's first layer
    member_in: Singles
    member_out: Singles
    trunk_in: Singles
    trunk_out: Singles
    head: Singles

    @classmethod
    def of(cls, weights: Weights, architecture: Architecture) -> "Layers":
        """Take the layers out of trained weights, whatever their widths."""
        names = (f"{architecture.member}_out.bias", "trunk_out.bias")
        sizes = architecture.layer_sizes(*(weights.tensors.get(n, _MISSING).size for n in names))
        return cls(*(dense_layer(weights, name, *size) for name, size in sizes.items()))


def dense_layer(weights: Weights, name: str, inputs: int, outputs: int) -> Singles:
    """Return a stored layer as (blocks, inputs + 1, LANES), each block with LANES of its outputs.

    A block has a row for every input, and then the biases. Zeros fill up the last block.
    """
    weight, bias = (weights.tensors.get(f"{name}.{part}", _MISSING) for part in ("weight", "bias"))
    if (weight.shape, bias.shape) != ((outputs, inputs), (outputs,)):
        raise InputError(f"{weights.source}: its layer '{name}' does not fit the actor")
    rows = np.pad(np.vstack([weight.T, bias]), ((0, 0), (0, -outputs % LANES)))
    spare = np.empty(rows.size + LANES, np.float32)
    first = -(spare.ctypes.data // spare.itemsize) % LANES  # a load across two cache lines is slow
    layer = spare[first : first - LANES].reshape(-1, inputs + 1, LANES)
    layer[:] = rows.reshape(inputs + 1, -1, LANES).swapaxes(0, 1)
    return layer


@kernel
def input_count(layer: Singles) -> int:
    """Return how many inputs a `dense_layer` has."""
    return int(layer.shape[1] - 1)


@allocating_kernel
def apply(layer: Singles, inputs: Singles) -> Singles:
    """Return a dense layer's outputs for each row of inputs. Both may have columns to spare."""
    outputs = np.empty((len(inputs), len(layer) * LANES), np.float32)
    for first in range(0, len(inputs), _TOGETHER):
        for block in range(len(layer)):
            _apply_block(layer, block, inputs, first, outputs)
    return outputs


@kernel
def _apply_block(layer: Singles, block: int, inputs: Singles, first: int, outputs: Singles) -> None:
    """Work out one block for several rows, whose sums then overlap and share each weight's load."""
    last = len(inputs) - 1  # it stands in for any rows past it
    a, b, c = first, min(first + 1, last), min(first + 2, last)
    d, e, f = min(first + 3, last), min(first + 4, last), min(first + 5, last)
    sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = load_lanes(layer[block, -1])
    for source in range(input_count(layer)):
        weights = load_lanes(layer[block, source])
        sum_a = add_scaled_lanes(sum_a, weights, inputs[a, source])
        sum_b = add_scaled_lanes(sum_b, weights, inputs[b, source])
        sum_c = add_scaled_lanes(sum_c, weights, inputs[c, source])
        sum_d = add_scaled_lanes(sum_d, weights, inputs[d, source])
        sum_e = add_scaled_lanes(sum_e, weights, inputs[e, source])
        sum_f = add_scaled_lanes(sum_f, weights, inputs[f, source])
    for row, sums in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d), (e, sum_e), (f, sum_f)):
        store_lanes(outputs[row, block * LANES :], sums)


@allocating_kernel
def _rectified(values: Singles) -> Singles:
    flat = values.reshape(-1)
    for index in range(len(flat)):
        flat[index] = max(flat[index], np.float32(0.0))
    return values


@kernel
def _add_to(target: Singles, values: Singles) -> None:
    for index in range(len(target)):
        target[index] += values[index]


@allocating_kernel
def evaluate(
    layers: Layers, own: Singles, members: Singles, starts: Ints
) -> tuple[Singles, Singles]:
    """Return the codes of all members, and the head's outputs for each UAV.

    `own` has a row of features for each UAV, and `members[starts[k]:starts[k + 1]]` are UAV k's.
    """
    context, hidden = apply(layers.context, own), apply(layers.member_in, members)
    for uav in range(len(own)):
        for member in range(starts[uav], starts[uav + 1]):
            _add_to(hidden[member], context[uav])
    codes = _rectified(apply(layers.member_out, _rectified(hidden)))
    own_inputs = input_count(layers.context)
    joined = np.zeros((len(own), input_count(layers.trunk_in)), np.float32)
    for uav in range(len(own)):
        _add_to(joined[uav, :own_inputs], own[uav])
        for member in range(starts[uav], starts[uav + 1]):
            _add_to(joined[uav, own_inputs:], codes[member])
    hidden = _rectified(apply(layers.trunk_out, _rectified(apply(layers.trunk_in, joined))))
    return codes, apply(layers.head, hidden)
