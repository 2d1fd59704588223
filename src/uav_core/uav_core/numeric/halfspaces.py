"""The point nearest to a wanted one that lies in a ball and in a set of half-spaces."""

from uav_core.arrays import Floats
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add,
    add_scaled,
    at_most,
    clamp,
    distance,
    dot,
    sub,
    vec,
)

# A row holds a unit normal n and an offset b, for n . x >= b; then the most that it may push,
# and what it pushes now.
ROW_WIDTH = 6
_SWEEPS = 200
_SETTLED = 1e-4


@kernel
def set_row(rows: Floats, index: int, normal: Vec, offset: float, strength: float) -> None:
    """Write the half-space `normal . x >= offset`, which may push a point by up to `strength`."""
    rows[index, 0], rows[index, 1], rows[index, 2] = normal
    rows[index, 3], rows[index, 4], rows[index, 5] = offset, strength, 0.0


@kernel
def nearest_allowed(wanted: Vec, radius: float, rows: Floats, count: int) -> Vec:
    """Project a point onto the ball of a radius and the first `count` half-spaces of `rows`.

    It uses Dykstra's method. Where no point is allowed, the weaker rows give way.
    """
    point, ball_push = wanted, ZERO
    for _ in range(_SWEEPS):
        moved = 0.0
        for index in range(count):
            normal, pushed = vec(rows[index]), rows[index, 5]
            push = clamp(pushed + rows[index, 3] - dot(normal, point), 0.0, rows[index, 4])
            point, rows[index, 5] = add_scaled(point, normal, push - pushed), push
            moved += abs(push - pushed)
        free = add(point, ball_push)
        moved += distance(point, at_most(free, radius))
        point = at_most(free, radius)
        ball_push = sub(free, point)
        if moved < _SETTLED:
            break
    return point
