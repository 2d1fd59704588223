"""A node that follows the world: it waits for the mission, then mirrors each state."""

import secrets
import threading
from collections import deque
from typing import Any, ClassVar

from uav_core.fleet.model import Fleet
from uav_core.messages import cdr, topics
from uav_core.messages.codec import decode_into, decode_mission, decode_routes, merge_changes
from uav_core.messages.headers import StateHeader, read_state_header
from uav_core.mission.flights import Change
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route, RouteKey
from uav_core.ros.node import SuiteNode


class FleetNode(SuiteNode):
    """The base of nodes that keep a `Fleet` in step with /fleet/state, and send heartbeats.

    A subclass overrides the `on_` methods that it needs.
    """

    needs_routes: ClassVar[bool] = False
    sends_heartbeats: ClassVar[bool] = True  # by which the world notices that it is lost
    mission: Mission

    def __init__(self, name: str, parameters: dict[str, Any] | None = None) -> None:
        super().__init__(name, parameters)
        self.fleet: Fleet | None = None
        self.ros_names: list[str] = []
        self.share = (0, 1)  # it serves the rows that leave the first when divided by the second
        self._has_mission = False
        self._states: deque[bytes] = deque()  # those whose changes have not all come
        self._changes: dict[int, list[Change]] = {}
        self._heartbeat: threading.Thread | None = None
        self._is_closing = threading.Event()
        self._early_routes: dict[RouteKey, Route] = {}  # of an episode that has not begun here
        self.listen(topics.MISSION, self._receive_mission)

    def on_mission(self) -> None:
        """Prepare for the mission, before any state comes."""

    def on_episode(self, fleet: Fleet) -> None:
        """Prepare for an episode, before its first state is handled."""

    def on_state(self, fleet: Fleet, state: StateHeader) -> None:
        """Handle a state, which the fleet already mirrors."""

    def on_routes(self, fleet: Fleet) -> None:
        """Handle new routes, which the fleet already holds."""

    def on_outdated_routes(self, fleet: Fleet) -> None:
        """Handle a message of routes that lacks some which the fleet holds."""

    def _receive_mission(self, data: bytes) -> None:
        if self._has_mission:
            return
        self.mission, self._has_mission = decode_mission(data), True
        self.show_settings(self.mission.settings)
        self.on_mission()
        self.listen(topics.CHANGES, self._receive_changes)
        self.listen(topics.STATE, self._receive_state)
        if self.needs_routes:
            self.listen(topics.ROUTES, self._receive_routes)

    def _receive_state(self, data: bytes) -> None:
        self._states.append(data)
        self._take_states()

    def _receive_changes(self, data: bytes) -> None:
        merge_changes(data, self._changes)
        self._take_states()

    def _take_states(self) -> None:
        while self._states:
            state, place = read_state_header(self._states[0])
            changes = self._changes.get(state.episode, [])[: state.changes]
            if len(changes) < state.changes:
                if read_state_header(self._states[-1])[0].episode == state.episode:
                    return
                self._states.popleft()  # the world sends no changes of an episode that is over
                continue
            fleet = self._fleet_of(state.episode)
            fleet.begin_state(state.step, changes)
            decode_into(topics.STATE, self._states.popleft(), fleet.uavs, place)
            fleet.note_step()
            if len(self.ros_names) < len(fleet.uavs):
                self.ros_names = fleet.episodes[0].ros_names()
            self.on_state(fleet, state)
        if not self._heartbeat and self.fleet and self.sends_heartbeats and self.is_own_process:
            self._heartbeat = threading.Thread(
                target=self._beat, args=[self.advertise(topics.ALIVE)]
            )
            self._heartbeat.start()

    def _beat(self, publisher: Any) -> None:
        """Publish heartbeats. It has its own thread, so a slow node is never taken for lost."""
        index, count = self.share
        data = cdr.encode(
            topics.ALIVE, role=self.role, index=index, count=count, process=secrets.randbits(64)
        )
        publisher.publish(data)
        while not self._is_closing.wait(topics.HEARTBEAT_S):
            publisher.publish(data)

    def close(self) -> None:
        """Stop the heartbeat thread."""
        self._is_closing.set()
        if self._heartbeat:
            self._heartbeat.join()

    def _fleet_of(self, number: int) -> Fleet:
        if self.fleet is None or self.fleet.episodes[0].number != number:
            episode = self.mission.episodes[number]
            self.fleet, self.ros_names = Fleet(self.mission, [episode]), episode.ros_names()
            self._take_routes(self.fleet)
            self.on_episode(self.fleet)
        return self.fleet

    def _receive_routes(self, data: bytes) -> None:
        routes = decode_routes(data)
        self._early_routes |= routes
        if self.fleet:
            self._take_routes(self.fleet)
            self.on_routes(self.fleet)
            if len(routes) < len(self.fleet.routes.routes):
                self.on_outdated_routes(self.fleet)

    def _take_routes(self, fleet: Fleet) -> None:
        episode, routes = fleet.tick[0], self._early_routes
        fleet.routes.add({key: route for key, route in routes.items() if key[0] == episode})
        self._early_routes = {key: route for key, route in routes.items() if key[0] > episode}
