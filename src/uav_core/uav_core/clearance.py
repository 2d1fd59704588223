"""The one way to ask about the airspace: is a point or segment free, and what blocks it.

Points are (x, y, z) tuples of floats, in metres in the map frame, and `space` is `Mission.space`.
An obstacle is an upright prism, known by its index. All functions but `with_own_scratch` are
kernels, which Python and other kernels can both call.

The distance to a prism is the greater of the horizontal and the vertical one. So a prism grown
by a margin is its outline grown by that margin, with the base lowered and the roof raised.
"""

import math

from uav_core.airspace.height_map import ground_z_m, height_range_m, next_kink
from uav_core.airspace.obstacles import Datum, ObstacleKind, Space, find_prisms
from uav_core.arrays import Ints, Record
from uav_core.numeric.geometry import (
    boxes_are_within,
    crosses_eastward_ray,
    flat_segments_meet,
    is_aside,
    nearest_point,
)
from uav_core.numeric.kernels import inlined_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import (
    Vec,
    add_scaled,
    between,
    clamp,
    distance,
    dot,
    highest,
    level,
    lowest,
    sub,
)

ROUNDING_M = 1e-6  # standing on a roof, or flying along the floor, breaks nothing
NOTHING = -1


def with_own_scratch(space: Space) -> Space:
    """Return the same space with its own scratch array, so that another thread can query it."""
    return space._replace(found=space.found.copy())


@inlined_kernel
def before_step(space: Space, step: int) -> Space:
    """Return the space without the zones that closed at or after a step; for 0, with all."""
    low_m, high_m, ground, prisms, edges_m, starts, entries, found, cell_m, _ = space
    return Space(low_m, high_m, ground, prisms, edges_m, starts, entries, found, cell_m, step)


@inlined_kernel
def as_met_by(space: Space, uav: Record) -> Space:
    """Return the space without the zones that closed around a UAV, and that it is leaving."""
    return before_step(space, uav.leaving_step)


@kernel
def bounds_m(space: Space) -> tuple[Vec, Vec]:
    """Return (west, south, floor) and (east, north, ceiling). Heights are above the ground."""
    return space.low_m, space.high_m


@kernel
def extent_m(space: Space) -> Vec:
    """Return the airspace's size along x, y and z."""
    return sub(space.high_m, space.low_m)


@kernel
def ground_at_m(space: Space, point: Vec) -> float:
    """Return the z of the ground above or below a point."""
    return ground_z_m(space.ground, point)


@kernel
def has_terrain(space: Space) -> bool:
    """Tell whether the ground has a shape. Otherwise it is flat, at z = 0."""
    return space.ground.cell_m > 0.0


@kernel
def height_stretch(space: Space) -> float:
    """Return the most by which a move of one metre can change the height above the ground."""
    return space.ground.stretch


@kernel
def with_height(space: Space, point: Vec) -> Vec:
    """Return a point with its height above the ground in the place of its z."""
    return (point[0], point[1], point[2] - ground_at_m(space, point))


@kernel
def over_ground(space: Space, point: Vec) -> Vec:
    """Undo `with_height`."""
    return (point[0], point[1], point[2] + ground_at_m(space, point))


@kernel
def ground_bend(space: Space, a: Vec, b: Vec, share: float) -> float:
    """Return the next share of the way from a to b at which the ground below bends, or 1."""
    return next_kink(space.ground, a, b, share)


@kernel
def heights_along_m(space: Space, a: Vec, b: Vec) -> tuple[float, float]:
    """Return the least and the greatest height above the ground along a segment."""
    return height_range_m(space.ground, a, b)


@kernel
def floor_at_m(space: Space, point: Vec) -> float:
    """Return the lowest z of the airspace above or below a point."""
    return ground_at_m(space, point) + space.low_m[2]


@kernel
def ceiling_at_m(space: Space, point: Vec) -> float:
    """Return the highest z of the airspace above or below a point."""
    return ground_at_m(space, point) + space.high_m[2]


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
    for axis in range(2):
        if not space.low_m[axis] - tolerance_m <= point[axis] <= space.high_m[axis] + tolerance_m:
            return False
    floor_m, ceiling_m = floor_at_m(space, point), ceiling_at_m(space, point)
    return floor_m - tolerance_m <= point[2] <= ceiling_m + tolerance_m


