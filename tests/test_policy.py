"""What a learned policy sees, and how its weights fly."""

import math
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch

from support import box, fly, mission_of, source, tasks
from uav_core.clearance import wall_distance_m
from uav_core.fleet.perception import Perception
from uav_core.numeric.vectors import as_vec
from uav_core.plugins.loader import load_controller
from uav_core.plugins.weights import Weights
from uav_core.settings.learning import TrainingSettings
from uav_core.support.errors import InputError
from uav_residual_policy.actor import KIND, Actor
from uav_residual_policy.learning.networks import ActorNetwork, ObservationBatch
from uav_residual_policy.observation import layout
from uav_residual_policy.observation.layout import OWN, THREAT, FeatureSet
from uav_residual_policy.observation.observer import observe
from uav_sim.analysis.scores import score_episodes

EVERYONE = FeatureSet(always=True)


def seen_at(mission, step, features=EVERYONE, routes=None):
    """Fly the bare reference up to a step, and return the UAVs with what they then see."""
    kept = []

    def watch(world):
        if world.step == step:
            seen = Perception(world.fleet, world.fleet.airborne_rows())
            kept.extend([seen.uavs[seen.rows], observe(seen, features)])

    short = mission.but(settings=mission.settings.changed({"world.max_steps": step + 1}))
    fly(short, "reference", False, watch, routes)
    return kept


@pytest.fixture(scope="module")
def crowd():
    drawn = tasks("downtown", "dense-200", 1)
    return seen_at(drawn.mission, 40, routes=drawn.routes)


def random_actor(replaces_tracker=False):
    torch.manual_seed(0)
    network = ActorNetwork(TrainingSettings(neighbour_width=24, trunk_width=40), replaces_tracker)
    about = {"observation_version": layout.VERSION, **FeatureSet(always=replaces_tracker)._asdict()}
    return network, Weights(KIND, {n: t.numpy() for n, t in network.state_dict().items()}, about)


@pytest.mark.parametrize("replaces_tracker", [False, True])
def test_inference_equals_torch(crowd, replaces_tracker):
    seen, (network, weights) = crowd[1], random_actor(replaces_tracker)
    assert {0, 1, layout.MOST_THREATS} <= set(seen.counts)
    observed = {"own": seen.own, "threats": seen.threats, "count": seen.counts}
    expected = network(ObservationBatch.of(observed, torch.device("cpu")))[0].detach().numpy()
    assert Actor(weights).actions(seen) == pytest.approx(expected, abs=1e-5)


def test_rays_end_where_the_walls_are(crowd):
    (uavs, seen), space, hits = crowd, source("downtown").planner._space, 0
    onboard = source("downtown").planner.mission.settings
    hard_m, margin_m = onboard.separation.hard_m, onboard.shield.wall_margin_m
    for uav, own in zip(uavs, seen.own.view(OWN).ravel(), strict=True):
        course = math.atan2(*own["heading"][::-1])
        for bearing, nearness in zip(layout.RAY_BEARINGS_RAD, own["ray_nearness"], strict=True):
            way = (math.cos(course - bearing), math.sin(course - bearing), 0.0)
            # A ray also stops at a roof that lies within the shield's margin below it.
            wall_m = wall_distance_m(space, as_vec(uav["position_m"] - [0, 0, margin_m]), way, 55.0)
            if 0.2 < wall_m < math.inf:
                hits += 1
                assert hard_m / (nearness / 2 + 1 / 8) - hard_m == pytest.approx(wall_m, abs=0.11)
    assert hits > 200


def test_the_papers_features_of_a_head_on_pair(tmp_path):
    flights = [([0, 0, 30], [400, 0, 30]), ([400, 3, 30], [0, 3, 30])]
    uavs, seen = seen_at(mission_of(tmp_path, flights, vehicle={"max_jerk_mps3": 0}), 90)
    first, second = seen.threats.view(THREAT)[:, 0, 0]
    gap_m = uavs["position_m"][1, 0] - uavs["position_m"][0, 0]
    unit_s = math.sqrt(8 / 5)
    assert math.sinh(first["closing_speed"]) * 8 / unit_s == pytest.approx(40, abs=0.1)
    times_s = [unit_s * (2 / first[n] - 1) for n in ("approach_soonness", "conflict_soonness")]
    assert times_s == pytest.approx([gap_m / 40, (gap_m - math.sqrt(55)) / 40], abs=0.01)
    assert first["miss_direction"] == pytest.approx([0, -3 / math.sqrt(10), 0], abs=1e-4)
    assert (first["priority"], second["priority"]) == (1, -1)
    assert first["offset"] == pytest.approx(second["offset"])


