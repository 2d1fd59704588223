"""The check before take-off that an outside vehicle obeys its setpoints."""

import math

import numpy as np

from uav_core.arrays import Floats
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_sim.bridge.odometry import LASTING_SHARE, Fix

_HOP_S = 2.5  # up, and as long down, at a time scale of 1
_LEAST_LAGS = 4  # a hop that is any quicker would hardly show
_FASTEST_HOP_MPS = 0.5


class Hop:
    """A test of whether a vehicle obeys, which sends it a little way up and down until it does.

    Odometry cannot tell a vehicle that is not armed from one whose position is frozen. So each
    rise is undone whatever the odometry says, and neither can be carried away.
    """

    def __init__(self, mission: Mission, flight: Flight) -> None:
        settings, self._height_m = mission.settings, mission.margins.error_m / 2
        fastest_mps = min(
            _FASTEST_HOP_MPS, flight.max_speed_mps, mission.vehicle_of(flight).max_climb_mps
        )
        hop_s = max(_HOP_S * settings.world.time_scale, _LEAST_LAGS * settings.bridge.lead_s)
        self._speed_mps = min(self._height_m / hop_s, fastest_mps)
        self._allowed_s = LASTING_SHARE * settings.bridge.stale_s + 2 * settings.bridge.lead_s
        self._lift_m, self._lowest_m = 0.0, math.inf
        self._is_rising = True
        self._seen_rising_s = -math.inf
        self.is_answered = False

    @property
    def velocity_mps(self) -> Floats:
        """The vertical setpoint to send now, (3,), m/s."""
        return np.array([0.0, 0.0, self._speed_mps if self._is_rising else -self._speed_mps])

    def fly(self, elapsed_s: float, sent_mps: Floats) -> None:
        """Add up the height that was commanded, and turn round at the top and the bottom."""
        self._lift_m += sent_mps[2] * elapsed_s
        if self._lift_m >= self._height_m:
            self._is_rising = False
        elif self._lift_m <= 0.0 and not self._is_rising:
            self._is_rising, self._lowest_m = True, math.inf

    def see(self, fix: Fix, now_s: float) -> None:
        """Take a fix. Set `is_answered` once the vehicle has risen and turned back in time."""
        height_m, climb_mps = fix.position_m[2], fix.velocity_mps[2]
        if self._is_rising:
            self._lowest_m = min(self._lowest_m, height_m)
            if height_m > self._lowest_m + self._height_m / 4 and climb_mps > self._speed_mps / 2:
                self._is_rising, self._seen_rising_s = False, now_s
        elif climb_mps < -self._speed_mps / 4:
            self.is_answered |= now_s - self._seen_rising_s <= self._allowed_s
