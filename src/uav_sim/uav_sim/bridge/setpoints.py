"""The velocities that an outside vehicle is sent: before its flight, in it, and to stop it."""

import math

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.mission.model import Mission
from uav_core.settings import Settings
from uav_core.vehicle.motion import weakest_accel_mps2
from uav_sim.bridge.odometry import LASTING_SHARE, Fix

_HOP_S = 2.5  # up, and as long down
_FASTEST_HOP_MPS = 0.5


def at_most(vector: Floats, length: float) -> Floats:
    return vector * min(1.0, length / max(math.hypot(*vector), 1e-12))


def limited_mps(velocity_mps: Floats, top_speed_mps: float, limits: Record) -> Floats:
    """Keep a setpoint within the flight's top speed and the climb rate."""
    (x, y, z), climb_mps = velocity_mps, limits["max_climb_mps"]
    return at_most(np.array([x, y, min(max(z, -climb_mps), climb_mps)]), top_speed_mps)


def leading_mps(before_mps: Floats, after_mps: Floats, settings: Settings) -> Floats:
    """Return the setpoint that takes a lagging vehicle from one step's velocity to the next's."""
    return after_mps + (after_mps - before_mps) * settings.bridge.lead_s / settings.world.step_s


def correction_mps(off_plan_m: Floats, mission: Mission) -> Floats:
    """Return the velocity that brings a vehicle back to its plan."""
    return -mission.settings.bridge.position_gain * at_most(off_plan_m, mission.margins.error_m)


def slowed_mps(velocity_mps: Floats, braked_s: float, mission: Mission) -> Floats:
    """Return what is left of a velocity after braking straight against it for so long.

    This takes all of the acceleration, of which a plan uses only a part. So the vehicle stops
    within the plan's claim with no feedback, even if it lags more than `bridge.lead_s` says.
    """
    lost_mps = weakest_accel_mps2(mission.limits) * braked_s
    return at_most(velocity_mps, max(math.hypot(*velocity_mps) - lost_mps, 0.0))


class Hop:
    """Finds out whether a vehicle obeys, by sending it a little way up and down until it does.

    Odometry cannot tell a vehicle that is not armed from one whose position is frozen. So each
    rise is undone whatever the odometry says, and neither can be carried away.
    """

    def __init__(self, mission: Mission, top_speed_mps: float) -> None:
        settings, self._height_m = mission.settings, mission.margins.error_m / 2
        fastest_mps = min(_FASTEST_HOP_MPS, top_speed_mps, mission.limits["max_climb_mps"])
        self._speed_mps = min(self._height_m / _HOP_S, fastest_mps)
        self._allowed_s = LASTING_SHARE * settings.bridge.stale_s + 2 * settings.bridge.lead_s
        self._lift_m, self._lowest_m = 0.0, math.inf
        self._is_rising = True
        self._seen_rising_s = -math.inf
        self.is_answered = False

    @property
    def velocity_mps(self) -> Floats:
        return np.array([0.0, 0.0, self._speed_mps if self._is_rising else -self._speed_mps])

    def fly(self, elapsed_s: float, sent_mps: Floats) -> None:
        self._lift_m += sent_mps[2] * elapsed_s
        if self._lift_m >= self._height_m:
            self._is_rising = False
        elif self._lift_m <= 0.0 and not self._is_rising:
            self._is_rising, self._lowest_m = True, math.inf

    def see(self, fix: Fix, now_s: float) -> None:
        """It has answered once it rose when told to, and then turned back in good time."""
        height_m, climb_mps = fix.position_m[2], fix.velocity_mps[2]
        if self._is_rising:
            self._lowest_m = min(self._lowest_m, height_m)
            if height_m > self._lowest_m + self._height_m / 4 and climb_mps > self._speed_mps / 2:
                self._is_rising, self._seen_rising_s = False, now_s
        elif climb_mps < -self._speed_mps / 4:
            self.is_answered |= now_s - self._seen_rising_s <= self._allowed_s
