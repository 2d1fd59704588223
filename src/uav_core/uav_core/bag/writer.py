"""Writing a rosbag2 in MCAP, for both engines."""

import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from uav_core.bag.brief import brief_command, brief_state, is_brief
from uav_core.bag.chunks import TopicWriter
from uav_core.messages import topics
from uav_core.messages.codec import encode_changes, encode_mission, encode_routes
from uav_core.messages.standard import encode_path, origin_messages, whole_path_m
from uav_core.messages.topics import Topic
from uav_core.mission.flights import Change, Episode
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route, RouteKey
from uav_core.support.disk import rescue_advice

BAG_FOLDER = "bag"  # inside a run's folder
FLUSH_S = 1.0
_LEAST_BRIEF_FLUSH_S = FLUSH_S / 2  # on the wall clock, since longer chunks compress better


class BagWriter(TopicWriter):
    """Writes a run into a bag: the mission first, then each episode's steps in order.

    Episodes must come in order too. Bag time runs on across them.
    """

    def __init__(self, path: Path, mission: Mission) -> None:
        super().__init__(path)
        self._mission, self._is_brief = mission, is_brief(mission)
        self._episode = Episode(number=-1, flights=())
        self._ros_names: list[str] = []
        self._written_changes = 0
        self._written_routes: set[RouteKey] = set()
        self._episode_start_s = self._time_s = 0.0
        self._write(topics.MISSION, encode_mission(mission))
        for topic, data in origin_messages(mission.city).items():
            self._write(topic, data)
        self.flush()
        self._await_saving()
        self._writing.advice = rescue_advice(path)  # without its mission, a bag does not open

    def write_changes_and_routes(
        self, episode: int, changes: Sequence[Change], routes: dict[RouteKey, Route]
    ) -> None:
        """Write those of an episode's changes and routes that are new. Call it before each step."""
        if episode != self._episode.number:
            pause_s = self._mission.settings.world.step_s if self._episode.number >= 0 else 0.0
            self._episode_start_s = self._time_s = self._time_s + pause_s
            self._episode, self._written_routes = self._mission.episodes[episode], set()
            self._ros_names, self._written_changes = self._episode.ros_names(), 0
        if len(changes) > self._written_changes:
            self._write(topics.CHANGES, encode_changes(episode, changes, self._written_changes))
            self._episode, self._written_changes = self._episode.with_changes(changes), len(changes)
            self._ros_names = self._episode.ros_names()
        if not (count := len(routes) - len(self._written_routes)):
            return
        latest = [*islice((k for k in reversed(routes) if k not in self._written_routes), count)]
        # A route can come before the state that shows its flight added.
        new = {key: routes[key] for key in reversed(latest) if key[1] < len(self._ros_names)}
        self._written_routes.update(new)
        self._write(topics.ROUTES, encode_routes(episode, new))
        for key, route in new.items():
            if route.code == Code.OK and len(self._ros_names) <= topics.MOST_PATH_TOPICS:
                points_m = whole_path_m(self._episode, key, route)
                path = encode_path(points_m, self._time_s - self._episode_start_s)
                self._write(topics.PATH.of(self._ros_names[key[1]]), path)

    def write_step(
        self, step: int, state: bytes, conflicts: bytes | None, command: bytes | None
    ) -> None:
        """Append one step's CDR messages, and flush if that is due."""
        self._time_s = self._time_of(step)
        if self._is_brief:
            state = brief_state(state, self._mission.settings)
            command = command and brief_command(command)
        self._write(topics.STATE, state)
        for topic, data in ((topics.CONFLICTS, conflicts), (topics.COMMAND, command)):
            if data:
                self._write(topic, data)
        if self.flushes_at(step):
            self.flush()

    def flush(self) -> None:
        """Push all messages so far into the file, so that they survive a killed process."""
        super().flush()
        self._flushed_s, self._flushed_at = self._time_s, time.monotonic()

    def flushes_at(self, step: int) -> bool:
        """Tell whether writing this step of the episode would flush the bag to its file."""
        is_due = self._time_of(step) - self._flushed_s >= FLUSH_S
        if is_due and self._is_brief:
            return time.monotonic() - self._flushed_at >= _LEAST_BRIEF_FLUSH_S
        return is_due

    def _time_of(self, step: int) -> float:
        return self._episode_start_s + step * self._mission.settings.world.step_s

    def _write(self, topic: Topic, data: bytes) -> None:
        self.write(topic, data, self._time_s)
