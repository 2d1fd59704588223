"""Records to and from the columns of a CDR message, by kernels.

Every step's messages go through here, since a field at a time in Python took most of a step.
The layouts follow from the .msg files, and the tests hold the bytes to those of rosbags.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.numeric.kernels import (
    allocating_kernel,
    inlined_kernel,
    kernel,
    outlined_kernel,
    unsigned,
)

ORIGIN = 4  # CDR aligns its values from the end of its own header

_FIELD = np.dtype(
    [
        ("offset", "i8"),  # in the record
        ("size", "i8"),  # in bytes
        ("item_size", "i8"),
        ("is_sequence", "i8"),
        ("stand_in", "i8"),  # the offset of the field that fills it where it is empty, or -1
    ]
)


def layout_of(
    record: np.dtype[Any], names: Collection[str], is_sequence: bool, stand_ins: dict[str, str]
) -> Records:
    """Describe the named fields of a record, in the order in which a message has them."""
    fields: Any = record.fields
    offsets = {name: fields[other][1] for name, other in stand_ins.items() if name in names}
    return np.array(
        [
            (
                fields[n][1],
                record[n].itemsize,
                record[n].base.itemsize,
                is_sequence,
                offsets.get(n, -1),
            )
            for n in names
        ],
        _FIELD,
    )


@inlined_kernel
def _as_bytes(records: Records) -> Records:
    """Return a view with a row of bytes for each record."""
    return records.view(np.uint8).reshape((len(records), records.itemsize))


def aligned(place: int, size: int) -> int:
    """Round a byte offset up to where CDR places a value of `size` bytes."""
    return place + (ORIGIN - place) % size


_aligned = kernel(aligned)


@kernel
def _copy(source: Any, start: int, target: Records, place: int, size: int) -> None:
    for byte in range(size):
        target[unsigned(place + byte)] = source[unsigned(start + byte)]


@allocating_kernel
def packed(head: Any, layout: Records, records: Records, rows: Ints, is_brief: bool) -> Records:
    """Serialise these rows of the records, column by column, after the bytes `head`.

    With `is_brief`, the columns that have a stand-in are left empty.
    """
    most_bytes = len(head) + 16 * len(layout) + len(rows) * records.itemsize
    data, place = np.zeros(most_bytes, np.uint8), len(head)
    _copy(head, 0, data, 0, place)
    for field in layout:
        count = 0 if is_brief and field.stand_in >= 0 else len(rows)
        if field.is_sequence:
            place = _aligned(place, 4) + 4
            for byte in range(4):
                data[place - 4 + byte] = (count * field.size // field.item_size) >> (8 * byte) & 255
        place = _aligned(place, field.item_size) if count else place
        place = _pack_column(field, _as_bytes(records), rows[:count], data, place)
    return data[:place]


@kernel
def _pack_column(field: Any, records: Records, rows: Ints, data: Records, place: int) -> int:
    for row in rows:
        _copy(records[row], field.offset, data, place, field.size)
        place += field.size
    return place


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
def unpack(data: Any, place: int, layout: Records, records: Records) -> bool:
    """Deserialise the columns from the byte `place` on into the records, in order.

    Return False if the message is cut short or does not fit them.
    """
    return _unpack(data, place, layout, _as_bytes(records), np.arange(len(records)))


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
    return _unpack(data, place, layout, _as_bytes(records), rows)


@outlined_kernel
def _unpack(data: Any, place: int, layout: Records, records: Records, rows: Ints) -> bool:
    for field in layout:
        items = wanted = len(rows) * field.size // field.item_size
        if field.is_sequence:
            items, place = _number_at(data, _aligned(place, 4)), _aligned(place, 4) + 4
        if items == 0 and field.stand_in >= 0:
            for row in rows:
                _copy(records[row], field.stand_in, records[row], field.offset, field.size)
            continue
        place = _aligned(place, field.item_size) if items else place
        if items != wanted or place + len(rows) * field.size > len(data):
            return False
        for row in rows:
            _copy(data, place, records[row], field.offset, field.size)
            place += field.size
    return True


def copy_fields(source: Records, target: Records) -> None:
    """Write each record of `source` into the row of `target` that its `uav` field names."""
    if source["uav"].max(initial=0) >= len(target):
        raise IndexError("a message names a flight that the mission does not have")
    target[list(source.dtype.names or ())][source["uav"]] = source
