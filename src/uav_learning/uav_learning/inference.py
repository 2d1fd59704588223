"""The set encoder, a Deep Sets network, in flight. `training.set_encoder` is its torch twin.

It reads a UAV's own features and a set of members, which are its neighbours. Two layers give each
member a code, the codes are summed, and two more layers and a head read that sum. So any number of
neighbours fits. Sums run in one fixed order, without BLAS, so no batch changes a bit.
"""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Singles
from uav_core.numeric.kernels import kernel, outlined_kernel, unsigned
from uav_core.plugins.weights import Weights
from uav_core.support.errors import InputError

# The rows of the scratch array: the head's outputs are in OUTPUT, and the codes from FIRST_CODE on.
SPARE, OUTPUT, _SOURCES, FIRST_CODE = 2, 3, 4, 5
_LINE = 16  # singles in a cache line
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

    def scratch(self, most_members: int) -> Singles:
        """Return an array for `evaluate` to work in."""
        width = max(max(layer.shape) for layer in self)
        return _aligned((FIRST_CODE + most_members, width + -width % _LINE))


def dense_layer(weights: Weights, name: str, inputs: int, outputs: int) -> Singles:
    """Return a stored layer as (inputs + 1, outputs): a row for every input, then the biases."""
    weight, bias = (weights.tensors.get(f"{name}.{part}", _MISSING) for part in ("weight", "bias"))
    if (weight.shape, bias.shape) != ((outputs, inputs), (outputs,)):
        raise InputError(f"{weights.source}: its layer '{name}' does not fit the actor")
    layer = _aligned((inputs + 1, outputs))
    layer[:-1], layer[-1] = weight.T, bias
    return layer


def _aligned(shape: tuple[int, int]) -> Singles:
    """Return an empty array that begins a cache line, since a load across two is slow."""
    spare = np.empty(shape[0] * shape[1] + _LINE, np.float32)
    first = -(spare.ctypes.data // spare.itemsize) % _LINE
    return spare[first : first - _LINE].reshape(shape)


@outlined_kernel
def apply(layer: Singles, inputs: Singles, outputs: Singles, scratch: Singles) -> None:
    """Write a dense layer's outputs. Both arrays may be longer than the layer needs.

    About half of the inputs are zero. The others are listed without a branch, and added four at a
    time, which spares most loads and stores of the outputs.
    """
    sources, count = scratch[_SOURCES].view(np.uint32), 0
    for source in range(len(layer) - 1):
        sources[unsigned(count)] = source
        count += inputs[source] != 0.0
    for unit in range(layer.shape[1]):
        outputs[unit] = layer[-1, unit]
    for group in range(count // 4):
        a, b = sources[4 * group], sources[4 * group + 1]
        c, d = sources[4 * group + 2], sources[4 * group + 3]
        in_a, in_b, in_c, in_d = inputs[a], inputs[b], inputs[c], inputs[d]
        for unit in range(layer.shape[1]):
            half = outputs[unit] + in_a * layer[a, unit] + in_b * layer[b, unit]
            outputs[unit] = half + in_c * layer[c, unit] + in_d * layer[d, unit]
    for source in sources[count // 4 * 4 : count]:
        value = inputs[source]
        for unit in range(layer.shape[1]):
            outputs[unit] += value * layer[source, unit]


@kernel
def _apply_rectified(layer: Singles, inputs: Singles, outputs: Singles, scratch: Singles) -> None:
    apply(layer, inputs, outputs, scratch)
    for unit in range(layer.shape[1]):
        outputs[unit] = max(outputs[unit], np.float32(0.0))


@kernel
def evaluate(layers: Layers, own: Singles, members: Singles, scratch: Singles) -> None:
    """Run the network on one UAV's features and its (members, features), into `scratch`."""
    joined, context, hidden = scratch[0], scratch[1], scratch[SPARE]
    own_inputs, width = len(layers.context) - 1, layers.context.shape[1]
    for unit in range(own_inputs + width):
        joined[unit] = own[unit] if unit < own_inputs else 0.0
    apply(layers.context, own, context, scratch)
    for place in range(len(members)):
        code = scratch[FIRST_CODE + place]
        apply(layers.member_in, members[place], hidden, scratch)
        for unit in range(width):
            hidden[unit] = max(hidden[unit] + context[unit], np.float32(0.0))
        _apply_rectified(layers.member_out, hidden, code, scratch)
        for unit in range(width):
            joined[unsigned(own_inputs + unit)] += code[unit]
    _apply_rectified(layers.trunk_in, joined, context, scratch)
    _apply_rectified(layers.trunk_out, context, hidden, scratch)
    apply(layers.head, hidden, scratch[OUTPUT], scratch)
