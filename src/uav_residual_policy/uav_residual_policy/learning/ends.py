"""What lies between the actor's last layers and a critic's first, forwards and backwards."""

import math

import numpy as np

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.kernels import kernel
from uav_core.vectors import ZERO, Vec, add, add_scaled, dot, store, sub, vec
from uav_residual_policy.fusion import (
    CLAIM,
    MISS,
    action_of,
    drive_of,
    gate_share,
    proposal_of,
    pushed,
    reference_of,
    switched,
    triple,
)
from uav_residual_policy.learning.networks import OWN_AXES, SATURATED, THREAT_AXES
from uav_residual_policy.observation.layout import OWN, OWN_INPUTS, THREAT, THREAT_WIDTH, columns

_OWN_AXES = tuple(columns(OWN, name).start for name in OWN_AXES)
_THREAT_AXES = tuple(columns(THREAT, name).start for name in THREAT_AXES)

# A critic's inputs that depend on the action: itself, the residual, and its part along each axis.
_ALONG = 6
OWN_ACTED = slice(OWN_INPUTS, OWN_INPUTS + _ALONG + len(OWN_AXES))
THREAT_ACTED = slice(THREAT_WIDTH, THREAT_WIDTH + len(THREAT_AXES))


@kernel
def fill_actions(
    named: Records,
    threats: Singles,
    owners: Ints,
    strengths: Singles,
    heads: Singles,
    is_whole: bool,
    drives: Floats,
    actions: Singles,
) -> None:
    """`drives` gets what can saturate: each drive, and half of its gate."""
    threat = 0
    for row in range(len(named)):
        push = ZERO
        while threat < len(owners) and owners[threat] == row:
            push, threat = pushed(push, threats[threat], strengths[threat]), threat + 1
        drive, gate = drive_of(named[row], push, heads[row]), np.float64(heads[row, 3])
        store(actions[row], action_of(named[row], drive, gate, is_whole))
        store(drives[row], drive)
        drives[row, 3] = gate / 2.0


def saturations(drives: Floats) -> Floats:
    """Return by how much each is past where it saturates, with its sign."""
    return drives - drives.clip(-SATURATED, SATURATED)


@kernel
def fill_actor_slopes(
    named: Records,
    threats: Singles,
    owners: Ints,
    drives: Floats,
    is_whole: bool,
    at_actions: Floats,
    at_drives: Floats,
    at_strengths: Singles,
    at_heads: Singles,
) -> None:
    """From the loss's slopes at the actions and at `drives`, write those at the last layers."""
    for row in range(len(named)):
        features, drive, slope = named[row], vec(drives[row]), vec(at_actions[row])
        share = gate_share(2.0 * drives[row, 3], is_whole)
        move = sub(proposal_of(features, drive), reference_of(features))
        at_heads[row, 3] = dot(slope, move) * share * (1.0 - share) + at_drives[row, 3] / 2.0
        half_span = (features.climb_limits[1] - features.climb_limits[0]) / 2.0
        through = (
            slope[0] * _tanh_slope(drive[0]),
            slope[1] * _tanh_slope(drive[1]),
            slope[2] * _tanh_slope(drive[2]) * half_span,
        )
        store(at_heads[row], switched(features, add_scaled(vec(at_drives[row]), through, share)))
    for threat, owner in enumerate(owners):
        at_push = triple(at_heads[owner], 0)
        at_strengths[threat, 0] = -dot(at_push, triple(threats[threat], MISS))
        at_strengths[threat, 1] = -dot(at_push, triple(threats[threat], CLAIM))


@kernel
def _tanh_slope(value: float) -> float:
    return 1.0 - math.tanh(value) ** 2


@kernel
def fill_critic_inputs(
    named: Records,
    own: Singles,
    threats: Singles,
    owners: Ints,
    actions: Singles,
    shielded: Singles,
    own_inputs: Singles,
    threat_inputs: Singles,
) -> None:
    for row in range(len(named)):
        inputs, action = own_inputs[row], switched(named[row], triple(actions[row], 0))
        for column in range(OWN_INPUTS):
            inputs[column] = own[row, column]
        store(inputs[OWN_INPUTS:], action)
        store(inputs[OWN_INPUTS + 3 :], sub(action, triple(named[row].reference_action, 0)))
        for axis, first in enumerate(_OWN_AXES):
            inputs[OWN_INPUTS + _ALONG + axis] = dot(action, triple(own[row], first))
        inputs[-1] = shielded[row]
    for threat, owner in enumerate(owners):
        inputs, action = threat_inputs[threat], triple(own_inputs[owner], OWN_INPUTS)
        for column in range(THREAT_WIDTH):
            inputs[column] = threats[threat, column]
        for axis, first in enumerate(_THREAT_AXES):
            inputs[THREAT_WIDTH + axis] = dot(action, triple(threats[threat], first))


@kernel
def fill_action_slopes(
    named: Records,
    own: Singles,
    threats: Singles,
    owners: Ints,
    at_own: Singles,
    at_threats: Singles,
    at_actions: Floats,
) -> None:
    """From the loss's slopes at OWN_ACTED and THREAT_ACTED, write those at the actions."""
    threat = 0
    for row in range(len(named)):
        slope: Vec = add(triple(at_own[row], 0), triple(at_own[row], 3))
        for axis, first in enumerate(_OWN_AXES):
            slope = add_scaled(slope, triple(own[row], first), at_own[row, _ALONG + axis])
        while threat < len(owners) and owners[threat] == row:
            for axis, first in enumerate(_THREAT_AXES):
                slope = add_scaled(slope, triple(threats[threat], first), at_threats[threat, axis])
            threat += 1
        store(at_actions[row], switched(named[row], slope))
