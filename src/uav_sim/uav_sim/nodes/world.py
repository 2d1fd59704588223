"""The world node. Step k + 1 follows the command for step k."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from std_srvs.srv import SetBool

from uav_core import cdr, topics
from uav_core.codec import (
    Tick,
    decode_routes,
    decode_snapshot,
    decode_tick,
    encode_mission,
    encode_state,
)
from uav_core.errors import InputError
from uav_core.fleet import ANNOUNCING, Fleet, copy_fields
from uav_core.mission import Mission
from uav_core.node import SuiteNode, run_as_process
from uav_core.views import encode_odometry
from uav_sim.domain import SECOND_WORLD, claim_domain, users_domain
from uav_sim.world.world import World

_SILENCE_S = 30.0


class WorldNode(SuiteNode):
    shown_sections = ("world", "airspace", "vehicle", "separation", "column")

    def __init__(
        self,
        name: str,
        parameters: dict[str, Any] | None = None,
        watch: Callable[[World], None] | None = None,
    ) -> None:
        super().__init__(name, parameters)
        folder = Path(self.fixed_parameter("folder", "", "Holds the mission to fly"))
        rate = self.fixed_parameter("rate", 1.0, "Multiple of real time; 0 is flat out")
        self._exits = self.fixed_parameter("exit_when_done", False, "End with the last flight")
        self._is_paused = self.fixed_parameter("paused", False, "Wait for /pause at the start")
        self._mission, self._watch = Mission.load(folder), watch
        self.show_settings(self._mission.settings)
        self._episodes = iter(self._mission.spec.episodes)
        self._unrecorded: deque[Tick] = deque()
        self._odometry: dict[int, Any] = {}
        self._is_paced, self._is_due = rate > 0, True

        self.advertise(topics.MISSION).publish(encode_mission(self._mission))
        self._states, self._clock_out = self.advertise(topics.STATE), self.advertise(topics.CLOCK)
        self.listen(topics.ROUTES, self._receive_routes)
        self.listen(topics.COMMAND, self._receive_command)
        self.listen(topics.RECORDED, self._receive_recorded)
        self.create_service(SetBool, topics.PAUSE_SERVICE, self._pause)
        self.create_timer(_SILENCE_S, lambda: self.guarded(self._report_silence)())
        if self._is_paced:
            period_s = min(max(self._mission.settings.world.step_s / rate, 1e-4), 1e6)
            self.create_timer(period_s, lambda: self.guarded(self._fall_due)())
        self._announce_next_episode()

    def _announce_next_episode(self) -> None:
        episode = next(self._episodes, None)
        if episode is None:
            self.is_done = self._exits
            return
        self._world = World(Fleet(self._mission, [episode]))
        self._ros_names = episode.ros_names()
        self._publish()

    def _receive_routes(self, data: bytes) -> None:
        fleet, routes = self._world.fleet, decode_routes(data)
        fleet.routes.routes |= {key: r for key, r in routes.items() if key[0] == fleet.tick[0]}
        self._advance_if_ready()

    def _receive_command(self, data: bytes) -> None:
        command = decode_snapshot(topics.COMMAND, data)
        if command.tick == self._world.fleet.tick:
            copy_fields(command.rows, self._world.fleet.commands)
            self._has_command = True
            self._advance_if_ready()

    def _receive_recorded(self, data: bytes) -> None:
        tick = decode_tick(topics.RECORDED, data)
        while self._unrecorded and self._unrecorded[0] <= tick:
            self._unrecorded.popleft()
        if self._world.is_finished and not self._unrecorded:
            self._announce_next_episode()
        else:
            self._advance_if_ready()

    def _fall_due(self) -> None:
        self._is_due = True
        self._advance_if_ready()

    def _pause(self, request: Any, response: Any) -> Any:
        self._is_paused = request.data
        self.guarded(self._advance_if_ready)()
        response.success, response.message = True, "paused" if request.data else "running"
        return response

    def _awaited(self) -> str:
        """Name the nodes that the next step waits for, if any."""
        is_starting = self._world.step == ANNOUNCING
        if not self._world.has_due_routes():
            return "the planner"
        if not is_starting and not self._has_command:
            return "the policy or a tracker"
        if len(self._unrecorded) >= (1 if is_starting else topics.MAX_UNRECORDED_STEPS):
            return "the recorder or the monitor"
        return ""

    def _advance_if_ready(self) -> None:
        is_starting = self._world.step == ANNOUNCING
        is_held = not is_starting and (self._is_paused or not self._is_due)
        if self._world.is_finished or is_held or self._awaited():
            return
        if is_starting and self.count_publishers(topics.STATE.name) > 1:  # one on another machine
            raise InputError(SECOND_WORLD.format(self.context.get_domain_id()))
        self._world.advance()
        self._is_due = not self._is_paced
        self._publish()
        if self._watch:
            self._watch(self._world)

    def _report_silence(self) -> None:
        is_silent = time.monotonic() - self._published_at > _SILENCE_S
        if is_silent and not self._world.is_finished and (awaited := self._awaited()):
            self.get_logger().warning(f"Step {self._world.step + 1} is waiting for {awaited}")

    def _publish(self) -> None:
        fleet = self._world.fleet
        self._has_command, self._published_at = False, time.monotonic()
        self._unrecorded.append(fleet.tick)
        self._states.publish(encode_state(fleet, self._world.is_finished))
        self._clock_out.publish(cdr.encode(topics.CLOCK, clock=cdr.stamp(fleet.time_s)))
        rows = fleet.present_rows().tolist()
        for row in self._odometry.keys() - rows:
            self.destroy_publisher(self._odometry.pop(row))
        for row in rows:
            name = self._ros_names[row]
            if row not in self._odometry:
                self._odometry[row] = self.advertise(topics.ODOMETRY.of(name))
            if self._odometry[row].get_subscription_count():
                self._odometry[row].publish(encode_odometry(fleet.uavs[row], name, fleet.time_s))


def main() -> None:
    with ExitStack() as claims:

        def make() -> WorldNode:
            claims.enter_context(claim_domain(users_domain() or 0))
            return WorldNode("world")

        run_as_process(make)
