"""The suite's own messages, to and from the records that the stages use."""

import gzip
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from uav_core.arrays import Ints, Records
from uav_core.city.model import City
from uav_core.fleet.model import Fleet
from uav_core.messages import cdr, topics
from uav_core.messages.columns import LEFT_OUT, PLAN_OFFSETS, columns_of
from uav_core.messages.headers import (
    TICK_BYTES,
    StateHeader,
    Tick,
    read_count,
    read_state_header,
    read_tick,
    state_header,
    tick_header,
)
from uav_core.messages.packing import column_spans, packed, unpack, unpack_by_uav
from uav_core.messages.topics import Topic
from uav_core.mission.flights import Change
from uav_core.mission.model import FORMAT_VERSION, Mission, MissionSpec, upgraded_format
from uav_core.mission.routes import Code, Route, RouteKey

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
        """The episode and the step that the message belongs to."""
        return (self.episode, self.step)


def row_type(topic: Topic) -> np.dtype[Any]:
    """Return the type of a `Snapshot`'s rows."""
    return columns_of(topic.type).row_type


def _encode(
    topic: Topic, head: bytes, records: Records, rows: Ints, is_on_plan: bool = False
) -> bytes:
    return packed(head, columns_of(topic.type).in_record, records, rows, is_on_plan).tobytes()


def encode_state(fleet: Fleet, is_last: bool, lost_nodes: Sequence[str] = ()) -> bytes:
    """Serialise the fleet's state for /fleet/state. `is_last` marks the episode's end."""
    head = state_header(
        fleet.time_s, StateHeader(*fleet.tick, is_last, len(fleet.changes), lost_nodes)
    )
    is_on_plan = not fleet.mission.margins.kept_m
    return _encode(topics.STATE, head, fleet.uavs, fleet.listed_rows(), is_on_plan)


def encode_measured(fleet: Fleet, rows: Ints) -> bytes:
    """Serialise the measurements of these rows' outside vehicles for /fleet/measured."""
    return _encode(topics.MEASURED, tick_header(fleet.tick), fleet.uavs, rows)


def encode_commands(fleet: Fleet) -> bytes:
    """Serialise the airborne UAVs' commands for /fleet/command."""
    return _encode(topics.COMMAND, tick_header(fleet.tick), fleet.commands, fleet.airborne_rows())


def encode_conflicts(fleet: Fleet, conflicts: Records) -> bytes:
    """Serialise the CONFLICT records of the fleet's present step for /conflicts."""
    return _encode(topics.CONFLICTS, tick_header(fleet.tick), conflicts, np.arange(len(conflicts)))


def encode_references(fleet: Fleet, rows: Ints) -> list[bytes]:
    """Serialise the tracker's output for each row, as its own /<id>/reference message."""
    head, commands = tick_header(fleet.tick), fleet.commands
    return [_encode(topics.REFERENCE, head, commands, rows[n : n + 1]) for n in range(len(rows))]


def decode_into(topic: Topic, data: bytes, records: Records, place: int = TICK_BYTES) -> None:
    """Write the rows of a node's message, which begin at `place`, into the fleet's records."""
    _check(unpack_by_uav(data, place, columns_of(topic.type).in_record, records))


def decode_snapshot(topic: Topic, data: bytes) -> Snapshot:
    """Deserialise one step's message into a `Snapshot` with rows of its own."""
    data, columns = cdr.little_endian(topic, data), columns_of(topic.type)
    head, place = (
        read_state_header(data) if topic is topics.STATE else (read_tick(data), TICK_BYTES)
    )
    count = read_count(data, place) if columns.is_sequence else 1
    _check(count <= len(data))
    if count and topic.type in LEFT_OUT:
        sizes = column_spans(data, place, columns.in_row)[1]
        _check(len(sizes) > 0)
        if not sizes[columns.indices[LEFT_OUT[topic.type][0]]]:
            columns = columns_of(topic.type, is_brief=True)
    rows = np.empty(count, columns.row_type)
    _check(unpack(data, place, columns.in_row, rows))
    return Snapshot(*head[:2], with_plan(rows), *head[2:])


def column_views(topic: Topic, data: bytes, place: int, *names: str) -> dict[str, Records]:
    """Return a flat view of these columns of a message, or of all. They begin at `place`."""
    columns, views = columns_of(topic.type), {}
    spans = column_spans(data, place, columns.in_row)
    for name in names or columns.kinds:
        kind, index = columns.kinds[name].base, columns.indices[name]
        views[name] = np.frombuffer(
            data, kind, spans.item(1, index) // kind.itemsize, spans.item(0, index)
        )
    return views


def with_plan(rows: Records) -> Records:
    """Complete the rows of a brief state, whose plan is so far only its stand-in."""
    for name, offset in PLAN_OFFSETS.items():
        if offset in (rows.dtype.fields or ()):
            np.add(rows[name].T, rows[offset].T, rows[name].T, order="C")  # the long way is quicker
    return rows


def _check(is_sound: bool) -> None:
    if not is_sound:
        raise ValueError("a message is cut short, or its columns do not fit the fleet")


def encode_changes(episode: int, changes: Sequence[Change], first: int = 0) -> bytes:
    """Serialise an episode's changes, from the index `first` on, for /fleet/changes."""
    text = _CHANGES.dump_json(list(changes[first:])).decode()
    return cdr.encode(topics.CHANGES, episode=episode, first=first, json=text)


def merge_changes(data: bytes, known: dict[int, list[Change]]) -> None:
    """Add a message's changes to those known, by episode."""
    message = cdr.decode(topics.CHANGES, data)
    own, new = known.setdefault(message.episode, []), _CHANGES.validate_json(message.json)
    if message.first <= len(own):
        own += new[len(own) - message.first :]


def encode_mission(mission: Mission) -> bytes:
    """Serialise a mission for /mission: its spec as JSON, and its city as gzipped GeoJSON."""
    city = np.frombuffer(gzip.compress(mission.city.geojson, 6, mtime=0), np.uint8)
    spec = mission.spec.model_dump_json()
    return cdr.encode(
        topics.MISSION, format_version=FORMAT_VERSION, json=spec, city_geojson_gz=city
    )


@lru_cache(maxsize=1)  # the nodes of one process share one city
def decode_mission(data: bytes) -> Mission:
    """Deserialise a /mission message. Raise InputError if its format is unknown."""
    message = cdr.decode(topics.MISSION, data)
    upgraded_format(message.format_version)
    city = City.from_geojson(gzip.decompress(message.city_geojson_gz.tobytes()))
    return Mission(MissionSpec.model_validate_json(message.json), city)


def encode_routes(episode: int, routes: Mapping[RouteKey, Route]) -> bytes:
    """Serialise routes, which must all be this episode's, for /fleet/routes."""
    entries = [
        cdr.message(
            "uav_msgs/msg/Route",
            uav=uav,
            revision=revision,
            code=route.code,
            message=route.message,
            points_m=route.points_m.flatten(),
            times_s=route.times_s.flatten(),
        )
        for (_, uav, revision), route in routes.items()
    ]
    return cdr.encode(topics.ROUTES, episode=episode, routes=entries)


def decode_routes(data: bytes) -> dict[RouteKey, Route]:
    """Deserialise a /fleet/routes message to routes by episode, UAV and revision."""
    message = cdr.decode(topics.ROUTES, data)
    return {
        (message.episode, entry.uav, entry.revision): Route(
            Code(entry.code),
            entry.message,
            entry.points_m.reshape(-1, 3).copy(),
            entry.times_s.reshape(-1, 2).copy(),
        )
        for entry in message.routes
    }
