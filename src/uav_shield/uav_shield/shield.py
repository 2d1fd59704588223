"""The shield: it lets an action through only if the UAV can still stop safely after it.

It only filters. docs/safety.md gives the argument and its assumptions.
"""

from itertools import product

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import NOTHING, as_met_by, blocker, is_solid, stays_in_airspace
from uav_core.fleet.corridors import in_corridor
from uav_core.fleet.neighbours import Neighbours, neighbours_of
from uav_core.fleet.perception import Perception
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import Vec, add, at_most, between, dot, is_finite, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import in_own_column
from uav_core.vehicle.motion import (
    braking_action,
    clipped,
    next_position,
    next_velocity,
    stopping_point,
)
from uav_core.vehicle.records import NOBODY, ShieldReason
from uav_shield.evasion import Around, evade
from uav_shield.late_separation import Broadcasts, fill_late_planes
from uav_shield.separation import PLANE, crossed_neighbour, crosses_a_plane, fill_planes

_FIXED_CANDIDATES = np.unique(
    [np.multiply(size, way) for size in (0.4, 1.0) for way in product((-1, 0, 1), repeat=3)], axis=0
)
_BLENDS = 7  # further candidates, on the way from the wanted action to braking
_CANDIDATES = len(_FIXED_CANDIDATES) + _BLENDS
_JUST_AHEAD_M = 1e-4
_EDGE_M = 1e-9  # rounding must not hold back a UAV that flies along the airspace's edge


def shield(perception: Perception, wanted: Floats) -> None:
    """Turn each UAV's wanted action into its executed one, and note why they differ."""
    fleet = perception.fleet
    scene = perception.scene
    oldest = perception.fleet.mission.margins.oldest_steps
    _begin(scene.uavs, scene.commands, scene.rows, wanted, scene.settings)
    if len(fleet.intruders):
        _evade_rows(scene, perception.intruders, perception.neighbours)
    costs = np.empty(_CANDIDATES)
    if oldest:
        broadcasts = Broadcasts(fleet.uavs, perception.in_range, perception.ages, fleet.log, oldest)
        most_planes = int(np.diff(broadcasts.near.starts).max()) * (2 * oldest + 1)
        _filter_late_rows(scene, broadcasts, np.empty(most_planes + 1, PLANE), costs)
    else:
        planes, tips_m = np.empty(len(fleet.uavs) + 1, PLANE), np.empty((len(perception.rows), 3))
        _filter_rows(scene, perception.neighbours, planes, costs, tips_m)


@kernel
def _replace(command: Record, action: Vec, reason: ShieldReason, neighbour: int) -> None:
    store(command.executed_action, action)
    command.shield, command.shield_neighbour = reason.value, neighbour


@kernel
def _brake(
    uav: Record, command: Record, reason: ShieldReason, neighbour: int, settings: Settings
) -> None:
    _replace(
        command, braking_action(vec(uav.velocity_mps), uav.limits, settings), reason, neighbour
    )


@kernel
def _begin(
    uavs: Records, commands: Records, rows: Ints, wanted: Floats, settings: Settings
) -> None:
    """Write the wanted actions, as the first choice. One that is not finite brakes."""
    for index, row in enumerate(rows):
        command, action = commands[unsigned(row)], vec(wanted[index])
        store(command.wanted_action, action)
        _replace(command, action, ShieldReason.NONE, NOBODY)
        if not is_finite(action):
            _brake(uavs[row], command, ShieldReason.NO_ACTION, NOBODY, settings)


@kernel
def _evade_rows(scene: Scene, intruders: Records, near: Neighbours) -> None:
    uavs, commands, rows, _, space, settings = scene
    for index, row in enumerate(rows):
        uav, command = uavs[row], commands[row]
        wanted = vec(command.executed_action)
        around = Around(intruders, uavs, neighbours_of(near, index))
        action, threat = evade(uav, wanted, around, as_met_by(space, uav), settings)
        if threat != NOBODY:
            _replace(command, action, ShieldReason.INTRUDER, threat)


@kernel
def _filter_rows(
    scene: Scene, near: Neighbours, planes: Records, costs: Floats, tips_m: Floats
) -> None:
    uavs, commands, rows, _, space, settings = scene
    for index, row in enumerate(rows):  # apart from the rest, so that their divisions overlap
        action = vec(commands[unsigned(row)].executed_action)
        store(tips_m[index], _tip(uavs[unsigned(row)], action, settings))
    for index, row in enumerate(rows):
        uav, command, tip = uavs[unsigned(row)], commands[unsigned(row)], vec(tips_m[index])
        if command.shield != ShieldReason.NO_ACTION:
            others = neighbours_of(near, index)
            crosses = crosses_a_plane(uavs, uav, others, tip, settings)
            if (
                crosses
                or _claim_hazard(uav, tip, as_met_by(space, uav), settings) != ShieldReason.NONE
            ):
                count = fill_planes(uavs, uav, others, settings, planes)
                _filter(uav, command, planes[:count], space, settings, costs)


