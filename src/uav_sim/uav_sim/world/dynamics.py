"""One step of a UAV: its plan flies the action exactly, and the real one follows that plan."""

from typing import NamedTuple

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record
from uav_core.clearance import floor_at_m
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import kernel, outlined_kernel
from uav_core.numeric.vectors import (
    Vec,
    add_scaled,
    between,
    distance,
    norm,
    scale,
    store,
    sub,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.margins import Margins
from uav_core.vehicle.motion import as_action, planned_top_speed_mps, velocity_after
from uav_core.vehicle.phases import IN_COLUMN, Phase
from uav_core.vehicle.records import Alarm
from uav_core.vehicle.smoothing import averaged
from uav_core.vehicle.wind import fastest_mps
from uav_sim.world.disturbances import measured_m, wind_mps2

_ALARM_S = 3.0
_ROUNDING = 1.001


class Physics(NamedTuple):
    """What the world's kernels read of a mission: airspace, true and onboard settings, margins."""

    space: Space
    settings: Settings
    onboard: Settings
    margins: Margins
    is_shielded: bool

    @classmethod
    def of(cls, mission: Mission) -> "Physics":
        """Gather a mission's physics, with its settings packed for kernels."""
        settings, onboard = mission.packed_settings, mission.onboard.packed_settings
        return cls(mission.space, settings, onboard, mission.margins, mission.spec.shield)


@kernel
def fly_step(uav: Record, action: Vec, trail_m: Floats, physics: Physics) -> None:
    """Advance a UAV's noise-free plan by one action, and its setpoint and true state with it.

    The setpoint is the average of the plan's `trail_m`. The true state is an outside vehicle's
    measurement, or follows the setpoint by autopilot under disturbance, or else equals it.
    """
    settings, step_s = physics.settings, physics.settings.world.step_s
    if uav.step == uav.departed_step + 1:
        for index in range(len(trail_m)):
            store(trail_m[index], vec(uav.planned_m))
        store(uav.setpoint_m, vec(uav.planned_m))
    top_mps = planned_top_speed_mps(uav, physics.margins.speed_mps)
    velocity_mps = velocity_after(
        vec(uav.planned_mps), top_mps, action, uav.limits, physics.onboard
    )
    position_m = add_scaled(vec(uav.planned_m), velocity_mps, step_s)
    store(uav.planned_m, position_m)
    store(uav.planned_mps, velocity_mps)
    if len(trail_m) > 1:
        position_m, velocity_mps = averaged(trail_m, uav.step, position_m, step_s)
    uav.alarm_steps = max(uav.alarm_steps, 1) - 1
    uav.alarm = uav.alarm if uav.alarm_steps else Alarm.NONE.value
    if settings.bridge.enabled:
        _take_measurement(uav, position_m, physics)
    elif physics.margins.error_m > 0.0:
        _follow_setpoint(
            uav, scale(sub(velocity_mps, vec(uav.setpoint_mps)), 1.0 / step_s), physics
        )
    else:
        store(uav.position_m, position_m)
        store(uav.velocity_mps, velocity_mps)
    if physics.margins.error_m > 0.0:
        uav.off_plan_m = distance(vec(uav.position_m), position_m)
        store(uav.setpoint_mps, velocity_mps)
    store(uav.setpoint_m, position_m)


@kernel
def _raise_alarm(uav: Record, alarm: Alarm, settings: Settings) -> None:
    uav.alarm, uav.alarm_steps = alarm.value, round(_ALARM_S / settings.world.step_s)


@kernel
def _move_to(uav: Record, point_m: Vec, settings: Settings) -> None:
    """Set a UAV's true position, and its velocity from the move. It cannot sink through its pad."""
    x, y, z = point_m
    if IN_COLUMN[uav.phase]:
        z = max(z, uav.start_m[2] if uav.phase == Phase.CLIMBING else uav.goal_m[2])
    store(uav.velocity_mps, scale(sub((x, y, z), vec(uav.position_m)), 1.0 / settings.world.step_s))
    store(uav.position_m, (x, y, z))


@kernel
def _take_measurement(uav: Record, setpoint_m: Vec, physics: Physics) -> None:
    x, y, z = vec(uav.measured_m)
    z = floor_at_m(physics.space, (x, y, z)) if physics.settings.airspace.is_flat else z
    _move_to(uav, (x, y, z), physics.settings)
    if distance(vec(uav.position_m), setpoint_m) > physics.margins.error_m:
        _raise_alarm(uav, Alarm.POSITION, physics.settings)


@outlined_kernel
def _follow_setpoint(uav: Record, wanted_mps2: Vec, physics: Physics) -> None:
    """Fly one step of the autopilot that holds the real UAV near its setpoint."""
    settings, loop, step_s = physics.settings, physics.margins, physics.settings.world.step_s
    accel = add_scaled(
        wanted_mps2, sub(vec(uav.setpoint_m), vec(uav.estimate_m)), loop.position_gain
    )
    accel = add_scaled(accel, sub(vec(uav.setpoint_mps), vec(uav.velocity_mps)), loop.velocity_gain)
    wind, action = wind_mps2(uav, settings), as_action(accel, uav.airframe)
    top_mps = fastest_mps(uav.max_speed_mps, settings)  # the plan already keeps to the airspeed
    calm = velocity_after(vec(uav.velocity_mps), top_mps, action, uav.airframe, settings)
    velocity_mps = add_scaled(calm, wind, step_s)
    _move_to(uav, add_scaled(vec(uav.position_m), velocity_mps, step_s), settings)

    expected_m = add_scaled(vec(uav.estimate_m), vec(uav.velocity_mps), step_s)
    measurement_m, bounds = measured_m(uav, settings), settings.disturbance
    store(uav.estimate_m, between(expected_m, measurement_m, loop.filter_share))
    # The wind shows in the velocity, and an error only in how the measurements disagree.
    if norm(wind) > _ROUNDING * settings.push_mps2:
        _raise_alarm(uav, Alarm.WIND, settings)
    elif distance(measurement_m, expected_m) > 2.0 * _ROUNDING * bounds.position_error_m + 1e-6:
        _raise_alarm(uav, Alarm.POSITION, settings)
