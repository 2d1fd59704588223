"""Who goes first: single file, crowded pads, and UAVs that stay where they are."""

import math

import numpy as np
import pytest

from benchmarks.liveness import flown_world
from benchmarks.outside.judge import judged, tracks_of
from benchmarks.outside.swarms import Swarm, rmader
from support import DISTURBANCE, box, fly, mission_of, needs_ros, outcomes, uav, write_scenario
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NOBODY, Hold
from uav_planner.coordination.roadmap import spread_m
from uav_sim import api

pytestmark = pytest.mark.slow

FLAT = {"floor_m": 30, "ceiling_m": 30}
CRAZYFLIE = {"max_speed_mps": 1, "max_climb_mps": 1, "max_accel_mps2": 2}


def lane(half_m=4.5, each_way=1, degrees=0, **keys):
    """Return flights and keys for UAVs that meet in the only way between two halves of the air."""
    turn = np.exp(1j * math.radians(degrees))

    def turned(x, y):
        return [float(((x + 1j * y) * turn).real), float(((x + 1j * y) * turn).imag)]

    walls = [box(-40, half_m, 40, 400), box(-40, -400, 40, -half_m)]
    walls = [{"polygon": [turned(*p) for p in wall["polygon"]], "height_m": 200} for wall in walls]
    flights = [
        ([*turned(side * 80, 25 * n), 30], [*turned(-side * 110, 25 * n), 30])
        for side in (-1, 1)
        for n in range(each_way)
    ]
    sides = {"west_m": -150, "east_m": 150, "south_m": -150, "north_m": 150}
    return flights, {"obstacles": walls, "airspace": FLAT | sides, **keys}


@pytest.mark.parametrize("ahead", [True, False])
@pytest.mark.parametrize(("each_way", "degrees"), [(1, 0), (3, 37)])
@pytest.mark.parametrize("disturbance", [{}, DISTURBANCE])
def test_uavs_take_turns_in_single_file(tmp_path, ahead, each_way, degrees, disturbance):
    keys = {"coordination": {"ahead": ahead}, "disturbance": disturbance}
    flights, keys = lane(6.5 if disturbance else 4.5, each_way, degrees, **keys)
    totals = fly(mission_of(tmp_path, flights, **keys))
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.least_separations_m[0] >= 8
    # A lone pair may sort itself out before it stalls.
    assert totals.per_flight["held_steps"][:, Hold.TURN].any() or not (ahead or each_way > 1)
    assert totals.fleet.time_s < 60 + 40 * each_way


@pytest.mark.parametrize(("is_on", "outcome"), [(False, "timed_out"), (True, "arrived")])
def test_a_pair_that_meets_in_the_lane_passes_only_with_coordination(tmp_path, is_on, outcome):
    flights, keys = lane(coordination={"enabled": is_on, "ahead": False}, world={"max_steps": 900})
    assert outcomes(fly(mission_of(tmp_path, flights, **keys), "teacher")) == [outcome] * 2


@needs_ros
def test_both_engines_take_the_same_turns(tmp_path):
    flights, keys = lane(each_way=2, coordination={"ahead": False})
    scenario = write_scenario(tmp_path, flights, **keys)
    for engine in ("ros", "direct"):
        assert uav("run", scenario, "--engine", engine, "--out", tmp_path / engine).returncode == 0
    over_dds, direct = (api.read_bag(tmp_path / engine)[0] for engine in ("ros", "direct"))
    assert over_dds.samples.tobytes() == direct.samples.tobytes()
    assert any(flight["delay_turn_s"] for flight in direct.result["flights"])


@pytest.mark.parametrize("seed", range(4, 8))
def test_random_tasks_with_lanes_pads_and_intruders_all_arrive(seed):
    assert (flown_world(seed, tasks=4).fleet.uavs["phase"] == Phase.ARRIVED).all()


@pytest.mark.parametrize(("count", "hard_m", "most_s"), [(20, 8, 220), (3, 50, 120)])
def test_a_crowd_lands_on_one_pad_in_turn(tmp_path, count, hard_m, most_s):
    bearings = np.arange(count) * math.tau / count
    flights = [([400 * math.cos(b), 400 * math.sin(b), 40], "hub") for b in bearings]
    keys = {"vertiports": {"hub": [0, 0]}, "separation": {"hard_m": hard_m}}
    totals = fly(mission_of(tmp_path, flights, **keys))
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.fleet.time_s < most_s


def test_one_that_stays_in_a_lane_backs_out_for_another_and_returns(tmp_path):
    flights, keys = lane(world={"stay_at_goal": True, "arrival_m": 1})
    flights[0] = ([-60, 0, 30], [0, 0, 30])
    flights[1] = (*flights[1], {"depart_s": 30})
    totals = fly(mission_of(tmp_path, flights, **keys))
    assert outcomes(totals) == ["arrived"] * 2
    assert totals.per_flight["distance_m"][0] > 60 + 2 * 40
    assert totals.fleet.uavs["position_m"][0] == pytest.approx([0, 0, 30], abs=1)
    assert totals.per_flight["steps"][0] == totals.per_flight["steps"][1]


