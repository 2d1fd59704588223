"""Rounding a route's corners into arcs of a few legs, so that they can be flown at speed."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import ROUNDING_M, heights_along_m, in_airspace, is_clear, room_m
from uav_core.mission.routes import path_length_m
from uav_core.numeric.geometry import closest_points
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel
from uav_core.numeric.vectors import (
    TINY,
    Vec,
    add,
    add_scaled,
    between,
    clamp,
    distance,
    dot,
    level,
    norm,
    right_of,
    store,
    sub,
    unit,
    vec,
)

_MOST_POINTS = 8  # of one arc
_SHRINKING = 0.75  # of a radius that does not fit
_SHARPEST_RAD = 2.8
_SHARPEST_JOINED = -0.4  # the cosine of a turn
_CLOSE_LEADS = 1.5  # corners so many leads apart at top speed cramp each other
_LONGEST = 1.02  # of the route as it was
_SWINGS = 0.015  # the part of that for swinging wide
_MARGIN, _LOW, _HIGH = 3, 4, 5  # beside a corner's x, y and z: what its arc and legs must keep


class Turning(NamedTuple):
    """How a UAV takes corners."""

    top_mps: float
    accel_mps2: float  # in a curve
    lead_s: float  # a sharp corner is begun so long before it


@allocating_kernel
def rounded(space: Space, points_m: Floats, margins_m: Floats, turning: Turning) -> Floats:
    """Return (n, 3) waypoints of the map frame with an arc at each corner that has room for one.

    An arc keeps the first of the falling `margins_m` that its corner keeps, and stays within the
    heights above the ground of the legs beside it.
    """
    corners = np.zeros((len(points_m), 6))
    for index in range(len(corners)):  # assigning to a slice takes numba seconds to compile
        store(corners[index], vec(points_m[index]))
    for index in range(1, len(corners) - 1):
        a, b, c = vec(corners[index - 1]), vec(corners[index]), vec(corners[index + 1])
        room, own = room_m(space, b, margins_m[0]), corners[index]
        own[_MARGIN] = _first_kept_m(margins_m, room)
        before_m, after_m = heights_along_m(space, a, b), heights_along_m(space, b, c)
        own[_LOW], own[_HIGH] = min(before_m[0], after_m[0]), max(before_m[1], after_m[1])
    wide = corners.copy()
    wide = wide[: _merge(space, wide, turning)]
    spare_m = _SWINGS * path_length_m(points_m)
    for index in range(1, len(wide) - 1):
        spare_m -= _swing_wide(space, wide, index, turning, spare_m)
    route_m = _with_arcs(space, wide, turning)
    if path_length_m(route_m) > _LONGEST * path_length_m(points_m):
        return _with_arcs(space, corners, turning)
    return route_m


@kernel
def _first_kept_m(margins_m: Floats, clearance_m: float) -> float:
    for margin_m in margins_m:
        if margin_m <= clearance_m:
            return margin_m
    return margins_m[-1]


@outlined_kernel
def _turn(corners: Floats, index: int) -> tuple[Vec, Vec, float]:
    """Return the direction into a corner, the one towards its inside, and the angle turned."""
    here = vec(corners[index])
    inward = unit(sub(here, vec(corners[max(index - 1, 0)])))
    outward = unit(sub(vec(corners[min(index + 1, len(corners) - 1)]), here))
    cosine = dot(inward, outward) if 0 < index < len(corners) - 1 else 1.0
    return inward, unit(add_scaled(outward, inward, -cosine)), math.acos(clamp(cosine, -1.0, 1.0))


@outlined_kernel
def _is_free(space: Space, a: Vec, b: Vec, kept: Vec) -> bool:
    """Tell whether a leg keeps a margin, and stays between a low and a high height."""
    (margin_m, low_m, high_m), (least_m, most_m) = kept, heights_along_m(space, a, b)
    if least_m < low_m - ROUNDING_M or most_m > high_m + ROUNDING_M:
        return False
    is_inside = in_airspace(space, a, ROUNDING_M) and in_airspace(space, b, ROUNDING_M)
    return is_inside and is_clear(space, a, b, margin_m)


@outlined_kernel
def _widest_m(corners: Floats, index: int, turning: Turning) -> float:
    """Return the radius for top speed, or what the legs allow. Two corners share one by need."""
    radius_m, own = turning.top_mps**2 / turning.accel_mps2, math.tan(_turn(corners, index)[2] / 2)
    for other in (index - 1, index + 1):
        need = own + math.tan(min(_turn(corners, other)[2], _SHARPEST_RAD) / 2)
        leg_m = distance(vec(corners[index]), vec(corners[other]))
        radius_m = min(radius_m, leg_m / max(need, TINY))
    return radius_m


@kernel
def _point_count(angle_rad: float, radius_m: float, turning: Turning) -> int:
    """Return the fewest waypoints at which no single turn is slower than the arc."""
    speed_mps = math.sqrt(turning.accel_mps2 * radius_m)
    each_rad = 2.0 * math.atan2(turning.accel_mps2 * turning.lead_s, speed_mps)
    is_open = radius_m > ROUNDING_M and angle_rad < _SHARPEST_RAD
    return min(math.ceil(angle_rad / each_rad), _MOST_POINTS) if is_open else 1


@outlined_kernel
def _arc_point(corners: Floats, index: int, radius_m: float, count: int, number: int) -> Vec:
    """Return a waypoint of legs that touch the arc from outside, so each turns by as much."""
    inward, inside, angle_rad = _turn(corners, index)
    begin = add_scaled(vec(corners[index]), inward, -radius_m * math.tan(angle_rad / 2))
    half_rad = angle_rad / (2 * count)
    at_rad, reach_m = (2 * number + 1) * half_rad, radius_m / math.cos(half_rad)
    ahead = add_scaled(begin, inward, reach_m * math.sin(at_rad))
    return add_scaled(ahead, inside, radius_m - reach_m * math.cos(at_rad))


@outlined_kernel
def _free_radius_m(space: Space, corners: Floats, index: int, turning: Turning) -> float:
    """Return the widest radius that is free. With a single waypoint, the corner stays as it is."""
    radius_m, angle_rad = _widest_m(corners, index, turning), _turn(corners, index)[2]
    while not _fits(space, corners, index, radius_m, _point_count(angle_rad, radius_m, turning)):
        radius_m *= _SHRINKING
    return radius_m


@outlined_kernel
def _fits(space: Space, corners: Floats, index: int, radius_m: float, count: int) -> bool:
    for tried in range(count - 1):
        leg = (tried + (count - 1) // 2) % (count - 1)  # the middle is likeliest to fail
        a = _arc_point(corners, index, radius_m, count, leg)
        b = _arc_point(corners, index, radius_m, count, leg + 1)
        if not _is_free(space, a, b, vec(corners[index, _MARGIN:])):
            return False
    return True


@outlined_kernel
def _way_m(corners: Floats, index: int, radius_m: float) -> float:
    """Return the length of the legs beside a corner, with an arc between them."""
    angle_rad = _turn(corners, index)[2]
    cut_m = radius_m * (2 * math.tan(angle_rad / 2) - angle_rad)
    return path_length_m(corners[index - 1 : index + 2]) - cut_m


@outlined_kernel
def _time_s(corners: Floats, index: int, radius_m: float, turning: Turning) -> float:
    """Estimate the time over the legs beside a corner, with the slowing for its arc."""
    angle_rad, top_mps = _turn(corners, index)[2], turning.top_mps
    speed_mps = max(math.sqrt(turning.accel_mps2 * radius_m), TINY)
    legs_m = _way_m(corners, index, radius_m) - radius_m * angle_rad
    slowing_s = (top_mps - speed_mps) ** 2 / (turning.accel_mps2 * top_mps)
    return legs_m / top_mps + radius_m * angle_rad / speed_mps + slowing_s


@outlined_kernel
def _merge(space: Space, corners: Floats, turning: Turning) -> int:
    """Put one corner in the place of two that are close together. Count those that are left."""
    count, index = len(corners), 1
    while index < count - 2:
        leg_m = distance(vec(corners[index]), vec(corners[index + 1]))
        if leg_m < _CLOSE_LEADS * turning.top_mps * turning.lead_s and _join(space, corners, index):
            count -= 1
            for later in range(index + 1, count):
                for field in range(corners.shape[1]):
                    corners[later, field] = corners[later + 1, field]
            index = max(index - 1, 1)
        else:
            index += 1
    return count


@outlined_kernel
def _join(space: Space, corners: Floats, index: int) -> bool:
    """Move a corner to where the next one can be left out, if there is such a place nearby."""
    own, other = corners[index], corners[index + 1]
    a, b, c, d = vec(corners[index - 1]), vec(own), vec(other), vec(corners[index + 2])
    leg_m, middle = distance(b, c), between(b, c, 0.5)
    past_b, before_c = add_scaled(b, unit(sub(b, a)), leg_m), add_scaled(c, unit(sub(c, d)), leg_m)
    on_first, on_second = closest_points(b, past_b, c, before_c)
    crossing = between(on_first, on_second, 0.5)
    aside = right_of(unit(sub(d, a)))
    right, left = add_scaled(middle, aside, leg_m / 2), add_scaled(middle, aside, -leg_m / 2)
    kept = (
        max(own[_MARGIN], other[_MARGIN]),
        min(own[_LOW], other[_LOW]),
        max(own[_HIGH], other[_HIGH]),
    )
    for spot in (crossing, middle, b, c, past_b, before_c, right, left):
        is_gentle = dot(unit(sub(spot, a)), unit(sub(d, spot))) > _SHARPEST_JOINED
        if is_gentle and _is_free(space, spot, a, kept) and _is_free(space, spot, d, kept):
            store(own, spot)
            own[_MARGIN], own[_LOW], own[_HIGH] = kept
            return True
    return False


@outlined_kernel
def _swing_wide(
    space: Space, corners: Floats, index: int, turning: Turning, spare_m: float
) -> float:
    """Move a corner outwards, if a wall cramps its arc and that saves time.

    Return how much of `spare_m` the longer way takes.
    """
    radius_m = _free_radius_m(space, corners, index, turning)
    widest_m, own = _widest_m(corners, index, turning), corners[index]
    inward, _, angle_rad = _turn(corners, index)
    if radius_m == widest_m:
        return 0.0
    a, here, c = vec(corners[index - 1]), vec(own), vec(corners[index + 1])
    outside = level(unit(add(inward, unit(sub(here, c)))))
    shift_m = norm(outside) * (widest_m - radius_m) * (1.0 / math.cos(angle_rad / 2) - 1.0)
    best, least_s = here, _time_s(corners, index, radius_m, turning)
    kept, before_m, used_m = vec(own[_MARGIN:]), _way_m(corners, index, radius_m), 0.0
    for share in (1.0, 0.5, 0.25, 0.12):
        moved = add_scaled(here, outside, share * shift_m)
        if _is_free(space, moved, a, kept) and _is_free(space, moved, c, kept):
            store(own, moved)
            radius_m = _free_radius_m(space, corners, index, turning)
            time_s = _time_s(corners, index, radius_m, turning)
            added_m = _way_m(corners, index, radius_m) - before_m
            if time_s < least_s and added_m <= spare_m:
                best, least_s, used_m = moved, time_s, added_m
            elif best != here:
                break
    store(own, best)
    return used_m


@allocating_kernel
def _with_arcs(space: Space, corners: Floats, turning: Turning) -> Floats:
    route_m, used = np.empty((_MOST_POINTS * len(corners), 3)), 0
    for index in range(len(corners)):
        radius_m, count = 0.0, 1
        if 0 < index < len(corners) - 1:
            radius_m = _free_radius_m(space, corners, index, turning)
            count = max(_point_count(_turn(corners, index)[2], radius_m, turning), 1)
        for number in range(count):
            point = vec(corners[index])
            if count > 1:
                point = _arc_point(corners, index, radius_m, count, number)
            store(route_m[used], point)
            used += 1
    return route_m[:used]
