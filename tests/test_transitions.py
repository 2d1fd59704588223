"""From bags to transitions."""

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer

from support import fly, mission_of, tasks
from uav_core.messages import cdr, topics
from uav_core.messages.codec import decode_snapshot
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import Collector
from uav_sim.engine.recording import record
from uav_sim.training.experience import bag_transitions, find_bags, read_transitions

pytestmark = pytest.mark.slow

HEAD_ON = [([0, 0, 30], [400, 0, 30]), ([400, 0, 30], [0, 0, 30])]


def read(path, **changes):
    return np.concatenate(list(bag_transitions(path, Settings().changed(changes), FeatureSet())))


def rows_of(transitions):
    return {row.tobytes() for row in transitions}


@pytest.fixture(scope="module")
def canyon(tmp_path_factory):
    folder, drawn = tmp_path_factory.mktemp("canyon"), tasks("astana", "canyon", 2)
    record(drawn.mission.but(controller="teacher"), folder, 0)
    return folder


def recorded_again(source, target, storage, keep=lambda topic, data: True, compressed=False):
    """Copy a bag as `ros2 bag record` would have heard it: by the wall clock, with other topics."""
    writer, rng = Writer(target, version=8, storage_plugin=storage), np.random.default_rng(0)
    if compressed:
        writer.set_compression(CompressionMode.FILE, CompressionFormat.ZSTD)
    with Reader(source / "bag") as reader, writer:
        kinds = {c.topic: c.msgtype for c in reader.connections} | {"/clock": topics.CLOCK.type}
        copies = {
            t: writer.add_connection(t, k, typestore=cdr.typestore()) for t, k in kinds.items()
        }
        lags_ns = {topic: int(rng.integers(10**9)) for topic in kinds}
        heard = [
            (
                1_800_000_000 * 10**9 + number * 1000 + lags_ns[connection.topic],
                connection.topic,
                data,
            )
            for number, (connection, _, data) in enumerate(reader.messages())
            if keep(connection.topic, data)
        ]
        writer.write(copies["/clock"], min(heard)[0], cdr.encode(topics.CLOCK, clock=cdr.stamp(0)))
        for time_ns, topic, data in sorted(heard):
            writer.write(copies[topic], time_ns, data)
    return target


def test_a_bag_gives_the_transitions_of_the_live_flight(canyon):
    collectors = []

    def watch(world):
        collectors[:] = collectors or [Collector(world.fleet, FeatureSet())]
        collectors[0].add()

    fly(tasks("astana", "canyon", 2).mission, "teacher", watch=watch)
    live = collectors[0].finish()
    assert len(live) > 200
    assert rows_of(read(canyon)) == rows_of(live)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def test_another_recorders_bag_gives_the_same(canyon, tmp_path, storage, compressed):
    recorded_again(canyon, tmp_path / "rosbag2", storage, compressed=compressed)
    (found,) = find_bags([tmp_path, tmp_path / "rosbag2"])
    assert rows_of(read(found)) == rows_of(read(canyon))


@pytest.mark.parametrize("topic", [topics.STATE, topics.COMMAND])
@pytest.mark.parametrize("lost", [range(42, 43), range(45, 46), range(40, 50), range(30)])
def test_a_gap_never_becomes_a_transition(canyon, tmp_path, topic, lost):
    def keep(name, data):
        return name != topic.name or decode_snapshot(topic, data).step not in lost

    gapped = read(recorded_again(canyon, tmp_path / "b", StoragePlugin.MCAP, keep))
    whole = read(canyon)
    assert 100 < len(gapped) < len(whole)
    assert rows_of(gapped) < rows_of(whole)


def test_old_bags_serve_new_rewards(canyon):
    usual, strict = read(canyon), read(canyon, **{"reward.shield_rate": 50})
    assert (usual["observation"] == strict["observation"]).all()
    assert (strict["reward"] <= usual["reward"]).all()
    assert strict["reward"].sum() < 5 * usual["reward"].sum() < 0


def test_a_crash_ends_a_transition_and_a_time_out_does_not(tmp_path):
    for name, keys in (("crash", {}), ("timeout", {"world": {"max_steps": 100}})):
        (tmp_path / name).mkdir()
        record(mission_of(tmp_path, HEAD_ON, **keys).but(shield=False), tmp_path / name, 0)
    crashed, timed_out = read(tmp_path / "crash"), read(tmp_path / "timeout")
    last = crashed[crashed["discount"] == 0]
    assert len(last) == 2
    assert (last["reward"] < -9).all()
    assert timed_out["discount"] == pytest.approx(np.exp(-0.5 / 7))
    assert not crashed["successful"].any()
    with pytest.raises(InputError, match="none to clone"):
        read_transitions([tmp_path / "crash"], Settings(), FeatureSet())


def test_a_collision_with_an_intruder_is_a_crash_in_a_bag_too(tmp_path):
    plane = {"id": "plane", "waypoints": [[400, 0, 30], [-300, 0, 30]], "speed_mps": 15}
    mission = mission_of(tmp_path, HEAD_ON[:1], intruders=[plane])
    record(mission.but(shield=False, controller="reference"), tmp_path, 0)
    last = read(tmp_path)[-1]
    assert (last["discount"], last["reward"] < -9) == (0, True)


def test_failed_episodes_are_kept_for_the_critics(canyon, tmp_path):
    record(mission_of(tmp_path, HEAD_ON).but(shield=False), tmp_path, 0)
    both = read_transitions([canyon, tmp_path], Settings(), FeatureSet())
    assert (both["successful"] == 0).sum() == len(read(tmp_path)) > 0
