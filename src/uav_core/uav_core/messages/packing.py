"""Records to and from the columns of a CDR message, by kernels.

Every step's messages go through here, since a field at a time in Python took most of a step.
The layouts follow from the .msg files, and the tests hold the bytes to those of rosbags.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.messages.moving import move_column
from uav_core.numeric.kernels import allocating_kernel, kernel

ORIGIN = 4  # CDR aligns its values from the end of its own header

_FIELD = np.dtype(
    [
        ("offset", "i8"),  # in the record
        ("size", "i8"),  # in bytes; 0 if the record lacks it, and then its column is empty
        ("item_size", "i8"),
        ("is_sequence", "i8"),
        ("stand_in", "i8"),  # the offset of the field that fills it where it is empty, or -1
    ]
)


def layout_of(
    record: np.dtype[Any],
    item_sizes: Mapping[str, int],
    is_sequence: bool,
    stand_ins: Mapping[str, str],
) -> Records:
    """Describe where a record has each column of a message, which `item_sizes` lists in order."""
    fields: Any = record.fields
    offsets = {name: fields[other][1] for name, other in stand_ins.items() if name in fields}
    places = {name: (offset, kind.itemsize) for name, (kind, offset) in fields.items()}
    return np.array(
        [
            (*places.get(name, (0, 0)), item_size, is_sequence, offsets.get(name, -1))
            for name, item_size in item_sizes.items()
        ],
        _FIELD,
    )


def aligned(place: int, size: int) -> int:
    """Round a byte offset up to where CDR places a value of `size` bytes."""
    return place + (ORIGIN - place) % size


_aligned = kernel(aligned)


@kernel
def _address(array: Any) -> int:
    return int(np.int64(array.ctypes.data))


@allocating_kernel
def packed(head: Any, layout: Records, records: Records, rows: Ints, is_on_plan: bool) -> Records:
    """Serialise these rows of the records, column by column, after the bytes `head`.

    With `is_on_plan`, the columns that have a stand-in are left empty.
    """
    most_bytes = len(head) + 16 * len(layout) + len(rows) * layout["size"].sum()
    data, place, in_turn = np.zeros(most_bytes, np.uint8), len(head), np.arange(len(rows))
    for byte in range(place):
        data[byte] = head[byte]
    for field in layout:
        size = 0 if is_on_plan and field.stand_in >= 0 else field.size
        if field.is_sequence:
            place, items = _aligned(place, 4) + 4, len(rows) * size // field.item_size
            for byte in range(4):
                data[place - 4 + byte] = items >> (8 * byte) & 255
        if size * len(rows):
            place = _aligned(place, field.item_size)
            source = (_address(records) + field.offset, records.strides[0], rows)
            move_column(source, (_address(data) + place, size, in_turn), size)
            place += size * len(rows)
    return data[:place]


@kernel
def _number_at(data: Any, place: int) -> int:
    """Read a uint32; -1 past the end."""
    if place + 4 > len(data):
        return -1
    number: Any = 0
    for byte in range(4):
        number += np.int64(data[place + byte]) << (8 * byte)
    return number


@allocating_kernel
def column_spans(data: Any, place: int, layout: Records) -> Ints:
    """Return the first byte and the size in bytes of each column, as (2, columns).

    The columns begin at `place`. If the message is cut short, there are none.
    """
    spans = np.empty((2, len(layout)), np.int64)
    for index, field in enumerate(layout):
        size = field.size
        if field.is_sequence:
            size = _number_at(data, _aligned(place, 4)) * field.item_size
            place = _aligned(place, 4) + 4
        place = _aligned(place, field.item_size) if size else place
        if size < 0 or place + size > len(data):
            return np.empty((2, 0), np.int64)
        spans[0, index], spans[1, index], place = place, size, place + size
    return spans


@allocating_kernel
def unpack(data: Any, place: int, layout: Records, records: Records) -> bool:
    """Deserialise the columns from the byte `place` on into the records, in order.

    Return False if the message is cut short or does not fit them.
    """
    return _unpack(data, place, layout, records, np.arange(len(records)))


@allocating_kernel
def unpack_by_uav(data: Any, place: int, layout: Records, records: Records) -> bool:
    """As `unpack`, into the rows that the message's first field names."""
    first, count = _aligned(place, 4), 1
    if layout[0].is_sequence:
        first, count = first + 4, _number_at(data, first)
    if not 0 <= count <= len(data):
        return False
    rows = np.empty(count, np.int64)
    for index in range(count):
        rows[index] = _number_at(data, first + 4 * index)
        if not 0 <= rows[index] < len(records):
            return False
    return _unpack(data, place, layout, records, rows)


@allocating_kernel
def _unpack(data: Any, place: int, layout: Records, records: Records, rows: Ints) -> bool:
    spans, in_turn = column_spans(data, place, layout), np.arange(len(rows))
    first_byte, stride = _address(np.frombuffer(data, np.uint8)), records.strides[0]
    for index in range(spans.shape[1]):
        field, start, size = layout[index], spans[0, index], spans[1, index]
        target = (_address(records) + field.offset, stride, rows)
        if size == 0 and field.stand_in >= 0:
            move_column((_address(records) + field.stand_in, stride, rows), target, field.size)
        elif size != len(rows) * field.size:
            return False
        elif size:
            move_column((first_byte + start, field.size, in_turn), target, field.size)
    return spans.shape[1] > 0


def copy_fields(source: Records, target: Records) -> None:
    """Write each record of `source` into the row of `target` that its `uav` field names."""
    fields = _shared_fields(source.dtype, target.dtype)
    if not _copy_fields(source, target, source["uav"].astype(np.int64), fields):
        raise IndexError("a message names a flight that the mission does not have")


@cache
def _shared_fields(source: Any, target: Any) -> Ints:
    """Return both offsets and the size of each field that two kinds of record have alike."""
    return np.array(
        [
            (offset, target.fields[name][1], kind.itemsize)
            for name, (kind, offset) in source.fields.items()
            if name in target.names and target[name] == kind
        ]
    )


@allocating_kernel
def _copy_fields(source: Records, target: Records, rows: Ints, fields: Ints) -> bool:
    if len(rows) and rows.max() >= len(target):
        return False
    in_turn = np.arange(len(rows))
    for source_offset, target_offset, size in fields:
        move_column(
            (_address(source) + source_offset, source.strides[0], in_turn),
            (_address(target) + target_offset, target.strides[0], rows),
            size,
        )
    return True
