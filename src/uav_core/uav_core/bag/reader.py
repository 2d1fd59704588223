"""Reading a rosbag2 of the suite's topics, whoever recorded it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rosbags.typesys.store import Typestore

from uav_core.bag.files import METADATA_FILE, files_of_bag, is_listed
from uav_core.bag.migration import migrated_bytes, migrated_snapshot, stored_types
from uav_core.bag.sharing import side_by_side
from uav_core.bag.writer import BAG_FOLDER
from uav_core.messages import cdr, topics
from uav_core.messages.codec import (
    Snapshot,
    decode_mission,
    decode_routes,
    decode_snapshot,
    merge_changes,
)
from uav_core.messages.headers import Tick
from uav_core.messages.topics import Topic
from uav_core.mission.flights import Change
from uav_core.mission.routes import Route, RouteKey
from uav_core.support.errors import InputError

# A message, with the types that decode it if they are not this release's.
_Encoded = tuple[Typestore | None, bytes]


class Step(NamedTuple):
    """One recorded step: the state, and the command and conflicts that answered it."""

    state: Snapshot
    command: Snapshot | None  # missing after an episode's last state, or where the bag has a gap
    conflicts: Snapshot | None

    @property
    def is_brief(self) -> bool:
        """Whether its command lacks all of the tracker's but the reference action."""
        return bool(self.command and "course_mps" not in (self.command.rows.dtype.names or ()))


@contextmanager
def bag_errors(path: Path) -> Iterator[None]:
    """Turn any failure to read a bag into a message that names it."""
    try:
        yield
    except Exception as error:  # damage surfaces as any of a dozen libraries' errors
        cause = str(error).splitlines()[0] if str(error) else "it is damaged"
        raise InputError(f"{path}: cannot be read as a bag of flights: {cause}") from error


class Bag:
    """A recorded run, open for reading: its mission, routes and changes, and its steps."""

    def __init__(self, path: Path) -> None:
        """Open `path`, which is a bag, one of its data files, or a run's folder."""
        self.path = path / BAG_FOLDER if (path / BAG_FOLDER).is_dir() else path
        if not self.path.exists():
            raise InputError(f"{path}: No such file or directory")
        self._format_version: int | None = None  # the mission tells it
        with bag_errors(self.path):
            self._files = files_of_bag(self.path)
            first = next(self._messages(topics.MISSION), None)
            if first is None:
                raise InputError(f"it has no {topics.MISSION.name} message")
            self.mission = decode_mission(first)
            self._format_version = cdr.decode(topics.MISSION, first).format_version
            self.routes: dict[RouteKey, Route] = {}
            for data in self._messages(topics.ROUTES):
                self.routes |= decode_routes(data)
            self.changes: dict[int, list[Change]] = {}  # by episode
            for data in self._messages(topics.CHANGES):
                merge_changes(data, self.changes)

    @property
    def files(self) -> list[Path]:
        """The bag's data files, with any SQLite journal and metadata that belong to them."""
        data = [file.path for file in self._files]
        others = [Path(f"{path}-wal") for path in data]
        if is_listed(data[0]):
            others.append(data[0].with_name(METADATA_FILE))
        return data + [path for path in others if path.exists()]

    def steps(self) -> Iterator[Step]:
        """Yield each recorded state, in order, with the messages that answered it."""
        with bag_errors(self.path):
            each = (topics.STATE, topics.COMMAND, topics.CONFLICTS)
            states, *answers = map(_snapshots, each, side_by_side(self._stored, each))
            commands, conflicts = map(_Follower, answers)
            for state in states:
                if state.changes > len(self.changes.get(state.episode, ())):
                    raise InputError(f"it lacks messages of {topics.CHANGES.name}; record that too")
                yield Step(state, commands.at(state.tick), conflicts.at(state.tick))

    def _stored(self, wanted: Sequence[Topic]) -> Iterator[tuple[Topic, _Encoded]]:
        for file in self._files:
            for topic, stored_type, data in file.messages(wanted):
                yield topic, (stored_types(topic, stored_type, self._format_version), data)

    def _messages(self, topic: Topic) -> Iterator[bytes]:
        for _, (store, data) in self._stored([topic]):
            yield migrated_bytes(topic, store, data) if store else data


def _snapshots(topic: Topic, messages: Iterator[_Encoded]) -> Iterator[Snapshot]:
    """Yield a topic's steps, without announcements or a restarted node's repeats."""
    last: Tick = (-1, -1)
    for store, data in messages:
        snapshot = migrated_snapshot(topic, store, data) if store else decode_snapshot(topic, data)
        if snapshot.step >= 0 and snapshot.tick > last:
            last = snapshot.tick
            yield snapshot


class _Follower:
    """Finds one topic's message for each state, in whatever order the two were written."""

    def __init__(self, snapshots: Iterator[Snapshot]) -> None:
        self._snapshots, self._next = snapshots, next(snapshots, None)

    def at(self, tick: Tick) -> Snapshot | None:
        while self._next and self._next.tick < tick:
            self._next = next(self._snapshots, None)
        return self._next if self._next and self._next.tick == tick else None
