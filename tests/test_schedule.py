"""Scheduled flights in the arena, and their seven learners."""

import copy
import math
from itertools import pairwise

import numpy as np
import pytest
import shapely
import torch

from support import ROOT, box, fly, mission_of, outcomes, result_of, uav
from uav_core.fleet.perception import Perception
from uav_core.plugins.loader import shipped_weights
from uav_core.plugins.weights import read_weights
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_marl.actor import KIND
from uav_marl.algorithms import RECIPES
from uav_marl.barrier import barrier_m, filtered
from uav_marl.experience import Explorer
from uav_marl.sensing.observer import observe
from uav_marl.sensing.poses import Senses
from uav_marl.sensing.walls import WALL_WIDTH, free_way_m
from uav_sim import api
from uav_sim.analysis.scores import score_episodes
from uav_sim.cli import build_parser
from uav_sim.suites.choosing import choose
from uav_sim.suites.tasks import TaskSource
from uav_sim.training.marl import MarlRun
from uav_sim.training.plan import new_plan

pytestmark = pytest.mark.slow

ARENA = ROOT / "examples/arena.yaml"
TINY = [
    "validation_arenas=4",
    "round_episodes=3",
    "extra_discs=0",
    "trunk_width=32",
    "neighbour_width=8",
    "batch=16",
    "round_updates=20",
    "actor_rate=0.003",
    "critic_rate=0.005",
    "ppo_rate=0.003",
    "ppo_rounds=3",
    "ppo_epochs=2",
    "replay=3000",
]


def arenas(case, count):
    base, (chosen,) = choose("schedule", None, [case], Overrides())
    return list(TaskSource(base, 0, "validation").batches(chosen, range(count)))


def tiny_run(algorithm, *more):
    words = ["train", algorithm, *(f"--set=marl.{setting}" for setting in (*TINY, *more))]
    return MarlRun(new_plan(build_parser().parse_args(words)))


def test_each_episode_has_its_own_discs_and_a_timetable_of_long_trips():
    drawn = arenas("10", 5)
    assert len({tasks.mission.city.geojson for tasks in drawn}) == 5
    for tasks in drawn:
        radii_m = np.sqrt(shapely.area(tasks.mission.city.outlines_m) / math.pi)
        flights = tasks.mission.spec.episodes[0].flights
        assert (len(radii_m), radii_m.min() > 3, radii_m.max() < 7.1) == (6, True, True)
        assert [flight.depart_s for flight in flights] == list(range(0, 20, 2))
        assert min(math.dist(f.start.point_m, f.goal.point_m) for f in flights) > 60


@pytest.mark.parametrize("count", [20, 40])
def test_a_larger_fleet_leaves_within_20_s_and_each_has_60_s(count):
    class Hovering:
        def act(self, batch):
            return np.zeros((len(batch), 3))

    (drawn,) = arenas(str(count), 1)
    uavs = fly(drawn.mission, Hovering(), False, routes=drawn.routes).fleet.uavs
    assert (len(uavs), uavs["departed_step"].max() < 40) == (count, True)
    assert set(uavs["ended_step"] - uavs["departed_step"]) == {120}


def test_only_an_arrival_by_its_deadline_is_in_time(tmp_path):
    deadlines = [{"arrive_by": 60}, {"arrive_by": 5}, {}, {"arrive_by": 60, "max_speed_mps": 1}]
    flights = [([0, 50 * n, 30], [300, 50 * n, 30], own) for n, own in enumerate(deadlines)]
    scores = score_episodes(fly(mission_of(tmp_path, flights)), np.ones(4))
    assert scores["in_time"] == pytest.approx([1 / 3])


def test_the_paper_preset_has_one_layout_of_discs():
    base, (case,) = choose("schedule", None, ["5"], Overrides(), "paper")
    drawn = list(TaskSource(base, 0, "test").batches(case, range(3)))
    assert len({tasks.mission.city.geojson for tasks in drawn}) == 1
    assert len({tasks.mission.spec.episodes[0].flights[0].start for tasks in drawn}) == 3


@pytest.mark.parametrize("is_ego", [False, True])
def test_the_papers_observation_does_not_tell_on_which_side_a_disc_is(tmp_path, is_ego):
    def observed(side):
        disc = box(15, 5 * side, 20, 9 * side, height_m=30)
        airspace = {"floor_m": 10, "ceiling_m": 10, "south_m": -50, "north_m": 50}
        keys = {"obstacles": [disc], "airspace": airspace, "world": {"max_steps": 2}}
        seen = []

        class Watching:
            def act(self, batch):
                scene, near = batch.perception.scene, batch.perception.neighbours
                seen.append(observe(scene, near, Senses(is_ego)).own)
                return np.zeros((1, 3))

        fly(mission_of(tmp_path, [([0, 0, 10], [80, 0, 10])], **keys), Watching())
        return seen[0]

    assert np.allclose(observed(1), observed(-1)) != is_ego