def test_a_turned_scene_looks_the_same_and_the_senses_hide_their_features(tmp_path):
    def scene(turn, features=EVERYONE):
        flights = [([0, 0, 30], [400, 0, 30]), ([90, -80, 34], [90, 300, 34])]
        wall = box(20, 12, 60, 40, height_m=60)
        wall["polygon"] = [turn(corner) for corner in wall["polygon"]]
        mission = mission_of(
            tmp_path, [[turn(end) for end in ends] for ends in flights], obstacles=[wall]
        )
        return seen_at(mission, 40, features)[1]

    plain, turned = scene(lambda p: p), scene(lambda p: [-p[1], p[0], *p[2:]])
    inputs = slice(layout.OWN_INPUTS)
    assert turned.own[:, inputs] == pytest.approx(plain.own[:, inputs], abs=2e-3)
    assert turned.threats == pytest.approx(plain.threats, abs=2e-3)
    blind = scene(lambda p: p, FeatureSet(walls=False, claims=False))
    for seen, is_shown in ((plain, True), (blind, False)):
        assert seen.own.view(OWN)["ray_nearness"].any() == is_shown
        assert seen.threats.view(THREAT)["claim_slack"].any() == is_shown


def test_away_from_conflict_the_policy_is_the_reference_to_the_last_bit():
    drawn = tasks("astana", "single-20", 5)
    own, bare = (
        fly(drawn.mission, name, False, routes=drawn.routes) for name in ("td3", "reference")
    )
    assert (own.fleet.uavs["position_m"] == bare.fleet.uavs["position_m"]).all()


def test_the_residual_keeps_its_bound(tmp_path):
    flights = [([0, 0, 30], [400, 0, 30]), ([400, 0, 30], [0, 0, 30])]
    largest = []

    def watch(world):
        commands = world.fleet.commands
        largest.append(abs(commands["wanted_action"] - commands["reference_action"]).max())

    fly(mission_of(tmp_path, flights, residual={"bound": 0.1}), "td3", False, watch)
    assert max(largest) == pytest.approx(0.1)


def test_the_shipped_policy_loses_at_most_half_as_many_as_its_teacher():
    lost = dict.fromkeys(["teacher", "td3"], 0)
    for case, count in (("ring-32", 3), ("canyon", 10), ("dense-200", 1)):
        drawn = tasks("downtown", case, count)
        for name in lost:
            totals = fly(drawn.mission, name, False, routes=drawn.routes)
            lost[name] += score_episodes(totals, drawn.alone_steps)["uav_crashed"].mean()
    assert lost["td3"] < lost["teacher"] / 2


def with_tensor(weights, tensor):
    return replace(weights, tensors=weights.tensors | {"head.bias": tensor})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda w, path: None, "No such file"),
        (lambda w, path: torch.save({"a": 1}, path), "cannot be read as safetensors"),
        (lambda w, path: safetensors.numpy.save_file(w.tensors, path), "not a policy"),
        (lambda w, path: replace(w, kind="os:system").save(path), "no controller for weights"),
        (lambda w, path: replace(w, about={"observation_version": 7}).save(path), "version 7"),
        (lambda w, path: with_tensor(w, np.zeros(5, "f4")).save(path), "'head' does not fit"),
        (lambda w, path: with_tensor(w, np.full(4, np.nan, "f4")).save(path), "not finite"),
    ],
)
def test_weights_that_do_not_fit_get_a_clear_error(tmp_path, write, cause):
    write(random_actor()[1], tmp_path / "p.safetensors")
    with pytest.raises(InputError, match=f"p.safetensors: .*{cause}"):
        load_controller(str(tmp_path / "p.safetensors"))
