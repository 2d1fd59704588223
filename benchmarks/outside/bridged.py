"""Flying outside vehicles through the bridge without ROS, on a clock of the flight's own."""

from collections import deque
from collections.abc import Mapping
from typing import Protocol

from uav_core.arrays import Floats
from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.codec import (
    decode_into,
    decode_snapshot,
    encode_commands,
    encode_measured,
    encode_state,
)
from uav_core.messages.headers import read_state_header
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec, as_vec
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_residual_policy.policy import Policy
from uav_sim.analysis.totals import Totals
from uav_sim.bridge.odometry import Fix
from uav_sim.bridge.steps import bridge_for
from uav_sim.engine.direct import advance_and_track
from uav_sim.world.world import World

EPOCH_S = 1.8e9  # the wall clock at the start of a flight
TICK_S = 0.025


class Autopilot(Protocol):
    """An outside vehicle, which flies velocity setpoints."""

    at_m: Floats

    def command(self, velocity_mps: Floats, now_s: float) -> None:
        """Take a setpoint."""

    def fly(self, elapsed_s: float, now_s: float) -> None:
        """Fly on the last setpoint."""

    def fix(self, stamp_s: float) -> Fix:
        """Return its odometry."""


class BridgedFlight:
    """The stages and the bridge, which talk in the nodes' messages. Autopilots are keyed by row."""

    def __init__(self, mission: Mission, autopilots: Mapping[int, Autopilot]) -> None:
        self.autopilots, self.now_s = autopilots, 0.0
        self.fleet, self._mirror = (Fleet(mission, mission.spec.episodes) for _ in range(2))
        self._planner, self._policy = Planner(mission), Policy(mission)
        self.fleet.routes.add(first_routes(self._planner, mission.spec.episodes))
        self._world, self.totals = World(self.fleet), Totals(self.fleet)
        self._bridge, self._is_lockstep = bridge_for(self._mirror), mission.settings.bridge.lockstep
        self._on_the_way: list[tuple[float, int, Fix]] = []  # when each arrives, and its row
        self._flown_s = dict.fromkeys(autopilots, 0.0)
        self._places: deque[dict[int, Vec]] = deque()  # of the vehicles, when each step ended

    def run(self, longest_s: float) -> None:
        """Fly until the world has finished."""
        self._advance()
        while not self._world.is_finished:
            assert self.now_s < longest_s, "the run does not end"
            self._tick()

    def where(self) -> dict[int, Vec]:
        """Return the vehicles' true positions."""
        return {row: as_vec(autopilot.at_m) for row, autopilot in self.autopilots.items()}

    def watch(self, places_m: dict[int, Vec]) -> None:
        """Override this to see each step, with where the vehicles truly were at its end."""

    def link(self, row: int, fix: Fix, time_s: float) -> list[tuple[float, Fix]]:
        """Override this to turn a fix into those that arrive, each with its delay."""
        return [(0.0, fix)]

    def is_stalled(self) -> bool:
        """Override this to hold the world up."""
        return False

    def _advance(self) -> None:
        self._policy.decide(advance_and_track(self._world, self._planner))
        self.totals.add_state()
        state = encode_state(self.fleet, self._world.is_finished)
        head, place = read_state_header(state)
        self._mirror.begin_state(head.step, self.fleet.changes)
        decode_into(topics.STATE, state, self._mirror.uavs, place)
        self._bridge.take_state()
        command = decode_snapshot(topics.COMMAND, encode_commands(self.fleet))
        self._bridge.take_command(command.rows, self.now_s)
        self._send()

    def _tick(self) -> None:
        self.now_s += TICK_S
        if not self._is_lockstep:
            for row, autopilot in self.autopilots.items():
                autopilot.fly(TICK_S, self.now_s)
                self._emit(row, autopilot.fix(EPOCH_S + self.now_s), self.now_s)
        come = [own for own in self._on_the_way if own[0] <= self.now_s + 1e-9]
        self._on_the_way = [own for own in self._on_the_way if own[0] > self.now_s + 1e-9]
        step = self._bridge.step
        for _, row, fix in come:
            if row in self._bridge.vehicles:
                self._bridge.take_fix(row, fix, self.now_s, EPOCH_S + self.now_s)
        self._send()
        self._places.extend([self.where()] * (self._bridge.step - step))
        while not (self.is_stalled() or self._world.is_finished):
            if (rows := self._bridge.measure()) is None:
                break
            decode_into(topics.MEASURED, encode_measured(self._mirror, rows), self.fleet.uavs)
            places_m = self._places.popleft() if self._places else self.where()
            self._advance()
            self.watch(places_m)

    def _send(self) -> None:
        for row, velocity_mps in self._bridge.poll(self.now_s).items():
            if not (autopilot := self.autopilots.get(row)):
                continue
            stamp_s, step_s = self._bridge.stamp_s, self.fleet.mission.settings.world.step_s
            if not self._is_lockstep:
                autopilot.command(velocity_mps, self.now_s)
                continue
            if stamp_s > self._flown_s[row] - step_s / 2:
                autopilot.command(velocity_mps, stamp_s)
                autopilot.fly(step_s, stamp_s)
                self._flown_s[row] = stamp_s + step_s
            self._emit(row, autopilot.fix(self._flown_s[row]), self._flown_s[row])

    def _emit(self, row: int, fix: Fix, time_s: float) -> None:
        for delay_s, sent in self.link(row, fix, time_s):
            self._on_the_way.append((self.now_s + delay_s, row, sent))
