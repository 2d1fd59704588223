"""ROS messages to and from bytes, with no ROS: the .msg files are registered with rosbags.

Nodes publish and receive these same bytes, so both engines and every bag share one encoding.
"""

from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uav_core.city.frame import FRAME_ID
from uav_core.messages.topics import Topic

LITTLE_ENDIAN = b"\0\1\0\0"  # the header of such a CDR message


@cache
def typestore() -> Typestore:
    """Return the rosbags type store, with ROS 2 Jazzy's message types and the suite's own."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types: dict[str, Any] = {}
    for file in (Path(__file__).parent / "msg").glob("*.msg"):
        types |= get_types_from_msg(file.read_text(encoding="utf-8"), f"uav_msgs/msg/{file.stem}")
    store.register(types)
    return store


def message(type_name: str, /, **fields: Any) -> Any:
    """Make a message object of a type such as `std_msgs/msg/Header` from its fields."""
    return typestore().types[type_name](**fields)


def encode(topic: Topic, /, **fields: Any) -> bytes:
    """Serialise a message of the topic's type, given by its fields, to CDR bytes."""
    return bytes(typestore().serialize_cdr(message(topic.type, **fields), topic.type))


def decode(topic: Topic, data: bytes) -> Any:
    """Deserialise CDR bytes to a message object of the topic's type."""
    return typestore().deserialize_cdr(data, topic.type)


def little_endian(topic: Topic, data: bytes) -> bytes:
    """Return a message in the byte order that we write."""
    if data[1] == 1:
        return data
    return bytes(typestore().serialize_cdr(decode(topic, data), topic.type, little_endian=True))


def nanoseconds(time_s: float) -> int:
    """Convert seconds to whole nanoseconds."""
    return round(time_s * 1e9)


def seconds_and_rest(time_s: float) -> tuple[int, int]:
    """Split a time into whole seconds and nanoseconds. A negative time counts as 0."""
    return divmod(nanoseconds(max(time_s, 0.0)), 10**9)


def stamp(time_s: float) -> Any:
    """Return a `builtin_interfaces/Time` for a time in seconds."""
    seconds, rest = seconds_and_rest(time_s)
    return message("builtin_interfaces/msg/Time", sec=seconds, nanosec=rest)


def header(time_s: float) -> Any:
    """Return a `std_msgs/Header` in the map frame, stamped with a time in seconds."""
    return message("std_msgs/msg/Header", stamp=stamp(time_s), frame_id=FRAME_ID)
