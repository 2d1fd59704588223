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
_STATE = struct.Struct("<4siI8sI4xq?3xII")  # stamp, frame, then a StateHead up to its names

TICK_BYTES = _TICK.size


class StateHeader(NamedTuple):
    episode: int
    step: int
    is_last: bool
    changes: int
    lost_nodes: Sequence[str]

    @property
    def tick(self) -> Tick:
        return (self.episode, self.step)


def tick_header(tick: Tick) -> bytes:
    return _TICK.pack(LITTLE_ENDIAN, *tick)


def read_tick(data: bytes) -> Tick:
    _, episode, step = _TICK.unpack_from(data)
    return episode, step


def clock_message(time_s: float) -> bytes:
    return _STAMP.pack(LITTLE_ENDIAN, *seconds_and_rest(time_s))


def state_header(time_s: float, state: StateHeader) -> bytes:
    stamp, lost = seconds_and_rest(time_s), state.lost_nodes
    head = _STATE.pack(LITTLE_ENDIAN, *stamp, _FRAME, *state[:4], len(lost))
    for name in lost:
        head = head.ljust(aligned(len(head), 4), b"\0") + _text(name)
    return head


def read_count(data: bytes, place: int) -> int:
    return _COUNT.unpack_from(data, aligned(place, 4))[0]


def read_state_header(data: bytes) -> tuple[StateHeader, int]:
    """Return it, and where it ends."""
    _, _, _, frame, episode, step, is_last, changes, lost = _STATE.unpack_from(data)
    if frame != _FRAME:
        raise ValueError(f"a state's frame is not '{FRAME_ID}'")
    names, place = [], _STATE.size
    for _ in range(lost):
        first = aligned(place, 4) + _COUNT.size
        place = first + read_count(data, place)
        names.append(data[first : place - 1].decode())
    return StateHeader(episode, step, is_last, changes, names), place
