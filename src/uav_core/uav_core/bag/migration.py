"""Reading messages that a bag stored under other definitions than this release's.

Fields are matched by name. One that the bag lacks keeps the value that the mission gives it, or
else is zero, and one that this release lacks is dropped.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uav_core.bag.storage import StoredType
from uav_core.messages import cdr, topics
from uav_core.messages.codec import Snapshot, with_plan
from uav_core.messages.columns import LEFT_OUT, PLAN_OFFSETS, STAND_INS, columns_of
from uav_core.messages.topics import Topic
from uav_core.support.errors import InputError

# The definitions of each released format, for bags whose recorder stored none (Humble's SQLite).
_RELEASED = Path(__file__).parent / "released_msgs"
_IDL_HEADING = re.compile(r"^=+\nIDL: \S+\n", re.MULTILINE)


@cache
def stored_types(topic: Topic, stored: StoredType, format_version: int | None) -> Typestore | None:
    """Return the types that decode a bag's messages, or None where they are this release's own."""
    if stored.name != topic.type:
        raise InputError(f"its {topic.name} is of type {stored.name}, not {topic.type}")
    current, released = cdr.typestore(), _RELEASED / f"{format_version}.txt"
    if stored.definition == current.generate_msgdef(topic.type, ros_version=2)[0]:
        return None  # parsing it would take longer than reading a short bag
    types: dict[str, Any] = {}
    if stored.definition and stored.is_idl:
        for module in filter(str.strip, _IDL_HEADING.split(stored.definition)):
            types |= get_types_from_idl(module)
    elif stored.definition:
        types = get_types_from_msg(stored.definition, topic.type)
    elif released.exists():
        types = get_types_from_msg(released.read_text(encoding="utf-8"), topics.MISSION.type)
    else:
        return None
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return None if store.hash_rihs01(topic.type) == current.hash_rihs01(topic.type) else store


def migrated_bytes(topic: Topic, store: Typestore, data: bytes) -> bytes:
    """Return a stored message as this release would have written it."""
    message = _migrated(store.deserialize_cdr(data, topic.type), topic.type)
    return bytes(cdr.typestore().serialize_cdr(message, topic.type))


def _migrated(stored: Any, type_name: str) -> Any:
    fields = cdr.typestore().fielddefs[type_name][1]
    values = {name: _value(getattr(stored, name, None), kind) for name, kind in fields}
    return cdr.message(type_name, **values)


def _value(stored: Any, kind: Any) -> Any:
    """Return a field's value. `kind` is rosbags' description of it; `stored` is None if new."""
    node, details = kind
    if node == Nodetype.NAME:
        return _migrated(stored, details)
    if node == Nodetype.BASE:
        return ("" if details[0] == "string" else 0) if stored is None else stored
    item, length = details
    if stored is None:
        stored = [_value(None, item)] * (length if node == Nodetype.ARRAY else 0)
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return np.asarray(stored, item[1][0])
    return [_value(each, item) for each in stored]


def migrated_snapshot(topic: Topic, store: Typestore, data: bytes) -> Snapshot:
    """Return one step's stored message. A state's rows have only the columns that it stored."""
    message: Any = store.deserialize_cdr(data, topic.type)
    kinds, count = columns_of(topic.type).kinds, len(message.uav)
    stored = {name: getattr(message, name) for name in kinds if hasattr(message, name)}
    for name in STAND_INS.keys() & stored.keys():
        stored[name] = stored[name] if len(stored[name]) else stored[STAND_INS[name]]
    optional = {*PLAN_OFFSETS.values(), *LEFT_OUT.get(topic.type, ())} & stored.keys()
    empty = {name for name in optional if count and not len(stored[name])}
    is_state = topic is topics.STATE
    names = [name for name in (stored if is_state else kinds) if name not in empty]
    rows = np.zeros(count, [(name, kinds[name]) for name in names])
    for name in stored.keys() - empty:
        rows[name] = np.reshape(stored[name], rows[name].shape)
    head = (message.finished, message.changes, message.lost_nodes) if is_state else ()
    return Snapshot(message.episode, message.step, with_plan(rows), *head)
