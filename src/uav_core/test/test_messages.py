import numpy as np
import pytest

from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.fleet.model import Fleet
from uav_core.messages import cdr, codec, topics
from uav_core.messages.columns import PLAN_OFFSETS
from uav_core.messages.headers import TICK_BYTES, clock_message, tick_header
from uav_core.messages.packing import copy_fields
from uav_core.mission.flights import Episode, Flight, Place
from uav_core.mission.model import empty_mission
from uav_core.settings import Settings
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import (
    COMMAND,
    CONFLICT,
    NEVER,
    TRACKER_MEMORY,
    UAV,
    Alarm,
    ConflictKind,
    Fault,
    Hold,
    ShieldReason,
    copy_tracker_memory,
)


@pytest.mark.parametrize(
    ("topic", "enum"),
    [
        (topics.STATE, Phase),
        (topics.STATE, Hold),
        (topics.STATE, Alarm),
        (topics.STATE, Fault),
        (topics.COMMAND, ShieldReason),
        (topics.CONFLICTS, ConflictKind),
    ],
)
def test_constants_are_those_of_the_message_files(topic, enum):
    prefix, constants = (
        f"{enum.__name__.removeprefix('Conflict').removesuffix('Reason').upper()}_",
        cdr.typestore().fielddefs[topic.type][0],
    )
    declared = {name: value for name, _, value in constants if name.startswith(prefix)}
    assert declared == {prefix + member.name: member.value for member in enum}


@pytest.mark.parametrize(
    ("topic", "record", "others"),
    [
        (
            topics.STATE,
            UAV,
            {"header", "finished", "changes", "lost_nodes", *PLAN_OFFSETS.values()},
        ),
        (topics.MEASURED, UAV, set()),
        (topics.COMMAND, COMMAND, set()),
        (topics.REFERENCE, COMMAND, set()),
        (topics.CONFLICTS, CONFLICT, set()),
    ],
)
def test_each_field_of_a_message_is_a_column_of_its_record(topic, record, others):
    declared = {}
    for name, (node, details) in cdr.typestore().fielddefs[topic.type][1]:
        if name not in {"episode", "step", *others}:
            declared[name] = details[0] if node.name == "BASE" else details[0][1][0]
    assert declared == {name: record[name].base.name for name in declared}
    assert list(declared) == list(codec.row_type(topic).names)


@pytest.mark.parametrize(
    ("topic", "record"), [(topics.COMMAND, COMMAND), (topics.CONFLICTS, CONFLICT)]
)
def test_commands_and_conflicts_are_sent_whole(topic, record):
    assert set(codec.row_type(topic).names) == set(record.names)


def test_the_trackers_memory_makes_the_whole_round_trip():
    fleet, memory = random_fleet(1, 0), [field[0] for field in TRACKER_MEMORY]
    copy_tracker_memory(fleet.commands[0], fleet.uavs[0])
    assert fleet.uavs[memory][0] == fleet.commands[memory][0]
    for topic in (topics.STATE, topics.REFERENCE, topics.COMMAND):
        assert set(memory) <= set(codec.row_type(topic).names)


def random_fleet(count, seed, **changes):
    flight = Flight(
        id="", start=Place(point_m=(0, 0, 20)), goal=Place(point_m=(9, 0, 20)), max_speed_mps=9
    )
    mission = empty_mission(City.open_air(Frame(0, 0)), Settings().changed(changes))
    fleet, rng = (
        Fleet(mission, [Episode(number=7, flights=(flight,) * 6)]),
        np.random.default_rng(seed),
    )
    for records in (fleet.uavs, fleet.commands):
        for name in set(records.dtype.names) - {"uav"}:
            records[name] = rng.uniform(1, 200, records[name].shape)
    fleet.uavs["route_due_step"], fleet.uavs["ended_step"] = NEVER, NEVER
    fleet.uavs["is_hovering"] = False
    fleet.uavs["phase"] = np.where(rng.permutation(6) < count, Phase.CRUISING, Phase.SCHEDULED)
    return fleet


@pytest.mark.parametrize("count", [0, 1, 2, 5])
@pytest.mark.parametrize("lost", [[], ["policy", "trackers_3", "é"]])
@pytest.mark.parametrize("error_m", [0, 1])
def test_packed_messages_are_those_that_rosbags_reads_and_writes(count, lost, error_m):
    changes = {"disturbance.position_error_m": error_m, "vehicle.max_jerk_mps3": 0}
    fleet = random_fleet(count, count, **changes)
    rows = fleet.airborne_rows()
    conflicts = np.ones(count, CONFLICT)
    messages = [
        (topics.STATE, codec.encode_state(fleet, True, lost), fleet.uavs[rows]),
        (topics.COMMAND, codec.encode_commands(fleet), fleet.commands[rows]),
        (topics.MEASURED, codec.encode_measured(fleet, rows), fleet.uavs[rows]),
        (topics.CONFLICTS, codec.encode_conflicts(fleet, conflicts), conflicts),
    ]
    for row, data in zip(rows, codec.encode_references(fleet, rows), strict=True):
        messages.append((topics.REFERENCE, data, fleet.commands[[row]]))
    for topic, data, records in messages:
        message, snapshot = cdr.decode(topic, data), codec.decode_snapshot(topic, data)
        assert cdr.typestore().serialize_cdr(message, topic.type, little_endian=True) == data
        assert (message.episode, message.step) == snapshot.tick == fleet.tick
        for name in snapshot.rows.dtype.names:
            if name.startswith("planned") and not error_m:
                stand_in = "position_m" if name == "planned_m" else "velocity_mps"
                assert not len(getattr(message, name))
                assert np.array_equal(snapshot.rows[name], records[stand_in])
            else:
                assert np.array_equal(np.ravel(getattr(message, name)), records[name].ravel())
                assert np.array_equal(snapshot.rows[name], records[name])
        swapped = bytes(cdr.typestore().serialize_cdr(message, topic.type, little_endian=False))
        assert np.array_equal(codec.decode_snapshot(topic, swapped).rows, snapshot.rows)
    state = cdr.decode(topics.STATE, messages[0][1])
    assert (state.finished, state.lost_nodes, state.header) == (
        True,
        lost,
        cdr.header(fleet.time_s),
    )
    assert cdr.decode(topics.CLOCK, clock_message(1.5)).clock == cdr.stamp(1.5)
    assert tick_header((3, -1)) == cdr.encode(topics.RECORDED, episode=3, step=-1)


def test_a_damaged_message_is_refused_and_never_read_or_written_past_an_end():
    fleet = random_fleet(6, 0)
    data = codec.encode_commands(fleet)
    for size in range(TICK_BYTES, len(data), 7):
        with pytest.raises(ValueError, match="cut short"):
            codec.decode_into(topics.COMMAND, data[:size], fleet.commands)
    with pytest.raises(ValueError, match="do not fit"):
        codec.decode_into(topics.COMMAND, data, fleet.commands[:5])
    with pytest.raises(IndexError, match="does not have"):
        copy_fields(codec.decode_snapshot(topics.COMMAND, data).rows, fleet.commands[:5])
    with pytest.raises(ValueError, match="cut short"):
        codec.decode_snapshot(
            topics.COMMAND, data[:TICK_BYTES] + b"\xff" * 4 + data[TICK_BYTES + 4 :]
        )
