"""From a wanted velocity to an action: the damped law that trackers and controllers share."""

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Record
from uav_core.clearance import ceiling_at_m, floor_at_m, ground_at_m
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, add_scaled, clamp, scale, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import as_action, stoppable_speed_mps


@kernel
def within_limits(accel_mps2: Vec, limits: Record) -> Vec:
    """Turn an acceleration into an action, with its horizontal and vertical parts limited.

    The horizontal part (eq. 27) is scaled and so keeps its direction, where the paper clips each
    axis. The vertical part (eq. 28) is clipped.
    """
    x, y, z = as_action(accel_mps2, limits)
    excess = max(abs(x), abs(y), 1.0)
    return (x / excess, y / excess, clamp(z, -1.0, 1.0))


@kernel
def steer(uav: Record, velocity_mps: Vec, settings: Settings) -> Vec:
    """Return the action that steers a UAV to a velocity, by the damped law of eq. 26.

    That is Kp e - Kd v, for the position error e that settles at this velocity. It damps the
    velocity, where the paper damps the last step's displacement.
    """
    change_mps = sub(velocity_mps, vec(uav.velocity_mps))
    return within_limits(scale(change_mps, settings.steering.gain), uav.limits)


@kernel
def approach_speed_mps(distance_m: float, accel_mps2: float, settings: Settings) -> float:
    """Return the speed at which `steer` closes a distance without overshooting it."""
    braking_mps2 = settings.tracker.braking_share * accel_mps2
    lag_s = settings.steering.lag_s
    # The velocity lags its command, so the command brakes that much earlier.
    lag_mps = braking_mps2 * lag_s
    braked_mps = stoppable_speed_mps(distance_m + lag_mps * lag_s / 2.0, braking_mps2) - lag_mps
    return max(min(braked_mps, distance_m / (3.0 * lag_s)), 0.0)


@kernel
def between_floor_and_ceiling(uav: Record, velocity: Vec, space: Space, settings: Settings) -> Vec:
    """Ease the climb or descent of a wanted velocity, so that it levels off inside the airspace."""
    position, accel_mps2 = vec(uav.position_m), uav.limits.max_vertical_accel_mps2
    down_mps = approach_speed_mps(position[2] - floor_at_m(space, position), accel_mps2, settings)
    up_mps = approach_speed_mps(ceiling_at_m(space, position) - position[2], accel_mps2, settings)
    ahead = add_scaled(position, velocity, settings.steering.lag_s)
    rise_mps = (ground_at_m(space, ahead) - ground_at_m(space, position)) * settings.steering.gain
    return (velocity[0], velocity[1], clamp(velocity[2], rise_mps - down_mps, rise_mps + up_mps))
