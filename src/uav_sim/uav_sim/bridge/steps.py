"""Taking the outside vehicles through the world's steps, in real time or in lockstep."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import ANNOUNCING, Fleet
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.phases import has_ended
from uav_core.vehicle.records import Fault
from uav_sim.bridge.odometry import Fix
from uav_sim.bridge.vehicle import Vehicle
from uav_sim.world.outside import BRAKE

_RESEND_S = 0.05  # best effort may drop a setpoint, and autopilots want a steady stream
_LONGEST_POLL_S = 0.1  # after a longer gap it is the bridge that was away, and not a vehicle


class Bridge(ABC):
    """The link between the world's steps and the outside vehicles' setpoints and odometry.

    Give it each state, command and fix, and poll it often. Times are of a monotonic clock.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._settings = fleet, fleet.mission.settings
        self._step_s = self._settings.world.step_s
        self.vehicles: dict[int, Vehicle] = {}  # by row
        self.step = 0  # the one that the vehicles are flying
        self._world_step = ANNOUNCING
        self._is_commanded = False
        self._reports: dict[int, dict[int, dict[str, object]]] = {}  # by step and row
        self._polled_s, self._send_at_s = math.inf, -math.inf

    @property
    def stamp_s(self) -> float:
        """The episode's time at which the present step began."""
        return self.step * self._step_s

    def take_state(self) -> None:
        """Read the fleet's new state, and start following the vehicles that are soon due."""
        fleet, self._world_step = self._fleet, self._fleet.tick[1]
        for row in fleet.active.rows.tolist():
            uav = fleet.uavs[row]
            due_in_s = (uav["depart_step"] - max(self._world_step, 0)) * self._step_s
            is_near = due_in_s <= self._settings.world.notice_s and not has_ended(uav)
            if is_near and row not in self.vehicles:
                self.vehicles[row] = Vehicle(fleet.mission, fleet.episodes[0].flights[row])
            if row in self.vehicles:
                self.vehicles[row].take_state(uav, self._world_step == self.step)

    def take_command(self, commands: Records, now_s: float) -> None:
        """Fly the command for the last state, unless its step is already over."""
        if self._world_step != self.step or self._is_commanded:
            return
        actions = dict(zip(commands["uav"].tolist(), commands["executed_action"], strict=True))
        for row, vehicle in self.vehicles.items():
            vehicle.steer(as_vec(actions[row]) if row in actions else BRAKE)
        self._is_commanded, self._send_at_s = True, -math.inf
        self._begin_step(now_s)

    def poll(self, now_s: float) -> dict[int, Floats]:
        """Advance to `now_s`, and return the setpoints to send by row: (3,), m/s, map frame."""
        elapsed_s, self._polled_s = max(now_s - self._polled_s, 0.0), now_s
        self._pass_time(now_s, elapsed_s)
        if now_s < self._send_at_s:
            return {}
        self._send_at_s = now_s + _RESEND_S
        return self._setpoints()

    def measure(self) -> Ints | None:
        """Once the last state's step is over, write its outcome into the fleet; return the rows."""
        if (reports := self._reports.pop(self._world_step, None)) is None:
            return None
        for row, fields in reports.items():
            for name, value in fields.items():
                self._fleet.uavs[name][row] = value
        return np.array(list(reports), np.int64)

    def _end_step(self) -> None:
        reports = self._reports[self.step] = {}
        for row, vehicle in self.vehicles.items():
            vehicle.end_step(self._is_commanded)
            reports[row] = vehicle.report() | {"is_braked": not self._is_commanded}
        self.step, self._is_commanded = self.step + 1, False

    def _setpoints(self) -> dict[int, Floats]:
        return {row: vehicle.setpoint_mps() for row, vehicle in self.vehicles.items()}

    @property
    @abstractmethod
    def can_leave(self) -> bool:
        """Whether the bridge may shut down, since no vehicle still needs it in order to stop."""

    @abstractmethod
    def take_fix(self, row: int, fix: Fix, now_s: float, wall_s: float) -> None:
        """Take a vehicle's odometry. `wall_s` is the same moment as `now_s`, in Unix time."""

    @abstractmethod
    def _begin_step(self, now_s: float) -> None: ...

    @abstractmethod
    def _pass_time(self, now_s: float, elapsed_s: float) -> None: ...