@kernel
def moved_inside(space: Space, point: Vec) -> Vec:
    """Return a point, moved inside the sides and then between the floor and the ceiling."""
    x, y, _ = inside = lowest(highest(point, space.low_m), space.high_m)
    return (x, y, clamp(point[2], floor_at_m(space, inside), ceiling_at_m(space, inside)))


@kernel
def stays_in_airspace(space: Space, a: Vec, b: Vec, tolerance_m: float) -> bool:
    """Tell whether the segment from a to b is inside the geofence, over any ridge or valley.

    The start gets twice the tolerance, since it was the end of an earlier segment.
    """
    if not (in_airspace(space, b, tolerance_m) and in_airspace(space, a, 2.0 * tolerance_m)):
        return False
    if not has_terrain(space):
        return True
    least_m, most_m = heights_along_m(space, a, b)
    return max(space.low_m[2] - least_m, most_m - space.high_m[2]) <= 2.0 * tolerance_m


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
    return has_roof(space, prism) or bool(space.prisms[prism].kind == ObstacleKind.STRUCTURE)


@kernel
def has_roof(space: Space, prism: int) -> bool:
    """Tell whether a UAV can land on an obstacle."""
    return bool(space.prisms[prism].kind == ObstacleKind.BUILDING)


@kernel
def height_span_m(space: Space, prism: int, point: Vec) -> tuple[float, float]:
    """Return the z of an obstacle's base and top at a point's x and y. A base may be -infinity."""
    own = space.prisms[prism]
    if own.is_level:
        return own.low_m[2], own.high_m[2]
    ground_m = ground_at_m(space, point)
    rise_m = own.top_slope[0] * point[0] + own.top_slope[1] * point[1]
    base_m = own.base_m + ground_m * (own.base_datum == Datum.GROUND)
    return base_m, own.top_m + ground_m * (own.top_datum == Datum.GROUND) + rise_m


@kernel
def is_level_with(space: Space, prism: int, point: Vec, margin_m: float) -> bool:
    """Tell whether a point is between an obstacle's base and top, or within a margin of that."""
    base_m, top_m = height_span_m(space, prism, point)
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
    nearest_edge, least, inside = 0, math.inf, False
    for index in range(space.prisms[prism].first_edge, space.prisms[prism].end_edge):
        a, b = edge(space, index)
        inside ^= crosses_eastward_ray(flat, a, b)
        gap = sub(nearest_point(flat, a, b), flat)
        # A branch could not be predicted.
        nearest_edge += (index - nearest_edge) * (dot(gap, gap) < least)
        least = min(least, dot(gap, gap))
    return flat if inside else nearest_point(flat, *edge(space, nearest_edge))


@kernel
def nearest_of_obstacle(space: Space, prism: int, point: Vec) -> Vec:
    """Return the point of an obstacle that is nearest to a point."""
    x, y, _ = nearest_of_footprint(space, prism, point)
    return (x, y, clamp(point[2], *height_span_m(space, prism, point)))


@kernel
def may_be_within(space: Space, prism: int, point: Vec, range_m: float) -> bool:
    """Tell quickly whether `nearest_of_obstacle` can be within a range of a point."""
    box, (base_m, top_m) = space.prisms[unsigned(prism)], height_span_m(space, prism, point)
    low, high = (box.low_m[0], box.low_m[1], base_m), (box.high_m[0], box.high_m[1], top_m)
    return boxes_are_within(point, point, low, high, range_m + ROUNDING_M)


@kernel
def footprint_distance_m(space: Space, prism: int, point: Vec) -> float:
    """Return the horizontal distance from a point to an obstacle: 0 within its outline."""
    return distance(nearest_of_footprint(space, prism, point), level(point))


