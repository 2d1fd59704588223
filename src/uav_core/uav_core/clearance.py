"""The one way to ask about the airspace: is a point or segment free, and what blocks it.

Points are (x, y, z) tuples of floats, in metres in the map frame, and `space` is `Mission.space`.
An obstacle is an upright prism, known by its index. All functions but `with_own_scratch` are
kernels, which Python and other kernels can both call.

The distance to a prism is the greater of the horizontal and the vertical one. So a prism grown
by a margin is its outline grown by that margin, with the base lowered and the roof raised.
"""

import math

from uav_core.airspace.obstacles import CELL_M, ObstacleKind, Space, find_prisms
from uav_core.arrays import Ints, Record
from uav_core.numeric.geometry import (
    crosses_eastward_ray,
    flat_segments_meet,
    is_aside,
    nearest_point,
)
from uav_core.numeric.kernels import inlined_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import Vec, add_scaled, between, clamp, distance, dot, level, sub

ROUNDING_M = 1e-6  # standing on a roof, or flying along the floor, breaks nothing
NOTHING = -1


def with_own_scratch(space: Space) -> Space:
    """Return the same space with its own scratch array, so that another thread can query it."""
    return space._replace(found=space.found.copy())


@inlined_kernel
def as_met_by(space: Space, uav: Record) -> Space:
    """Return the space without the zones that closed around a UAV, and that it is leaving."""
    low_m, high_m, prisms, edges_m, starts, entries, found, _ = space
    return Space(low_m, high_m, prisms, edges_m, starts, entries, found, uav.leaving_step)


@kernel
def bounds_m(space: Space) -> tuple[Vec, Vec]:
    """Return the lowest south-western and the highest north-eastern corner of the airspace."""
    return space.low_m, space.high_m


@kernel
def extent_m(space: Space) -> Vec:
    """Return the airspace's size along x, y and z."""
    return sub(space.high_m, space.low_m)


@kernel
def ground_at_m(space: Space, point: Vec) -> float:
    """Return the z of the ground below a point. All ground is flat, and level with the origin."""
    return 0.0


@kernel
def floor_at_m(space: Space, point: Vec) -> float:
    """Return the lowest z of the airspace above or below a point."""
    return space.low_m[2]


@kernel
def ceiling_at_m(space: Space, point: Vec) -> float:
    """Return the highest z of the airspace above or below a point."""
    return space.high_m[2]


@kernel
def side_distance_m(space: Space, point: Vec, direction: Vec, at_most_m: float) -> float:
    """Return how far a level unit direction leads from a point to a side of the airspace."""
    for axis in range(2):
        side_m = space.high_m[axis] if direction[axis] > 0.0 else space.low_m[axis]
        if direction[axis] != 0.0:
            at_most_m = min(at_most_m, (side_m - point[axis]) / direction[axis])
    return at_most_m


@kernel
def in_airspace(space: Space, point: Vec, tolerance_m: float) -> bool:
    """Tell whether a point is inside the geofence: the sides, floor and ceiling (eq. 10).

    Obstacles are not considered.
    """
    for axis in range(3):
        if not space.low_m[axis] - tolerance_m <= point[axis] <= space.high_m[axis] + tolerance_m:
            return False
    return True


@kernel
def stays_in_airspace(space: Space, a: Vec, b: Vec, tolerance_m: float) -> bool:
    """Tell whether the segment from a to b is inside the geofence, as it is if both ends are.

    The start gets twice the tolerance, since it was the end of an earlier segment.
    """
    return in_airspace(space, b, tolerance_m) and in_airspace(space, a, 2.0 * tolerance_m)


@inlined_kernel
def obstacles_near(space: Space, a: Vec, b: Vec, margin_m: float) -> Ints:
    """Return the obstacles whose bounding boxes are within a margin of the box around a and b.

    The next query of this space overwrites the array.
    """
    return space.found[: find_prisms(space, a, b, margin_m)]


