"""Closest points of points, segments and straight motions."""

from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import TINY, Vec, add_scaled, between, clamp, dot, sub


@kernel
def closest_time(gap: Vec, rate: Vec, horizon: float) -> float:
    """Return the time from 0 to `horizon` at which `gap + rate * time` is shortest."""
    rate_squared = dot(rate, rate)
    if rate_squared < TINY:
        return 0.0
    return clamp(-dot(gap, rate) / rate_squared, 0.0, horizon)


@kernel
def nearest_share(point: Vec, a: Vec, b: Vec) -> float:
    """Return how far (0 to 1) along the segment from a to b it comes nearest to a point."""
    return closest_time(sub(a, point), sub(b, a), 1.0)


@kernel
def nearest_point(point: Vec, a: Vec, b: Vec) -> Vec:
    """Return the point of the segment from a to b that is nearest to a point."""
    return between(a, b, nearest_share(point, a, b))


@kernel
def closest_points(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Vec, Vec]:
    """Return the points of the segments a-b and c-d that are nearest to each other."""
    first, second, gap = sub(b, a), sub(d, c), sub(a, c)
    overlap = dot(first, second)
    determinant = dot(first, first) * dot(second, second) - overlap * overlap
    share = 0.0
    if determinant > TINY:
        on_lines = overlap * dot(second, gap) - dot(second, second) * dot(first, gap)
        share = clamp(on_lines / determinant, 0.0, 1.0)
    on_second = nearest_point(add_scaled(a, first, share), c, d)
    return nearest_point(on_second, a, b), on_second


@kernel
def _span_gap(a: float, b: float, c: float, d: float) -> float:
    return max(min(c, d) - max(a, b), min(a, b) - max(c, d), 0.0)


@kernel
def boxes_are_within(a: Vec, b: Vec, c: Vec, d: Vec, margin: float) -> bool:
    """Tell whether the bounding boxes of the segments a-b and c-d come within a margin."""
    gap = (
        _span_gap(a[0], b[0], c[0], d[0]),
        _span_gap(a[1], b[1], c[1], d[1]),
        _span_gap(a[2], b[2], c[2], d[2]),
    )
    return dot(gap, gap) <= margin * margin


@kernel
def boxes_overlap(low: Vec, high: Vec, other_low: Vec, other_high: Vec) -> bool:
    """Tell whether two boxes, given by their corners, overlap or touch. It has no branch."""
    is_before = (other_high[0] < low[0]) | (other_high[1] < low[1]) | (other_high[2] < low[2])
    is_past = (other_low[0] > high[0]) | (other_low[1] > high[1]) | (other_low[2] > high[2])
    return not is_before | is_past


@kernel
def _side(a: Vec, b: Vec, point: Vec) -> float:
    return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])


@kernel
def is_aside(a: Vec, b: Vec, c: Vec, d: Vec, area: float) -> bool:
    """Tell whether c and d lie on one side of the line a-b, further off than `area` / |a-b|."""
    first, second = _side(a, b, c), _side(a, b, d)
    return (min(first, second) > area) | (max(first, second) < -area)


@kernel
def _is_near(point: Vec, a: Vec, b: Vec, margin: float) -> bool:
    gap = sub(nearest_point(point, a, b), point)
    return dot(gap, gap) <= margin * margin


@kernel
def flat_segments_meet(a: Vec, b: Vec, c: Vec, d: Vec, margin: float) -> bool:
    """Tell whether two segments in the ground plane cross, or come within a margin."""
    if _side(a, b, c) * _side(a, b, d) < 0.0 and _side(c, d, a) * _side(c, d, b) < 0.0:
        return True
    return (
        _is_near(a, c, d, margin)
        or _is_near(b, c, d, margin)
        or _is_near(c, a, b, margin)
        or _is_near(d, a, b, margin)
    )


@kernel
def crosses_eastward_ray(point: Vec, a: Vec, b: Vec) -> bool:
    """Tell whether an edge lies due east of a point. An odd count of these means inside."""
    is_level = (a[1] > point[1]) != (b[1] > point[1])
    return is_level & ((_side(a, b, point) > 0.0) == (b[1] > a[1]))
