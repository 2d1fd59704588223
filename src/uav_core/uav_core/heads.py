"""The CDR bytes with which each step's messages begin. `packing` has the columns after them."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from uav_core.cdr import LITTLE_ENDIAN, seconds_and_rest
from uav_core.frame import FRAME_ID
from uav_core.packing import aligned

Tick = tuple[int, int]  # episode and step

_TICK = struct.Struct("<4sI4xq")
_STAMP = struct.Struct("<4siI")
_COUNT = struct.Struct("<I")
_PROGRESS = struct.Struct("<q?3xII")  # step, finished, changes, and the count of lost nodes

TICK_BYTES = _TICK.size


class StateHead(NamedTuple):
    episode: int
    step: int
    is_last: bool
    changes: int
    lost_nodes: Sequence[str]


def tick_head(tick: Tick) -> bytes:
    return _TICK.pack(LITTLE_ENDIAN, *tick)


def read_tick(data: bytes) -> Tick:
    _, episode, step = _TICK.unpack_from(data)
    return episode, step


def clock_message(time_s: float) -> bytes:
    return _STAMP.pack(LITTLE_ENDIAN, *seconds_and_rest(time_s))


def _padded(head: bytes, size: int) -> bytes:
    return head.ljust(aligned(len(head), size), b"\0")


def _with_text(head: bytes, text: str) -> bytes:
    return _padded(head, 4) + _COUNT.pack(len(text.encode()) + 1) + text.encode() + b"\0"


def state_head(time_s: float, state: StateHead) -> bytes:
    head = _padded(_with_text(clock_message(time_s), FRAME_ID), 4) + _COUNT.pack(state.episode)
    head = _padded(head, 8) + _PROGRESS.pack(*state[1:4], len(state.lost_nodes))
    for name in state.lost_nodes:
        head = _with_text(head, name)
    return head


def read_count(data: bytes, place: int) -> int:
    return _COUNT.unpack_from(data, aligned(place, 4))[0]


def _read_text(data: bytes, place: int) -> tuple[str, int]:
    first = aligned(place, 4) + 4
    end = first + read_count(data, place)
    return data[first : end - 1].decode(), end


def read_state_head(data: bytes) -> tuple[StateHead, int]:
    """Return it, and where it ends."""
    place = _read_text(data, _STAMP.size)[1]
    episode, place = read_count(data, place), aligned(aligned(place, 4) + 4, 8)
    step, is_last, changes, lost = _PROGRESS.unpack_from(data, place)
    names, place = [], place + _PROGRESS.size
    for _ in range(lost):
        name, place = _read_text(data, place)
        names.append(name)
    return StateHead(episode, step, is_last, changes, names), place
