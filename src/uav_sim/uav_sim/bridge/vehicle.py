"""One outside vehicle as the bridge knows it: its plan, how far off it is, and its setpoint."""

import math

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.vehicle.motion import planned_top_speed_mps, velocity_after, weakest_accel_mps2
from uav_core.vehicle.phases import Phase, has_ended, is_airborne
from uav_core.vehicle.records import NEVER, Fault, Hold
from uav_sim.bridge.hop import Hop
from uav_sim.bridge.odometry import Fix, Odometry
from uav_sim.world.outside import BRAKE, ground_below_m

_SETTLE_S = 0.5  # of zero setpoints, before it counts as stopped
_REST = np.zeros(3)


def _is_motion(velocity_mps: Floats) -> bool:
    return math.hypot(*velocity_mps) > 1e-6


def _at_most(vector: Floats, length: float) -> Floats:
    return vector * min(1.0, length / max(math.hypot(*vector), 1e-12))


class Vehicle:
    """The bridge's state for one outside vehicle, from which its setpoints follow.

    It keeps a copy of the plan, so that it can go on braking when the world falls behind.
    """

    def __init__(self, mission: Mission, flight: Flight) -> None:
        self._mission, self._settings = mission, mission.settings
        self._top_mps = self._planned_top_mps = flight.max_speed_mps
        self._origin_m = np.zeros(3)
        if self._settings.bridge.local_origin:
            self._origin_m += ground_below_m(mission, flight, flight.start.point_m)
        self.odometry, self._hop = Odometry(mission), Hop(mission, flight.max_speed_mps)
        self.fault = Fault.NONE  # once set, the vehicle is stopped for good
        self.is_due = self.is_over = False
        self.is_overdue = False  # in lockstep, the step has waited long enough for its odometry
        self._is_led = False  # it follows its plan, in flight or hovering afterwards
        self._is_called = False  # its flight waits for nothing but the vehicle
        self._planned_m, self._planned_mps = _REST, _REST  # as the step began
        self._action, self._step_mps = BRAKE, _REST  # over the step
        self._off_plan_m = _REST
        self._to_correct_m = _REST  # that, and what its lag will add to it
        self._measured_m = np.full(3, np.nan)
        self._waited_s = self._braked_s = self._rested_s = 0.0
        self._sent_mps = _REST

    @property
    def is_under_way(self) -> bool:
        """Whether its plan is in motion or, after a fault, it has yet to come to rest."""
        return _is_motion(self._planned_mps) and (not self.fault or self.is_moving)

    @property
    def is_moving(self) -> bool:
        """Whether it follows a plan, and has not been told to rest for long enough to settle."""
        return self._is_led and self._rested_s < _SETTLE_S + 3 * self._settings.bridge.lead_s

    @property
    def is_followed(self) -> bool:
        """Whether its odometry still matters."""
        return not self.fault and (self._is_led or not self.is_over)

    @property
    def is_committed(self) -> bool:
        """Whether it has answered the hop. From then on, a fault of its odometry is final."""
        return self._hop.is_answered

    def take_state(self, uav: Record, is_present_step: bool) -> None:
        """Follow the world's record of the flight, which may be of a step that is already over."""
        was_led, self.is_over = self._is_led, has_ended(uav)
        self.is_due = bool(uav["phase"] != Phase.SCHEDULED)
        self._is_called = bool(uav["hold"] == Hold.VEHICLE)
        self._is_led = is_airborne(uav) or (uav["is_hovering"] and uav["departed_step"] != NEVER)
        if not self._is_led:
            self._planned_mps = self._step_mps = _REST
        elif (is_present_step or not was_led) and not self.fault:
            self._planned_m, self._planned_mps = uav["planned_m"].copy(), uav["planned_mps"].copy()
            self._planned_top_mps = planned_top_speed_mps(uav, self._mission.margins.speed_mps)
            if not was_led:
                self._off_plan_m = self._to_correct_m = uav["position_m"] - self._planned_m
            self.steer(self._action if was_led and not self.is_over else BRAKE)

    def steer(self, action: Vec) -> None:
        """Set the action of the present step."""
        if self._is_led and not self.fault:
            onboard, before_mps = self._mission.onboard, as_vec(self._planned_mps)
            self._action, rules = action, (onboard.limits, onboard.packed_settings)
            after_mps = velocity_after(before_mps, self._planned_top_mps, action, *rules)
            self._step_mps = np.array(after_mps)

    def in_map(self, fix: Fix) -> Fix:
        """Return a fix in the map frame, given one that counts from the vehicle's own origin."""
        return fix._replace(position_m=fix.position_m + self._origin_m)

    def note_fix(self, now_s: float, into_step_s: float) -> None:
        """Update the tracking error, or the hop, from the fix that was just accepted."""
        fix = self.odometry.fix
        assert fix
        self._measured_m = fix.position_m + fix.velocity_mps * self.odometry.delay_s
        if self._is_led:
            self._off_plan_m = self._measured_m - self._planned_m - self._step_mps * into_step_s
            coming_m = (fix.velocity_mps - self._step_mps) * self._settings.bridge.lead_s
            self._to_correct_m = self._off_plan_m + coming_m
        elif self._is_hopping:
            self._hop.see(fix, now_s)

    @property
    def _is_hopping(self) -> bool:
        is_heard = bool(self.odometry.fix) and not self.odometry.is_stale
        return self._is_called and is_heard and not (self._hop.is_answered or self.fault)

    def setpoint_mps(self) -> Floats:
        """Return the velocity to send now, within the vehicle's limits: (3,), m/s, map frame."""
        if not self._is_led:
            wanted_mps = self._hop.velocity_mps if self._is_hopping else _REST
        elif self.fault:
            wanted_mps = self._braking_mps()
        else:
            wanted_mps = self._leading_mps() + self._correction_mps()
        (x, y, z), climb_mps = wanted_mps, self._mission.limits["max_climb_mps"]
        limited_mps = np.array([x, y, min(max(z, -climb_mps), climb_mps)])
        self._sent_mps = _at_most(limited_mps, self._top_mps)
        return self._sent_mps

    def _leading_mps(self) -> Floats:
        """Return the setpoint that takes a lagging vehicle to this step's planned velocity."""
        change_mps, settings = self._step_mps - self._planned_mps, self._settings
        return self._step_mps + change_mps * settings.bridge.lead_s / settings.world.step_s

    def _correction_mps(self) -> Floats:
        """Return the velocity that brings the vehicle back to its plan."""
        error_m = _at_most(self._to_correct_m, self._mission.margins.error_m)
        return -self._settings.bridge.position_gain * error_m

    def _braking_mps(self) -> Floats:
        """Return what is left of the planned velocity after braking straight since the fault.

        This takes all of the acceleration, of which a plan uses only a part. So the vehicle stops
        within the plan's claim with no feedback, even if it lags more than `bridge.lead_s` says.
        """
        ahead_s = self._settings.bridge.lead_s + self._settings.world.step_s
        lost_mps = weakest_accel_mps2(self._mission.limits) * (self._braked_s + ahead_s)
        return _at_most(self._planned_mps, max(math.hypot(*self._planned_mps) - lost_mps, 0.0))

    def fly(self, elapsed_s: float) -> None:
        """Let time pass on the last setpoint."""
        self.odometry.wait(elapsed_s, self._sent_mps if self._is_led else _REST)
        if self.fault:
            self._braked_s += elapsed_s
        elif self._is_led:
            # The correction is taken to work, so that one fix can move the vehicle only so far.
            back_m = _at_most(self._correction_mps() * elapsed_s, math.hypot(*self._to_correct_m))
            self._to_correct_m = self._to_correct_m + back_m
        elif not self.is_committed:
            self._hop.fly(elapsed_s, self._sent_mps)
            if self.odometry.is_stale:
                self.odometry.start_again()
        is_resting = not _is_motion(self._sent_mps if self.fault else self._step_mps)
        self._rested_s = self._rested_s + elapsed_s if is_resting else 0.0

    def wait_for_answer(self, elapsed_s: float) -> None:
        """Give the vehicle up if its flight has waited too long for it."""
        if self._is_called and not self.is_committed and not self.fault:
            self._waited_s += elapsed_s
            if self._waited_s > self._settings.bridge.wait_s:
                is_sound = self._is_hopping and self.odometry.doubt == Fault.SILENT
                self.fault = Fault.UNMOVED if is_sound else self.odometry.doubt

    def end_step(self, is_commanded: bool) -> None:
        """Move the plan on by one step."""
        if not is_commanded:
            self.steer(BRAKE)
        if self._is_led and not self.fault:
            self._planned_m = self._planned_m + self._step_mps * self._settings.world.step_s
            self._planned_mps, self._measured_m = self._step_mps, self._planned_m + self._off_plan_m
            # Until the next command comes. At rest, that may take any time.
            self.steer(self._action if self.is_under_way else BRAKE)
        self.check()

    def check(self) -> None:
        """Set `fault` if it is too far off its plan, or lost. Call it between steps, or at rest."""
        is_astray = math.hypot(*self._to_correct_m) > self._mission.margins.error_m
        if self._is_led and is_astray and not self.fault:
            self.fault = Fault.ASTRAY
        is_lost = self.is_overdue or (self.is_committed and self.odometry.is_stale)
        if self.is_followed and is_lost:
            self.fault = self.odometry.doubt

    def report(self) -> dict[str, object]:
        """Return this vehicle's fields of a Measured message."""
        fix = self.odometry.fix
        return {
            "measured_m": self._measured_m,
            "reported_m": fix.position_m if fix else np.nan,
            "reported_fault": self.fault,
            "is_ready": self.is_committed and not self.fault,
            "is_moving": self.is_moving,
        }
