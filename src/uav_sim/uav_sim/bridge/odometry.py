"""Reading an outside vehicle's odometry, and rejecting what is late, frozen or implausible."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uav_core.arrays import Floats
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_core.vehicle.records import Fault

LASTING_SHARE = 0.4  # of bridge.stale_s: a longer delay that lasts makes the vehicle overshoot

_SAME_CLOCK_S = 60.0  # a stamp further from the wall clock is on another, such as time since boot
_MOST_ACCEL_LIMITS = 3.0  # a real vehicle can exceed vehicle.max_accel_mps2, but not by more
# These three follow the world's scales of length and time.
_STILL_M = 1e-3
_VELOCITY_JUMP_MPS = 2.0
_FADING_MPS = 1.0  # how fast the allowance for a delay may move the estimated position
# Shares of the distance that a vehicle may be off its plan.
_FROZEN_SHARE = 0.1
_JUMP_SHARE = 1 / 3


class Fix(NamedTuple):
    """One odometry message: a position, and a velocity to the east, north and up."""

    position_m: Floats
    velocity_mps: Floats
    stamp_s: float

    @classmethod
    def of(cls, odometry: Any) -> "Fix":
        """Read a nav_msgs/Odometry, whose twist is in the body frame. What is unsound gives NaN."""
        pose, linear, stamp = odometry.pose.pose, odometry.twist.twist.linear, odometry.header.stamp
        turn = [pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w]
        position_m, body_mps = np.array([[own.x, own.y, own.z] for own in (pose.position, linear)])
        is_rotation = 1e-6 < math.hypot(*turn) < 1e6
        velocity_mps = (
            Rotation.from_quat(turn).apply(body_mps) if is_rotation else body_mps * np.nan
        )
        return cls(position_m, velocity_mps, stamp.sec + stamp.nanosec / 1e9)


class Odometry:
    """A vehicle's last accepted fix, and in `doubt` the reason why none was accepted since.

    Times are on the bridge's clock, which in lockstep is the world's.
    """

    def __init__(self, mission: Mission, flight: Flight) -> None:
        self._stale_s, self._error_m = mission.settings.bridge.stale_s, mission.margins.error_m
        self._accel_mps2 = mission.vehicle_of(flight).max_accel_mps2
        world = mission.settings.world
        self._still_m = _STILL_M * world.length_scale
        self._speed_scale = world.length_scale / world.time_scale
        self.fix: Fix | None = None  # with its stamp moved to the bridge's clock
        self.doubt = Fault.SILENT
        self.delay_s = 0.0  # how much later than usual that fix came
        self._unheard_s = self._usual_age_s = 0.0
        self._clock_offset_s: float | None = None  # from its stamps to the bridge's clock
        self._still_at_m = np.full(3, np.inf)
        self._asked_m = np.zeros(3)  # the way that it was told to fly since it last moved

    @property
    def is_stale(self) -> bool:
        """Whether no fix has been accepted for longer than `bridge.stale_s`."""
        return self._unheard_s > self._stale_s

    def wait(self, elapsed_s: float, asked_mps: Floats) -> None:
        """Let time pass, in which the vehicle was to fly at this velocity."""
        self._unheard_s += elapsed_s
        self._asked_m += asked_mps * elapsed_s

    def take_stamped(self, fix: Fix, now_s: float, wall_s: float) -> bool:
        """Check the age of a fix that has the vehicle's own stamp, or none, then `take` it.

        `now_s` is on the bridge's clock, and `wall_s` is the same moment in Unix time.
        """
        if not fix.stamp_s:
            return self.take(fix._replace(stamp_s=now_s))
        if self._clock_offset_s is None:
            # A stamp a little behind the wall clock could be late, so it is taken to be.
            is_behind = 0.0 < wall_s - fix.stamp_s < _SAME_CLOCK_S
            self._clock_offset_s = now_s - (wall_s if is_behind else fix.stamp_s)
        age_s = now_s - fix.stamp_s - self._clock_offset_s
        if abs(age_s) > self._stale_s:
            return self.refuse(Fault.LATE if 0.0 < age_s < _SAME_CLOCK_S else Fault.WRONG_STAMP)
        fix = fix._replace(stamp_s=now_s - age_s)
        usual_age_s = min(age_s, self._usual_age_s + self._fading_s(fix))
        if usual_age_s > LASTING_SHARE * self._stale_s:
            return self.refuse(Fault.LATE)
        if is_accepted := self.take(fix):
            self._usual_age_s, self.delay_s = usual_age_s, age_s - usual_age_s
        return is_accepted

    def _fading_s(self, fix: Fix) -> float:
        """Return how much more of a delay counts as lasting, and is no longer allowed for.

        A lasting delay looks just like a clock that is behind. Allowing for it wrongly would
        leave the vehicle behind its claim, while ignoring it puts the vehicle further along it.
        """
        elapsed_s = fix.stamp_s - self.fix.stamp_s if self.fix else math.inf
        return (
            _FADING_MPS * self._speed_scale * elapsed_s / max(math.hypot(*fix.velocity_mps), 1e-6)
        )

    def take(self, fix: Fix) -> bool:
        """Accept a fix that is valid and follows from the last, and tell whether it was."""
        if not math.isfinite(math.hypot(*fix.position_m, *fix.velocity_mps)):
            return self.refuse(Fault.INVALID)
        if self.fix and fix.stamp_s < self.fix.stamp_s + 1e-6:
            return self.refuse(Fault.WRONG_STAMP)
        is_still = math.dist(fix.position_m, self._still_at_m) < self._still_m
        if is_still and math.hypot(*self._asked_m) > _FROZEN_SHARE * self._error_m:
            return self.refuse(Fault.FROZEN)
        if self.fix and self._is_jump(self.fix, fix):
            return self.refuse(Fault.FROZEN if is_still else Fault.JUMPED)
        if not is_still:
            self._still_at_m, self._asked_m = fix.position_m, np.zeros(3)
        self.fix, self.doubt = fix, Fault.SILENT
        self._unheard_s = self.delay_s = 0.0
        return True

    def refuse(self, doubt: Fault) -> bool:
        """Note why a fix is rejected, and return False."""
        self.doubt = doubt
        return False

    def _is_jump(self, last: Fix, fix: Fix) -> bool:
        elapsed_s = fix.stamp_s - last.stamp_s
        noise_mps = _VELOCITY_JUMP_MPS * self._speed_scale
        most_change_mps = noise_mps + _MOST_ACCEL_LIMITS * self._accel_mps2 * elapsed_s
        if math.dist(fix.velocity_mps, last.velocity_mps) > most_change_mps:
            return True
        expected_m = last.position_m + (last.velocity_mps + fix.velocity_mps) / 2 * elapsed_s
        # The most that speeding up and slowing down again could hide between two fixes.
        hidden_m = self._accel_mps2 * elapsed_s**2 / 4
        return math.dist(fix.position_m, expected_m) > _JUMP_SHARE * self._error_m + hidden_m

    def start_again(self) -> None:
        """Accept a new clock and position, as those of an autopilot that is still starting up."""
        self.fix = self._clock_offset_s = None
