"""A large fleet's bag: what stays exact in it, and that every reader still gets what it needs."""

import json
import math
import tempfile
from itertools import islice

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from support import mission_of, needs_ros, tasks, uav, write_scenario
from uav_core.bag import chunks, sharing
from uav_core.bag.migration import migrated_snapshot
from uav_core.bag.reader import Bag
from uav_core.bag.storage import StorageFile
from uav_core.messages import cdr, topics
from uav_core.messages.codec import decode_snapshot
from uav_core.settings import Settings
from uav_residual_policy.observation.layout import FeatureSet
from uav_sim import api
from uav_sim.engine.recording import record
from uav_sim.live.feed import Feed
from uav_sim.live.following import Follower
from uav_sim.training.experience import bag_transitions

pytestmark = pytest.mark.slow

STEPS = [topics.STATE, topics.COMMAND]
BRIEF = {"world.full_bag_flights": 0}


def crossings(count):
    """Pairs that meet, far enough from each other to be unalike."""
    ends = []
    for number in range(count):
        x, y = 400 * (number // 2), 150 * math.cos(number)
        ends.append(([x - 150 * (-1) ** number, y, 40], [x + 150 * (-1) ** number, -y, 50]))
    return ends


def messages_of(folder):
    return [(t, data) for t, _, data in StorageFile(folder / "bag/bag.mcap").messages(STEPS)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brief")
    scenario = write_scenario(folder, crossings(70))
    brief = api.fly(scenario, out=folder / "brief")
    full = api.fly(scenario, settings={"world.full_bag_flights": 70}, out=folder / "full")
    return folder, brief, full


def test_it_is_under_half_the_size_with_the_same_motion_actions_and_results(runs):
    folder, brief, full = runs
    sizes = [(folder / name / "bag/bag.mcap").stat().st_size for name in ("brief", "full")]
    assert sizes[0] < sizes[1] / 2
    assert brief.samples.tobytes() == full.samples.tobytes()
    assert (brief.samples["wanted_action"] != brief.samples["reference_action"]).any()
    assert brief.result == full.result
    for name in ("trajectories.csv", "flights.csv", "routes.geojson"):
        assert (folder / "brief" / name).read_bytes() == (folder / "full" / name).read_bytes()


def test_the_plan_comes_back_within_its_rounding(runs):
    for brief, full in zip(*(Bag(runs[0] / n).steps() for n in ("brief", "full")), strict=True):
        assert (brief.is_brief, full.is_brief) == (bool(full.command), False)
        for name in ("planned_m", "planned_mps"):
            assert np.abs(brief.state.rows[name] - full.state.rows[name]).max() < 0.0157


def test_other_readers_decode_it_by_its_own_definitions(runs):
    with (runs[0] / "brief/bag/bag.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        found = reader.iter_decoded_messages([own.name for own in STEPS])
        state, command = (message for *_, message in islice(found, 100, 102))
    samples = runs[2].samples[runs[2].samples["time_s"] == 5]
    assert state.position_m == samples["position_m"].ravel().tolist()
    assert state.velocity_mps == samples["velocity_mps"].ravel().tolist()
    for name in ("reference_action", "wanted_action", "executed_action"):
        assert getattr(command, name) == samples[name].ravel().tolist()


def test_a_later_release_reads_it_as_this_one_does(runs):
    for topic, data in messages_of(runs[0] / "brief")[::51]:
        assert cdr.typestore().serialize_cdr(cdr.decode(topic, data), topic.type) == data
        ours, later = decode_snapshot(topic, data), migrated_snapshot(topic, cdr.typestore(), data)
        assert (ours.rows.dtype, ours.rows.tobytes()) == (later.rows.dtype, later.rows.tobytes())


def test_the_live_view_follows_it(runs):
    with tempfile.TemporaryFile() as scratch:
        Follower(runs[0] / "brief", feed := Feed(scratch)).run()
        parts = json.loads(feed.parts_from(0))["parts"]
    endings = [own for part in parts for own in part["endings"]]
    assert {row: time_s for row, time_s, _ in endings} == {
        row: flight["ended_s"] for row, flight in enumerate(runs[2].result["flights"])
    }


def test_training_gets_nearly_the_transitions_of_a_full_bag(tmp_path):
    mission, read = tasks("astana", "canyon", 2).mission.but(controller="teacher"), []
    for name, changes in (("brief", BRIEF), ("full", {})):
        (tmp_path / name).mkdir()
        record(mission.but(settings=mission.settings.changed(changes)), tmp_path / name, 0)
        read.append(np.concatenate([*bag_transitions(tmp_path / name, Settings(), FeatureSet())]))
    brief, full = read
    assert len(brief) == pytest.approx(len(full), rel=0.02)
    by_action = {own["action"].tobytes(): own for own in full}
    alike = np.array([by_action.get(own["action"].tobytes(), own) for own in brief])
    assert (alike["reward"] != brief["reward"]).mean() > 0.5  # so they were found
    errors = np.abs(alike["observation"]["own"] - brief["observation"]["own"])
    assert np.median(errors.max(axis=1)) < 0.02
    assert np.abs(alike["reward"] - brief["reward"]).mean() < 0.02 * full["reward"].std()


def test_an_evaluation_scores_its_bags_as_it_scores_live_flights(tmp_path):
    scenario = write_scenario(tmp_path, crossings(4), world={"full_bag_flights": 0})
    tables = []
    for name, more in (("live", []), ("bags", ["--record"])):
        done = uav("evaluate", scenario, "--episodes", 1, "--out", tmp_path / name, *more)
        assert done.returncode == 0, done.stderr
        tables.append((tmp_path / name / "episodes.csv").read_text())
    assert tables[0] == tables[1]


@needs_ros
def test_both_engines_record_the_same_steps(tmp_path):
    scenario = write_scenario(tmp_path, crossings(2), world={"full_bag_flights": 0})
    for engine in ("ros", "direct"):
        assert uav("run", scenario, "--engine", engine, "--out", tmp_path / engine).returncode == 0
    assert messages_of(tmp_path / "ros") == messages_of(tmp_path / "direct")


@pytest.fixture
def small_threaded_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_CHUNK_BYTES", 10_000)
    monkeypatch.setattr(chunks, "_LEAST_THREADED_BYTES", 0)


@pytest.mark.usefixtures("small_threaded_chunks")
def test_chunks_that_a_thread_saves_stay_readable_when_the_file_is_cut(tmp_path):
    closing = [{"at_s": 3, "close": {"name": "fire", "center": [40, -40], "radius_m": 20}}]
    mission = mission_of(tmp_path, crossings(2), changes=closing, world={"full_bag_flights": 0})
    record(mission, tmp_path, 0)
    whole, counts = (tmp_path / "bag/bag.mcap").read_bytes(), []
    for size in range(len(whole) // 3, len(whole), len(whole) // 7):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        steps = [step.state.step for step in Bag(tmp_path / "cut.mcap").steps()]
        assert steps == list(range(len(steps)))
        counts.append(len(steps))
    assert 0 < counts[0] < counts[2] <= counts[-1]
    (flown,) = api.read_bag(tmp_path)
    assert flown.result["all_success"]
    assert flown.result["flights"][0]["new_routes"]


@pytest.mark.usefixtures("small_threaded_chunks")
def test_a_full_disk_that_the_thread_meets_is_raised_and_named(tmp_path):
    writer = chunks.TopicWriter(tmp_path / "bag")
    writer._writer.storage.bio = open("/dev/full", "wb", buffering=0)  # noqa: PTH123, SIM115
    writer.write(topics.STATE, bytes(100), 0.0)
    with pytest.raises(OSError, match=r"No space.*bag\.mcap"):
        writer.close()


@pytest.mark.parametrize(("order", "passes"), [("ab" * 500, 1), ("a" * 500 + "b" * 500, 2)])
def test_topics_share_one_pass_unless_one_lags_far(order, passes):
    asked = []

    def read(wanted):
        asked.append(wanted)
        return ((topic, place) for place, topic in enumerate(order) if topic in wanted)

    pairs = list(zip(*sharing.side_by_side(read, "ab"), strict=True))
    places = ([n for n, own in enumerate(order) if own == topic] for topic in "ab")
    assert (pairs, len(asked)) == (list(zip(*places, strict=True)), passes)
