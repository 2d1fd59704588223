"""The world, the tracker and the monitor, on small scenarios."""

import numpy as np
import pytest

from support import box, fly, mission_of, outcomes, tasks
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import ConflictKind, Hold
from uav_sim.world.monitor import find_conflicts

EAST, WEST = [300, 0, 50], [-300, 0, 50]


class Constant:
    def __init__(self, *action):
        self.action = action

    def act(self, batch):
        return np.tile(self.action, (len(batch), 1))


def history(mission, *arguments, **options):
    states = []
    totals = fly(mission, *arguments, watch=lambda w: states.append(w.fleet.uavs.copy()), **options)
    return totals, np.array(states)


def test_departures_and_top_speeds_are_kept_and_idle_time_is_skipped(tmp_path):
    later = {"depart_s": 86_400.25, "max_speed_mps": 7}
    totals, states = history(mission_of(tmp_path, [(WEST, EAST), (WEST, EAST, later)]))
    assert list(totals.fleet.uavs["departed_step"]) == [0, 864_003]
    assert np.linalg.norm(states["velocity_mps"], axis=2).max(axis=0) == pytest.approx([20, 7])
    assert len(states) < 1500


def test_a_waiting_uav_neither_moves_nor_collides_but_is_seen(tmp_path):
    seen = set()

    class Looking:
        def act(self, batch):
            seen.update(batch.nearby(0).is_waiting.tolist())
            assert batch.path_ahead_m([0, 1e6])[0, 1] == pytest.approx(batch.goal_m[0])
            return batch.reference_action

    mission = mission_of(tmp_path, [(WEST, EAST), ([0, 0, 50], [0, 90, 50], {"depart_s": 60})])
    assert outcomes(fly(mission, Looking(), shield=False)) == ["arrived"] * 2
    assert seen == {True}


def test_uavs_that_pass_through_each_other_between_steps_collide(tmp_path):
    mission = mission_of(tmp_path, [(WEST, EAST), ([320, 0, 50], WEST)], world={"step_s": 0.5})
    totals, states = history(mission, "reference", shield=False)
    assert outcomes(totals) == ["uav_collision"] * 2
    assert np.ptp(states["position_m"][..., 0], axis=1).min() > 4


@pytest.mark.parametrize(
    ("keys", "action", "outcome", "kind"),
    [
        (
            {"obstacles": [box(0, -9, 0.05, 9, height_m=60)]},
            (1, 0, 0),
            "building_collision",
            ConflictKind.BUILDING,
        ),
        (
            {"no_fly": [box(0, -9, 0.05, 9, floor_m=40)]},
            (1, 0, 0),
            "entered_no_fly",
            ConflictKind.NO_FLY,
        ),
        ({}, (0, 0, 1), "left_airspace", ConflictKind.AIRSPACE),
        ({}, (0, 0, -1), "left_airspace", ConflictKind.AIRSPACE),
    ],
)
def test_a_crash_ends_the_flight_and_is_reported(tmp_path, keys, action, outcome, kind):
    kinds, mission = [], mission_of(tmp_path, [(WEST, EAST)], **keys)

    def watch(world):
        kinds.extend(find_conflicts(world.fleet)["kind"])

    assert outcomes(fly(mission, Constant(*action), False, watch)) == [outcome]
    assert kinds == [kind]


def test_a_conflict_rises_from_predicted_to_collision(tmp_path):
    kinds, mission = [], mission_of(tmp_path, [(WEST, EAST), (EAST, WEST)])
    fly(mission, "reference", False, lambda w: kinds.extend(find_conflicts(w.fleet)["kind"]))
    assert list(dict.fromkeys(kinds)) == [
        ConflictKind.PREDICTED,
        ConflictKind.SOFT,
        ConflictKind.HARD,
        ConflictKind.COLLISION,
    ]


