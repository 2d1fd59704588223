"""The layers that the actor and the critics share, forwards and backwards, without autograd.

In networks this small, autograd's many passes over memory take as long as the products do.
The arrays here are views of the torch modules' own weights and gradients.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from uav_core.arrays import Ints, Singles
from uav_core.kernels import kernel
from uav_residual_policy.learning.networks import Network


class Dense:
    def __init__(self, layer: nn.Linear) -> None:
        self.weight, self.bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()
        self._slopes = [torch.zeros_like(tensor) for tensor in (layer.weight, layer.bias)]
        layer.weight.grad, layer.bias.grad = self._slopes
        self._weight_slopes, self._bias_slopes = (slopes.numpy() for slopes in self._slopes)

    def product(self, inputs: Singles) -> Singles:
        return np.dot(inputs, self.weight.T)

    def linear(self, inputs: Singles) -> Singles:
        return self.product(inputs) + self.bias

    def rectified(self, inputs: Singles) -> Singles:
        _rectify(outputs := self.product(inputs), self.bias)
        return outputs

    def back(self, slopes: Singles, columns: slice = slice(None)) -> Singles:
        """From the loss's slopes at its outputs, return those at these of its inputs."""
        return np.dot(slopes, self.weight[:, columns])

    def learn(self, inputs: Singles, slopes: Singles) -> None:
        """Write its gradients."""
        np.dot(slopes.T, inputs, out=self._weight_slopes)
        _sum_rows(slopes, self._bias_slopes)


class Pass(NamedTuple):
    """What each layer put out."""

    own: Singles
    threats: Singles
    owners: Ints
    hidden: Singles
    codes: Singles
    joined: Singles
    middle: Singles
    summary: Singles


class Slopes(NamedTuple):
    """The loss's slopes at each layer's outputs, before they are rectified."""

    context: Singles
    threat_in: Singles
    threat_out: Singles
    trunk_in: Singles
    trunk_out: Singles


class Body:
    def __init__(self, network: Network) -> None:
        self.context, self.threat_in, self.threat_out, self.trunk_in, self.trunk_out = (
            Dense(getattr(network, name)) for name in Slopes._fields
        )

    def forward(self, own: Singles, threats: Singles, owners: Ints) -> Pass:
        hidden = self.threat_in.product(threats)
        _add_owners(hidden, self.context.linear(own), owners)
        _rectify(hidden, self.threat_in.bias)
        codes = self.threat_out.rectified(hidden)
        joined = np.hstack([own, summed(codes, owners, len(own))])
        middle = self.trunk_in.rectified(joined)
        return Pass(
            own, threats, owners, hidden, codes, joined, middle, self.trunk_out.rectified(middle)
        )

    def backward(self, done: Pass, at_summary: Singles, at_codes: Singles | None = None) -> Slopes:
        """It overwrites the slopes that it is given."""
        _mask(at_summary, done.summary)
        _mask(at_middle := self.trunk_out.back(at_summary), done.middle)
        at_sums = self.trunk_in.back(at_middle, slice(done.own.shape[1], None))
        at_codes = np.zeros_like(done.codes) if at_codes is None else at_codes
        _add_owners(at_codes, at_sums, done.owners)
        _mask(at_codes, done.codes)
        _mask(at_hidden := self.threat_out.back(at_codes), done.hidden)
        at_context = summed(at_hidden, done.owners, len(done.own))
        return Slopes(at_context, at_hidden, at_codes, at_middle, at_summary)

    def learn(self, done: Pass, slopes: Slopes) -> None:
        inputs = (done.own, done.threats, done.hidden, done.joined, done.middle)
        for name, own_inputs, own_slopes in zip(Slopes._fields, inputs, slopes, strict=True):
            getattr(self, name).learn(own_inputs, own_slopes)


def summed(values: Singles, owners: Ints, count: int) -> Singles:
    """Add up, for each UAV, the values of its threats."""
    _add_threats(sums := np.zeros((count, values.shape[1]), np.float32), values, owners)
    return sums


@kernel
def _add_threats(sums: Singles, values: Singles, owners: Ints) -> None:
    for threat, owner in enumerate(owners):
        for unit in range(values.shape[1]):
            sums[owner, unit] += values[threat, unit]


@kernel
def _add_owners(values: Singles, by_owner: Singles, owners: Ints) -> None:
    for threat, owner in enumerate(owners):
        for unit in range(values.shape[1]):
            values[threat, unit] += by_owner[owner, unit]


@kernel
def _sum_rows(values: Singles, sums: Singles) -> None:
    for unit in range(len(sums)):
        sums[unit] = 0.0
    for row in range(len(values)):
        for unit in range(len(sums)):
            sums[unit] += values[row, unit]


@kernel
def _rectify(values: Singles, bias: Singles) -> None:
    """A value that is NaN stays so, and spoils the loss."""
    for row in range(len(values)):
        for unit in range(len(bias)):
            value = values[row, unit] + bias[unit]
            values[row, unit] = np.float32(0.0) if value < 0.0 else value


@kernel
def _mask(slopes: Singles, outputs: Singles) -> None:
    for row in range(len(slopes)):
        for unit in range(slopes.shape[1]):
            slopes[row, unit] = slopes[row, unit] if outputs[row, unit] > 0.0 else np.float32(0.0)
