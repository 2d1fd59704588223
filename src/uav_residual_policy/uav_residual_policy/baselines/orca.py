"""Optimal reciprocal collision avoidance (van den Berg et al., 2011) in 3D: the classic baseline.

The preferred velocity is the tracker's, and the chosen one is flown by the tracker's own law.
"""

import math

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import as_met_by, nearest_of_obstacle, obstacles_near
from uav_core.controller import Batch
from uav_core.fleet.neighbours import Neighbours, neighbours_of, offset_m
from uav_core.fleet.scene import Scene
from uav_core.numeric.halfspaces import ROW_WIDTH, nearest_allowed, set_row
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add,
    add_scaled,
    dot,
    norm,
    right_of,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.columns import has_right_of_way, outranks
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.steering import between_floor_and_ceiling, steer
from uav_core.vehicle.wind import top_speed_mps

_MOST_WALLS = 64
_UAV_STRENGTH_MPS = 30.0  # when not all can be met, UAVs give way before walls do
_WALL_STRENGTH_MPS = 1000.0


class Orca:
    """The controller that takes the collision-free velocity nearest to the tracker's, by ORCA."""

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) wanted actions: the reference, or ORCA's where that conflicts."""
        actions = batch.reference_action
        _fill_actions(batch.perception.scene, batch.perception.neighbours, actions)
        return actions


@allocating_kernel
def _fill_actions(scene: Scene, near: Neighbours, actions: Floats) -> None:
    uavs, commands, rows, _, space, settings = scene
    planes = np.empty((settings.orca.max_neighbours + _MOST_WALLS + 2, ROW_WIDTH))
    ranges_m = np.empty(settings.orca.max_neighbours)
    for index, row in enumerate(rows):
        uav, preferred = uavs[row], vec(commands[row].reference_velocity_mps)
        if has_right_of_way(uav, settings):
            continue
        count = _uav_planes(uavs, uav, neighbours_of(near, index), settings, planes, ranges_m)
        if not _breaks_any(preferred, planes, count):
            continue  # the planned route already avoids the walls
        preferred = add_scaled(preferred, right_of(preferred), settings.orca.keep_right_mps)
        count = _wall_planes(uav, as_met_by(space, uav), settings, planes, count)
        velocity_mps = nearest_allowed(
            preferred, top_speed_mps(uav, preferred, settings), planes, count
        )
        store(actions[index], steer(uav, velocity_mps, settings))


@kernel
def _breaks_any(velocity_mps: Vec, planes: Floats, count: int) -> bool:
    for index in range(count):  # noqa: SIM110 - numba has no generator expressions
        if dot(vec(planes[index]), velocity_mps) < planes[index, 3]:
            return True
    return False


@kernel
def _uav_planes(
    uavs: Records, uav: Record, others: Ints, settings: Settings, planes: Floats, ranges_m: Floats
) -> int:
    """Write a half-space of velocities for each of the nearest UAVs, and count them."""
    count = 0
    for row in others:
        other = uavs[row]
        if not is_airborne(other) or outranks(uav, other, settings):
            continue
        slot, range_m = count, norm(offset_m(uav, other))
        if count < len(ranges_m):
            count += 1
        else:
            slot = _largest(ranges_m)
            if range_m >= ranges_m[slot]:
                continue
        ranges_m[slot] = range_m
        normal, change_mps = _way_out(uav, other, settings)
        own_share = (
            1.0 if has_right_of_way(other, settings) or other.priority > uav.priority else 0.5
        )
        offset_mps = dot(normal, vec(uav.velocity_mps)) + own_share * change_mps
        set_row(planes, slot, normal, offset_mps, _UAV_STRENGTH_MPS)
    return count


@kernel
def _largest(values: Floats) -> int:
    largest = 0
    for index in range(len(values)):
        largest = index if values[index] > values[largest] else largest
    return largest


@kernel
def _way_out(uav: Record, other: Record, settings: Settings) -> tuple[Vec, float]:
    """Return the velocity obstacle's nearest outward normal, and the change needed along it."""
    gap_m, relative_mps = offset_m(uav, other), sub(vec(uav.velocity_mps), vec(other.velocity_mps))
    radius_m, range_m = settings.separation.hard_m + settings.orca.buffer_m, norm(gap_m)
    is_overlapping = range_m <= radius_m
    horizon_s = settings.steering.look_ahead_s if is_overlapping else settings.orca.horizon_s
    from_cap_mps = add_scaled(relative_mps, gap_m, -1.0 / horizon_s)
    axis, sine = unit(gap_m), radius_m / max(range_m, radius_m)
    if is_overlapping or -dot(from_cap_mps, axis) > sine * norm(from_cap_mps):
        return unit(from_cap_mps), radius_m / horizon_s - norm(from_cap_mps)
    sideways = unit(add_scaled(relative_mps, axis, -dot(relative_mps, axis)))
    if sideways == ZERO:  # dead ahead
        sideways = right_of(axis)
    normal = add(scale(sideways, math.sqrt(1.0 - sine * sine)), scale(axis, -sine))
    return normal, -dot(relative_mps, normal)


@kernel
def _wall_planes(uav: Record, space: Space, settings: Settings, planes: Floats, count: int) -> int:
    """Add half-spaces for the floor, the ceiling and each prism nearby. Return the new count."""
    orca, position, climb_mps = settings.orca, vec(uav.position_m), uav.limits.max_climb_mps
    for sign in (1.0, -1.0):
        eased_mps = between_floor_and_ceiling(uav, (0.0, 0.0, sign * climb_mps), space, settings)
        set_row(planes, count, (0.0, 0.0, -sign), -abs(eased_mps[2]), _WALL_STRENGTH_MPS)
        count += 1
    reach_m = uav.max_speed_mps * orca.wall_horizon_s + orca.wall_margin_m
    for prism in obstacles_near(space, position, position, reach_m):
        away_m = sub(position, nearest_of_obstacle(space, prism, position))
        if count < len(planes) and norm(away_m) < reach_m:
            offset_mps = (orca.wall_margin_m - norm(away_m)) / orca.wall_horizon_s
            set_row(planes, count, unit(away_m), offset_mps, _WALL_STRENGTH_MPS)
            count += 1
    return count
