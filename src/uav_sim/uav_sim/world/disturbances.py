"""The wind on each UAV, and the error of each position that it measures."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Ints, Record, Records
from uav_core.clearance import ceiling_at_m, floor_at_m, nearest_of_obstacle, obstacles_near
from uav_core.fleet.neighbours import find_neighbours, neighbours_of, offset_m
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.randomness import keyed_direction
from uav_core.numeric.vectors import (
    TINY,
    ZERO,
    Vec,
    add_scaled,
    between,
    norm,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings

_STEADY_DRAW, _GUST_DRAW, _DRIFT_DRAW, _JITTER_DRAW = 2000, 2002, 2004, 2006
_STEADY_SHARE, _GUST_S = 0.6, 2.0
_DRIFT_SHARE, _DRIFT_S = 0.8, 30.0
_HAZARD_RANGE_M = 30.0


@kernel
def _steepest(settings: Settings) -> float:
    return 0.0 if settings.airspace.is_flat else 1.0


@kernel
def _wandering(uav: Record, draw: int, period_s: float, settings: Settings) -> Vec:
    """Return a vector that moves to another random direction in each period."""
    periods = uav.step * settings.world.step_s / period_s
    whole, steepest = math.floor(periods), _steepest(settings)
    first = keyed_direction(uav.seed, uav.uav, whole, draw, steepest)
    second = keyed_direction(uav.seed, uav.uav, whole + 1, draw, steepest)
    return between(first, second, periods - whole)


@kernel
def wind_mps2(uav: Record, settings: Settings) -> Vec:
    """Return the wind's acceleration of a UAV at this step, in m/s^2 in the map frame.

    The steady part of `disturbance.wind_accel_mps2` is the same for a whole episode, and each UAV
    meets its own gusts. `wind.speed_mps` is no push: the autopilot leans into it.
    """
    steady = keyed_direction(uav.seed, 0, 0, _STEADY_DRAW, 0.0)
    share = _STEADY_SHARE * (settings.disturbance.wind_accel_mps2 / max(settings.push_mps2, TINY))
    push = between(_wandering(uav, _GUST_DRAW, _GUST_S, settings), steady, share)
    size_mps2 = settings.push_mps2 * settings.actual.wind
    return scale(vec(uav.to_hazard) if settings.actual.aimed else push, size_mps2)


@kernel
def measured_m(uav: Record, settings: Settings) -> Vec:
    """Return the position that a UAV measures at this step: the true one plus an error.

    Most of the error drifts slowly, which no filter can take out.
    """
    jitter = keyed_direction(uav.seed, uav.uav, uav.step, _JITTER_DRAW, _steepest(settings))
    error = between(jitter, _wandering(uav, _DRIFT_DRAW, _DRIFT_S, settings), _DRIFT_SHARE)
    error = scale(vec(uav.to_hazard), -1.0) if settings.actual.aimed else error
    size_m = settings.disturbance.position_error_m * settings.actual.position_error
    return add_scaled(vec(uav.position_m), error, size_m)


@allocating_kernel
def aim_at_hazards(uavs: Records, rows: Ints, space: Space, settings: Settings) -> None:
    """Note for each UAV the direction of the limit that it is nearest to breaking."""
    near = find_neighbours(uavs, rows, rows, _HAZARD_RANGE_M + settings.separation.hard_m)
    for index, row in enumerate(rows):
        uav, position = uavs[row], vec(uavs[row].position_m)
        towards, least_m = ZERO, math.inf
        floor_m, ceiling_m = floor_at_m(space, position), ceiling_at_m(space, position)
        for side, limit_m in ((-1.0, floor_m), (1.0, ceiling_m)):
            if _steepest(settings) and abs(limit_m - position[2]) < least_m:
                towards, least_m = (0.0, 0.0, side), abs(limit_m - position[2])
        for prism in obstacles_near(space, position, position, _HAZARD_RANGE_M):
            gap_m = sub(nearest_of_obstacle(space, prism, position), position)
            if norm(gap_m) < least_m:
                towards, least_m = gap_m, norm(gap_m)
        for other in neighbours_of(near, index):
            gap_m = offset_m(uav, uavs[other])
            if (norm(gap_m) - settings.separation.hard_m) / 2.0 < least_m:
                towards, least_m = gap_m, (norm(gap_m) - settings.separation.hard_m) / 2.0
        store(uav.to_hazard, unit((towards[0], towards[1], towards[2] * _steepest(settings))))
