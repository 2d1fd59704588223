"""The suite's own messages, to and from the records that the stages use."""

import gzip
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from uav_core import cdr, topics
from uav_core.arrays import Ints, Records
from uav_core.city.model import City
from uav_core.errors import InputError
from uav_core.fleet import Fleet
from uav_core.mission import Change, Mission, MissionSpec
from uav_core.routes import Code, Route, RouteKey
from uav_core.state import COMMAND, CONFLICT, UAV
from uav_core.topics import Topic

FORMAT_VERSION = 2

Tick = tuple[int, int]  # episode and step

_RECORDS = {
    topics.STATE: UAV,
    topics.COMMAND: COMMAND,
    topics.REFERENCE: COMMAND,
    topics.CONFLICTS: CONFLICT,
    topics.MEASURED: UAV,
}
_PLANNED = {"planned_m": "position_m", "planned_mps": "velocity_mps"}
_CHANGES = TypeAdapter(list[Change])


class Snapshot(NamedTuple):
    """One step's message on a fleet-wide topic."""

    episode: int
    step: int
    rows: Records  # with the fields that the message carries
    is_last: bool = False
    changes: int = 0
    lost_nodes: Sequence[str] = ()

    @property
    def tick(self) -> Tick:
        return (self.episode, self.step)


@cache
def _row_type(topic: Topic) -> np.dtype[Any]:
    """Return the fields that a message and its record share, other than the episode and step."""
    record = _RECORDS[topic]
    names = [name for name in cdr.field_names(topic.type) if name in (record.names or ())]
    return np.dtype([(name, record[name]) for name in names if name not in ("episode", "step")])


def _encode(topic: Topic, fleet: Fleet, rows: Records, **fields: Any) -> bytes:
    columns = {name: rows[name].flatten() for name in _row_type(topic).names or ()}
    episode, step = fleet.tick
    return cdr.encode(topic, episode=episode, step=step, **(columns | fields))


def encode_state(fleet: Fleet, is_last: bool, lost_nodes: Sequence[str] = ()) -> bytes:
    return _encode(
        topics.STATE,
        fleet,
        fleet.uavs[fleet.listed_rows()],
        header=cdr.header(fleet.time_s),
        finished=is_last,
        changes=len(fleet.changes),
        lost_nodes=list(lost_nodes),
        **({} if fleet.mission.margins.error_m else dict.fromkeys(_PLANNED, np.empty(0))),
    )


def encode_measured(fleet: Fleet, rows: Ints) -> bytes:
    return _encode(topics.MEASURED, fleet, fleet.uavs[rows])


def encode_commands(fleet: Fleet) -> bytes:
    return _encode(topics.COMMAND, fleet, fleet.commands[fleet.airborne_rows()])


def encode_conflicts(fleet: Fleet, conflicts: Records) -> bytes:
    return _encode(topics.CONFLICTS, fleet, conflicts)


def encode_reference(fleet: Fleet, row: int) -> bytes:
    command, (episode, step) = fleet.commands[row], fleet.tick
    fields = {name: command[name] for name in _row_type(topics.REFERENCE).names or ()}
    return cdr.encode(topics.REFERENCE, episode=episode, step=step, **fields)


def decode_snapshot(topic: Topic, data: bytes) -> Snapshot:
    """Read one step's message."""
    message, row_type = cdr.decode(topic, data), _row_type(topic)
    rows = np.empty(np.size(message.uav), row_type)
    for name in row_type.names or ():
        value = getattr(message, name)
        if name in _PLANNED and not len(value):
            value = getattr(message, _PLANNED[name])
        rows[name] = value.reshape(-1, 3) if row_type[name].shape else value
    if topic is not topics.STATE:
        return Snapshot(message.episode, message.step, rows)
    more = (message.finished, message.changes, message.lost_nodes)
    return Snapshot(message.episode, message.step, rows, *more)


def encode_changes(episode: int, changes: Sequence[Change], first: int = 0) -> bytes:
    text = _CHANGES.dump_json(list(changes[first:])).decode()
    return cdr.encode(topics.CHANGES, episode=episode, first=first, json=text)


def merge_changes(data: bytes, known: dict[int, list[Change]]) -> None:
    """Add a message's changes to those known, by episode."""
    message = cdr.decode(topics.CHANGES, data)
    own, new = known.setdefault(message.episode, []), _CHANGES.validate_json(message.json)
    if message.first <= len(own):
        own += new[len(own) - message.first :]


def decode_tick(topic: Topic, data: bytes) -> Tick:
    message = cdr.decode(topic, data)
    return (message.episode, message.step)


def encode_mission(mission: Mission) -> bytes:
    city = np.frombuffer(gzip.compress(mission.city.geojson, 6, mtime=0), np.uint8)
    spec = mission.spec.model_dump_json()
    return cdr.encode(
        topics.MISSION, format_version=FORMAT_VERSION, json=spec, city_geojson_gz=city
    )


@lru_cache(maxsize=1)  # the nodes of one process share one city
def decode_mission(data: bytes) -> Mission:
    message = cdr.decode(topics.MISSION, data)
    if message.format_version != FORMAT_VERSION:
        raise InputError(
            f"it has format {message.format_version}, and this release reads {FORMAT_VERSION}"
        )
    city = City.from_geojson(gzip.decompress(message.city_geojson_gz.tobytes()))
    return Mission(MissionSpec.model_validate_json(message.json), city)


def encode_routes(episode: int, routes: Mapping[RouteKey, Route]) -> bytes:
    """Write routes, which must all be this episode's."""
    entries = [
        cdr.message(
            "uav_msgs/msg/Route",
            uav=uav,
            revision=revision,
            code=route.code,
            message=route.message,
            points_m=route.points_m.flatten(),
        )
        for (_, uav, revision), route in routes.items()
    ]
    return cdr.encode(topics.ROUTES, episode=episode, routes=entries)


def decode_routes(data: bytes) -> dict[RouteKey, Route]:
    message = cdr.decode(topics.ROUTES, data)
    return {
        (message.episode, entry.uav, entry.revision): Route(
            Code(entry.code), entry.message, entry.points_m.reshape(-1, 3).copy()
        )
        for entry in message.routes
    }
