"""The page and the parts so far, which one thread adds and the server's threads read."""

import os
import secrets
import time
from bisect import bisect_right
from typing import IO

_MOST_BYTES = 4_000_000  # in one answer, unless a single part has more
_GONE_AFTER_S = 2.0  # a viewer that has not asked for so long is taken to have left


class Feed:
    """Keeps every part in a scratch file, so that any viewer can catch up at its own pace."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.page: bytes | None = None
        self.run = secrets.token_hex(8)  # so that an old page does not take a later run's parts
        self._file, self._ends = scratch, [0]
        self._asked_at = float("-inf")

    def add(self, part: bytes) -> None:
        """Append a part, as JSON."""
        self._file.write(part + b",")
        self._file.flush()
        self._ends.append(self._file.tell())

    def parts_from(self, first: int) -> bytes:
        """Return JSON with the `count` of all parts, and the next `parts` from this one on."""
        self._asked_at, count = time.monotonic(), len(self._ends) - 1
        start = self._ends[min(first, count)]
        fitting = bisect_right(self._ends, start + _MOST_BYTES) - 1
        end = self._ends[min(max(fitting, first + 1), count)]
        parts = os.pread(self._file.fileno(), end - start, start)
        return b'{"count":%d,"parts":[%b]}' % (count, parts.removesuffix(b","))

    @property
    def is_watched(self) -> bool:
        """Whether a viewer is still asking for parts."""
        return time.monotonic() < self._asked_at + _GONE_AFTER_S
