"""Writing serialised messages into a rosbag2 in MCAP, a compressed chunk at a time."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import zstandard
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter

from uav_core.messages import cdr, topics
from uav_core.messages.topics import Topic
from uav_core.support.disk import Writing

_MOST_CHUNK_BYTES = 24_000_000  # before compression, which finds most of a step in the one before
_LEAST_THREADED_BYTES = 1_000_000
# As zstd's level 3, with matches that are long enough to pay among the digits of floats.
_ZSTD = zstandard.ZstdCompressionParameters.from_level(3, window_log=22, min_match=6)

_READ_FIRST = {topics.ROUTES, topics.CHANGES}

_Message = tuple[Topic, bytes, float]


class _Storage(McapWriter):
    """Ends a chunk only when told to. rosbags would end it at a megabyte: a large fleet's step."""

    def __init__(self, path: Path, compression: CompressionMode) -> None:
        super().__init__(path, compression)
        self.compressor = zstandard.ZstdCompressor(compression_params=_ZSTD).compress

    def close_chunk(self) -> None:
        pass

    def save_chunk(self) -> None:
        super().close_chunk()
        self.bio.flush()


class _Writer(Writer):
    STORAGE_PLUGINS: Any = {StoragePlugin.MCAP: _Storage}  # noqa: RUF012


class TopicWriter:
    """Writes serialised messages into a new compressed MCAP bag. It is a context manager."""

    def __init__(self, path: Path) -> None:
        self._writer = _Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writing = Writing(path / f"{path.name}.mcap")
        self._writer.open()
        self._connections: dict[Topic, Connection] = {}
        self._chunk: list[_Message] = []
        self._chunk_bytes = 0
        self._thread = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()  # also after an error: what was flown until then stays readable

    def close(self) -> None:
        """Finish the bag, by writing its index and metadata."""
        with self._thread, self._writing:
            self.flush()
            self._await_saving()
            self._writer.close()

    def write(self, topic: Topic, data: bytes, time_s: float) -> None:
        """Append one CDR message to a topic, at a bag time in seconds."""
        if self._chunk_bytes > _MOST_CHUNK_BYTES:
            self.flush()
        self._chunk.append((topic, data, time_s))
        self._chunk_bytes += len(data)

    def flush(self) -> None:
        """Push all messages so far into the file, so that they survive a killed process.

        Many are compressed on another core, while the caller carries on.
        """
        self._await_saving()
        chunk, size, self._chunk, self._chunk_bytes = self._chunk, self._chunk_bytes, [], 0
        if size >= _LEAST_THREADED_BYTES:
            # Readers want these first, and need not unpack all steps to find them.
            self._save([own for own in chunk if own[0] in _READ_FIRST])
            steps = [own for own in chunk if own[0] not in _READ_FIRST]
            self._saving = self._thread.submit(self._save, steps)
        else:
            self._save(chunk)

    def _await_saving(self) -> None:
        """Wait for the last chunk. Once one has failed, nothing more is written after it."""
        if self._saving:
            self._saving.result()

    def _save(self, chunk: list[_Message]) -> None:
        if not chunk:
            return
        with self._writing:
            for topic, data, time_s in chunk:
                self._writer.write(self._connection(topic), cdr.nanoseconds(time_s), data)
            assert isinstance(self._writer.storage, _Storage)
            self._writer.storage.save_chunk()

    def _connection(self, topic: Topic) -> Connection:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic.name,
                topic.type,
                typestore=cdr.typestore(),
                offered_qos_profiles=[_qos(topic)],
            )
        return self._connections[topic]


def _qos(topic: Topic) -> Qos:
    """Return the profile with which `ros2 bag play` will offer a topic."""
    unset = QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=topic.depth,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if topic.is_latched else QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