def test_no_target_promises_more_than_is_left_to_earn():
    learner = tiny_run("apf-maddpg").learner
    learner.step()
    learner.target_critics[0].head.bias.data += 1000
    slots = np.flatnonzero(learner._replay.held["leads_on"])
    now = learner.batch_of(learner._replay.held, slots)
    targets = learner._targets(now, slots)
    assert (targets <= now.most_rewards + 1e-3).all()
    assert targets.median() > 0.8 * now.most_rewards.median()


def test_a_waiting_uav_is_seen_but_neither_moves_nor_collides(tmp_path):
    flights = [([0, 0, 10], [200, 0, 10]), ([100, 0, 10], [100, 90, 10], {"depart_s": 20})]
    mission, seen = mission_of(tmp_path, flights, airspace={"floor_m": 10, "ceiling_m": 10}), []

    def watch(world):
        flying, waiting = world.fleet.uavs
        if world.step < 200:
            assert waiting["position_m"].tolist() == [100, 0, 10]
            if math.dist(flying["position_m"], waiting["position_m"]) < 2:
                seen.append(Perception(world.fleet, np.array([0])).neighbours.rows.tolist())

    totals = fly(mission, "reference", shield=False, watch=watch)
    assert (outcomes(totals), seen[0]) == (["arrived"] * 2, [1])
    assert totals.fleet.uavs["departed_step"].tolist() == [0, 200]


@pytest.mark.parametrize(("gap_m", "outcome"), [(0.9, "building_collision"), (1.1, "arrived")])
def test_a_wall_is_hit_at_the_stated_distance(tmp_path, gap_m, outcome):
    keys = {
        "separation": {"wall_m": 1},
        "shield": {"wall_margin_m": 1.05},
        "planner": {"clearance_m": 0.1},
    }
    mission = mission_of(
        tmp_path,
        [([0, 0, 10], [99, 0, 10])],
        obstacles=[box(40, gap_m, 60, 9, height_m=30)],
        **keys,
    )

    class Straight:
        def act(self, batch):
            return [[1, 0, 0]]

    assert outcomes(fly(mission, Straight(), shield=False)) == [outcome]


@pytest.mark.parametrize("seed", range(5))
def test_the_range_finder_agrees_with_shapely(seed):
    rng, walls = np.random.default_rng(seed), np.ones((6, WALL_WIDTH))
    walls[:, :4] = rng.uniform(-20, 20, (6, 4))
    walls = walls[
        shapely.distance(shapely.linestrings(walls[:, :4].reshape(-1, 2, 2)), shapely.Point(0, 0))
        > 1
    ]
    grown = shapely.multilinestrings(walls[:, :4].reshape(-1, 2, 2)).buffer(1, 64)
    for bearing in rng.uniform(0, math.tau, 20):
        direction = (math.cos(bearing), math.sin(bearing), 0.0)
        hit = shapely.LineString([(0, 0), np.multiply(direction[:2], 30)]).intersection(grown)
        expected_m = 30 if hit.is_empty else hit.distance(shapely.Point(0, 0))
        assert free_way_m(walls, direction, 30.0) == pytest.approx(expected_m, abs=0.02)


class Rammer:
    """Flies flat out at its goal, through whatever is in the way."""

    def __init__(self, has_barrier):
        self._has_barrier = has_barrier

    def act(self, batch):
        to_goal_m = batch.goal_m - batch.position_m
        wanted = to_goal_m / np.linalg.norm(to_goal_m, axis=1, keepdims=True)
        seen = batch.perception
        return filtered(seen.scene, seen.neighbours, wanted) if self._has_barrier else wanted


def test_the_barrier_shrinks_no_faster_than_its_decay(tmp_path):
    flights, barriers_m = [([0, 0, 10], [300, 0, 10]), ([300, 0, 10], [0, 0, 10])], []
    keys = {
        "airspace": {"floor_m": 10, "ceiling_m": 10},
        "world": {"max_steps": 150},
        "vehicle": {"max_jerk_mps3": 0},
        "barrier": {"decay": 0.2},
    }
    mission = mission_of(tmp_path, flights, **keys)
    braking_mps2 = mission.settings.barrier.braking_share * mission.limits["max_accel_mps2"]

    def watch(world):
        first, second = world.fleet.uavs
        gap_m = (second["position_m"][0] - first["position_m"][0] - 4.3) / 2
        barriers_m.append(barrier_m(gap_m, first["velocity_mps"][0], braking_mps2))

    assert outcomes(fly(mission, Rammer(False), False)) == ["uav_collision"] * 2
    assert outcomes(fly(mission, Rammer(True), False, watch)) == ["timed_out"] * 2
    assert all(b >= 0.8 * a - 1e-3 for a, b in pairwise(barriers_m))
    assert -1e-3 < barriers_m[-1] < 0.01


def test_the_barrier_keeps_a_reckless_fleet_off_the_discs_and_each_other():
    lost = {
        on: [
            o
            for t in arenas("8", 8)
            for o in outcomes(fly(t.mission, Rammer(on), False, routes=t.routes))
        ]
        for on in (False, True)
    }
    assert lost[False].count("building_collision") > 20
    assert set(lost[True]) <= {"arrived", "timed_out"}


