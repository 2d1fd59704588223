"""The columns of each step's messages, and where they lie in the records that the stages use."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.messages import cdr, topics
from uav_core.messages.packing import layout_of
from uav_core.vehicle.records import COMMAND, CONFLICT, TRACKER_MEMORY, UAV

_RECORDS = {
    topics.STATE.type: UAV,
    topics.COMMAND.type: COMMAND,
    topics.REFERENCE.type: COMMAND,
    topics.CONFLICTS.type: CONFLICT,
    topics.MEASURED.type: UAV,
}
# A column that is left empty holds the same as another.
STAND_INS = {"planned_m": "position_m", "planned_mps": "velocity_mps"}
# The columns that no record has. A brief bag fills them, to be added to those stand-ins.
PLAN_OFFSETS = {"planned_m": "plan_offset_m", "planned_mps": "plan_offset_mps"}
# The columns that a brief bag leaves empty, with nothing in their place.
LEFT_OUT: Mapping[str, tuple[str, ...]] = {
    topics.STATE.type: ("replan_from_m", "stall_from_m", "lost_steps"),
    topics.COMMAND.type: (
        "reference_velocity_mps",
        "course_mps",
        "deviation_m",
        "remaining_m",
        *(name for name, _ in TRACKER_MEMORY),
    ),
}


class Columns(NamedTuple):
    """The fields of a message that have a value for each row."""

    kinds: Mapping[str, np.dtype[Any]]  # of all of them, in the message's order
    indices: Mapping[str, int]  # their places in that order
    row_type: np.dtype[Any]  # of those that it fills
    in_row: Records  # their layout in `row_type`
    in_record: Records
    is_sequence: bool  # else it holds one row


@cache
def columns_of(type_name: str, is_brief: bool = False) -> Columns:
    """Return the columns of a message type, as nodes send it or as a brief bag holds it."""
    record, declared = _RECORDS[type_name], dict(cdr.typestore().fielddefs[type_name][1])
    known = {name: record[name] for name in record.names or () if name not in ("episode", "step")}
    known |= dict.fromkeys(PLAN_OFFSETS.values(), np.dtype(("f4", 3)))
    kinds = {name: known[name] for name in declared if name in known}
    empty = LEFT_OUT[type_name] if is_brief else PLAN_OFFSETS.values()
    row = np.dtype([(name, kind) for name, kind in kinds.items() if name not in empty])
    is_sequence = declared["uav"][0].name == "SEQUENCE"
    item_sizes = {name: kind.base.itemsize for name, kind in kinds.items()}
    in_row, in_record = (layout_of(t, item_sizes, is_sequence, STAND_INS) for t in (row, record))
    indices = {name: index for index, name in enumerate(kinds)}
    return Columns(kinds, indices, row, in_row, in_record, is_sequence)
