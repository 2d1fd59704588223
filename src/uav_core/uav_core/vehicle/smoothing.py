"""The jerk limit: a UAV flies the moving average of its plan. docs/safety.md gives the argument.

The plan's acceleration may jump from one limit to the other. Averaged over n steps, it changes by
at most 2 / n of a limit in a step.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from uav_core.arrays import Floats
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import TINY, ZERO, Vec, add, add_scaled, scale, store, sub, vec
from uav_core.settings import Settings
from uav_core.settings.flight import VehicleSettings

_MOST_ERROR = 0.5  # of the hard separation; a vehicle that would stray further accelerates less
_MOST_STEPS = 1000


class Smoothing(NamedTuple):
    """How the plan is averaged, and what that costs."""

    steps: int  # 1 for no averaging
    lag_s: float  # the average is this far behind the plan
    error_m: float  # and at most this far from where the plan then was


def smoothing_of(settings: Settings, types: Iterable[VehicleSettings] = ()) -> Smoothing:
    """Return the shortest average that keeps the jerk limits of `vehicle` and of these types.

    All share one, since the shield's argument needs them to lag alike.
    """
    vehicles, step_s = (settings.vehicle, *types), settings.world.step_s
    axes = 2 if settings.airspace.is_flat else 3
    limits_mps2 = [([v.max_accel_mps2] * 2 + [v.max_vertical_accel_mps2])[:axes] for v in vehicles]
    best = Smoothing(1, 0.0, 0.0)
    for steps in range(1, _MOST_STEPS if any(v.max_jerk_mps3 for v in vehicles) else 0):
        usable_mps2 = [
            [smooth_accel_mps2(own, vehicle, steps * step_s) for own in limits]
            for vehicle, limits in zip(vehicles, limits_mps2, strict=True)
        ]
        spread = (steps**2 - 1) / 24 + (steps % 2 == 0) / 8
        error_m = max(math.hypot(*own) for own in usable_mps2) * spread * step_s**2
        if error_m > _MOST_ERROR * settings.separation.hard_m:
            break
        best = Smoothing(steps, (steps - 1) * step_s / 2, error_m)
        if usable_mps2 == limits_mps2:
            break
    return best


def smooth_accel_mps2(limit_mps2: float, vehicle: VehicleSettings, average_s: float) -> float:
    """Return how much of an axis's limit a plan may use, if it is averaged over so long."""
    most_mps2 = average_s * vehicle.max_jerk_mps3 / 2
    return most_mps2 if 0 < most_mps2 < limit_mps2 - TINY else limit_mps2


@kernel
def averaged(trail_m: Floats, step: int, planned_m: Vec, step_s: float) -> tuple[Vec, Vec]:
    """Put a step's planned position into the (steps, 3) ring of the last ones.

    Return the position and the velocity of their average.
    """
    oldest, steps = trail_m[step % len(trail_m)], len(trail_m)
    velocity_mps, behind_m = scale(sub(planned_m, vec(oldest)), 1.0 / (steps * step_s)), ZERO
    store(oldest, planned_m)
    for index in range(steps):  # as offsets, so that a plan at rest is its own average exactly
        behind_m = add(behind_m, sub(vec(trail_m[index]), planned_m))
    return add_scaled(planned_m, behind_m, 1.0 / steps), velocity_mps
