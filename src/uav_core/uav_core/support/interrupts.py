"""Ctrl-C and SIGTERM without tracebacks.

KeyboardInterrupt can land inside numba, DDS or a half-written bag, so it is never raised. A
signal ends the process at once, or, inside `deferred`, is noted for the next `check`.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

EXIT_STATUS = 130
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_received: list[int] = []


class Interrupted(Exception):  # noqa: N818 - a request, not an error
    """The user asked to stop."""


def exit_on_signal(status: int = EXIT_STATUS) -> None:
    """End the process quietly on a signal, for as long as it has nothing to save."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: os._exit(status))


def ignore() -> None:
    """Ignore Ctrl-C and SIGTERM, in a process that is already ending.

    Python drops its own handlers on the way out, but keeps this.
    """
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def defer() -> list[Any]:
    """Note signals from now on, and return the handlers that they had."""
    return [signal.signal(n, lambda number, _: _received.append(number)) for n in _SIGNALS]


@contextmanager
def deferred() -> Iterator[None]:
    """Note signals in this block, and leave it to `check` to act on them."""
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    handlers = defer()
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, handlers, strict=True):
            signal.signal(number, handler)


@contextmanager
def as_keyboard_interrupt() -> Iterator[None]:
    """Turn a noted signal into KeyboardInterrupt and forget it, for a caller like a notebook."""
    try:
        yield
        check()
    except Interrupted:
        _received.clear()
        raise KeyboardInterrupt from None


def check() -> None:
    """Raise Interrupted if a signal has come."""
    if _received:
        raise Interrupted
