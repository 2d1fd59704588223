"""Reading one data file of a rosbag2: MCAP or SQLite, compressed or not, closed or not."""

import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import zstandard
from mcap.reader import NonSeekingReader
from rosbags.interfaces import MessageDefinitionFormat
from rosbags.rosbag2 import Reader

from uav_core.messages.topics import Topic

COMPRESSED_SUFFIX = ".zstd"

_MCAP_MAGIC = b"\x89MCAP0\r\n"  # begins every file, and ends a finished one


class StoredType(NamedTuple):
    """A message type as a bag describes it."""

    name: str
    definition: str  # empty where the recorder stored none
    is_idl: bool  # else it is in the language of .msg files


Stored = tuple[Topic, StoredType, bytes]


class StorageFile:
    """One data file of a bag, from which serialised messages are read by topic."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def messages(self, topics: Sequence[Topic]) -> Iterator[Stored]:
        """Yield these topics' messages as CDR bytes, in order, each with its topic and type."""
        path = self._readable
        if not path.stat().st_size:  # the recorder was killed just as it began this part
            return
        read = _saved_messages if _is_unfinished_mcap(path) else _indexed_messages
        for topic, stored_type, data in read(path, {topic.name: topic for topic in topics}):
            # A recorder can compress each message. CDR itself begins with a zero.
            is_compressed = data.startswith(zstandard.FRAME_HEADER)
            yield topic, stored_type, _decompressed(data) if is_compressed else data

    def first(self, topic: Topic) -> bytes | None:
        """Return a topic's first message as CDR bytes, or None if there is none."""
        return next((data for *_, data in self.messages([topic])), None)

    @cached_property
    def _readable(self) -> Path:
        """The file itself, or a temporary stand-in for it that rosbags can open."""
        suffix = Path(self.path.name.removesuffix(COMPRESSED_SUFFIX)).suffix
        is_compressed = self.path.suffix == COMPRESSED_SUFFIX
        if suffix != ".db3" and not is_compressed:
            return self.path
        scratch = tempfile.mkdtemp(prefix="uav-bag-")
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        stand_in, journal = Path(scratch, f"data{suffix}"), Path(f"{self.path}-wal")
        if is_compressed:
            with self.path.open("rb") as source, stand_in.open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
        elif journal.exists():  # a killed recorder's last messages, which rosbags passes over
            shutil.copyfile(self.path, stand_in)
            shutil.copyfile(journal, f"{stand_in}-wal")
            with closing(sqlite3.connect(stand_in)) as database:
                database.execute("PRAGMA wal_checkpoint")
        else:  # rosbags puts the path into a URI as it is, where "#", "?" and "%" mean more
            stand_in.symlink_to(self.path.resolve())
        return stand_in


def _decompressed(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


def _indexed_messages(path: Path, topics: dict[str, Topic]) -> Iterator[Stored]:
    with Reader(path) as reader:
        connections = [c for c in reader.connections if c.topic in topics]
        types = {
            c.id: StoredType(
                c.msgtype, c.msgdef.data, c.msgdef.format == MessageDefinitionFormat.IDL
            )
            for c in connections
        }
        for connection, _, data in reader.messages(connections) if connections else ():
            yield topics[connection.topic], types[connection.id], bytes(data)


def _is_unfinished_mcap(path: Path) -> bool:
    """Tell whether a kill or a full disk left this file without its index."""
    with path.open("rb") as file:
        if file.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
            return False
        file.seek(max(path.stat().st_size - len(_MCAP_MAGIC), 1))
        return file.read() != _MCAP_MAGIC


def _saved_messages(path: Path, topics: dict[str, Topic]) -> Iterator[Stored]:
    """Yield these topics' messages, up to where an MCAP file breaks off."""
    # A record that is cut off fails in any of several ways, in mcap or in a decompressor.
    with path.open("rb") as file, suppress(Exception):
        records = NonSeekingReader(file).iter_messages(list(topics), log_time_order=False)
        for schema, channel, message in records:
            assert schema
            is_idl = schema.encoding == "ros2idl"
            stored_type = StoredType(schema.name, schema.data.decode(), is_idl)
            yield topics[channel.topic], stored_type, message.data
