"""Reading MCAP files that a kill or a full disk left without their index."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcap.reader import NonSeekingReader

from uav_core.topics import Topic

_MAGIC = b"\x89MCAP0\r\n"  # begins every file, and ends a finished one


def unfinished_files(bag: Path) -> list[Path]:
    """Return a bag's MCAP files, in order, if it was never closed; otherwise none."""
    files = (
        sorted(bag.glob("*.mcap"), key=lambda f: (len(f.name), f.name)) if bag.is_dir() else [bag]
    )
    files = [file for file in files if _holds_magic(file, 0)]
    metadata = bag / "metadata.yaml"
    is_described = bag.is_file() or (metadata.exists() and metadata.stat().st_size > 0)
    is_closed = all(_holds_magic(file, file.stat().st_size - len(_MAGIC)) for file in files)
    return [] if is_described and is_closed else files


def _holds_magic(path: Path, offset: int) -> bool:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(len(_MAGIC)) == _MAGIC


def saved_messages(files: list[Path], topic: Topic) -> Iterator[bytes]:
    """Yield a topic's messages, up to where each file breaks off."""
    for path in files:
        # A record that is cut off fails in any of several ways, in mcap or in a decompressor.
        with path.open("rb") as file, suppress(Exception):
            for _, _, message in NonSeekingReader(file).iter_messages(
                [topic.name], log_time_order=False
            ):
                yield message.data
