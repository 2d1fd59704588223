"""The world node. Step k + 1 follows the command for step k."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from std_srvs.srv import SetBool, Trigger

from uav_core.fleet.model import ANNOUNCING, Fleet
from uav_core.messages import topics
from uav_core.messages.codec import (
    decode_into,
    decode_routes,
    encode_changes,
    encode_commands,
    encode_mission,
    encode_routes,
    encode_state,
)
from uav_core.messages.headers import Tick, clock_message, read_tick
from uav_core.messages.standard import origin_messages
from uav_core.mission.model import Mission
from uav_core.ros.node import SuiteNode
from uav_core.support.errors import InputError
from uav_sim.ros.domain import SECOND_WORLD, claim_domain, users_domain
from uav_sim.ros.heartbeats import MONITOR, NodeId, Watchdog, read_heartbeat
from uav_sim.ros.odometry import Odometry
from uav_sim.ros.requests import Requests
from uav_sim.world.world import World

_SILENCE_S = 30.0
_STALL_S = 2.0  # after a node has failed, the routes are sent again this often while nothing moves
_NO_STOPPING = "outside vehicles fly in real time, so the world cannot stand still"


class WorldNode(SuiteNode):
    """Owns time and the true state. Flies each /fleet/command, and publishes /fleet/state."""

    shown_sections: ClassVar[tuple[str, ...]] = ("world", "airspace", "vehicle", "separation")
    shown_sections += ("column", "disturbance", "actual")
    role = "world"
    own_parameters: ClassVar = {
        "folder": ("", "Holds the mission to fly"),
        "rate": (1.0, "Multiple of real time; 0 is flat out"),
        "exit_when_done": (False, "End with the last flight"),
        "paused": (False, "Wait for /pause at the start"),
        "awaited": ("", "Step 0 waits for the heartbeats of these nodes, separated by spaces"),
    }

    def __init__(
        self,
        name: str,
        parameters: dict[str, Any] | None = None,
        watch: Callable[[World], None] | None = None,
    ) -> None:
        super().__init__(name, parameters)
        rate, self._is_paused = self.given["rate"], self.given["paused"]
        self._mission, self._watch = Mission.load(Path(self.given["folder"])), watch
        settings = self._mission.settings
        self.show_settings(settings)
        self._episodes = iter(self._mission.spec.episodes)
        self._unrecorded: deque[Tick] = deque()
        self._odometry = Odometry(self)
        self._is_real_time = bool(settings.bridge.enabled and not settings.bridge.lockstep)
        self._is_paced = rate > 0 and not self._is_real_time  # in real time, the bridge paces it
        self._single_steps, self._had_lost, self._is_due = 0, False, True
        self._has_command: bool = False
        self._slow_timer: Any = None
        self._watchdog, self._requests = Watchdog(settings.world.deadline_s), Requests(self)

        self.advertise(topics.MISSION).publish(encode_mission(self._mission))
        for topic, data in origin_messages(self._mission.city).items():
            self.advertise(topic).publish(data)
        own = (topics.STATE, topics.CLOCK, topics.CHANGES, topics.EXECUTED)
        self._out = {topic: self.advertise(topic) for topic in own}
        self.listen(topics.ROUTES, self._receive_routes)
        self.listen(topics.COMMAND, self._receive_command)
        self.listen(topics.RECORDED, self._receive_recorded)
        self.listen(topics.ALIVE, self._receive_heartbeat)
        self.listen(topics.MEASURED, self._receive_measured)
        self.create_service(SetBool, topics.PAUSE_SERVICE, self._pause)
        self.create_service(Trigger, topics.STEP_SERVICE, self._step_once)
        self.every(_SILENCE_S, self._report_silence)
        self.every(_STALL_S, self._repeat_routes_if_stalled)
        self.every(topics.HEARTBEAT_S, self._check_heartbeats)
        if self._is_paced:
            self.every(min(max(settings.world.step_s / rate, 1e-4), 1e6), self._fall_due)
        self._announce_next_episode()

    def _stand_in(self, topic: topics.Topic, data: bytes) -> None:
        """Publish on a topic of a node that has failed."""
        if topic not in self._out:
            self._out[topic] = self.advertise(topic)
        self._out[topic].publish(data)

    def _announce_next_episode(self) -> None:
        episode = next(self._episodes, None)
        if episode is None:
            self.is_done = self.given["exit_when_done"]
            return
        self._world = World(Fleet(self._mission, [episode]))
        self._ros_names, self._published_changes = episode.ros_names(), 0
        self._requests.serve(self._world)
        self._publish()

    def _receive_routes(self, data: bytes) -> None:
        fleet, routes = self._world.fleet, decode_routes(data)
        fleet.routes.add({key: route for key, route in routes.items() if key[0] == fleet.tick[0]})
        self._advance_if_ready()

    def _receive_command(self, data: bytes) -> None:
        if read_tick(data) == self._world.fleet.tick and not self._has_command:
            decode_into(topics.COMMAND, data, self._world.fleet.commands)
            self._has_command = True
            self._advance_if_ready()
            self._out[topics.EXECUTED].publish(data)  # last, as no step waits for it

    def _receive_measured(self, data: bytes) -> None:
        if read_tick(data) == self._world.fleet.tick:
            decode_into(topics.MEASURED, data, self._world.fleet.uavs)
            self._is_measured = True
            self._advance_if_ready()

    def _receive_recorded(self, data: bytes) -> None:
        tick = read_tick(data)
        while self._unrecorded and self._unrecorded[0] <= tick:
            self._unrecorded.popleft()
        if self._world.is_finished and not self._unrecorded:
            self._announce_next_episode()
        else:
            self._advance_if_ready()

    def _receive_heartbeat(self, data: bytes) -> None:
        member, process = read_heartbeat(data)
        if member in self._watchdog.lost:
            self.get_logger().info(f"The node {member} is back, at step {self._world.step}")
        if self._watchdog.hear(member, process):
            self._repeat_routes()
        self._advance_if_ready()

    def _check_heartbeats(self) -> None:
        for member in self._watchdog.call(time.monotonic()):
            self.get_logger().warning(f"The node {member} is silent; the flight goes on without it")
            self._repeat_routes()
        for member, reason in self._watchdog.unrecoverable().items():
            if self._is_needed(member) and not (self._is_paused or self._world.is_finished):
                raise InputError(f"the node {member} {reason}, so the run ends here")
        self._advance_if_ready()

    def _is_needed(self, member: NodeId) -> bool:
        """Tell whether any flight is held up without this node."""
        if member.role == "planner":
            return self._world.step == ANNOUNCING or bool(self._world.fleet.asking_rows())
        return member != MONITOR

    def _repeat_routes(self) -> None:
        """Publish all routes in force, which only the world is sure to have.

        A planner adds any that it lacks.
        """
        fleet = self._world.fleet
        self._stand_in(topics.ROUTES, encode_routes(fleet.tick[0], fleet.routes.routes))

    def _repeat_routes_if_stalled(self) -> None:
        """Publish the routes again if the run stands still after a node has failed.

        A subscriber keeps one message of routes, so one sender's can push out another's.
        """
        is_still = time.monotonic() - self._published_at > _STALL_S
        is_waiting = self._unrecorded if self._world.is_finished else self._awaited()
        if self._watchdog.has_seen_failure and is_still and is_waiting:
            self._repeat_routes()

    def _fall_due(self) -> None:
        self._is_due = True
        self._advance_if_ready()

    def _pause(self, request: Any, response: Any) -> Any:
        if request.data and self._is_real_time:
            response.message = _NO_STOPPING
            return response
        self._is_paused, self._single_steps = request.data, 0
        self.guarded(self._advance_if_ready)()
        response.success, response.message = True, "paused" if request.data else "running"
        return response

    def _step_once(self, request: Any, response: Any) -> Any:
        if self._is_real_time or self._world.is_finished:
            response.message = _NO_STOPPING if self._is_real_time else "the last flight has ended"
            return response
        self._is_paused, self._single_steps = True, self._single_steps + 1
        target = max(self._world.step, 0) + self._single_steps
        response.success, response.message = True, f"pausing at step {target}"
        self.guarded(self._advance_if_ready)()
        return response

    def _lacks_command_source(self) -> bool:
        """Tell whether this step's command will not come, since a node that it needs is lost."""
        watchdog, uavs = self._watchdog, self._world.fleet.uavs
        if not watchdog.lost:
            return False
        is_newly_lost = watchdog.is_untracked(len(uavs)) & ~uavs["is_untracked"]
        return watchdog.has_lost("policy") or bool(is_newly_lost.any())

    def _awaited(self) -> str:
        """Name the nodes that the next step waits for, if any."""
        is_starting, lost = self._world.step == ANNOUNCING, self._watchdog.has_lost
        # A node that failed before its first heartbeat would never be missed.
        awaited = self.given["awaited"].split() if is_starting and self.is_own_process else ()
        if away := self._watchdog.unheard(awaited):
            return ", ".join(away)
        if not self._world.has_due_routes() and (is_starting or not lost("planner")):
            return "the planner"
        if not is_starting and not self._has_command:
            return "the policy or a tracker"
        if not is_starting and self._mission.settings.bridge.enabled and not self._is_measured:
            return "the odometry of an outside vehicle"
        room = 1 if is_starting else topics.MAX_UNRECORDED_STEPS
        return "the recorder or the monitor" if len(self._unrecorded) >= room else ""

    def _advance_if_ready(self) -> None:
        world, is_starting = self._world, self._world.step == ANNOUNCING
        is_held = not is_starting and (
            not self._single_steps if self._is_paused else not self._is_due
        )
        if world.is_finished or is_held or self._waits_for_real_time():
            return
        if not is_starting and not self._has_command and self._lacks_command_source():
            world.fleet.brake(world.fleet.airborne_rows())
            braking = encode_commands(world.fleet)
            self._stand_in(topics.COMMAND, braking)
            self._out[topics.EXECUTED].publish(braking)
            self._has_command = True
        if self._awaited():
            return
        if is_starting and self.count_publishers(topics.STATE.name) > 1:  # one on another machine
            raise InputError(SECOND_WORLD.format(self.context.get_domain_id()))
        if any(map(self._is_needed, self._watchdog.lost)):  # the delay is no flight's fault
            world.fleet.uavs["steps_left"][world.fleet.airborne_rows()] += 1
        world.advance()
        self._watchdog.note_step()
        self._is_due = not self._is_paced
        self._single_steps -= bool(self._single_steps) and not is_starting
        self._publish()
        if self._watch:
            self._watch(world)

    def _waits_for_real_time(self) -> bool:
        """Tell whether the next step must wait, since a lost node slows the run to real time.

        Racing ahead would only leave that node less of the flight.
        """
        step_s = self._mission.settings.world.step_s
        if self._watchdog.lost and not self._slow_timer:
            self._slow_timer = self.every(step_s / 4, self._advance_if_ready)
        elif self._slow_timer and not self._watchdog.lost:
            self.destroy_timer(self._slow_timer)
            self._slow_timer = None
        return bool(self._slow_timer) and time.monotonic() - self._published_at < 0.8 * step_s

    def _report_silence(self) -> None:
        is_silent = time.monotonic() - self._published_at > _SILENCE_S
        if is_silent and not self._world.is_finished and (awaited := self._awaited()):
            self.get_logger().warning(f"Step {self._world.step + 1} is waiting for {awaited}")

    def _publish(self) -> None:
        fleet, lost = self._world.fleet, self._watchdog.lost
        self._has_command = self._is_measured = False
        self._published_at = time.monotonic()
        self._unrecorded.append(fleet.tick)
        if len(fleet.changes) > self._published_changes:
            self._out[topics.CHANGES].publish(encode_changes(fleet.tick[0], fleet.changes))
            self._ros_names = fleet.episodes[0].ros_names()
            self._published_changes = len(fleet.changes)
        if lost or self._had_lost:
            fleet.uavs["is_untracked"] = self._watchdog.is_untracked(len(fleet.uavs))
        self._had_lost = bool(lost)
        self._out[topics.STATE].publish(
            encode_state(fleet, self._world.is_finished, [*map(str, lost)])
        )
        self._out[topics.CLOCK].publish(clock_message(fleet.time_s))
        self._requests.follow(self._ros_names)
        self._odometry.publish(fleet, self._ros_names)


def main() -> None:
    """Run the world node as an executable, and as the only world of its ROS domain."""
    with ExitStack() as claims:
        WorldNode.main(lambda: claims.enter_context(claim_domain(users_domain() or 0)))