def test_a_flight_that_gets_nowhere_times_out_and_cancels_its_aircrafts_next(tmp_path):
    flights = [(WEST, EAST, {"aircraft": "a"}), (EAST, WEST, {"aircraft": "a"})]
    mission = mission_of(tmp_path, flights, world={"patience_s": 0})
    assert outcomes(fly(mission, Constant(0, 0, 0))) == ["timed_out", "cancelled"]
    totals = fly(mission)
    assert totals.fleet.uavs["departed_step"][1] > totals.fleet.uavs["ended_step"][0]
    assert totals.per_flight["held_steps"][1, Hold.AIRCRAFT] > 300


def test_a_flight_with_no_path_does_not_stop_the_others(tmp_path):
    flights = [(WEST, EAST), (WEST, [-200, 0, 50])]
    mission = mission_of(tmp_path, flights, no_fly=[box(0, -999, 9, 999)])
    assert outcomes(fly(mission)) == ["no_path", "arrived"]


def test_columns_are_flown_vertically_by_one_uav_or_two_in_a_row_down_to_the_pad(tmp_path):
    ports = {"roof": [0, 0], "yard": [200, 0], "next door": [206, 0]}
    flights = [("roof", "yard"), ("yard", "roof"), ("next door", "yard"), ("roof", "next door")] * 3
    tower = box(-20, -20, 20, 20, height_m=45)
    totals, states = history(mission_of(tmp_path, flights, vertiports=ports, obstacles=[tower]))
    uavs = totals.fleet.uavs
    assert set(outcomes(totals)) == {"arrived"}
    assert abs(uavs["position_m"] - uavs["goal_m"])[:, 2].max() <= 0.05
    is_low = (states["position_m"][..., 2] < 10) & np.isin(states["phase"], range(2, 6))
    shared = is_low & (is_low.sum(axis=1) > 1)[:, None]
    assert (states["phase"][shared] == Phase.LANDING).all()
    assert np.ptp(states["position_m"][shared][:, 0].reshape(-1, 2), axis=1).max(initial=0) < 2
    assert (abs(states["position_m"][is_low][:, 0] - 203) > 2).all()
    assert (
        totals.per_flight["held_steps"][:, [Hold.VERTIPORT, Hold.LANDING]].max(axis=0) > 0
    ).all()


def test_a_uav_blown_far_off_its_path_gets_a_new_one(tmp_path):
    class Gust:
        def act(self, batch):
            is_blowing = (batch.time_s > 5) & (batch.time_s < 13)
            return np.where(is_blowing[:, None], [0, 1, 0], batch.reference_action)

    wall = box(-200, 30, 200, 40, height_m=300)
    totals, states = history(mission_of(tmp_path, [(WEST, EAST)], obstacles=[wall]), Gust())
    asked, in_force = (states[name][:, 0].argmax() for name in ("asked_revision", "route_revision"))
    assert (outcomes(totals), in_force - asked) == (["arrived"], 5)


@pytest.mark.parametrize(
    "keys",
    [
        {"airspace": {"floor_m": 50, "ceiling_m": 50}},
        {"airspace": {"floor_m": 50}},
        {"world": {"step_s": 0.5}, "vehicle": {"max_speed_mps": 5, "max_accel_mps2": 2.5}},
        {"vehicle": {"max_speed_mps": 35, "max_accel_mps2": 1.5}},
    ],
)
def test_the_tracker_alone_keeps_off_walls_with_other_settings(tmp_path, keys):
    walls = [box(-100, -900, -80, 20, height_m=200), box(-50, -20, -30, 900, height_m=200)]
    mission = mission_of(tmp_path, [(WEST, EAST)], obstacles=walls, **keys)
    assert outcomes(fly(mission, "reference", shield=False)) == ["arrived"]


@pytest.mark.parametrize("city", ["astana", "downtown"])
def test_damping_is_what_makes_a_path_flyable(city):
    def arrivals(case):
        drawn = tasks(city, case, 8)
        totals = fly(drawn.mission, "reference", False, routes=drawn.routes)
        return np.mean(totals.fleet.uavs["phase"] == Phase.ARRIVED), outcomes(totals)

    assert "building_collision" not in arrivals("full")[1]
    assert all(arrivals(case)[0] < 0.6 for case in ("naive", "global", "monotonic", "recapture"))
