"""The walls at a UAV's height, as a range finder would see them. All is in the UAV's frame."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record
from uav_core.clearance import (
    as_met_by,
    bounds_m,
    edge,
    edge_span,
    is_level_with,
    is_solid,
    obstacles_near,
)
from uav_core.numeric.geometry import nearest_point
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import TINY, ZERO, Vec, dot, level, norm, right_of, sub, unit, vec
from uav_marl.sensing.poses import into_frame

# A row holds x and y of both ends, the distance of contact, and the bearings that it blocks.
WALL_WIDTH = 7
EDGES = 4  # of the airspace; they are the first rows
WIDEST_TURN = 2.0  # radians


@kernel
def gather_walls(
    space: Space, uav: Record, pose: Record, range_m: float, contact_m: float, walls: Floats
) -> int:
    """Write the walls in range that face the UAV, and count them."""
    position, (low, high) = vec(uav.position_m), bounds_m(space)
    corners = (low, (low[0], high[1], 0.0), high, (high[0], low[1], 0.0))
    for side in range(EDGES):
        _put_wall(pose, position, corners[side], corners[(side + 1) % EDGES], 0.0, walls[side])
    count, here, space = EDGES, level(position), as_met_by(space, uav)
    for prism in obstacles_near(space, position, position, range_m):
        if not is_level_with(space, prism, position, contact_m):
            continue
        for number in range(*edge_span(space, prism)):
            a, b = edge(space, number)
            # A building lies on the left of its rings; a zone's run either way.
            is_facing = not is_solid(space, prism) or dot(right_of(sub(b, a)), sub(here, a)) > 0.0
            if is_facing and norm(sub(nearest_point(here, a, b), here)) < range_m:
                _put_wall(pose, position, a, b, contact_m, walls[count])
                count += 1
    return count


@kernel
def _put_wall(pose: Record, position: Vec, a: Vec, b: Vec, contact_m: float, wall: Floats) -> None:
    wall[0], wall[1], _ = into_frame(pose, sub(a, position))
    wall[2], wall[3], _ = into_frame(pose, sub(b, position))
    wall[4] = contact_m


@kernel
def ends(wall: Floats) -> tuple[Vec, Vec]:
    """Return the two end points of a wall's row, at z = 0."""
    return (wall[0], wall[1], 0.0), (wall[2], wall[3], 0.0)


@kernel
def _to_corner_m(corner: Vec, direction: Vec, contact_m: float) -> float:
    along_m = dot(corner, direction)
    depth_squared = contact_m**2 - dot(corner, corner) + along_m**2
    if along_m <= 0.0 or depth_squared < 0.0:
        return math.inf
    return along_m - math.sqrt(depth_squared)


@kernel
def _to_face_m(a: Vec, b: Vec, direction: Vec, contact_m: float) -> float:
    along = unit(sub(b, a))
    normal = (along[1], -along[0], 0.0)
    rate = dot(normal, direction) * math.copysign(1.0, dot(normal, a))
    if rate < TINY:
        return math.inf
    way_m = (abs(dot(normal, a)) - contact_m) / rate
    is_on_face = way_m >= 0.0 and dot(along, a) <= way_m * dot(along, direction) <= dot(along, b)
    return way_m if is_on_face else math.inf


@kernel
def free_way_m(walls: Floats, direction: Vec, range_m: float) -> float:
    """Return how far the UAV can fly in a direction before contact."""
    way_m, side = range_m, (direction[1], -direction[0], 0.0)
    for index in range(len(walls)):
        (a, b), contact_m = ends(walls[index]), walls[index, 4]
        first_m, second_m = dot(a, side), dot(b, side)
        if min(first_m, second_m) <= contact_m and max(first_m, second_m) >= -contact_m:
            way_m = min(way_m, _to_face_m(a, b, direction, contact_m))
            way_m = min(way_m, _to_corner_m(a, direction, contact_m))
            way_m = min(way_m, _to_corner_m(b, direction, contact_m))
    return max(way_m, 0.0)


@kernel
def nearest_wall(walls: Floats, point: Vec) -> tuple[Vec, float]:
    """Return the direction from a point to the nearest wall, and the gap before contact."""
    towards, least_m = ZERO, math.inf
    for index in range(len(walls)):
        a, b = ends(walls[index])
        offset_m = sub(nearest_point(point, a, b), point)
        if norm(offset_m) - walls[index, 4] < least_m:
            towards, least_m = offset_m, norm(offset_m) - walls[index, 4]
    return unit(towards), least_m


@kernel
def mark_bearings(walls: Floats, within_m: float, spare_m: float) -> None:
    """Write the bearings that each wall blocks; none for a wall beyond this distance."""
    for index in range(len(walls)):
        wall = walls[index]
        a, b = ends(wall)
        wall[5], wall[6] = math.inf, -math.inf
        if norm(nearest_point(ZERO, a, b)) < within_m:
            first = math.atan2(a[1], a[0])
            second = first + math.atan2(a[0] * b[1] - a[1] * b[0], dot(a, b))
            for bearing, end in ((first, a), (second, b)):
                spread = math.asin(min((wall[4] + spare_m) / (norm(end) + TINY), 1.0))
                wall[5], wall[6] = min(wall[5], bearing - spread), max(wall[6], bearing + spread)


@kernel
def turn_to_pass(walls: Floats, side: float) -> tuple[float, float]:
    """Return the least turn to the left (1) or right (-1) that is free, and the room beyond it."""
    turn = 0.0
    while turn < WIDEST_TURN:
        beyond, next_wall = turn, WIDEST_TURN
        for index in range(len(walls)):
            low, high = walls[index, 5], walls[index, 6]
            low, high = (low, high) if side > 0.0 else (-high, -low)
            if low <= turn:
                beyond = max(beyond, high)
            else:
                next_wall = min(next_wall, low)
        if beyond == turn:
            return turn, next_wall - turn
        turn = beyond
    return WIDEST_TURN, 0.0
