"""Outside vehicles, on a clock of the test's own. test_bridge_live.py flies them over DDS."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.outside.bridged import EPOCH_S
from benchmarks.outside.quadrotors import crazyflies
from benchmarks.outside.swarms import Swarm
from mock_vehicles import Autopilot, Flight, sound
from support import box, mission_of, outcomes
from uav_core.clearance import room_m
from uav_core.messages import cdr, topics
from uav_core.vehicle.records import CONFLICT, ConflictKind, Fault, Hold
from uav_sim.bridge.odometry import Fix
from uav_sim.views.markers import Viewer

pytestmark = pytest.mark.slow

ERROR_M = 1.5  # bridge.tracking_error_m, by which the shield widens every claim
LEVEL = ([0, 0, 50], [300, 0, 50])


def mission(folder, flights, bridge=None, **keys):
    given = mission_of(folder, flights, bridge={"enabled": 1, **(bridge or {})}, **keys)
    return given.but(controller="teacher")


def faults(flight):
    return [Fault(fault) for fault in flight.fleet.uavs["fault"]]


def assert_stopped_in_its_claim(flight):
    assert flight.past_claim_m < ERROR_M
    for row, autopilot in flight.autopilots.items():
        sent_mps = np.array([velocity_mps for _, velocity_mps in autopilot.setpoints])
        top_mps = flight.fleet.uavs["max_speed_mps"][row]
        assert np.linalg.norm(sent_mps, axis=1).max() <= top_mps + 1e-9
        assert np.abs(sent_mps[:, 2]).max() <= 6
        assert np.linalg.norm(autopilot.velocity_mps) < 0.3


def broken(kind, from_s, size=1.0, until_s=math.inf, seed=0):
    """Return a link whose odometry has a fault for some time. `size` is in seconds or metres."""
    held, rng = [], np.random.default_rng(seed)
    way = rng.normal(size=3)
    way *= size / np.linalg.norm(way)

    def link(fix, now_s):
        if not from_s <= now_s < until_s:
            return sound(fix, now_s)
        held[:] = held or [fix]
        return {
            "silent": [],
            "late": [(size, fix)],
            "late and restamped": [(size, fix._replace(stamp_s=fix.stamp_s + size))],
            "reordered": [(rng.uniform(0, size), fix)],
            "repeated": [(0, held[0])],
            "frozen": [(0, held[0]._replace(stamp_s=fix.stamp_s))],
            "frozen at rest": [(0, Fix(held[0].position_m, np.zeros(3), fix.stamp_s))],
            "stamped ahead": [(0, fix._replace(stamp_s=fix.stamp_s + size))],
            "stamped behind": [(0, fix._replace(stamp_s=fix.stamp_s - size))],
            "stamp stuck": [(0, fix._replace(stamp_s=held[0].stamp_s))],
            "other clock": [(0, fix._replace(stamp_s=abs(fix.stamp_s - EPOCH_S)))],
            "jumped": [(0, fix._replace(position_m=fix.position_m + 5 * way))],
            "at the goal": [(0, Fix(np.array(LEVEL[1], float), np.zeros(3), fix.stamp_s))],
            "velocity jumped": [(0, fix._replace(velocity_mps=fix.velocity_mps + 5 * way))],
            "not finite": [(0, fix._replace(position_m=fix.position_m * np.nan))],
        }[kind]

    return link


CAUSES = {
    "silent": {Fault.SILENT},
    "late": {Fault.SILENT, Fault.LATE},
    "late and restamped": {Fault.SILENT},
    "reordered": {Fault.LATE, Fault.SILENT, Fault.WRONG_STAMP},
    "repeated": {Fault.LATE, Fault.WRONG_STAMP},
    "frozen": {Fault.FROZEN},
    "frozen at rest": {Fault.FROZEN, Fault.JUMPED},
    "stamped ahead": {Fault.WRONG_STAMP},
    "stamped behind": {Fault.LATE},
    "stamp stuck": {Fault.LATE, Fault.WRONG_STAMP},
    "other clock": {Fault.WRONG_STAMP},
    "jumped": {Fault.JUMPED},
    "at the goal": {Fault.JUMPED},
    "velocity jumped": {Fault.JUMPED},
    "not finite": {Fault.INVALID},
}


@pytest.mark.parametrize("lockstep", [0, 1])
@pytest.mark.parametrize("kind", CAUSES)
def test_a_fault_at_full_speed_stops_the_vehicle_and_fails_the_flight(tmp_path, kind, lockstep):
    link = broken(kind, 10, size=8 if kind.startswith(("late", "reordered")) else 2)
    own = mission(tmp_path, [LEVEL], {"lockstep": lockstep}, world={"deadline_s": 1})
    flight = Flight(own, {0: Autopilot(LEVEL[0])}, {0: link}).fly()
    assert outcomes(flight.totals) == ["odometry_lost"]
    assert faults(flight)[0] in CAUSES[kind]
    assert ConflictKind.ODOMETRY_LOST in flight.conflicts
    assert max(velocity_mps[0] for _, velocity_mps in flight.autopilots[0].setpoints) > 18
    assert_stopped_in_its_claim(flight)


@settings(max_examples=80)
@given(
    kind=st.sampled_from([kind for kind in CAUSES if kind != "at the goal"]),
    seed=st.integers(0, 10**6),
    lockstep=st.sampled_from([0, 0, 1]),
)
def test_no_fault_moves_a_vehicle_past_its_claim_or_makes_it_arrive(
    tmp_path_factory, kind, seed, lockstep
):
    """The flight climbs, turns round a tower, and ends in the air or on the ground."""
    rng = np.random.default_rng(seed)
    goal_m, from_s = [130, 0, 40 * (seed % 2)], rng.uniform(0, 26)
    # Before a vehicle has answered, nothing tells a jump from where it really is.
    from_s += 4 * (kind == "jumped")
    size = math.exp(rng.uniform(math.log(0.05), math.log(5)))
    link = broken(kind, from_s, size, from_s + rng.choice([0.3, 1, math.inf]), seed)
    own = mission(
        tmp_path_factory.mktemp("fault"),
        [([0, 0, 0], goal_m)],
        {"lockstep": lockstep, "wait_s": 8},
        obstacles=[box(50, -15, 80, 25, height_m=150)],
        world={"deadline_s": 1},
    )
    autopilot = Autopilot([0, 0, 0], lag_s=rng.uniform(0.15, 0.35))
    flight = Flight(own, {0: autopilot}, {0: link}).fly()
    assert_stopped_in_its_claim(flight)
    if outcomes(flight.totals) == ["arrived"]:
        nearest_m = np.linalg.norm(np.subtract(flight.tracks[0], goal_m), axis=1).min()
        assert nearest_m <= (5 if goal_m[2] else ERROR_M)
    else:
        assert faults(flight)[0]
    if outcomes(flight.totals) == ["vehicle_not_ready"]:
        assert np.linalg.norm(flight.tracks[0], axis=1).max() < ERROR_M


@pytest.mark.parametrize("kind", ["late", "late and restamped"])
@pytest.mark.parametrize("from_s", [0, 2.5, 13])
@pytest.mark.parametrize("delay_s", [0.19, 0.3, 0.4, 0.48])
def test_a_lasting_delay_does_not_make_a_sluggish_vehicle_overshoot(
    tmp_path, kind, from_s, delay_s
):
    tower = box(50, -15, 80, 25, height_m=150)
    own = mission(tmp_path, [([0, 0, 0], [130, 0, 40])], {"wait_s": 8}, obstacles=[tower])
    links = {0: broken(kind, from_s, delay_s)}
    assert_stopped_in_its_claim(Flight(own, {0: Autopilot([0, 0, 0], lag_s=0.35)}, links).fly())


@pytest.mark.parametrize("lockstep", [0, 1])
@pytest.mark.parametrize("jerk_mps3", [0, 8, 20])
def test_a_vehicle_flies_the_smoothed_plan_in_flight_and_afterwards(tmp_path, jerk_mps3, lockstep):
    own = mission(
        tmp_path,
        [([0, 0, 0], [130, 0, 40])],
        {"lockstep": lockstep},
        obstacles=[box(50, -15, 80, 25, height_m=150)],
        vehicle={"max_jerk_mps3": jerk_mps3},
        world={"arrival_m": 30},  # so it is still fast when the flight ends
    )
    flight = Flight(own, {0: Autopilot([0, 0, 0])}).fly()
    assert outcomes(flight.totals) == ["arrived"]
    assert flight.off_plan_m < (0.3 if jerk_mps3 else 0.4)


@pytest.mark.parametrize("from_s", np.arange(3, 14, 1.3).round(1))
def test_a_vehicle_that_is_far_behind_its_plan_stops_in_the_claim(tmp_path, from_s):
    """This jerk limit puts it 0.6 s behind, while it speeds up, turns and slows down."""
    own = mission(
        tmp_path,
        [([0, 0, 40], [130, 0, 40])],
        obstacles=[box(50, -25, 80, 35, height_m=150)],
        vehicle={"max_jerk_mps3": 8},
    )
    flight = Flight(own, {0: Autopilot([0, 0, 40])}, {0: broken("silent", from_s)}).fly()
    assert outcomes(flight.totals) == ["odometry_lost"]
    assert_stopped_in_its_claim(flight)


ROOM = {
    "separation": {"hard_m": 0.3},
    "vehicle": {"max_speed_mps": 1, "max_climb_mps": 1, "max_accel_mps2": 2},
    "airspace": {"floor_m": 0.2, "ceiling_m": 2.5},
}
ACROSS = ([0, 0, 1], [5, 0, 1])


@pytest.mark.parametrize("lockstep", [0, 1])
@pytest.mark.parametrize("kind", [None, "silent", "frozen", "jumped", "velocity jumped"])
def test_the_bridge_follows_the_scale_of_a_room(tmp_path, kind, lockstep):
    """The jumps, of 10 cm and 1 m/s, would be noise in a city."""
    own = mission(tmp_path, [ACROSS], {"lockstep": lockstep}, **ROOM)
    links = {0: broken(kind, 5, 0.02 if kind == "jumped" else 0.2)} if kind else {}
    flight = Flight(own, {0: Autopilot(ACROSS[0])}, links).fly()
    assert outcomes(flight.totals) == ["odometry_lost" if kind else "arrived"]
    assert faults(flight)[0] in CAUSES.get(kind, {Fault.NONE})
    assert flight.past_claim_m < own.settings.bridge.tracking_error_m < 0.2
    assert np.abs(np.array(flight.tracks[0])[:, 2] - 1).max() < 0.1  # the hop


def test_rotorpy_crazyflies_swap_places_in_a_room():
    pytest.importorskip("rotorpy")
    ends_m, bounds_m = np.array([[0, 0, 1], [1.5, 0, 1]]), np.array([[-2, -2, 1], [3, 2, 1]])
    rules = ROOM["vehicle"], ROOM["separation"], 0.1, 60
    figures = crazyflies(Swarm(ends_m, ends_m[::-1], bounds_m, np.empty((0, 2, 3)), *rules))
    assert figures["arrived"] == 2
    assert figures["least_separation_m"] > 0.3
    assert set(figures["faults"]) <= {"speed", "acceleration"}  # a real airframe overshoots those
    assert 0.001 < figures["off_plan_m"] < figures["tracking_error_m"]


def test_dead_reckoning_does_not_count_as_arrival(tmp_path):
    def link(fix, now_s):
        return sound(fix, now_s) if fix.position_m[0] < 294.5 else []

    flight = Flight(mission(tmp_path, [LEVEL]), {0: Autopilot(LEVEL[0])}, {0: link}).fly()
    assert flight.fleet.uavs["position_m"][0, 0] > 295  # within world.arrival_m
    assert outcomes(flight.totals) == ["odometry_lost"]


def lossy(fix, now_s, rng=np.random.default_rng(0)):  # noqa: B008
    noisy = Fix(*(own + rng.normal(0, 0.02, 3) for own in fix[:2]), fix.stamp_s)
    return [(rng.uniform(0.03, 0.12), noisy)] * (rng.random() > 0.3)


@pytest.mark.parametrize(
    "link",
    [
        lossy,
        broken("silent", 10, until_s=10.4),
        broken("late", 0, 0.15),
        broken("late", 10, 0.3, until_s=11),
        broken("stamped behind", 0, 0.15),
        broken("stamped ahead", 1.2, 0.44, until_s=2.2),
        broken("other clock", 0),
        broken("stamped ahead", 0, 3),
        broken("stamped ahead", 10, 1e6, until_s=10.1),
        broken("jumped", 10, 9, until_s=10.1),
        lambda fix, now_s: [(0, fix._replace(stamp_s=0.0))],
        lambda fix, now_s: [(0, fix)] * (round(now_s / 0.025) % 8 == 0),
    ],
    ids=[
        *("lossy", "gap", "delay", "passing delay", "slow clock", "clock set twice", "boot time"),
        *("fast clock", "one bad stamp", "one bad position", "no stamps", "5 Hz"),
    ],
)
def test_an_ordinary_link_costs_no_flight(tmp_path, link):
    flight = Flight(mission(tmp_path, [LEVEL]), {0: Autopilot(LEVEL[0])}, {0: link}).fly()
    assert outcomes(flight.totals) == ["arrived"]
    assert_stopped_in_its_claim(flight)


@pytest.mark.parametrize("lockstep", [0, 1])
def test_a_vehicle_that_never_shows_up_fails_only_its_own_flight(tmp_path, lockstep):
    flights = [([0, 0, 50], [40, 0, 50]), ([0, 90, 50], [40, 90, 50])]
    own = mission(tmp_path, flights, {"lockstep": lockstep, "wait_s": 5})
    flight = Flight(own, {0: Autopilot([0, 0, 50])}).fly()
    assert outcomes(flight.totals) == ["arrived", "vehicle_not_ready"]
    assert faults(flight) == [Fault.NONE, Fault.SILENT]


def test_lockstep_does_not_believe_the_wall_clock(tmp_path):
    own, autopilot = mission(tmp_path, [LEVEL], {"lockstep": 1}), Autopilot(LEVEL[0])
    flight = Flight(own, {0: autopilot}, {0: broken("other clock", 0)}).fly()
    assert (outcomes(flight.totals), faults(flight)) == (["vehicle_not_ready"], [Fault.WRONG_STAMP])
    assert not np.any([velocity_mps for _, velocity_mps in autopilot.setpoints])


def test_a_vehicle_that_stays_on_the_ground_does_not_arrive_in_the_air(tmp_path):
    own = mission(tmp_path, [([9, 9, 110], [12, 9, 110])], {"local_origin": 1, "wait_s": 20})
    flight = Flight(own, {0: Autopilot([9, 9, 0], [9, 9, 0], armed_s=math.inf)}).fly()
    assert (outcomes(flight.totals), faults(flight)) == (["vehicle_not_ready"], [Fault.UNMOVED])


def test_a_vehicle_whose_position_was_always_frozen_is_not_carried_away(tmp_path):
    own, link = mission(tmp_path, [([0, 0, 0], [90, 0, 0])]), broken("frozen", 0)
    flight = Flight(own, {0: Autopilot([0, 0, 0])}, {0: link}).fly()
    assert outcomes(flight.totals) == ["vehicle_not_ready"]
    assert 0.1 < np.linalg.norm(flight.tracks[0], axis=1).max() < ERROR_M


@pytest.mark.parametrize(("start_m", "ground_m"), [([0, 0, 110], 0), ([200, 0, 60], 30)])
def test_a_local_origin_is_on_the_ground_or_roof_below_the_start(tmp_path, start_m, ground_m):
    origin_m, goal_m = [*start_m[:2], ground_m], [100, 60, 0]
    roof = box(180, -20, 220, 20, height_m=30)
    own = mission(tmp_path, [(start_m, goal_m)], {"local_origin": 1}, obstacles=[roof])
    flight = Flight(own, {0: Autopilot(origin_m, origin_m, armed_s=12)}).fly()
    assert outcomes(flight.totals) == ["arrived"]
    assert flight.totals.per_flight["held_steps"][0, Hold.VEHICLE] > 120
    assert np.linalg.norm(np.subtract(flight.tracks[0], start_m), axis=1).min() < 5
    assert flight.autopilots[0].at_m == pytest.approx(goal_m, abs=0.5)
    assert_stopped_in_its_claim(flight)


def test_the_way_to_the_start_goes_round_walls_and_vehicles_and_not_through_the_goal(tmp_path):
    flights = [([120, 0, 30], [0, 0, 14]), ([100, 0, 30], [100, 90, 30], {"depart_s": 55})]
    own = mission(tmp_path, flights, obstacles=[box(40, -30, 60, 30, height_m=150)])
    flight = Flight(own, {0: Autopilot([0, 0, 0]), 1: Autopilot([100, 0, 30])}).fly()
    assert outcomes(flight.totals) == ["arrived"] * 2
    assert [change.kind for change in flight.fleet.changes] == ["ferry", "resume"]
    assert np.linalg.norm(np.subtract(flight.tracks[0], [120, 0, 30]), axis=1).min() < 5
    assert min(room_m(own.space, at_m, 9.0) for at_m in flight.tracks[0]) > 1
    assert flight.least_apart_m >= 8
    assert_stopped_in_its_claim(flight)


@pytest.mark.parametrize("at_m", [[50, 0, 0], [9000, 0, 0], [150, 0, 0]])
def test_a_vehicle_in_a_building_far_away_or_walled_in_stays_there(tmp_path, at_m):
    yard = [(130, -20, 135, 20), (165, -20, 170, 20), (130, -25, 170, -20), (130, 20, 170, 25)]
    walls = [box(*corners, height_m=150) for corners in [(40, -30, 60, 30), *yard]]
    own = mission(tmp_path, [([0, 0, 30], [0, 60, 30])], obstacles=walls)
    flight = Flight(own, {0: Autopilot(at_m)}).fly()
    assert (outcomes(flight.totals), faults(flight)) == (["vehicle_not_ready"], [Fault.NO_WAY])
    assert flight.autopilots[0].at_m == pytest.approx(at_m, abs=0.5)


@pytest.mark.parametrize("disturbance", [{}, {"delay_s": 0.2, "message_loss": 0.1}])
@pytest.mark.parametrize("controller", ["reference", "ddpg"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_vehicle_whose_flight_ended_in_the_air_is_avoided(
    tmp_path, is_lost, controller, disturbance
):
    """The second flies along the first one's track, long after that flight has ended."""
    flights = [([0, 0, 50], [150, 0, 50]), ([-60, 0, 50], [260, 0, 50], {"depart_s": 20})]
    own = mission(tmp_path, flights, disturbance=disturbance).but(controller=controller)
    autopilots = {row: Autopilot(flights[row][0]) for row in range(2)}
    flight = Flight(own, autopilots, {0: broken("silent", 7)} if is_lost else {}).fly()
    assert outcomes(flight.totals) == ["odometry_lost" if is_lost else "arrived", "arrived"]
    assert 8 <= flight.least_apart_m < 30
    assert 8 <= flight.totals.least_separations_m[0] < 30
    shown = dict(Viewer(flight.fleet).messages(np.empty(0, CONFLICT), lambda topic: True))
    markers = cdr.decode(topics.FLEET_MARKERS, shown[topics.FLEET_MARKERS]).markers
    points = {marker.ns: len(marker.points) for marker in markers}
    assert (points["uavs"], points.get("lost vehicles", 0)) == (2, 2 * is_lost)


