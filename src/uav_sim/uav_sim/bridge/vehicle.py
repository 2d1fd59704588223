"""One outside vehicle as the bridge knows it: its plan, how far off it is, and its setpoint."""

import math

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec
from uav_core.vehicle.phases import Phase, has_ended, is_airborne
from uav_core.vehicle.records import NEVER, Fault, Hold
from uav_core.vehicle.wind import fastest_mps
from uav_sim.bridge.hop import Hop
from uav_sim.bridge.odometry import Fix, Odometry
from uav_sim.bridge.plan import Plan
from uav_sim.world.outside import BRAKE, ground_below_m

_SETTLE_S = 0.5  # of zero setpoints, before it counts as stopped
_REST = np.zeros(3)


def _at_most(vector: Floats, length: float) -> Floats:
    return vector * min(1.0, length / max(math.hypot(*vector), 1e-12))


class Vehicle:
    """The bridge's state for one outside vehicle, from which its setpoints follow."""

    def __init__(self, mission: Mission, flight: Flight) -> None:
        self._mission, self._settings = mission, mission.settings
        self._top_mps = fastest_mps(flight.max_speed_mps, mission.packed_settings)
        self._climb_mps = mission.vehicle_of(flight).max_climb_mps
        self._origin_m = np.zeros(3)
        if self._settings.bridge.local_origin:
            self._origin_m += ground_below_m(mission, flight, flight.start.point_m)
        self.odometry, self._hop = Odometry(mission, flight), Hop(mission, flight)
        self.fault = Fault.NONE  # once set, the vehicle is stopped for good
        self.is_due = self.is_over = False
        self.is_overdue = False  # in lockstep, the step has waited long enough for its odometry
        self._plan: Plan | None = None  # while it follows one, in flight or hovering afterwards
        self._is_called = False  # its flight waits for nothing but the vehicle
        self._off_plan_m = _REST
        self._to_correct_m = _REST  # that, and what its lag will add to it
        self._measured_m = np.full(3, np.nan)
        self._waited_s = self._rested_s = 0.0
        self._sent_mps = _REST

    @property
    def _is_led(self) -> bool:
        return self._plan is not None

    @property
    def _is_in_motion(self) -> bool:
        return bool(self._plan and self._plan.is_in_motion)

    @property
    def is_under_way(self) -> bool:
        """Whether its plan is in motion or, after a fault, it has yet to come to rest."""
        return self.is_moving if self.fault else self._is_in_motion

    @property
    def is_moving(self) -> bool:
        """Whether it follows a plan, and has not been told to rest for long enough to settle."""
        is_settling = self._rested_s < _SETTLE_S + 3 * self._settings.bridge.lead_s
        return self._is_in_motion or (self._is_led and is_settling)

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
        self.is_over = has_ended(uav)
        self.is_due = bool(uav["phase"] != Phase.SCHEDULED)
        self._is_called = bool(uav["hold"] == Hold.VEHICLE)
        if not (is_airborne(uav) or (uav["is_hovering"] and uav["departed_step"] != NEVER)):
            self._plan = None
        elif not self._plan:
            self._plan = Plan(self._mission, uav)
            self._off_plan_m = self._to_correct_m = uav["position_m"] - self._plan.from_m
        elif is_present_step and not self.fault:
            self._plan.follow(uav)
            if self.is_over:
                self.steer(BRAKE)

    def steer(self, action: Vec) -> None:
        """Set the action of the present step."""
        if self._plan and not self.fault:
            self._plan.steer(action)

    def in_map(self, fix: Fix) -> Fix:
        """Return a fix in the map frame, given one that counts from the vehicle's own origin."""
        return fix._replace(position_m=fix.position_m + self._origin_m)

    def note_fix(self, now_s: float, into_step_s: float) -> None:
        """Update the tracking error, or the hop, from the fix that was just accepted."""
        fix = self.odometry.fix
        assert fix
        self._measured_m = fix.position_m + fix.velocity_mps * self.odometry.delay_s
        if self._plan:
            planned_m, planned_mps = self._plan.at(into_step_s)
            self._off_plan_m = self._measured_m - planned_m
            coming_m = (fix.velocity_mps - planned_mps) * self._settings.bridge.lead_s
            self._to_correct_m = self._off_plan_m + coming_m
        elif self._is_hopping:
            self._hop.see(fix, now_s)

    @property
    def _is_hopping(self) -> bool:
        is_heard = bool(self.odometry.fix) and not self.odometry.is_stale
        return self._is_called and is_heard and not (self._hop.is_answered or self.fault)

    def setpoint_mps(self) -> Floats:
        """Return the velocity to send now, within the vehicle's limits: (3,), m/s, map frame."""
        if self._plan:
            lead_mps = self._plan.accel_mps2 * self._settings.bridge.lead_s  # since it lags
            correction_mps = _REST if self.fault else self._correction_mps()
            wanted_mps = self._plan.velocity_mps + lead_mps + correction_mps
        else:
            wanted_mps = self._hop.velocity_mps if self._is_hopping else _REST
        (x, y, z), climb_mps = wanted_mps, self._climb_mps
        limited_mps = np.array([x, y, min(max(z, -climb_mps), climb_mps)])
        self._sent_mps = _at_most(limited_mps, self._top_mps)
        return self._sent_mps

    def _correction_mps(self) -> Floats:
        """Return the velocity that brings the vehicle back to its plan."""
        error_m = _at_most(self._to_correct_m, self._mission.margins.error_m)
        return -self._settings.bridge.position_gain * error_m

    def fly(self, elapsed_s: float) -> None:
        """Let time pass on the last setpoint."""
        self.odometry.wait(elapsed_s, self._sent_mps if self._is_led else _REST)
        if self._plan and not self.fault:
            # The correction is taken to work, so that one fix can move the vehicle only so far.
            back_m = _at_most(self._correction_mps() * elapsed_s, math.hypot(*self._to_correct_m))
            self._to_correct_m = self._to_correct_m + back_m
        elif not (self.is_committed or self.fault):
            self._hop.fly(elapsed_s, self._sent_mps)
            if self.odometry.is_stale:
                self.odometry.start_again()
        self._rested_s = 0.0 if self._is_in_motion else self._rested_s + elapsed_s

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
        if self._plan:
            self._plan.advance()
            self._measured_m = self._plan.from_m + self._off_plan_m
        self.check()

    def check(self) -> None:
        """Set `fault` if it is too far off its plan, or lost. Call it between steps, or at rest."""
        is_astray = math.hypot(*self._to_correct_m) > self._mission.margins.error_m
        if self._is_led and is_astray and not self.fault:
            self.fault = Fault.ASTRAY
        is_lost = self.is_overdue or (self.is_committed and self.odometry.is_stale)
        if self.is_followed and is_lost:
            self.fault = self.odometry.doubt
        if self._plan and self.fault:
            self._plan.brake_hard()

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