class RealTimeBridge(Bridge):
    """A bridge whose steps end by the clock. A step whose command is late is flown braking.

    The world then catches up, and brakes its plans for the same steps. The clock waits for it
    only while nothing moves.
    """

    _ends_s = -math.inf

    @property
    def can_leave(self) -> bool:
        """Whether every vehicle is at rest."""
        return not any(vehicle.is_under_way for vehicle in self.vehicles.values())

    def take_fix(self, row: int, fix: Fix, now_s: float, wall_s: float) -> None:
        """Take a vehicle's odometry, and compare it with the plan at this moment of the step."""
        vehicle = self.vehicles[row]
        if vehicle.fault not in (Fault.NONE, Fault.ASTRAY):
            return
        self._end_steps(now_s)
        if vehicle.odometry.take_stamped(vehicle.in_map(fix), now_s, wall_s):
            vehicle.note_fix(now_s, self._step_s - max(self._ends_s - now_s, 0.0))

    def _begin_step(self, now_s: float) -> None:
        if now_s > self._ends_s and self.can_leave:
            self._ends_s = now_s + self._step_s

    def _pass_time(self, now_s: float, elapsed_s: float) -> None:
        for vehicle in self.vehicles.values():
            vehicle.fly(min(elapsed_s, _LONGEST_POLL_S))
            vehicle.wait_for_answer(elapsed_s)
        self._end_steps(now_s)
        if now_s >= self._ends_s:  # all are at rest, and wait for the world
            for vehicle in self.vehicles.values():
                vehicle.check()

    def _end_steps(self, now_s: float) -> None:
        while now_s >= self._ends_s and (self._is_commanded or not self.can_leave):
            self._end_step()
            self._ends_s += self._step_s


class LockstepBridge(Bridge):
    """A bridge whose step ends once each vehicle has sent odometry stamped with the step's end."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__(fleet)
        self._awaited: set[int] = set()
        self._absent: set[int] = set()  # they fell silent before they were due
        self._waited_s = 0.0
        self._misstamped_s: defaultdict[int, float] = defaultdict(float)
        self._sent: dict[int, Floats] = {}
        self._sent_step = 0

    @property
    def stamp_s(self) -> float:
        """The episode's time at which the step of the last setpoints began."""
        return self._sent_step * self._step_s

    @property
    def can_leave(self) -> bool:
        """Always true, since these vehicles fly no further than they are told."""
        return True  # they fly no further than they are told

    def take_fix(self, row: int, fix: Fix, now_s: float, wall_s: float) -> None:
        """Take a vehicle's odometry, if it is stamped with the end of the present step."""
        vehicle, ends_s = self.vehicles[row], (self.step + 1) * self._step_s
        odometry, ahead_steps = vehicle.odometry, (fix.stamp_s - ends_s) / self._step_s
        if vehicle.fault not in (Fault.NONE, Fault.ASTRAY):
            return
        if ahead_steps > 0.5:
            odometry.refuse(Fault.WRONG_STAMP)
        elif self._is_commanded and ahead_steps < -0.5:
            odometry.refuse(Fault.LATE)
        elif self._is_commanded:
            self._absent.discard(row)
            is_first = row in self._awaited or not odometry.fix or odometry.fix.stamp_s < ends_s
            if is_first and odometry.take(vehicle.in_map(fix._replace(stamp_s=ends_s))):
                vehicle.note_fix(ends_s, self._step_s)
            self._awaited.discard(row)

    def _begin_step(self, now_s: float) -> None:
        self._sent, self._sent_step = super()._setpoints(), self.step
        self._waited_s, self._polled_s, self._awaited = 0.0, now_s, set()
        self._misstamped_s.clear()
        for row, vehicle in self.vehicles.items():
            is_about = vehicle.odometry.fix and row not in self._absent
            if vehicle.is_followed and (vehicle.is_due or is_about):
                self._awaited.add(row)
            vehicle.fly(self._step_s)
            vehicle.wait_for_answer(self._step_s * bool(is_about))

    def _setpoints(self) -> dict[int, Floats]:
        return {row: self._sent.get(row, np.zeros(3)) for row in self.vehicles}

    def _pass_time(self, now_s: float, elapsed_s: float) -> None:
        if not self._is_commanded:
            return
        elapsed_s = min(elapsed_s, _LONGEST_POLL_S)
        self._waited_s += elapsed_s
        for row in [row for row in self._awaited if self._is_overdue(row, elapsed_s)]:
            self._awaited.discard(row)
            if (vehicle := self.vehicles[row]).is_due:
                vehicle.is_overdue = True
            else:
                self._absent.add(row)
        # Nothing tells when a failed vehicle has flown a step, so it is given the time for it.
        is_stopping = any(own.fault and own.is_moving for own in self.vehicles.values())
        if not self._awaited and not (is_stopping and self._waited_s < self._step_s):
            self._end_step()

    def _is_overdue(self, row: int, elapsed_s: float) -> bool:
        vehicle, settings = self.vehicles[row], self._settings
        if vehicle.odometry.doubt == Fault.WRONG_STAMP:  # it keeps a time of its own, and flies on
            self._misstamped_s[row] += elapsed_s
        is_expected = vehicle.is_due and not vehicle.is_committed
        patience_s = settings.bridge.wait_s if is_expected else settings.world.deadline_s
        return self._waited_s > patience_s or self._misstamped_s[row] > settings.bridge.stale_s


def bridge_for(fleet: Fleet) -> Bridge:
    """Return the kind of bridge that `bridge.lockstep` asks for."""
    return (LockstepBridge if fleet.mission.settings.bridge.lockstep else RealTimeBridge)(fleet)
