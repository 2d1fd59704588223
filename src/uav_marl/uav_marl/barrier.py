"""The control barrier function that filters the actions of `cbf-maddpg`.

For each hazard, h is the gap that is left once the speed towards it has been braked away. The
filter returns the action nearest to the wanted one for which h shrinks by at most
`barrier.decay` in the step. Two UAVs each answer for half of their gap.
"""

import math

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.geometry import nearest_point
from uav_core.kernels import allocating_kernel, kernel
from uav_core.motion import as_action, reach_m
from uav_core.neighbours import Neighbours, offset_m
from uav_core.perception import Perception
from uav_core.settings import Settings
from uav_core.space import Space
from uav_core.state import is_airborne
from uav_core.vectors import ZERO, Vec, add_scaled, dot, norm, scale, store, sub, unit, vec
from uav_marl.sensing.poses import POSE, fill_pose, time_unit_s
from uav_marl.sensing.walls import EDGES, WALL_WIDTH, ends, gather_walls
from uav_residual_policy.halfspaces import ROW_WIDTH, nearest_allowed, set_row

_LIMITS = 4  # rows that hold the acceleration's limits
_NOTICE = 2.0  # a waiting UAV is a hazard so many units of time before it is due


def filtered(seen: Perception, wanted: Floats) -> Floats:
    mission = seen.mission
    return _filtered(
        seen.uavs, seen.rows, seen.neighbours, wanted, mission.space, mission.packed_settings
    )


@kernel
def barrier_m(gap_m: float, closing_mps: float, settings: Settings) -> float:
    return gap_m - max(closing_mps, 0.0) ** 2 / (2.0 * _braking_mps2(settings))


@kernel
def _braking_mps2(settings: Settings) -> float:
    return settings.barrier.braking_share * settings.vehicle.max_accel_mps2


@kernel
def _fastest_closing_mps(gap_m: float, closing_mps: float, settings: Settings) -> float:
    """Solve h(next) = (1 - decay) h(now) for the next step's speed towards the hazard."""
    spare_m = gap_m - (1.0 - settings.barrier.decay) * barrier_m(gap_m, closing_mps, settings)
    if spare_m <= 0.0:
        return spare_m / settings.world.step_s
    lag_mps = _braking_mps2(settings) * settings.world.step_s
    return math.sqrt(lag_mps**2 + 2.0 * _braking_mps2(settings) * spare_m) - lag_mps


@kernel
def _add_hazard(
    uav: Record, towards: Vec, gap_m: float, drift_mps: float, settings: Settings, row: Floats
) -> None:
    """Bound the next velocity. The hazard moves along `towards` at `drift_mps`."""
    closing_mps = dot(vec(uav.velocity_mps), towards) - drift_mps
    limit_mps = drift_mps + _fastest_closing_mps(gap_m, closing_mps, settings)
    set_row(row, 0, scale(towards, -1.0), -limit_mps, 4.0 * uav.max_speed_mps)


@kernel
def _add_neighbour(uav: Record, other: Record, settings: Settings, row: Floats) -> None:
    towards, separation = unit(offset_m(uav, other)), settings.separation
    gap_m = norm(offset_m(uav, other)) - separation.collision_m - settings.barrier.buffer_m
    if not is_airborne(other):
        _add_hazard(uav, towards, gap_m, 0.0, settings, row)
    else:  # the hazard is the point halfway between them
        mean_mps = (dot(vec(uav.velocity_mps), towards) + dot(vec(other.velocity_mps), towards)) / 2
        _add_hazard(uav, towards, gap_m / 2.0, mean_mps, settings, row)


@allocating_kernel
def _filtered(
    uavs: Records, rows: Ints, near: Neighbours, wanted: Floats, space: Space, settings: Settings
) -> Floats:
    actions, poses = np.empty_like(wanted), np.empty(2, POSE)
    walls = np.empty((EDGES + len(space.edges_m), WALL_WIDTH))
    bounds = np.empty((len(walls) + len(uavs) + _LIMITS, ROW_WIDTH))
    step_s, buffer_m = settings.world.step_s, settings.barrier.buffer_m
    change_mps = settings.vehicle.max_accel_mps2 * step_s
    for index, row in enumerate(rows):
        uav, velocity_mps = uavs[row], vec(uavs[row].velocity_mps)
        fill_pose(uav, False, settings, poses[0])
        range_m = 2.0 * reach_m(uav.max_speed_mps, settings) + settings.separation.wall_m
        count = gather_walls(space, uav, poses[0], range_m, settings.separation.wall_m, walls)
        for wall in range(count):
            to_wall_m = nearest_point(ZERO, *ends(walls[wall]))
            gap_m = norm(to_wall_m) - walls[wall, 4] - buffer_m
            _add_hazard(uav, unit(to_wall_m), gap_m, 0.0, settings, bounds[wall:])
        for other in near.rows[near.starts[index] : near.starts[index + 1]]:
            fill_pose(uavs[other], False, settings, poses[1])
            if poses[1].wait_s <= _NOTICE * time_unit_s(poses[0], settings):
                _add_neighbour(uav, uavs[other], settings, bounds[count:])
                count += 1
        for axis in ((1.0, 0.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)):
            set_row(bounds, count, axis, dot(axis, velocity_mps) - change_mps, math.inf)
            count += 1
        free_mps = add_scaled(velocity_mps, vec(wanted[index]), change_mps)
        safe_mps = nearest_allowed(free_mps, uav.max_speed_mps, bounds, count)
        store(actions[index], as_action(scale(sub(safe_mps, velocity_mps), 1.0 / step_s), settings))
    return actions