@pytest.mark.parametrize("algorithm", RECIPES)
def test_each_learner_improves_on_a_tiny_task(algorithm):
    run = tiny_run(algorithm)
    before = run.validate(run.learner.weights())
    for _ in range(250):
        run.learner.step()
    after = run.validate(run.learner.weights())
    assert after["all/uav_success"] > before["all/uav_success"] + 0.15
    assert after["all/reward"] > before["all/reward"]


@pytest.mark.parametrize("algorithm", ["apf-maddpg", "mappo"])
def test_a_restored_training_carries_on_bit_for_bit(algorithm):
    whole, restored = tiny_run(algorithm).learner, tiny_run(algorithm).learner
    for _ in range(15):
        whole.step()
    restored.restore(copy.deepcopy(whole.state()))
    assert [whole.step() for _ in range(15)] == [restored.step() for _ in range(15)]


@pytest.mark.parametrize(("algorithm", "is_ego"), [("maddpg", 1), ("maddpg", 0), ("iddpg", 1)])
def test_learning_sees_what_flight_saw_and_only_a_central_critic_sees_others_act(algorithm, is_ego):
    run = tiny_run(algorithm, f"ego_centric={is_ego}")
    learner = run.learner
    explorer = Explorer(learner.weights(), RECIPES[algorithm], 0.0, np.random.default_rng(0))
    run.arenas.fly_round(explorer, np.random.default_rng(0))
    steps = explorer.finish().steps
    joint = learner.batch_of(steps, np.flatnonzero(steps["leads_on"]))
    with torch.no_grad():
        assert learner.actor(joint)[0].numpy() == pytest.approx(joint.actions.numpy(), abs=1e-5)
        values = [
            learner.critics[0](joint, joint.actions, sign * joint.actions) for sign in (1, -1)
        ]
    assert torch.equal(*values) != RECIPES[algorithm].is_central


def test_a_forced_collapse_of_a_real_training_restores_its_policy():
    shipped = read_weights(shipped_weights("apf-maddpg"), [KIND]).tensors
    learner = tiny_run(
        "apf-maddpg",
        "rollback_episodes=3",
        "trunk_width=128",
        "neighbour_width=48",
        "actor_rate=0",
        "exploration=0.01",
    ).learner
    learner.actor.load_state_dict({name: torch.tensor(array) for name, array in shipped.items()})
    for _ in range(20):
        learner.step()
    learner.actor.head.weight.data.neg_()
    learner.step()
    assert learner.counts()["rollbacks"] == 1
    assert np.array_equal(learner.actor.head.weight.detach(), shipped["head.weight"])


@pytest.mark.parametrize("name", RECIPES)
def test_shipped_weights_fly_the_example(name):
    assert set(outcomes(fly(load_scenario(ARENA), name))) == {"arrived"}


def test_with_the_shield_a_trapped_uav_follows_its_route(tmp_path):
    walls = [
        box(30, -40, 34, 40, height_m=15),
        *(box(-20, y, 34, y + 4, height_m=15) for y in (-44, 40)),
    ]
    keys = {"obstacles": walls, "airspace": {"floor_m": 10, "ceiling_m": 10}}
    keys |= {
        "vehicle": {"max_speed_mps": 5, "max_accel_mps2": 2.5},
        "world": {"step_s": 0.5, "max_steps": 300},
    }
    mission = mission_of(tmp_path, [([0, 0, 10], [70, 0, 10])], **keys)
    assert outcomes(fly(mission, "apf-maddpg", shield=False)) != ["arrived"]
    assert outcomes(fly(mission, "apf-maddpg")) == ["arrived"]


def test_the_shipped_policy_needs_no_shield_and_leaves_on_time():
    (row,) = api.evaluate(
        "schedule", shields=[False], cases=["10"], episodes=40, split="validation"
    )
    assert (row["controller"], row["departure_delay_s"]) == ("apf-maddpg", 0)
    assert (row["all_success"] > 0.9, 0 < row["elongation"] < 0.06) == (True, True)
    assert row["reward"] / 10 == pytest.approx(800, rel=0.15)
    assert row["threat_steps"] < row["flight_steps"] < 50


def test_the_command_trains_resumes_and_its_weights_fly(tmp_path):
    words = ["train", "cbf-maddpg", "--out", tmp_path / "t", *(f"--set=marl.{s}" for s in TINY)]
    assert uav(*words, "--steps", 5).returncode == 0
    assert uav(*words, "--steps", 9, "--resume").returncode == 0
    assert [own["updates"] for own in result_of(tmp_path / "t")["validations"]] == [5, 9]
    policy = str(tmp_path / "t/policy.safetensors")
    assert set(outcomes(fly(load_scenario(ARENA), policy, shield=False))) <= {
        "arrived",
        "timed_out",
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "--engine=direct", "--controller=maddpg"], "flies at one height"),
        (["evaluate", "stress", "--controller=mappo"], "flies at one height"),
        (["evaluate", "schedule", "--city=astana"], "its own arenas"),
        (["train", "maddpg", "--offline"], "takes no --offline"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(tmp_path, words, cause):
    done = uav(*words, "--out", tmp_path / "r")
    assert (done.returncode, cause in done.stderr, (tmp_path / "r").exists()) == (2, True, False)