def test_a_flight_gets_round_the_whole_claim_of_a_vehicle_lost_at_full_speed(tmp_path):
    flights = [LEVEL, ([-60, 0, 50], [360, 0, 50], {"depart_s": 20})]
    own = mission(tmp_path, flights).but(controller="reference")
    autopilots = {row: Autopilot(flights[row][0]) for row in range(2)}
    flight = Flight(own, autopilots, {0: broken("silent", 11)}).fly()
    assert outcomes(flight.totals) == ["odometry_lost", "arrived"]
    assert flight.least_apart_m >= 8


def test_flying_into_a_hovering_vehicle_is_one_collision(tmp_path):
    flights = [([100, 0, 50], [110, 0, 50]), ([0, 0, 50], [112, 0, 50], {"depart_s": 5})]
    own = mission(tmp_path, flights, world={"arrival_m": 1})
    autopilots = {row: Autopilot(flights[row][0]) for row in range(2)}
    flight = Flight(own.but(controller="reference", shield=False), autopilots).fly()
    assert outcomes(flight.totals) == ["uav_collision"] * 2
    assert flight.totals.per_flight["collisions"].sum() == 1


def test_no_flight_takes_off_into_a_hovering_vehicle_or_waits_for_ever(tmp_path):
    flights = [([60, 0, 15], [0, 0, 15]), ([0, 0, 0], [0, 90, 0], {"depart_s": 20})]
    own = mission(tmp_path, flights, world={"patience_s": 10})
    flight = Flight(own, {row: Autopilot(flights[row][0]) for row in range(2)}).fly()
    assert outcomes(flight.totals) == ["arrived", "timed_out"]
    assert flight.totals.per_flight["held_steps"][1, Hold.TRAFFIC] > 100
    assert flight.least_apart_m >= 8


