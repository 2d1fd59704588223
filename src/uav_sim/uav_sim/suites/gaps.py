"""Narrow gaps between buildings, where dodging a UAV pushes one towards a wall."""

from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import (
    edge,
    edge_span,
    ground_at_m,
    has_roof,
    height_span_m,
    is_clear,
    obstacle_counts,
    wall_distance_m,
)
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import (
    Vec,
    add_scaled,
    between,
    distance,
    right_of,
    scale,
    store,
    sub,
    unit,
)

WIDEST_M = 30.0
_OVERTOP_M = 1.0  # how far the walls must rise above a UAV
_SHORTEST_WALL_M = 4.0
_THROUGH_M = 20.0  # a gap must be open this far each way


class Gap(NamedTuple):
    """A place between two walls: its middle in metres and a unit vector, (3,), map frame."""

    middle_m: Floats
    direction: Floats  # along it


@kernel
def is_in_gap(space: Space, point: Vec, direction: Vec) -> bool:
    """Tell whether walls at most 30 m apart rise above a point, on both sides of a direction."""
    above, right = (point[0], point[1], point[2] + _OVERTOP_M), right_of(direction)
    right_m = wall_distance_m(space, above, right, WIDEST_M)
    if right_m > WIDEST_M:
        return False
    return wall_distance_m(space, above, scale(right, -1.0), WIDEST_M) <= WIDEST_M - right_m


def find_gaps(space: Space, heights_m: tuple[float, float], clearance_m: float) -> list[Gap]:
    """Return the gaps that lie straight out from the walls' middles, at heights in a range."""
    shares = np.random.default_rng(0).random(obstacle_counts(space)[1])
    return [Gap(*gap) for gap in _gaps(space, heights_m, clearance_m, shares)]


@allocating_kernel
def _gaps(
    space: Space, heights_m: tuple[float, float], clearance_m: float, shares: Floats
) -> Floats:
    found, count = np.empty((obstacle_counts(space)[1], 2, 3)), 0
    for prism in range(obstacle_counts(space)[0]):
        corner = edge(space, edge_span(space, prism)[0])[0]
        top_m = height_span_m(space, prism, corner)[1] - ground_at_m(space, corner)
        spare_m = min(top_m - 2.0 * _OVERTOP_M, heights_m[1]) - heights_m[0]
        has_walls = spare_m >= 0.0 and has_roof(space, prism)
        for number in range(*(edge_span(space, prism) if has_walls else (0, 0))):
            z_m, (a, b) = heights_m[0] + shares[number] * spare_m, edge(space, number)
            z_m += ground_at_m(space, between(a, b, 0.5))
            a, b = (a[0], a[1], z_m), (b[0], b[1], z_m)
            along = unit(sub(b, a))
            outward = right_of(along)  # rings keep their building on the left
            at_wall = add_scaled(between(a, b, 0.5), outward, 0.1)
            width_m = wall_distance_m(space, at_wall, outward, WIDEST_M)
            if distance(a, b) < _SHORTEST_WALL_M or width_m > WIDEST_M:
                continue
            middle = add_scaled(at_wall, outward, width_m / 2.0)
            mouths = add_scaled(middle, along, -_THROUGH_M), add_scaled(middle, along, _THROUGH_M)
            if is_clear(space, *mouths, clearance_m) and is_in_gap(space, middle, along):
                store(found[count, 0], middle)
                store(found[count, 1], along)
                count += 1
    return found[:count]
