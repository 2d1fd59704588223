"""Three-vectors as tuples, which kernels keep in registers."""

import math
from typing import TypeAlias

from uav_core.arrays import Floats
from uav_core.numeric.kernels import kernel

Vec: TypeAlias = tuple[float, float, float]

ZERO: Vec = (0.0, 0.0, 0.0)
TINY = 1e-12


def as_vec(array: Floats) -> Vec:
    """Return the point as plain floats, for use outside kernels."""
    x, y, z = array.tolist()
    return (x, y, z)


@kernel
def vec(array: Floats) -> Vec:
    """Return the first three numbers of an array as a vector."""
    return (array[0], array[1], array[2])


@kernel
def store(array: Floats, a: Vec) -> None:
    """Write a vector into the first three places of an array."""
    array[0], array[1], array[2] = a


@kernel
def add(a: Vec, b: Vec) -> Vec:
    """Return a + b."""
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@kernel
def sub(a: Vec, b: Vec) -> Vec:
    """Return a - b."""
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@kernel
def scale(a: Vec, factor: float) -> Vec:
    """Return a vector times a number."""
    return (a[0] * factor, a[1] * factor, a[2] * factor)


@kernel
def add_scaled(a: Vec, b: Vec, factor: float) -> Vec:
    """Return a + factor * b."""
    return add(a, scale(b, factor))


@kernel
def between(a: Vec, b: Vec, share: float) -> Vec:
    """Interpolate linearly from a, at share 0, to b, at share 1."""
    return add_scaled(a, sub(b, a), share)


@kernel
def dot(a: Vec, b: Vec) -> float:
    """Return the dot product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def norm(a: Vec) -> float:
    """Return a vector's Euclidean length."""
    return math.sqrt(dot(a, a))


@kernel
def distance(a: Vec, b: Vec) -> float:
    """Return the Euclidean distance between two points."""
    return norm(sub(a, b))


@kernel
def lowest(a: Vec, b: Vec) -> Vec:
    """Return the lesser of two vectors on each axis: the low corner of the box around them."""
    return (min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2]))


@kernel
def highest(a: Vec, b: Vec) -> Vec:
    """Return the greater of two vectors on each axis: the high corner of the box around them."""
    return (max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2]))


@kernel
def level(a: Vec) -> Vec:
    """Return the horizontal part."""
    return (a[0], a[1], 0.0)


@kernel
def right_of(a: Vec) -> Vec:
    """Return the horizontal unit vector to the right of a direction."""
    return unit((a[1], -a[0], 0.0))


@kernel
def unit(a: Vec) -> Vec:
    """Return the direction, or zero for a vector that has none."""
    length = norm(a)
    return scale(a, 1.0 / length) if length > TINY else ZERO


@kernel
def at_most(a: Vec, limit: float) -> Vec:
    """Return a vector, shortened to the length `limit` if it is longer."""
    length = norm(a)
    return scale(a, limit / length) if length > limit else a


@kernel
def clamp(value: float, low: float, high: float) -> float:
    """Limit a number to the range from `low` to `high`."""
    return min(max(value, low), high)


@kernel
def is_finite(a: Vec) -> bool:
    """Tell whether no component is NaN or infinite."""
    return math.isfinite(a[0]) and math.isfinite(a[1]) and math.isfinite(a[2])
