"""The point-mass model, and how far it needs to stop.

An action is an acceleration along x, y and z, as a share (-1 to 1) of that axis's limit.
"""

import math

from uav_core.arrays import Ints, Record, Records
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import (
    TINY,
    Vec,
    add,
    add_scaled,
    at_most,
    clamp,
    is_finite,
    norm,
    scale,
    sub,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.wind import fastest_mps, ground_speed_mps

_ALARMED_SPEED_SHARE = 0.25


@kernel
def as_action(accel_mps2: Vec, limits: Record) -> Vec:
    """Express an acceleration in shares of a UAV's LIMITS, without clipping it."""
    level_mps2, vertical_mps2 = limits.max_accel_mps2, limits.max_vertical_accel_mps2
    return (accel_mps2[0] / level_mps2, accel_mps2[1] / level_mps2, accel_mps2[2] / vertical_mps2)


@kernel
def weakest_accel_mps2(limits: Record) -> float:
    """Return the acceleration that is available in every direction."""
    return min(limits.max_accel_mps2, limits.max_vertical_accel_mps2)


@kernel
def _strongest_accel_mps2(limits: Record) -> float:
    return norm((limits.max_accel_mps2, limits.max_accel_mps2, limits.max_vertical_accel_mps2))


@kernel
def clipped(action: Vec, bound: float) -> Vec:
    """Limit each axis of an action to ±`bound`. A bound of 1 gives the action space of eq. 12."""
    x, y, z = action
    return (clamp(x, -bound, bound), clamp(y, -bound, bound), clamp(z, -bound, bound))


@kernel
def _largest_share(accel_mps2: Vec, limits: Record) -> float:
    """Return the most that an acceleration asks of any axis's limit."""
    x, y, z = accel_mps2
    return max(max(abs(x), abs(y)) / limits.max_accel_mps2, abs(z) / limits.max_vertical_accel_mps2)


@kernel
def braking_action(velocity_mps: Vec, limits: Record, settings: Settings) -> Vec:
    """Return the hardest braking straight against the velocity; axis by axis, it would curve."""
    to_stop = scale(velocity_mps, -1.0 / settings.world.step_s)
    return scale(as_action(to_stop, limits), 1.0 / max(_largest_share(to_stop, limits), 1.0))


@kernel
def next_velocity(uav: Record, action: Vec, settings: Settings) -> Vec:
    """Return a UAV's velocity, in m/s, after one step of an action."""
    return velocity_after(vec(uav.velocity_mps), uav.max_speed_mps, action, uav.limits, settings)


@kernel
def velocity_after(
    velocity: Vec, top_speed_mps: float, action: Vec, limits: Record, settings: Settings
) -> Vec:
    """Return the velocity after one step of an action. An action that is not finite brakes.

    The action is scaled to an acceleration (eq. 7) and integrated (eq. 8, APF eq. 4). Then the
    speed is limited by its norm, where the first paper clips each axis and the second has no limit.
    """
    step_s, level_mps2 = settings.world.step_s, limits.max_accel_mps2
    brakes = not is_finite(action)
    x, y, z = braking_action(velocity, limits, settings) if brakes else clipped(action, 1.0)
    accel_mps2 = (x * level_mps2, y * level_mps2, z * limits.max_vertical_accel_mps2)
    free = add_scaled(velocity, accel_mps2, step_s)
    climb_mps = 0.0 if settings.airspace.is_flat else limits.max_climb_mps
    allowed = (free[0], free[1], clamp(free[2], -climb_mps, climb_mps))
    # Shortened towards rest and not towards the wind, so that braking stays a straight line.
    allowed = at_most(allowed, ground_speed_mps(allowed, top_speed_mps, limits.wind_mps, settings))
    # Capping the speed can ask too much of one axis, so the whole change is shortened to fit.
    change = sub(allowed, velocity)
    excess = _largest_share(scale(change, 1.0 / step_s), limits)
    return add_scaled(velocity, change, 1.0 / max(excess, 1.0))


@kernel
def next_position(uav: Record, new_velocity_mps: Vec, settings: Settings) -> Vec:
    """Return a UAV's position after one step at its new velocity (eq. 9, APF eq. 5)."""
    return add_scaled(vec(uav.position_m), new_velocity_mps, settings.world.step_s)


@kernel
def previous_position(uav: Record, settings: Settings) -> Vec:
    """Return where a UAV was one step ago, from its present position and velocity."""
    return add_scaled(vec(uav.position_m), vec(uav.velocity_mps), -settings.world.step_s)


@kernel
def stopping_point(position_m: Vec, velocity_mps: Vec, limits: Record, settings: Settings) -> Vec:
    """Return exactly where repeated `braking_action` comes to rest."""
    steps = _largest_share(velocity_mps, limits) / settings.world.step_s
    if steps < TINY:
        return position_m
    whole = math.floor(steps)
    coasted_steps = whole - whole * (whole + 1) / (2.0 * steps)
    return add(position_m, scale(velocity_mps, coasted_steps * settings.world.step_s))


@kernel
def claim(uav: Record, settings: Settings) -> tuple[Vec, Vec]:
    """Return a UAV's claim, or stopping segment: its position, and where braking would end."""
    position = vec(uav.position_m)
    return position, stopping_point(position, vec(uav.velocity_mps), uav.limits, settings)


@kernel
def past_claim(uav: Record, later_s: float) -> Vec:
    """Return a point on a UAV's way that lies past its claim, by `later_s` of flight or more."""
    x, y, z = vec(uav.velocity_mps)
    half_braking_s = 0.5 * max(abs(x), abs(y), abs(z)) / weakest_accel_mps2(uav.limits)
    return add_scaled(vec(uav.position_m), (x, y, z), half_braking_s + later_s)


@kernel
def planned_claim(uav: Record, onboard: Settings) -> tuple[Vec, Vec]:
    """Return the claim of a UAV's noise-free plan: its position and its stopping point."""
    position = vec(uav.planned_m)
    return position, stopping_point(position, vec(uav.planned_mps), uav.limits, onboard)


@kernel
def spare_speed_mps(top_speed_mps: float, reserve_mps: float) -> float:
    """Return what is left of a top speed once the autopilot has its reserve."""
    return max(top_speed_mps - reserve_mps, 0.2 * top_speed_mps)


@kernel
def planned_top_speed_mps(uav: Record, reserve_mps: float) -> float:
    """Return the top speed of a UAV's plan: its own, less the autopilot's reserve.

    It is far lower during an alarm, while a disturbance exceeds its bound.
    """
    speed_mps = spare_speed_mps(uav.max_speed_mps, reserve_mps)
    return speed_mps * (_ALARMED_SPEED_SHARE if uav.alarm else 1.0)


@kernel
def later_reach_m(uav: Record, speed_mps: float, steps: int, settings: Settings) -> float:
    """Return a bound on how far from a UAV's position its claims lie, for so many more steps."""
    duration_s = steps * settings.world.step_s
    gained_mps = _strongest_accel_mps2(uav.limits) * duration_s
    most_mps = min(speed_mps + gained_mps, fastest_mps(uav.max_speed_mps, settings))
    flown_m = min(speed_mps + gained_mps * (steps + 1) / max(2 * steps, 1), most_mps) * duration_s
    return flown_m + reach_m(most_mps, uav.limits, settings)


@kernel
def longest_reach_m(uavs: Records, rows: Ints, steps: int, settings: Settings) -> float:
    """Return the greatest `later_reach_m` that any of these UAVs can have, at its top speed."""
    longest_m = 0.0
    for row in rows:
        speed_mps = fastest_mps(uavs[row].max_speed_mps, settings)
        longest_m = max(longest_m, later_reach_m(uavs[row], speed_mps, steps, settings))
    return longest_m


@kernel
def reach_m(speed_mps: float, limits: Record, settings: Settings) -> float:
    """Return a bound on the way flown in one step of any action, and the braking after it."""
    step_s = settings.world.step_s
    speed_mps += _strongest_accel_mps2(limits) * step_s
    return speed_mps * step_s + speed_mps**2 / (2.0 * weakest_accel_mps2(limits))


@kernel
def stoppable_speed_mps(distance_m: float, braking_mps2: float) -> float:
    """Return the highest speed from which a constant deceleration stops within a distance."""
    return math.sqrt(2.0 * braking_mps2 * max(distance_m, 0.0))