@kernel
def obstacle_counts(space: Space) -> tuple[int, int]:
    """Return how many obstacles there are, and how many edges they have in all."""
    return len(space.prisms), len(space.edges_m)


@kernel
def is_solid(space: Space, prism: int) -> bool:
    """Tell whether an obstacle can be hit, like a building, or is only forbidden, like a zone."""
    return bool(space.prisms[prism].kind == ObstacleKind.BUILDING)


@kernel
def height_span_m(space: Space, prism: int) -> tuple[float, float]:
    """Return the z of an obstacle's base and top. One on the ground has its base at -infinity."""
    return space.prisms[prism].low_m[2], space.prisms[prism].high_m[2]


@kernel
def is_level_with(space: Space, prism: int, point: Vec, margin_m: float) -> bool:
    """Tell whether a point is between an obstacle's base and top, or within a margin of that."""
    base_m, top_m = height_span_m(space, prism)
    return base_m - margin_m < point[2] < top_m + margin_m


@kernel
def edge_span(space: Space, prism: int) -> tuple[int, int]:
    """Return the index of an obstacle's first edge, and one past its last."""
    return space.prisms[prism].first_edge, space.prisms[prism].end_edge


@kernel
def edge(space: Space, index: int) -> tuple[Vec, Vec]:
    """Return both ends of an edge of an outline, at z = 0. A building lies on its left."""
    ends = space.edges_m[unsigned(index)]
    return (ends[0], ends[1], 0.0), (ends[2], ends[3], 0.0)


@kernel
def nearest_of_footprint(space: Space, prism: int, point: Vec) -> Vec:
    """Return the point of a prism's footprint, at z = 0, that is nearest to a point."""
    flat = level(point)
    nearest, least, inside = flat, math.inf, False
    for index in range(space.prisms[prism].first_edge, space.prisms[prism].end_edge):
        a, b = edge(space, index)
        inside ^= crosses_eastward_ray(flat, a, b)
        on_edge = nearest_point(flat, a, b)
        gap = sub(on_edge, flat)
        if dot(gap, gap) < least:
            nearest, least = on_edge, dot(gap, gap)
    return flat if inside else nearest


@kernel
def nearest_of_obstacle(space: Space, prism: int, point: Vec) -> Vec:
    """Return the point of an obstacle that is nearest to a point."""
    x, y, _ = nearest_of_footprint(space, prism, point)
    return (x, y, clamp(point[2], *height_span_m(space, prism)))


@kernel
def footprint_distance_m(space: Space, prism: int, point: Vec) -> float:
    """Return the horizontal distance from a point to an obstacle: 0 within its outline."""
    return distance(nearest_of_footprint(space, prism, point), level(point))


@kernel
def prism_distance_m(space: Space, prism: int, horizontal_m: float, z_m: float) -> float:
    """Return the distance to an obstacle, given the point's `footprint_distance_m` and its z."""
    base_m, top_m = height_span_m(space, prism)
    return max(horizontal_m, z_m - top_m, base_m - z_m)


@outlined_kernel
def room_m(space: Space, point: Vec, at_most_m: float) -> float:
    """Return a point's clearance: its distance to the nearest obstacle, up to `at_most_m`.

    It is 0 inside an obstacle.
    """
    room = at_most_m
    for prism in obstacles_near(space, point, point, at_most_m):
        horizontal_m = footprint_distance_m(space, prism, point)
        room = min(room, prism_distance_m(space, prism, horizontal_m, point[2]))
    return room


@kernel
def kept_margin_m(space: Space, point: Vec, margin_m: float) -> float:
    """Return `margin_m`, or just under the point's own clearance if that is smaller.

    A segment that starts at the point can keep no more than this.
    """
    return max(min(margin_m, room_m(space, point, 2.0 * margin_m) - 1e-9), 0.0)


