"""The safety margins that bounded disturbances call for, and the limits left to fly with.

Under disturbance a UAV steers a noise-free plan of itself, and an autopilot holds the real UAV near
that plan. docs/safety.md gives the argument.
"""

import math
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from uav_core.settings import Settings
from uav_core.settings.flight import DisturbanceSettings, VehicleSettings
from uav_core.support.errors import InputError
from uav_core.vehicle.smoothing import Smoothing, smooth_accel_mps2, smoothing_of

MOST_REMEMBERED_STEPS = 120  # a node that starts again is sent a few more states than this

_UNHEARD_SHARE = 1.01e-3  # of steps, in which losses alone make a broadcast too old
_FILTER_S = 10.0  # time constant with which the estimate follows the measurements
_LEAST_LEFT = 0.2  # of a limit, once the corrections have had their share
# With late messages, a queue sets off one UAV after another. That wait, here in ages of the oldest
# usable broadcast, is no stall.
_QUEUE_LAG = 6.0
_BRIDGE_SPEED_SHARE = 0.05
_ACCELS = ("max_accel_mps2", "max_vertical_accel_mps2")

Vehicle = TypeVar("Vehicle", bound=VehicleSettings)


class Margins(NamedTuple):
    """The margins for the stated disturbances, and the gains of the autopilot that they assume."""

    error_m: float  # the most that a UAV is off its setpoint, the smoothed plan
    accel_mps2: float  # kept back from each limit for corrections
    speed_mps: float
    delay_steps: int  # the actual latency of a broadcast
    oldest_steps: int  # a neighbour's broadcast that is older is too old to fly on
    position_gain: float  # of the autopilot, in 1/s^2
    velocity_gain: float
    filter_share: float  # how far the estimate moves towards a measurement
    smoothing: Smoothing
    kept_m: float = 0.0  # with the smoothing's error; plans keep this from everything

    @property
    def remembered_steps(self) -> int:
        """How many steps of broadcasts the log keeps; 0 with no latency or loss."""
        longest = max(2 * self.oldest_steps, self.oldest_steps + self.delay_steps)
        return min(longest + 1, MOST_REMEMBERED_STEPS) if self.oldest_steps else 0


def steps_in(duration_s: float, step_s: float) -> int:
    """Return the number of steps that cover a duration, rounded up."""
    return math.ceil(round(duration_s / step_s, 6))


def _summed_response(loop: Margins, step_s: float, error_m: float, wind_mps2: float) -> list[float]:
    """Sum the position, correction and velocity errors after a pulse of one step.

    The loop is linear, so these bound its answer to any disturbance of the pulse's size.
    """
    position = velocity = misjudged = 0.0
    sums = np.zeros(3)
    for _ in range(round(20 * _FILTER_S / step_s)):
        correction = -loop.position_gain * (position + misjudged) - loop.velocity_gain * velocity
        velocity += (correction + wind_mps2) * step_s
        position += velocity * step_s
        misjudged += loop.filter_share * (error_m - misjudged)
        sums += (abs(position), abs(correction), abs(velocity))
        error_m = wind_mps2 = 0.0
    return sums.tolist()


@lru_cache(maxsize=64)
def margins_of(settings: Settings, types: tuple[VehicleSettings, ...] = ()) -> Margins:
    """Work out the margins from the disturbance bounds, and from the bridge's tracking error.

    `types` are the fleet's kinds of vehicle, besides `settings.vehicle`.
    """
    bounds, step_s, bridge = settings.disturbance, settings.world.step_s, settings.bridge
    loss = bounds.message_loss
    losses_in_a_row = math.ceil(math.log(_UNHEARD_SHARE, loss)) - 1 if loss else 0
    oldest = steps_in(bounds.delay_s, step_s) + max(losses_in_a_row, loss > 0)
    if 2 * oldest >= MOST_REMEMBERED_STEPS:
        raise InputError(
            f"the disturbance's delay and loss come to {oldest} steps, and the limit is "
            f"{MOST_REMEMBERED_STEPS // 2 - 1}; raise world.step_s"
        )
    gain = min(4.0, 0.9 / step_s)
    delay = steps_in(bounds.delay_s * settings.actual.delay, step_s)
    loop = Margins(
        0.0,
        0.0,
        0.0,
        delay,
        oldest,
        gain * gain / 4.0,
        gain,
        step_s / _FILTER_S,
        smoothing_of(settings, types),
    )
    sums = np.zeros(3)
    for pulse in ((bounds.position_error_m, 0.0), (0.0, settings.push_mps2)):
        sums += _summed_response(loop, step_s, *pulse) if any(pulse) else 0.0
    sums[2] += settings.push_mps2 * step_s  # the speed is limited before the wind acts
    if bridge.enabled:
        vehicles = (settings.vehicle, *types)
        reserve_mps2 = bridge.reserve * min(getattr(v, name) for v in vehicles for name in _ACCELS)
        reserve_mps = _BRIDGE_SPEED_SHARE * min(vehicle.max_speed_mps for vehicle in vehicles)
        sums += (bridge.tracking_error_m, reserve_mps2, reserve_mps)
    error_m, accel_mps2, speed_mps = sums.tolist()
    kept_m = error_m + loop.smoothing.error_m
    return loop._replace(error_m=error_m, accel_mps2=accel_mps2, speed_mps=speed_mps, kept_m=kept_m)


