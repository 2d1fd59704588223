"""The recorder node. It writes whole steps in order, and tells the world how far it has got."""

import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from uav_core.bag.writer import BAG_FOLDER, FLUSH_S, BagWriter
from uav_core.fleet.model import ANNOUNCING
from uav_core.messages import topics
from uav_core.messages.codec import column_views, decode_mission, decode_routes, merge_changes
from uav_core.messages.headers import StateHeader, Tick, read_state_header, read_tick, tick_header
from uav_core.messages.topics import Topic
from uav_core.mission.flights import Change
from uav_core.mission.routes import Route, RouteKey
from uav_core.ros.node import SuiteNode
from uav_sim.ros.heartbeats import MONITOR, Watchdog, read_heartbeat


class RecorderNode(SuiteNode):
    """Writes the run's bag and its results, and confirms its progress on /fleet/recorded."""

    role, can_lag = "recorder", True
    own_parameters: ClassVar = {
        "folder": ("", "The run's folder"),
        "report": (True, "Write the results at the end"),
    }

    def __init__(self, name: str, parameters: dict[str, Any] | None = None) -> None:
        super().__init__(name, parameters)
        self._folder = Path(self.given["folder"])
        self._recorded = self.advertise(topics.RECORDED)
        self._writer: BagWriter | None = None
        self._states: deque[tuple[StateHeader, bytes]] = deque()
        self._answers: dict[Topic, dict[Tick, bytes]] = {topics.EXECUTED: {}, topics.CONFLICTS: {}}
        self._routes: dict[int, dict[RouteKey, Route]] = {}
        self._changes: dict[int, list[Change]] = {}
        self._written: Tick = (-1, ANNOUNCING)
        self._last_episode = self._unreported_steps = -1
        self._is_due, self._is_closing = True, False
        self.listen(topics.MISSION, self._receive_mission)

    def _receive_mission(self, data: bytes) -> None:
        if self._last_episode >= 0:
            return
        mission = decode_mission(data)
        self._writer = BagWriter(self._folder / BAG_FOLDER, mission)
        self._last_episode = mission.spec.episodes[-1].number
        self.listen(topics.STATE, self._receive_state)
        self.listen(topics.ROUTES, self._receive_routes)
        self.listen(topics.CHANGES, self._receive_changes)
        for topic in self._answers:
            self.listen(topic, partial(self._receive_answer, topic))
        self.every(FLUSH_S, self._flush)
        # It listens for the monitor itself: after the last state, no other could say it is lost.
        self._watchdog = Watchdog(mission.settings.world.deadline_s)
        if self.is_own_process:
            self.listen(topics.ALIVE, self._receive_heartbeat)
            self.every(topics.HEARTBEAT_S, self._check_heartbeats)

    def _receive_heartbeat(self, data: bytes) -> None:
        self._watchdog.hear(*read_heartbeat(data))

    def _check_heartbeats(self) -> None:
        if self._states and self._states[-1][0].step != ANNOUNCING:  # so the monitor has started
            self._watchdog.expect(MONITOR)
        self._watchdog.call(time.monotonic())

    def _flush(self) -> None:
        """Write and flush the whole steps so far. A timer calls it, as the world may be paused."""
        self._write_whole_steps()
        if self._writer:
            self._writer.flush()

    def _receive_changes(self, data: bytes) -> None:
        merge_changes(data, self._changes)
        self._write_whole_steps()

    def _receive_state(self, data: bytes) -> None:
        self._states.append((read_state_header(data)[0], data))
        self._write_if_due()

    def _receive_routes(self, data: bytes) -> None:
        for key, route in decode_routes(data).items():
            self._routes.setdefault(key[0], {}).setdefault(key, route)
        self._write_whole_steps()

    def _receive_answer(self, topic: Topic, data: bytes) -> None:
        if (tick := read_tick(data)) > self._written:  # a restarted node repeats itself
            self._answers[topic][tick] = data
        if self._is_due:
            self._write_whole_steps()

    def _write_if_due(self) -> None:
        """Steps are written several at a time, which is faster, but in time for each flush."""
        newest = self._states[-1][0]
        self._is_due = bool(
            newest.is_last
            or newest.step == ANNOUNCING
            or len(self._states) >= topics.REPORT_EVERY_STEPS
            or (self._writer and self._writer.flushes_at(newest.step - 1))
        )
        if self._is_due:
            self._write_whole_steps()

    def _write_whole_steps(self) -> None:
        commands, conflicts = self._answers[topics.EXECUTED], self._answers[topics.CONFLICTS]
        while self._writer and self._states and self._is_whole(*self._states[0]):
            state, data = self._states.popleft()
            tick = self._written = state.tick
            changes = self._changes.get(state.episode, [])[: state.changes]
            self._writer.write_changes_and_routes(
                state.episode, changes, self._routes[state.episode]
            )
            self._watchdog.note_step()
            found = conflicts.pop(tick, None)
            if state.step != ANNOUNCING:
                self._writer.write_step(state.step, data, found, commands.pop(tick, None))
            if state.is_last:
                del self._routes[state.episode]
                if state.episode == self._last_episode:
                    self._finish()
            self._unreported_steps += 1
            is_report_due = self._unreported_steps >= topics.REPORT_EVERY_STEPS
            if is_report_due or state.is_last or state.step == ANNOUNCING:
                self._unreported_steps = 0
                self._recorded.publish(tick_header(tick))

    def _is_whole(self, state: StateHeader, data: bytes) -> bool:
        tick, routes = state.tick, self._routes.get(state.episode, {})
        needs_command = state.step != ANNOUNCING and not state.is_last
        return (
            (tick in self._answers[topics.CONFLICTS] or not self._awaits_monitor(state))
            and state.changes <= len(self._changes.get(state.episode, ()))
            and (tick in self._answers[topics.EXECUTED] or not needs_command)
            and bool(routes)
            and all(key in routes for key in _revised_routes(data))
        )

    def _awaits_monitor(self, state: StateHeader) -> bool:
        """Tell whether the conflicts of this state can still come."""
        is_away = MONITOR in self._watchdog.lost or MONITOR in self._watchdog.unrecoverable()
        return not (is_away or self._is_closing or state.step == ANNOUNCING)

    def close(self) -> None:
        """Write the remaining whole steps, close the bag, and write the results if asked to."""
        self._is_closing = True
        try:
            if not self.failure:
                self._write_whole_steps()
        finally:
            self._finish()

    def _finish(self) -> None:
        if not self._writer:
            return
        writer, self._writer = self._writer, None
        writer.close()
        if self.given["report"]:
            from uav_sim.report.folder import write_results

            print(write_results(self._folder).summary(self._folder), flush=True)


def _revised_routes(data: bytes) -> list[RouteKey]:
    state, place = read_state_header(data)
    uavs, revisions = column_views(topics.STATE, data, place, "uav", "route_revision").values()
    pairs = zip(uavs.tolist(), revisions.tolist(), strict=True)
    return [(state.episode, uav, revision) for uav, revision in pairs if revision]
