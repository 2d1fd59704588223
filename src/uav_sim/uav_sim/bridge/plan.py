"""The bridge's copy of a flight's plan, and the moving average of it that the vehicle flies."""

import math

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import ZERO, Vec, add_scaled, as_vec
from uav_core.vehicle.motion import planned_top_speed_mps, velocity_after
from uav_core.vehicle.smoothing import averaged
from uav_sim.world.outside import BRAKE

_STILL_MPS = 1e-6


class Plan:
    """A plan that goes on without the world, so that a vehicle can be braked when that is late.

    The public fields describe the smoothed plan over the present step.
    """

    def __init__(self, mission: Mission, uav: Record) -> None:
        self._mission, self._step_s = mission, mission.settings.world.step_s
        self._limits, self._own_limits = np.array([uav["limits"]] * 2)
        self._trail_m = np.tile(uav["planned_m"], (mission.margins.smoothing.steps, 1))
        self._step = 0
        self.from_m: Floats = uav["planned_m"].copy()
        self.velocity_mps: Floats = np.zeros(3)
        self.accel_mps2: Floats = np.zeros(3)
        self._before_mps = self.velocity_mps  # over the last step
        self._action, self._step_mps = BRAKE, ZERO
        self.follow(uav)

    @property
    def is_in_motion(self) -> bool:
        """Whether the plan or its average was moving as the step began."""
        spread_mps = np.ptp(self._trail_m, axis=0) / self._step_s
        return math.hypot(*self._planned_mps, *self._before_mps, *spread_mps) > _STILL_MPS

    def follow(self, uav: Record) -> None:
        """Take the world's own plan as the present step begins."""
        self._planned_m, self._planned_mps = as_vec(uav["planned_m"]), as_vec(uav["planned_mps"])
        self._limits["wind_mps"] = uav["limits"]["wind_mps"]
        self._top_mps = planned_top_speed_mps(uav, self._mission.margins.speed_mps)
        self._trail_m[self._step % len(self._trail_m)] = self._planned_m
        self.steer(self._action)

    def steer(self, action: Vec) -> None:
        """Set the action of the present step."""
        self._action, trail_m = action, self._trail_m.copy()
        self._step_mps = self._velocity_after(self._planned_mps)
        end_m = add_scaled(self._planned_m, self._step_mps, self._step_s)
        self.velocity_mps = np.array(averaged(trail_m, self._step + 1, end_m, self._step_s)[1])
        # The acceleration in the middle of this step needs the next, for which the action is kept.
        next_m = add_scaled(end_m, self._velocity_after(self._step_mps), self._step_s)
        next_mps = averaged(trail_m, self._step + 2, next_m, self._step_s)[1]
        self.accel_mps2 = (next_mps - self._before_mps) / (2 * self._step_s)

    def _velocity_after(self, before_mps: Vec) -> Vec:
        settings = self._mission.onboard.packed_settings
        return velocity_after(before_mps, self._top_mps, self._action, self._limits, settings)

    def brake_hard(self) -> None:
        """Brake from now on with the acceleration that a plan leaves for corrections, too.

        So the plan stops short within its claim, and its average comes to rest at the same point.
        That needs no feedback, and leaves room for a vehicle that lags more than `bridge.lead_s`.
        """
        for name in ("max_accel_mps2", "max_vertical_accel_mps2"):
            self._limits[name] = self._own_limits[name] + self._mission.margins.accel_mps2
        self.steer(BRAKE)

    def advance(self) -> None:
        """Begin the next step. Until its command comes, a plan in motion keeps its action."""
        self._step, self._before_mps = self._step + 1, self.velocity_mps
        self._planned_mps = self._step_mps
        self._planned_m = add_scaled(self._planned_m, self._step_mps, self._step_s)
        self.from_m = np.array(
            averaged(self._trail_m, self._step, self._planned_m, self._step_s)[0]
        )
        self.steer(self._action if self.is_in_motion else BRAKE)

    def at(self, into_step_s: float) -> tuple[Floats, Floats]:
        """Return the smoothed position and velocity, so long after the step began."""
        gained_mps = self.accel_mps2 * (into_step_s - self._step_s / 2)
        return self.from_m + self.velocity_mps * into_step_s, self.velocity_mps + gained_mps
