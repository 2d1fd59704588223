"""The control barrier function that filters the actions of `cbf-maddpg`.

For each hazard, h is the gap that is left once the speed towards it has been braked away. The
filter returns the action nearest to the wanted one for which h shrinks by at most
`barrier.decay` in the step. Two UAVs each answer for half of their gap.
"""

import math

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.clearance import obstacle_counts
from uav_core.fleet.neighbours import Neighbours, neighbours_of, offset_m
from uav_core.fleet.scene import Scene
from uav_core.numeric.geometry import nearest_point
from uav_core.numeric.halfspaces import ROW_WIDTH, nearest_allowed, set_row
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import ZERO, Vec, add_scaled, dot, norm, scale, store, sub, unit, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import as_action, reach_m
from uav_core.vehicle.phases import is_airborne
from uav_marl.sensing.poses import POSE, fill_pose, time_unit_s
from uav_marl.sensing.walls import EDGES, WALL_WIDTH, ends, gather_walls

_LIMITS = 4  # rows that hold the acceleration's limits
_NOTICE = 2.0  # a waiting UAV is a hazard so many units of time before it is due


@kernel
def barrier_m(gap_m: float, closing_mps: float, braking_mps2: float) -> float:
    """Return h: what is left of a gap once the speed towards it has been braked away."""
    return gap_m - max(closing_mps, 0.0) ** 2 / (2.0 * braking_mps2)


@kernel
def _fastest_closing_mps(
    uav: Record, gap_m: float, closing_mps: float, settings: Settings
) -> float:
    """Solve h(next) = (1 - decay) h(now) for the next step's speed towards the hazard."""
    braking_mps2 = settings.barrier.braking_share * uav.limits.max_accel_mps2
    spare_m = gap_m - (1.0 - settings.barrier.decay) * barrier_m(gap_m, closing_mps, braking_mps2)
    if spare_m <= 0.0:
        return spare_m / settings.world.step_s
    lag_mps = braking_mps2 * settings.world.step_s
    return math.sqrt(lag_mps**2 + 2.0 * braking_mps2 * spare_m) - lag_mps


@kernel
def _add_hazard(
    uav: Record, towards: Vec, gap_m: float, drift_mps: float, settings: Settings, row: Floats
) -> None:
    """Write one hazard's half-space of next velocities. It moves along `towards` at a drift."""
    closing_mps = dot(vec(uav.velocity_mps), towards) - drift_mps
    limit_mps = drift_mps + _fastest_closing_mps(uav, gap_m, closing_mps, settings)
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
def filtered(scene: Scene, near: Neighbours, wanted: Floats) -> Floats:
    """Return the (n, 3) actions nearest to the wanted ones that keep every barrier."""
    uavs, _, rows, _, space, settings = scene
    actions, poses = np.empty_like(wanted), np.empty(2, POSE)
    walls = np.empty((EDGES + obstacle_counts(space)[1], WALL_WIDTH))
    bounds = np.empty((len(walls) + len(uavs) + _LIMITS, ROW_WIDTH))
    step_s, buffer_m = settings.world.step_s, settings.barrier.buffer_m
    for index, row in enumerate(rows):
        uav, velocity_mps = uavs[row], vec(uavs[row].velocity_mps)
        change_mps = uav.limits.max_accel_mps2 * step_s
        fill_pose(uav, settings, poses[0])
        range_m = (
            2.0 * reach_m(uav.max_speed_mps, uav.limits, settings) + settings.separation.wall_m
        )
        count = gather_walls(space, uav, poses[0], range_m, settings.separation.wall_m, walls)
        for wall in range(count):
            to_wall_m = nearest_point(ZERO, *ends(walls[wall]))
            gap_m = norm(to_wall_m) - walls[wall, 4] - buffer_m
            _add_hazard(uav, unit(to_wall_m), gap_m, 0.0, settings, bounds[wall:])
        for other in neighbours_of(near, index):
            fill_pose(uavs[other], settings, poses[1])
            if poses[1].wait_s <= _NOTICE * time_unit_s(poses[0]):
                _add_neighbour(uav, uavs[other], settings, bounds[count:])
                count += 1
        for axis in ((1.0, 0.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)):
            set_row(bounds, count, axis, dot(axis, velocity_mps) - change_mps, math.inf)
            count += 1
        free_mps = add_scaled(velocity_mps, vec(wanted[index]), change_mps)
        safe_mps = nearest_allowed(free_mps, uav.max_speed_mps, bounds, count)
        accel_mps2 = scale(sub(safe_mps, velocity_mps), 1.0 / step_s)
        store(actions[index], as_action(accel_mps2, uav.limits))
    return actions
