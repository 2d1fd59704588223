"""Dense layers in flight. Sums run in one fixed order, without BLAS, so no batch changes a bit."""

from collections.abc import Mapping

import numpy as np

from uav_core.arrays import Singles
from uav_core.errors import InputError
from uav_core.kernels import kernel
from uav_core.weights import Weights

_MISSING = np.empty(0, np.float32)


def stored_width(weights: Weights, layer: str) -> int:
    return weights.tensors.get(f"{layer}.bias", _MISSING).size


def packed_layers(weights: Weights, sizes: Mapping[str, tuple[int, int]]) -> dict[str, Singles]:
    """Return each layer with a row for every input, and then one of biases."""
    layers = {}
    for name, (inputs, outputs) in sizes.items():
        weight, bias = (weights.tensors.get(f"{name}.{n}", _MISSING) for n in ("weight", "bias"))
        if (weight.shape, bias.shape) != ((outputs, inputs), (outputs,)):
            raise InputError(f"{weights.source}: its layer '{name}' does not fit the actor")
        layers[name] = np.ascontiguousarray(np.vstack([weight.T, bias]))
    return layers


@kernel
def apply(layer: Singles, inputs: Singles, outputs: Singles) -> None:
    for unit in range(layer.shape[1]):
        outputs[unit] = layer[-1, unit]
    for source in range(len(layer) - 1):
        value = inputs[source]
        if value != 0.0:
            for unit in range(layer.shape[1]):
                outputs[unit] += value * layer[source, unit]


@kernel
def apply_rectified(layer: Singles, inputs: Singles, outputs: Singles) -> None:
    apply(layer, inputs, outputs)
    for unit in range(layer.shape[1]):
        outputs[unit] = max(outputs[unit], np.float32(0.0))


@kernel
def encode(
    first: Singles,
    second: Singles,
    inputs: Singles,
    context: Singles,
    hidden: Singles,
    code: Singles,
) -> None:
    """Write the code of one neighbour."""
    apply(first, inputs, hidden)
    for unit in range(first.shape[1]):
        hidden[unit] = max(hidden[unit] + context[unit], np.float32(0.0))
    apply_rectified(second, hidden, code)