@kernel
def _crossing_diagonal(box: Record, a: Vec, b: Vec) -> tuple[Vec, Vec]:
    """Return the corners of a box that lie furthest to either side of a line."""
    (west, south), (east, north) = (box.low_m[0], box.low_m[1]), (box.high_m[0], box.high_m[1])
    is_rising = (b[0] - a[0]) * (b[1] - a[1]) > 0.0
    return (west, north if is_rising else south, 0.0), (east, south if is_rising else north, 0.0)


@kernel
def _touches(space: Space, prism: int, a: Vec, b: Vec, margin_m: float) -> bool:
    """Tell whether the segment from a to b comes within a margin of one obstacle."""
    box = space.prisms[prism]
    base, roof = box.low_m[2] - margin_m, box.high_m[2] + margin_m - ROUNDING_M
    low, high = (a, b) if a[2] <= b[2] else (b, a)
    if low[2] >= roof or high[2] <= base:
        return False
    rise = high[2] - low[2]
    a = level(between(low, high, (base - low[2]) / rise) if low[2] < base else low)
    b = level(between(low, high, (roof - low[2]) / rise) if high[2] > roof else high)
    west, east = min(a[0], b[0]) - margin_m, max(a[0], b[0]) + margin_m
    south, north = min(a[1], b[1]) - margin_m, max(a[1], b[1]) + margin_m
    aside_m2, inside = (margin_m + ROUNDING_M) * distance(a, b), False
    if is_aside(a, b, *_crossing_diagonal(box, a, b), aside_m2):
        return False
    for index in range(box.first_edge, box.end_edge):
        c, d = edge(space, index)
        is_level = (max(c[1], d[1]) >= south) & (min(c[1], d[1]) <= north)
        is_near = is_level & (max(c[0], d[0]) >= west) & (min(c[0], d[0]) <= east)
        if is_near & (not is_aside(a, b, c, d, aside_m2)) and flat_segments_meet(
            a, b, c, d, margin_m
        ):
            return True
        inside ^= crosses_eastward_ray(a, c, d)
    return inside


@outlined_kernel
def blocker(space: Space, a: Vec, b: Vec, margin_m: float) -> int:
    """Return an obstacle that the segment from a to b comes within a margin of, or NOTHING.

    This tests eq. 11 along the whole segment, where the paper tests sampled positions.
    """
    # In pieces, since the bounding box of a long diagonal covers much of the city.
    pieces, end = 1 + int(distance(a, b) / (1.5 * CELL_M)), a
    for piece in range(1, pieces + 1):
        start, end = end, b if piece == pieces else between(a, b, piece / pieces)
        for index in range(find_prisms(space, start, end, margin_m)):
            if _touches(space, space.found[index], start, end, margin_m):
                return int(space.found[index])
    return NOTHING


@outlined_kernel
def meets_late_zone(space: Space, a: Vec, b: Vec, margin_m: float, from_step: int) -> bool:
    """Tell whether a segment comes within a margin of a zone that closed at or after a step."""
    prism = len(space.prisms) - 1
    while prism >= 0 and space.prisms[prism].since_step >= from_step:  # the latest are last
        if _touches(space, prism, a, b, margin_m):
            return True
        prism -= 1
    return False


@kernel
def is_clear(space: Space, a: Vec, b: Vec, margin_m: float) -> bool:
    """Tell whether the segment from a to b keeps a margin from every obstacle.

    Inside the geofence and with no margin, this is the free space of eq. 4.
    """
    return blocker(space, a, b, margin_m) == NOTHING


@kernel
def wall_distance_m(space: Space, point: Vec, direction: Vec, range_m: float) -> float:
    """Return the distance to a prism along a unit direction, up to 0.1 m over; or infinity."""
    if is_clear(space, point, add_scaled(point, direction, range_m), 0.0):
        return math.inf
    free_m, blocked_m = 0.0, range_m
    while blocked_m - free_m > 0.1:
        middle_m = (free_m + blocked_m) / 2.0
        if is_clear(space, point, add_scaled(point, direction, middle_m), 0.0):
            free_m = middle_m
        else:
            blocked_m = middle_m
    return blocked_m
