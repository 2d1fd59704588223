"""A bag reads the same however it was stored, split, compressed, copied or defined."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields

import numpy as np
import pytest
import zstandard
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support import ROOT, uav
from uav_core.bag.reader import Bag
from uav_core.messages import topics
from uav_core.support.errors import InputError
from uav_sim import api
from uav_sim.training.experience import find_bags

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/stored/0.1.0/run/bag"
MCAP, SQLITE = StoragePlugin.MCAP, StoragePlugin.SQLITE3


@pytest.fixture(scope="module")
def released():
    """The released bag's types, and its messages as (topic, type, bytes)."""
    store = get_typestore(Stores.EMPTY)
    with Reader(RELEASED) as reader:
        for connection in reader.connections:
            store.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))
        return store, [(c.topic, c.msgtype, bytes(data)) for c, _, data in reader.messages()]


def write(folder, store, messages, storage=MCAP, compression=None):
    """Write a bag, and return its data file."""
    writer, connections = Writer(folder, version=9, storage_plugin=storage), {}
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for time_ns, (topic, kind, data) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time_ns, data)
    return next(file for file in folder.iterdir() if file.name != "metadata.yaml")


def write_parts(folder, store, messages, count, repeated=(), **form):
    """Write a recording split into parts, with no metadata."""
    folder.mkdir(exist_ok=True)
    for part, chosen in enumerate(np.array_split(range(len(messages)), count)):
        own = [*(repeated if part else ()), *(messages[index] for index in chosen)]
        file = write(folder / f"flight_{part}", store, own, **form)
        file.rename(folder / file.name)
        shutil.rmtree(file.parent)
    return folder


def check_is_whole(path):
    (flown,), (original,) = api.read_bag(path), api.read_bag(RELEASED)
    assert flown.result == original.result
    assert not flown.result["cut_short"]
    assert flown.samples.tobytes() == original.samples.tobytes()


@pytest.mark.parametrize("parts", [1, 12])
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_data_files_without_metadata_are_one_bag(tmp_path, released, storage, compression, parts):
    folder = write_parts(
        tmp_path / "flight", *released, parts, storage=storage, compression=compression
    ).rename(tmp_path / "run #1? 100%25")
    assert find_bags([tmp_path]) == [folder]
    check_is_whole(folder)


def test_any_part_names_its_whole_recording(tmp_path, released):
    write_parts(tmp_path, *released, 3, repeated=released[1][:1])
    (tmp_path / "flight_3.mcap").touch()
    (tmp_path / "._flight_0.mcap").write_bytes(b"\0\5\26\7")
    assert find_bags(sorted(tmp_path.glob("flight*"))) == [tmp_path / "flight_0.mcap"]
    check_is_whole(tmp_path / "flight_1.mcap")


def test_numbered_runs_in_one_folder_stay_apart(tmp_path):
    files = [tmp_path / f"run_{number}.mcap" for number in (1, 2, 10)]
    for file in files:
        shutil.copy(RELEASED / "bag.mcap", file)
    assert find_bags([tmp_path]) == files
    check_is_whole(files[1])
    with pytest.raises(InputError, match=r"holds 3 bags \(run_1.mcap, run_2.mcap, run_10.mcap\)"):
        Bag(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace("storage_identifier: mcap", "storage_identifier: ''"),
        lambda text: text[:300] + ": [",
        lambda text: "",
    ],
)
def test_metadata_that_is_incomplete_changes_nothing(tmp_path, damage):
    metadata = shutil.copytree(RELEASED, tmp_path / "bag") / "metadata.yaml"
    assert damage(metadata.read_text()) != metadata.read_text()
    metadata.write_text(damage(metadata.read_text()))
    check_is_whole(tmp_path)


def test_a_file_compressed_by_hand_is_still_the_one_listed(tmp_path):
    file = shutil.copytree(RELEASED, tmp_path / "bag") / "bag.mcap"
    file.with_suffix(".mcap.zstd").write_bytes(zstandard.compress(file.read_bytes()))
    check_is_whole(tmp_path)
    file.unlink()
    check_is_whole(tmp_path)


