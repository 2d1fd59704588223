"""Records to and from the columns of a CDR message, by kernels.

Every step's messages go through here, since a field at a time in Python took most of a step.
The layouts follow from the .msg files, and the tests hold the bytes to those of rosbags.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.kernels import allocating_kernel, kernel, unsigned

ORIGIN = 4  # CDR aligns its values from the end of its own header
DAMAGED = -1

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


def as_bytes(records: Records) -> Records:
    """Return a view with a row of bytes for each record."""
    return np.ndarray((len(records), records.itemsize), np.uint8, records)


def aligned(place: int, size: int) -> int:
    return place + (ORIGIN - place) % size


_aligned = kernel(aligned)


@kernel
def _copy(source: Records, start: int, target: Records, place: int, size: int) -> None:
    for byte in range(size):
        target[unsigned(place + byte)] = source[unsigned(start + byte)]


@allocating_kernel
def packed(first: int, layout: Records, records: Records, rows: Ints, is_brief: bool) -> Records:
    """Return a message from the byte `first` on. A brief one omits the fields with a stand-in."""
    data, place = np.zeros(first + 16 * len(layout) + len(rows) * records.shape[1], np.uint8), first
    for field in layout:
        count = 0 if is_brief and field.stand_in >= 0 else len(rows)
        if field.is_sequence:
            place = _aligned(place, 4) + 4
            for byte in range(4):
                data[place - 4 + byte] = (count * field.size // field.item_size) >> (8 * byte) & 255
        place = _aligned(place, field.item_size) if count else place
        place = _pack_column(field, records, rows[:count], data, place)
    return data[first:place]


@kernel
def _pack_column(field: Any, records: Records, rows: Ints, data: Records, place: int) -> int:
    for row in rows:
        _copy(records[row], field.offset, data, place, field.size)
        place += field.size
    return place


@kernel
def unpack(data: Any, place: int, layout: Records, records: Records) -> int:
    """Fill every record from the byte `place` on. Return where that ends, or DAMAGED."""
    for field in layout:
        items = wanted = len(records) * field.size // field.item_size
        if field.is_sequence:
            place, items = _aligned(place, 4) + 4, 0
            if place > len(data):
                return DAMAGED
            for byte in range(4):
                items += data[place - 4 + byte] << (8 * byte)
        if items == 0 and field.stand_in >= 0:
            for row in range(len(records)):
                _copy(records[row], field.stand_in, records[row], field.offset, field.size)
            continue
        place = _aligned(place, field.item_size) if items else place
        if items != wanted or place + len(records) * field.size > len(data):
            return DAMAGED
        for row in range(len(records)):
            _copy(data, place, records[row], field.offset, field.size)
            place += field.size
    return place


def copy_fields(source: Records, target: Records) -> None:
    """Write each record of `source` into the row of `target` that its `uav` field names."""
    spans = _spans(source.dtype, target.dtype)
    if not _scatter(as_bytes(source), source, spans, as_bytes(target)):
        raise IndexError("a message names a flight that the mission does not have")


@cache
def _spans(source: np.dtype[Any], target: np.dtype[Any]) -> Ints:
    own: Any = source.fields
    other: Any = target.fields
    return np.array([(own[name][1], other[name][1], source[name].itemsize) for name in own])


@kernel
def _scatter(source: Records, named: Records, spans: Ints, target: Records) -> bool:
    for index in range(len(source)):
        row = named[index].uav
        if row >= len(target):
            return False
        for span in range(len(spans)):
            _copy(source[index], spans[span, 0], target[row], spans[span, 1], spans[span, 2])
    return True