def room(starts_m, goals_m, side_m, boxes_m, longest_s, **separation):
    ends_m = (np.insert(np.array(own, float), 2, 1, axis=1) for own in (starts_m, goals_m))
    bounds_m = np.array([[0, 0, 1], [side_m, side_m, 1]], float)
    return Swarm(
        *ends_m, bounds_m, np.reshape(boxes_m, (-1, 2, 3)), CRAZYFLIE, separation, 0.1, longest_s
    )


def test_a_room_of_crazyflies_works_from_its_physical_figures():
    walls_m = [[[2, -1, 0], [3, 2.25, 3]], [[2, 2.75, 0], [3, 6, 3]]]
    starts_m = [[x, y] for x in (1, 4) for y in (2, 2.5, 3)]
    swarm = room(starts_m, starts_m[::-1], 5, walls_m, 25, hard_m=0.3, wall_m=0.15)
    assert judged(swarm, tracks_of(swarm)).faults == []


def test_a_packed_formation_is_shuffled():
    rng, cells = np.random.default_rng(0), np.argwhere(np.ones((8, 8))) + 0.5
    swarm = room(*(rng.permutation(cells)[:36] for _ in range(2)), 8, [], 400, hard_m=0.7)
    assert judged(swarm, tracks_of(swarm)).faults == []


@pytest.mark.parametrize("delay_s", [0, 0.3])
def test_a_fast_swap_keeps_its_jerk_limit_and_its_cylinders(delay_s):
    swarm = rmader(delay_s, 7)
    assert judged(swarm, tracks_of(swarm)).faults == []


def test_the_judge_finds_each_kind_of_fault():
    swarm = room([[1, 1], [3, 1]], [[3, 1], [1, 1]], 2.5, [[[1.9, 0, 0], [2, 2, 2]]], 9, hard_m=0.3)
    tracks_m = np.array([swarm.starts_m] * 3 + [swarm.starts_m * 0.1 + swarm.goals_m * 0.9] * 3)
    faults = judged(swarm, tracks_m).faults
    assert faults == ["not all arrived", "collision", "obstacle", "bounds", "speed", "acceleration"]


def test_a_take_off_under_a_uav_that_stays_does_not_wait_for_ever(tmp_path):
    flights = [([60, 0, 45], [0, 0, 45]), ("roof", [90, 90, 50], {"depart_s": 20})]
    keys = {"vertiports": {"roof": [0, 0]}, "obstacles": [box(-9, -9, 9, 9, height_m=40)]}
    mission = mission_of(tmp_path, flights, world={"stay_at_goal": True, "patience_s": 9}, **keys)
    assert outcomes(fly(mission)) == ["arrived", "timed_out"]


def test_uavs_that_ignore_their_turns_time_out(tmp_path):
    class Still:
        def act(self, batch):
            return np.zeros((len(batch), 3))

    flights = [([0, y, 30], [60, y, 30], {"max_speed_mps": 0.5}) for y in (0, 12)]
    world, keys = {"step_s": 1, "max_steps": 9000}, {"diversion": {"enabled": False}}
    totals = fly(mission_of(tmp_path, flights, airspace=FLAT, world=world, **keys), Still())
    assert outcomes(totals) == ["timed_out"] * 2
    assert totals.fleet.tick[1] < 9000


@pytest.mark.parametrize("degrees", [0, 25, 70])
def test_two_that_are_wedged_abreast_in_a_lane_are_parted_along_it(tmp_path, degrees):
    flights, keys = lane(half_m=4.5, degrees=degrees)
    mission = mission_of(tmp_path, flights, **keys | {"separation": {"hard_m": 8}})
    across = 1j * np.exp(1j * math.radians(degrees))
    starts_m = np.array([[y * across.real, y * across.imag, 30] for y in (-4.1, 4.1)])
    assert spread_m(starts_m, mission.space, mission.packed_settings)[1] > 9.9


def test_a_dodge_does_not_head_for_a_neighbour_that_would_stop_it():
    """In the last task, two UAVs near one pad while an intruder crosses their approach."""
    assert (flown_world(1095, tasks=31).fleet.uavs["phase"] == Phase.ARRIVED).all()


@pytest.mark.parametrize(("speed_mps", "earliest_s", "latest_s"), [(0, 3, 4), (3, 9, 13)])
def test_a_uav_on_the_move_is_given_longer_before_it_is_grouped(
    tmp_path, speed_mps, earliest_s, latest_s
):
    class Circling:
        steps = 0

        def act(self, batch):
            self.steps += 1
            turn = 0.13 * self.steps
            wanted_mps = speed_mps * np.array([math.cos(turn), math.sin(turn), 0])
            return wanted_mps - batch.velocity_mps

    grouped_s = []

    def watch(world):
        if (world.fleet.uavs["group"] != NOBODY).any():
            grouped_s.append(world.fleet.time_s)

    mission = mission_of(tmp_path, [([0, 0, 50], [400, 0, 50])], world={"max_steps": 150})
    fly(mission, Circling(), watch=watch)
    assert earliest_s <= grouped_s[0] <= latest_s