def onboard_settings(settings: Settings, margins: Margins, slope_slack_m: float = 0.0) -> Settings:
    """Return the settings that UAVs plan by: no disturbance, wider margins and lower limits.

    A plan that is safe by these keeps the real UAV safe.
    """
    values = settings.flat()
    error_m, kept_m, airspace = margins.error_m, margins.kept_m, settings.airspace
    # An average of points in a box lies in that box, but not so over terrain.
    inset_m = 0.0 if airspace.is_flat else (kept_m + slope_slack_m if slope_slack_m else error_m)
    if airspace.floor_m + inset_m > airspace.ceiling_m - inset_m:
        raise InputError(
            f"a UAV may be {inset_m:.1f} m off its planned height, which leaves no room between "
            "airspace.floor_m and airspace.ceiling_m"
        )
    added = {
        **{f"separation.{name}_m": 2 * kept_m for name in ("collision", "hard", "soft")},
        "separation.vertical_m": 2 * kept_m * bool(settings.separation.vertical_m),
        **dict.fromkeys(("separation.wall_m", "shield.wall_margin_m"), kept_m),
        "tracker.sight_margin_m": kept_m,
        "tracker.stall_s": _QUEUE_LAG * margins.oldest_steps * settings.world.step_s,
        "column.sink_m": error_m,
        "column.landing_mps": -min(margins.speed_mps, settings.column.landing_mps / 2),
        "column.landing_m": kept_m + settings.column.landing_mps * margins.smoothing.lag_s,
        "airspace.floor_m": inset_m,
        "airspace.ceiling_m": -inset_m,
    }
    # Unchecked, since margins may carry a value past the range that users are held to.
    sections = dict(calm_settings(settings))
    for name, more in added.items():
        section, key = name.split(".")
        sections[section] = sections[section].model_copy(update={key: values[name] + more})
    sections["vehicle"] = onboard_vehicle(settings.vehicle, "vehicle", margins, settings)
    return settings.model_copy(update=sections)


def onboard_vehicle(vehicle: Vehicle, name: str, margins: Margins, settings: Settings) -> Vehicle:
    """Return the limits that a vehicle's plan may use. `name` is its key in a scenario."""
    average_s = margins.smoothing.steps * settings.world.step_s
    allowed = {key: smooth_accel_mps2(getattr(vehicle, key), vehicle, average_s) for key in _ACCELS}
    allowed["max_climb_mps"], left = vehicle.max_climb_mps, {"max_jerk_mps3": 0.0}
    for key, limit in allowed.items():
        taken = margins.accel_mps2 if key in _ACCELS else margins.speed_mps
        left[key] = limit - taken
        if left[key] < _LEAST_LEFT * limit:
            raise InputError(
                f"holding course in the disturbance takes {taken:.2g} of the "
                f"{limit:g} that {name}.{key} allows, which leaves too little to fly with"
            )
    return vehicle.model_copy(update=left)


def calm_settings(settings: Settings) -> Settings:
    """Return the settings with no disturbances, gusts or outside vehicles. A steady wind stays."""
    inside = settings.bridge.model_copy(update={"enabled": False})
    steady = settings.wind.model_copy(update={"gust_mps": 0.0})
    return settings.model_copy(
        update={"disturbance": DisturbanceSettings(), "bridge": inside, "wind": steady}
    )