@kernel
def prism_distance_m(horizontal_m: float, span_m: tuple[float, float], z_m: float) -> float:
    """Return the distance to an obstacle, from its `footprint_distance_m` and `height_span_m`."""
    return max(horizontal_m, z_m - span_m[1], span_m[0] - z_m)


@outlined_kernel
def room_m(space: Space, point: Vec, at_most_m: float) -> float:
    """Return a point's clearance: its distance to the nearest obstacle, up to `at_most_m`.

    It is 0 inside an obstacle.
    """
    room = at_most_m
    for prism in obstacles_near(space, point, point, at_most_m):
        span_m = height_span_m(space, prism, point)
        if prism_distance_m(0.0, span_m, point[2]) < room:
            horizontal_m = footprint_distance_m(space, prism, point)
            room = min(room, prism_distance_m(horizontal_m, span_m, point[2]))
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
    if not box.is_level:
        return _touches_sloping(space, prism, a, b, margin_m)
    base, roof = box.low_m[2] - margin_m, box.high_m[2] + margin_m - ROUNDING_M
    low, high = (a, b) if a[2] <= b[2] else (b, a)
    if low[2] >= roof or high[2] <= base:
        return False
    rise = high[2] - low[2]
    a = level(between(low, high, (base - low[2]) / rise) if low[2] < base else low)
    b = level(between(low, high, (roof - low[2]) / rise) if high[2] > roof else high)
    return _touches_footprint(space, box, a, b, margin_m)


@outlined_kernel
def _touches_sloping(space: Space, prism: int, a: Vec, b: Vec, margin_m: float) -> bool:
    """As `_touches`. Between two bends of the ground, the obstacle's base and top are straight."""
    share, start, before = 0.0, a, _depths_m(space, prism, a, margin_m)
    while share < 1.0:
        share = ground_bend(space, a, b, share)
        end = between(a, b, share)
        after, first, last = _depths_m(space, prism, end, margin_m), 0.0, 1.0
        for side in range(2):
            if before[side] <= 0.0 and after[side] <= 0.0:
                last = -1.0
            elif before[side] <= 0.0:
                first = max(first, before[side] / (before[side] - after[side]))
            elif after[side] <= 0.0:
                last = min(last, before[side] / (before[side] - after[side]))
        if first <= last:
            c, d = level(between(start, end, first)), level(between(start, end, last))
            if _touches_footprint(space, space.prisms[prism], c, d, margin_m):
                return True
        start, before = end, after
    return False


@kernel
def _depths_m(space: Space, prism: int, point: Vec, margin_m: float) -> tuple[float, float]:
    """Return how far a point is above an obstacle's lowered base, and below its raised top."""
    base_m, top_m = height_span_m(space, prism, point)
    return point[2] - base_m + margin_m, top_m + margin_m - ROUNDING_M - point[2]


@kernel
def _touches_footprint(space: Space, box: Record, a: Vec, b: Vec, margin_m: float) -> bool:
    """Tell whether a segment at z = 0 comes within a margin of an obstacle's outline."""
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
    pieces, end = 1 + int(distance(a, b) / (1.5 * space.cell_m)), a
    for piece in range(1, pieces + 1):
        start, end = end, b if piece == pieces else between(a, b, piece / pieces)
        for index in range(find_prisms(space, start, end, margin_m)):
            if _touches(space, space.found[index], start, end, margin_m):
                return int(space.found[index])
    return NOTHING


@outlined_kernel
def meets_obstacle(space: Space, prism: int, a: Vec, b: Vec, margin_m: float) -> bool:
    """Tell whether the segment from a to b comes within a margin of one obstacle."""
    return _touches(space, prism, a, b, margin_m)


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
def is_clear_over_ground(space: Space, a: Vec, b: Vec, margin_m: float) -> bool:
    """As `is_clear`, for a way that follows the terrain between two points `with_height`."""
    if not has_terrain(space):
        return is_clear(space, a, b, margin_m)
    share, start = 0.0, over_ground(space, a)
    while share < 1.0:
        share = ground_bend(space, a, b, share)
        end = over_ground(space, between(a, b, share))
        if not is_clear(space, start, end, margin_m):
            return False
        start = end
    return True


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
