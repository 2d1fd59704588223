"""What a UAV sees of buildings, no-fly zones and the airspace's sides."""

import math

import numpy as np

from uav_core.arrays import Record, Singles
from uav_core.clearance import edge, is_clear, nearest_of_footprint
from uav_core.kernels import kernel
from uav_core.motion import claim
from uav_core.settings import Settings
from uav_core.space import Space, find_prisms
from uav_core.vectors import ZERO, Vec, clamp, norm, scale, store, sub, unit
from uav_residual_policy.observation.body import nearness, turned
from uav_residual_policy.observation.layout import RAY_BEARINGS_RAD

_RAY_RANGE, _WALL_RANGE = 7.0, 2.5  # in hard separations
_RAYS = np.column_stack([np.cos(RAY_BEARINGS_RAD), np.sin(RAY_BEARINGS_RAD)])


@kernel
def fill_walls(uav: Record, heading: Vec, space: Space, settings: Settings, own: Record) -> None:
    size_m, margin_m = settings.separation.hard_m, settings.shield.wall_margin_m
    position, tip = claim(uav, settings)
    _cast_rays(space, position, heading, _RAY_RANGE * size_m, margin_m, own.ray_nearness)
    for ray in range(len(_RAYS)):
        own.ray_nearness[ray] = _fading(own.ray_nearness[ray], _RAY_RANGE, size_m)
    towards, rise_m = _nearest_wall(space, position, size_m)
    store(own.wall_direction, turned(towards, heading))
    own.wall_rise = norm(towards) * math.tanh(rise_m / size_m)
    store(own.tip_wall_direction, turned(_nearest_wall(space, tip, size_m)[0], heading))
    own.claim_blocked = not is_clear(space, position, tip, margin_m)


@kernel
def _fading(distance_m: float, reach: float, size_m: float) -> float:
    """Return a nearness from 2 down to 0, which it meets at the end of its reach."""
    return 2.0 * max(nearness(distance_m, size_m) - nearness(reach, 1.0), 0.0)


@kernel
def _nearest_wall(space: Space, point: Vec, size_m: float) -> tuple[Vec, float]:
    """Return the way to the nearest prism, scaled by its nearness, and the rise to its top."""
    least_m, towards, rise_m = _WALL_RANGE * size_m, ZERO, 0.0
    for index in range(find_prisms(space, point, point, least_m)):
        box = space.prisms[space.found[index]]
        z_m = clamp(point[2], box.low_m[2], box.high_m[2])
        if abs(z_m - point[2]) < least_m:
            x_m, y_m, _ = nearest_of_footprint(space, space.found[index], point)
            gap_m = sub((x_m, y_m, z_m), point)
            if norm(gap_m) < least_m:
                least_m, towards, rise_m = norm(gap_m), unit(gap_m), box.high_m[2] - point[2]
    return scale(towards, _fading(least_m, _WALL_RANGE, size_m)), rise_m


@kernel
def _cast_rays(
    space: Space, point: Vec, heading: Vec, range_m: float, margin_m: float, lengths_m: Singles
) -> None:
    """Write how far each level ray reaches."""
    for ray in range(len(_RAYS)):
        way, length_m = turned((_RAYS[ray, 0], _RAYS[ray, 1], 0.0), heading), range_m
        for axis in range(2):
            side_m = space.high_m[axis] if way[axis] > 0.0 else space.low_m[axis]
            if way[axis] != 0.0:
                length_m = min(length_m, (side_m - point[axis]) / way[axis])
        lengths_m[ray] = length_m
    for index in range(find_prisms(space, point, point, range_m)):
        box = space.prisms[space.found[index]]
        if box.low_m[2] - margin_m < point[2] < box.high_m[2] + margin_m:
            for number in range(box.first_edge, box.end_edge):
                a, b = edge(space, number)
                _shorten_rays(
                    turned(sub(a, point), heading), turned(sub(b, point), heading), lengths_m
                )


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
