"""Standard output and error, which never stop a command: its reader may leave, as `head` does."""

import io
import os
import sys
from pathlib import Path
from typing import Any, TextIO

from uav_core.support.disk import Writing


class _Stream(io.FileIO):
    """Drops what nobody reads any more, so that the command goes on to finish its files."""

    label = ""
    _has_failed = False

    def write(self, data: Any) -> int:
        if not self._has_failed:
            try:
                with Writing(Path(self.label)):
                    return super().write(data)
            except OSError as error:
                self._has_failed = True  # or Python would report it again as it exits
                if not isinstance(error, BrokenPipeError):
                    raise
        return len(data)


def make_streams_tolerant() -> None:
    """Replace stdout and stderr by streams that survive a closed pipe and any character."""
    sys.stdout = _tolerant(sys.stdout, "standard output")
    sys.stderr = _tolerant(sys.stderr, "standard error")


def _tolerant(stream: Any, label: str) -> TextIO:
    if stream is None:  # it was closed before the program began
        return Path(os.devnull).open("w", encoding="utf-8")
    stream.flush()
    try:
        raw = _Stream(stream.fileno(), "w", closefd=False)
    except io.UnsupportedOperation:  # a program that calls ours keeps the text in memory
        return stream
    raw.label = label
    return io.TextIOWrapper(
        io.BufferedWriter(raw),
        stream.encoding,
        errors="backslashreplace",  # a flight's id may hold letters that the encoding lacks
        line_buffering=stream.line_buffering or stream.write_through,
    )
