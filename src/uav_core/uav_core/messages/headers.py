"""The CDR bytes with which each step's messages begin. `packing` has the columns after them."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from uav_core.city.frame import FRAME_ID
from uav_core.messages.cdr import LITTLE_ENDIAN, seconds_and_rest
from uav_core.messages.packing import aligned

Tick = tuple[int, int]  # episode and step

_COUNT = struct.Struct("<I")


def _text(text: str) -> bytes:
    return _COUNT.pack(len(text.encode()) + 1) + text.encode() + b"\0"


_FRAME = _text(FRAME_ID)
_TICK = struct.Struct("<4sI4xq")
_STAMP = struct.Struct("<4siI")
_STATE = struct.Struct("<4siI8sI4xq?3xII")  # stamp, frame, then a StateHeader up to its names

TICK_BYTES = _TICK.size


class StateHeader(NamedTuple):
    """The fields of a FleetState message that come before its per-UAV columns."""

    episode: int
    step: int
    is_last: bool
    changes: int
    lost_nodes: Sequence[str]

    @property
    def tick(self) -> Tick:
        """The episode and the step that the state belongs to."""
        return (self.episode, self.step)


def tick_header(tick: Tick) -> bytes:
    """Return the bytes that begin a message whose first fields are the episode and step."""
    return _TICK.pack(LITTLE_ENDIAN, *tick)


def read_tick(data: bytes) -> Tick:
    """Return the episode and step of a message that begins with a `tick_header`."""
    _, episode, step = _TICK.unpack_from(data)
    return episode, step


def clock_message(time_s: float) -> bytes:
    """Return a whole /clock message for a time in seconds."""
    return _STAMP.pack(LITTLE_ENDIAN, *seconds_and_rest(time_s))


def state_header(time_s: float, state: StateHeader) -> bytes:
    """Return the bytes of a FleetState message up to its columns, stamped with `time_s`."""
    stamp, lost = seconds_and_rest(time_s), state.lost_nodes
    head = _STATE.pack(LITTLE_ENDIAN, *stamp, _FRAME, *state[:4], len(lost))
    for name in lost:
        head = head.ljust(aligned(len(head), 4), b"\0") + _text(name)
    return head


def read_count(data: bytes, place: int) -> int:
    """Read the length of a CDR sequence or string, at the first aligned byte from `place`."""
    return _COUNT.unpack_from(data, aligned(place, 4))[0]


def read_state_header(data: bytes) -> tuple[StateHeader, int]:
    """Return the header of a FleetState message, and the byte offset at which it ends."""
    _, _, _, frame, episode, step, is_last, changes, lost = _STATE.unpack_from(data)
    if frame != _FRAME:
        raise ValueError(f"a state's frame is not '{FRAME_ID}'")
    names, place = [], _STATE.size
    for _ in range(lost):
        first = aligned(place, 4) + _COUNT.size
        place = first + read_count(data, place)
        names.append(data[first : place - 1].decode())
    return StateHeader(episode, step, is_last, changes, names), place
