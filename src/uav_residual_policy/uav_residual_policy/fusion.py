"""From the actor's last layers to its action (eq. 32 and 33), in flight and in training."""

import math

import numpy as np

from uav_core.arrays import Record, Singles
from uav_core.kernels import kernel
from uav_core.vectors import Vec, add, add_scaled, between
from uav_residual_policy.observation.body import turned
from uav_residual_policy.observation.layout import THREAT, columns

MISS, CLAIM = (columns(THREAT, name).start for name in ("miss_direction", "claim_direction"))


@kernel
def triple(values: Singles, first: int) -> Vec:
    return (np.float64(values[first]), np.float64(values[first + 1]), np.float64(values[first + 2]))


@kernel
def switched(features: Record, vector: Vec) -> Vec:
    """Turn from the body frame into the map frame, or back."""
    return turned(vector, (np.float64(features.heading[0]), np.float64(features.heading[1]), 0.0))


@kernel
def pushed(push: Vec, threat: Singles, strengths: Singles) -> Vec:
    """Add one threat's push."""
    push = add_scaled(push, triple(threat, MISS), -np.float64(strengths[0]))
    return add_scaled(push, triple(threat, CLAIM), -np.float64(strengths[1]))


@kernel
def drive_of(features: Record, push: Vec, head: Singles) -> Vec:
    return switched(features, add(push, triple(head, 0)))


@kernel
def proposal_of(features: Record, drive: Vec) -> Vec:
    lowest, highest = features.climb_limits[0], features.climb_limits[1]
    climb = lowest + (highest - lowest) * (math.tanh(drive[2]) + 1.0) / 2.0
    return (math.tanh(drive[0]), math.tanh(drive[1]), climb)


@kernel
def gate_share(gate: float, is_whole: bool) -> float:
    return 1.0 if is_whole else 1.0 / (1.0 + math.exp(-gate))


@kernel
def reference_of(features: Record) -> Vec:
    return switched(features, triple(features.reference_action, 0))


@kernel
def action_of(features: Record, drive: Vec, gate: float, is_whole: bool) -> Vec:
    return between(reference_of(features), proposal_of(features, drive), gate_share(gate, is_whole))