def test_a_missing_part_is_never_passed_over_in_silence(tmp_path, released):
    folder = write_parts(tmp_path / "parts", *released, 12)
    (folder / "flight_10.mcap").unlink()
    assert api.read_bag(folder)[0].result["cut_short"]
    shutil.copy(RELEASED / "metadata.yaml", folder)
    with pytest.raises(InputError, match=r"lists bag.mcap, which it lacks"):
        Bag(folder)


def test_a_killed_sqlite_recorders_journal_is_read(tmp_path, released):
    file = write(tmp_path / "live", *released, storage=SQLITE)
    with closing(sqlite3.connect(file)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 400").fetchall()
        with database:
            database.execute("DELETE FROM messages WHERE id > 400")
        database.execute("PRAGMA journal_mode = WAL")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        shutil.copytree(file.parent, tmp_path / "killed")
    check_is_whole(tmp_path / "killed")


def test_a_bag_without_definitions_is_read_by_its_format(tmp_path, released):
    with closing(sqlite3.connect(write(tmp_path / "bag", *released, storage=SQLITE))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    check_is_whole(tmp_path)


def redefined(released, dropped):
    """Return the bag as another release would define it: some fields less, and one more."""
    old, messages = released
    new, added = get_typestore(Stores.EMPTY), ("retired", (Nodetype.BASE, ("float64", 0)))
    own = [name for name in old.fielddefs if name.startswith("uav_msgs") and name[-6:] != "/Route"]
    definitions = dict(old.fielddefs)
    for name in own:
        kept = [field for field in definitions[name][1] if field[0] not in dropped]
        definitions[name] = ([], [added, *reversed(kept)])
    new.register(definitions)

    def converted(kind, data):
        message = old.deserialize_cdr(data, kind)
        names = [field.name for field in fields(new.types[kind]) if field.name[0] != "_"]
        values = {name: getattr(message, name, 7.0) for name in names}
        return bytes(new.serialize_cdr(new.types[kind](**values), kind))

    return new, [(t, k, converted(k, d) if k in own else d) for t, k, d in messages]


@pytest.mark.parametrize("storage", [MCAP, SQLITE])
def test_messages_are_read_by_the_bags_own_definitions(tmp_path, released, storage):
    write(tmp_path / "bag", *redefined(released, {"alarm", "in_s", "stall_steps"}), storage=storage)
    check_is_whole(tmp_path)
    state, command, _ = next(Bag(tmp_path).steps())
    assert "alarm" not in state.rows.dtype.names  # so the fleet keeps what its mission says
    assert not command.rows["stall_steps"].any()


def test_a_topic_of_another_type_is_refused(tmp_path, released):
    store, messages = released
    other = (topics.STATE.name, topics.CONFLICTS.type, b"\0\1\0\0")
    write(tmp_path / "bag", store, [*messages[:2], other])
    with pytest.raises(InputError, match="its /fleet/state is of type uav_msgs/msg/Conflicts"):
        list(Bag(tmp_path).steps())


def test_a_report_keeps_the_bag_and_nothing_that_lay_beside_it(tmp_path, released):
    folder = write_parts(tmp_path / "flight", *released, 3)
    (folder / "notes.txt").write_text("private")
    for number, given in enumerate([folder, folder / "flight_1.mcap"]):
        out = tmp_path / f"report{number}"
        assert uav("report", given, "--out", out).returncode == 0
        assert {file.suffix for file in (out / "bag").iterdir()} == {".mcap"}
        check_is_whole(out)


def test_a_bag_of_a_later_format_is_refused(tmp_path, released):
    store, ((topic, kind, data), *rest) = released
    mission = store.deserialize_cdr(data, kind)
    mission.format_version = 99
    write(tmp_path / "bag", store, [(topic, kind, store.serialize_cdr(mission, kind)), *rest])
    with pytest.raises(InputError, match="format 99, and this release reads 2 to 3"):
        Bag(tmp_path)
