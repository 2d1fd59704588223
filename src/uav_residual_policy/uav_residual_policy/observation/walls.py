"""What a UAV sees of buildings, no-fly zones and the airspace's sides."""

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Record, Singles
from uav_core.clearance import (
    NOTHING,
    edge,
    edge_span,
    height_span_m,
    is_level_with,
    may_be_within,
    nearest_of_obstacle,
    obstacles_near,
    side_distance_m,
)
from uav_core.fleet.corridors import own_blocker
from uav_core.numeric.geometry import boxes_are_within
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, add, level, norm, scale, store, sub, unit
from uav_core.settings import Settings
from uav_core.vehicle.motion import claim
from uav_residual_policy.observation.body import nearness, tanh, turned
from uav_residual_policy.observation.layout import RAY_BEARINGS_RAD

_RAY_RANGE, _WALL_RANGE = 7.0, 2.5  # in hard separations
_RAYS = np.column_stack([np.cos(RAY_BEARINGS_RAD), np.sin(RAY_BEARINGS_RAD)])


@kernel
def fill_walls(uav: Record, heading: Vec, space: Space, settings: Settings, own: Record) -> None:
    """Write the wall features of OWN: range rays, the nearest walls, and a blocked claim."""
    size_m, margin_m = settings.separation.hard_m, settings.shield.wall_margin_m
    position, tip = claim(uav, settings)
    _cast_rays(space, position, heading, _RAY_RANGE * size_m, margin_m, own.ray_nearness)
    for ray in range(len(_RAYS)):
        own.ray_nearness[ray] = _fading(own.ray_nearness[ray], _RAY_RANGE, size_m)
    towards, rise_m = _nearest_wall(space, position, size_m)
    store(own.wall_direction, turned(towards, heading))
    own.wall_rise = norm(towards) * tanh(rise_m / size_m)
    store(own.tip_wall_direction, turned(_nearest_wall(space, tip, size_m)[0], heading))
    own.claim_blocked = own_blocker(uav, space, position, tip, margin_m) != NOTHING


@kernel
def _fading(distance_m: float, reach: float, size_m: float) -> float:
    """Return a nearness from 2 down to 0, which it meets at the end of its reach."""
    return 2.0 * max(nearness(distance_m, size_m) - nearness(reach, 1.0), 0.0)


@kernel
def _nearest_wall(space: Space, point: Vec, size_m: float) -> tuple[Vec, float]:
    """Return the way to the nearest prism, scaled by its nearness, and the rise to its top."""
    least_m, towards, rise_m = _WALL_RANGE * size_m, ZERO, 0.0
    for prism in obstacles_near(space, point, point, least_m):
        if may_be_within(space, prism, point, least_m):
            gap_m = sub(nearest_of_obstacle(space, prism, point), point)
            if norm(gap_m) < least_m:
                least_m, towards = norm(gap_m), unit(gap_m)
                rise_m = height_span_m(space, prism, point)[1] - point[2]
    return scale(towards, _fading(least_m, _WALL_RANGE, size_m)), rise_m


@kernel
def _cast_rays(
    space: Space, point: Vec, heading: Vec, range_m: float, margin_m: float, lengths_m: Singles
) -> None:
    """Write how far each level ray reaches."""
    for ray in range(len(_RAYS)):
        way = turned((_RAYS[ray, 0], _RAYS[ray, 1], 0.0), heading)
        lengths_m[ray] = side_distance_m(space, point, way, range_m)
    reach = (range_m - margin_m, range_m - margin_m, 0.0)
    for prism in obstacles_near(space, sub(point, reach), add(point, reach), margin_m):
        if is_level_with(space, prism, point, margin_m):
            for number in range(*edge_span(space, prism)):
                a, b = edge(space, number)
                if boxes_are_within(level(point), level(point), a, b, range_m):
                    a, b = turned(sub(a, point), heading), turned(sub(b, point), heading)
                    _shorten_rays(a, b, lengths_m)


@kernel
def _shorten_rays(a: Vec, b: Vec, lengths_m: Singles) -> None:
    """End each ray from the origin where it meets the wall from a to b."""
    for ray in range(len(_RAYS)):
        x, y = _RAYS[ray, 0], _RAYS[ray, 1]
        side_a, side_b = x * a[1] - y * a[0], x * b[1] - y * b[0]
        if (side_a > 0.0) != (side_b > 0.0):
            length_m = (a[0] * b[1] - a[1] * b[0]) / (side_b - side_a)
            if 0.0 <= length_m < lengths_m[ray]:
                lengths_m[ray] = length_m
