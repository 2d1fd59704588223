"""Reading a rosbag2 of the suite's topics, whoever recorded it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rosbags.rosbag2 import Reader

from uav_core import cdr, topics
from uav_core.bag_writer import BAG_FOLDER
from uav_core.codec import (
    Snapshot,
    decode_mission,
    decode_routes,
    decode_snapshot,
    merge_changes,
)
from uav_core.errors import InputError
from uav_core.heads import Tick
from uav_core.mission import Change
from uav_core.routes import Route, RouteKey
from uav_core.topics import Topic
from uav_core.unfinished_bag import saved_messages, unfinished_files


class Step(NamedTuple):
    state: Snapshot
    command: Snapshot | None  # missing after an episode's last state, or where the bag has a gap
    conflicts: Snapshot | None


class Bag:
    def __init__(self, path: Path) -> None:
        """`path` is a bag, its one data file, or a run's folder."""
        self.path = path / BAG_FOLDER if (path / BAG_FOLDER).is_dir() else path
        if not self.path.exists():
            raise InputError(f"{path}: No such file or directory")
        with self._explained():
            self._unfinished = unfinished_files(self.path)
            first = next(self._messages(topics.MISSION), None)
            if first is None:
                raise InputError(f"it has no {topics.MISSION.name} message")
            self.mission = decode_mission(first)
            self.routes: dict[RouteKey, Route] = {}
            for data in self._messages(topics.ROUTES):
                self.routes |= decode_routes(data)
            self.changes: dict[int, list[Change]] = {}  # by episode
            for data in self._messages(topics.CHANGES):
                merge_changes(data, self.changes)

    def steps(self) -> Iterator[Step]:
        """Yield each recorded state, in order, with the messages that answered it."""
        with self._explained():
            commands = _Follower(self._snapshots(topics.COMMAND))
            conflicts = _Follower(self._snapshots(topics.CONFLICTS))
            for state in self._snapshots(topics.STATE):
                if state.changes > len(self.changes.get(state.episode, ())):
                    raise InputError(f"it lacks messages of {topics.CHANGES.name}; record that too")
                yield Step(state, commands.at(state.tick), conflicts.at(state.tick))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage surfaces as any of a dozen libraries' errors
            cause = str(error).splitlines()[0] if str(error) else "it is damaged"
            raise InputError(f"{self.path}: cannot be read as a bag of flights: {cause}") from error

    def _messages(self, topic: Topic) -> Iterator[bytes]:
        if self._unfinished:
            yield from saved_messages(self._unfinished, topic)
            return
        with Reader(self.path) as reader:
            connections = [c for c in reader.connections if c.topic == topic.name]
            for connection in connections:
                digest = cdr.typestore().hash_rihs01(topic.type)
                if connection.msgtype != topic.type or connection.digest not in ("", digest):
                    raise InputError(f"its {topic.name} is not this release's {topic.type}")
            if connections:
                yield from (bytes(data) for _, _, data in reader.messages(connections))

    def _snapshots(self, topic: Topic) -> Iterator[Snapshot]:
        """Skip announcements, and what a restarted node sent again."""
        last: Tick = (-1, -1)
        for data in self._messages(topic):
            snapshot = decode_snapshot(topic, data)
            if snapshot.step >= 0 and snapshot.tick > last:
                last = snapshot.tick
                yield snapshot


class _Follower:
    """Keeps one topic in step with the states, in whatever order the two were written."""

    def __init__(self, snapshots: Iterator[Snapshot]) -> None:
        self._snapshots, self._next = snapshots, next(snapshots, None)

    def at(self, tick: Tick) -> Snapshot | None:
        while self._next and self._next.tick < tick:
            self._next = next(self._snapshots, None)
        return self._next if self._next and self._next.tick == tick else None