def test_setpoints_stream_before_a_flight_is_due_and_idle_time_is_not_skipped(tmp_path):
    own = mission(tmp_path, [([0, 0, 0], [30, 0, 0], {"depart_s": 70})])
    autopilot = Autopilot([0, 0, 0])
    assert outcomes(Flight(own, {0: autopilot}).fly().totals) == ["arrived"]
    times_s = np.array([time_s for time_s, _ in autopilot.setpoints])
    first_move_s = next(time_s for time_s, sent_mps in autopilot.setpoints if sent_mps.any())
    assert (times_s[0], first_move_s) == pytest.approx((10, 70), abs=0.3)
    assert np.diff(times_s).max() <= 0.1


@pytest.mark.parametrize("stall_s", [0.15, 1, 20])
def test_vehicles_brake_while_the_world_stalls_and_fly_on_afterwards(tmp_path, stall_s):
    flight = Flight(
        mission(tmp_path, [LEVEL]),
        {0: Autopilot(LEVEL[0])},
        is_stalled=lambda now_s: 9 < now_s < 9 + stall_s,
    ).fly()
    assert outcomes(flight.totals) == ["arrived"]
    assert ConflictKind.OFF_PLAN not in flight.conflicts
    assert_stopped_in_its_claim(flight)


@pytest.mark.parametrize("kind", ["jumped", "frozen", "silent"])
def test_a_fault_while_the_world_stalls_moves_no_vehicle(tmp_path, kind):
    links, own = {0: broken(kind, 16, 2)}, mission(tmp_path, [LEVEL])
    flight = Flight(own, {0: Autopilot(LEVEL[0])}, links, lambda now_s: 9 < now_s < 40).fly()
    assert outcomes(flight.totals) == ["odometry_lost"]
    assert_stopped_in_its_claim(flight)


def test_a_vehicle_that_does_not_follow_is_given_up(tmp_path):
    flight = Flight(mission(tmp_path, [LEVEL]), {0: Autopilot(LEVEL[0])})

    def link(fix, now_s):
        flight.autopilots[0].armed_s = math.inf if now_s > 9 else 0  # a pilot takes over
        return sound(fix, now_s)

    flight.links[0] = link
    assert (outcomes(flight.fly().totals), faults(flight)) == (["off_plan"], [Fault.ASTRAY])
    assert flight.fleet.uavs["planned_m"][0] == pytest.approx(flight.autopilots[0].at_m, abs=0.5)
    assert not flight.autopilots[0].setpoints[-1][1].any()