@kernel
def _filter_late_rows(scene: Scene, broadcasts: Broadcasts, planes: Records, costs: Floats) -> None:
    uavs, commands, rows, _, space, settings = scene
    for index, row in enumerate(rows):
        uav, command = uavs[row], commands[row]
        if command.shield != ShieldReason.NO_ACTION:
            count, reason, neighbour = fill_late_planes(
                uav, row, index, broadcasts, settings, planes
            )
            if reason == ShieldReason.NONE:
                _filter(uav, command, planes[:count], space, settings, costs)
            else:
                _brake(uav, command, reason, neighbour, settings)


@outlined_kernel
def _filter(
    uav: Record, command: Record, planes: Records, space: Space, settings: Settings, costs: Floats
) -> None:
    action, space = vec(command.executed_action), as_met_by(space, uav)
    tip = _tip(uav, action, settings)
    neighbour = crossed_neighbour(tip, planes, len(planes))
    reason = (
        ShieldReason.SEPARATION if neighbour != NOBODY else _claim_hazard(uav, tip, space, settings)
    )
    if reason != ShieldReason.NONE:
        _replace(
            command, _nearest_safe(uav, action, planes, space, settings, costs), reason, neighbour
        )


@kernel
def _tip(uav: Record, action: Vec, settings: Settings) -> Vec:
    """Return where one step of an action, and braking after it, would end."""
    velocity_mps = next_velocity(uav, action, settings)
    return stopping_point(
        next_position(uav, velocity_mps, settings), velocity_mps, uav.limits, settings
    )


@kernel
def _claim_hazard(uav: Record, tip: Vec, space: Space, settings: Settings) -> ShieldReason:
    """Test the claim from the UAV to this tip against walls, zones and the airspace's limits."""
    position = vec(uav.position_m)
    if in_own_column(uav, position, _EDGE_M, settings) and in_own_column(uav, tip, 0.0, settings):
        return ShieldReason.NONE
    if not stays_in_airspace(space, position, tip, _EDGE_M):
        return ShieldReason.AIRSPACE
    if in_corridor(uav, position, tip, settings.shield.wall_margin_m):
        return ShieldReason.NONE
    # Tested from just ahead, so that a UAV which has stopped right on the margin can leave it.
    just_ahead = add(position, at_most(sub(tip, position), _JUST_AHEAD_M))
    prism = blocker(space, just_ahead, tip, settings.shield.wall_margin_m)
    if prism == NOTHING:
        return ShieldReason.NONE
    return ShieldReason.BUILDING if is_solid(space, prism) else ShieldReason.NO_FLY


@kernel
def _candidate(index: int, wanted: Vec, brake: Vec) -> Vec:
    if index < _BLENDS:
        return between(wanted, brake, (index + 1) / (_BLENDS + 1))
    fixed = index - _BLENDS
    return (_FIXED_CANDIDATES[fixed, 0], _FIXED_CANDIDATES[fixed, 1], _FIXED_CANDIDATES[fixed, 2])


@outlined_kernel
def _nearest_safe(
    uav: Record, wanted: Vec, planes: Records, space: Space, settings: Settings, costs: Floats
) -> Vec:
    """Return the safe candidate nearest to the wanted action. Braking is always safe."""
    wanted = clipped(wanted, 1.0)
    brake = braking_action(vec(uav.velocity_mps), uav.limits, settings)
    for index in range(_CANDIDATES):
        change = sub(_candidate(index, wanted, brake), wanted)
        costs[index] = dot(change, change)
    while True:
        best, least = -1, dot(sub(brake, wanted), sub(brake, wanted))
        for index in range(_CANDIDATES):
            if costs[index] < least:
                best, least = index, costs[index]
        if best < 0:
            return brake
        costs[best], action = np.inf, _candidate(best, wanted, brake)
        tip = _tip(uav, action, settings)
        is_apart = crossed_neighbour(tip, planes, len(planes)) == NOBODY
        if is_apart and _claim_hazard(uav, tip, space, settings) == ShieldReason.NONE:
            return action
