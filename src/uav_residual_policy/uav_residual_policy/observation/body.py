"""The body frame, and the scales that bring features near 1."""

import math

from uav_core.arrays import Record
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, level, norm, scale, unit, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import weakest_accel_mps2


@kernel
def heading_of(command: Record) -> Vec:
    """Return the body frame's x axis: the horizontal direction of the course, or else east."""
    heading = unit(level(vec(command.course_mps)))
    return heading if heading != ZERO else (1.0, 0.0, 0.0)


@kernel
def turned(a: Vec, heading: Vec) -> Vec:
    """Turn a vector from the map frame into the body frame, or back: it is its own inverse."""
    return (a[0] * heading[0] + a[1] * heading[1], a[0] * heading[1] - a[1] * heading[0], a[2])


@kernel
def unit_time_s(uav: Record, settings: Settings) -> float:
    """Return the observation's unit of time: the root of hard separation over acceleration."""
    return math.sqrt(settings.separation.hard_m / weakest_accel_mps2(uav.limits))


@kernel
def unit_speed_mps(uav: Record, settings: Settings) -> float:
    """Return the observation's unit of speed: one hard separation in one unit of time."""
    return settings.separation.hard_m / unit_time_s(uav, settings)


@kernel
def compressed(a: Vec, size: float) -> Vec:
    """Return a vector with the same direction, and the length log(1 + length / size)."""
    return scale(unit(a), math.log(1.0 + norm(a) / size))


# The C library's own take several times as long, for digits that a float32 feature drops.


@kernel
def tanh(value: float) -> float:
    """Return the hyperbolic tangent."""
    return 1.0 - 2.0 / (math.exp(2.0 * value) + 1.0)


@kernel
def asinh(value: float) -> float:
    """Return the inverse hyperbolic sine."""
    return math.copysign(math.log(abs(value) + math.sqrt(value * value + 1.0)), value)


@kernel
def nearness(amount: float, size: float) -> float:
    """Map a distance or time to a feature: 1 at zero, a half at `size`, and 0 far beyond."""
    return size / (size + max(amount, 0.0))
