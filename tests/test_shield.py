"""The shield's promises, and getting through in spite of it."""

import math

import numpy as np
import pytest

from support import DISTURBANCE, box, fly, mission_of, outcomes, tasks
from uav_core.clearance import room_m
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.phases import IN_COLUMN
from uav_core.vehicle.records import Hold, ShieldReason
from uav_shield.hostile import HOSTILE

pytestmark = pytest.mark.slow

UNHARMED = {"arrived", "timed_out"}


def busy_scene(tmp_path, **keys):
    """Mixed speeds, shared starts, columns, a roof pad, an overhang and a zone, all close by."""
    rng = np.random.default_rng(0)
    ends = ["roof", "yard", [90, 0, 10], [-90, 30, 60], [0, 90, 30], [60, -90, 0], [-70, -70, 25]]
    flights = [
        (ends[a], ends[b], {"max_speed_mps": rng.uniform(5, 30), "depart_s": rng.uniform(0, 20)})
        for a, b in (rng.choice(len(ends), 2, replace=False) for _ in range(30))
    ]
    return mission_of(
        tmp_path,
        flights,
        vertiports={"roof": [0, 0], "yard": [30, 5]},
        obstacles=[
            box(-25, -20, 20, 20, height_m=35),
            box(40, 20, 70, 70, height_m=50, min_height_m=25),
        ],
        no_fly=[{"center": [-40, 70], "radius_m": 20}],
        airspace={"ceiling_m": 60, "margin_m": 30},
        world={"max_steps": 1200},
        **keys,
    )


@pytest.fixture
def busy(tmp_path):
    return busy_scene(tmp_path)


@pytest.mark.parametrize("controller", HOSTILE)
def test_hostile_controllers_break_nothing_with_the_shield_and_do_without_it(busy, controller):
    def keep_margin(world):
        for uav in world.fleet.uavs[world.fleet.airborne_rows()] if world.step % 5 == 0 else ():
            assert (
                IN_COLUMN[uav["phase"]]
                or room_m(busy.space, as_vec(uav["position_m"]), 2.0) > 0.999
            )

    shielded, bare = fly(busy, controller, True, keep_margin), fly(busy, controller, False)
    assert shielded.least_separations_m[0] >= 8
    assert set(outcomes(shielded)) <= UNHARMED
    assert shielded.per_flight["shielded_steps"].sum() > 500
    assert bare.least_separations_m[0] < 8
    assert not set(outcomes(bare)) <= UNHARMED


@pytest.mark.parametrize("controller", HOSTILE)
@pytest.mark.parametrize("bounds", [DISTURBANCE, {"delay_s": 0.5, "message_loss": 0.4}])
def test_nor_do_they_with_late_news_and_errors_aimed_at_the_nearest_hazard(
    tmp_path, controller, bounds
):
    totals = fly(busy_scene(tmp_path, disturbance=bounds, actual={"aimed": 1}), controller)
    assert 8 <= totals.least_separations_m[0] < 12
    assert set(outcomes(totals)) <= UNHARMED


def test_errors_past_their_bounds_do_break_it(tmp_path):
    actual = {"aimed": 1, "position_error": 5}
    mission = busy_scene(tmp_path, disturbance=DISTURBANCE, actual=actual)
    assert not set(outcomes(fly(mission, HOSTILE[2]))) <= UNHARMED


@pytest.mark.parametrize("controller", HOSTILE)
def test_hostile_crowds_in_a_real_city(controller):
    drawn = tasks("astana", "dense-200", 1)
    mission = drawn.mission.but(settings=drawn.mission.settings.changed({"world.max_steps": 250}))
    totals = fly(mission, controller, routes=drawn.routes)
    assert totals.least_separations_m[0] >= 8
    assert set(outcomes(totals)) <= UNHARMED


def test_an_action_changes_only_with_a_recorded_reason(busy):
    reasons = set()

    def watch(world):
        commands = world.fleet.commands[world.fleet.airborne_rows()]
        is_same = (commands["wanted_action"] == commands["executed_action"]).all(axis=1)
        assert is_same[commands["shield"] == ShieldReason.NONE].all()
        is_for_uav = commands["shield"] == ShieldReason.SEPARATION
        assert ((commands["shield_neighbour"] >= 0) == is_for_uav).all()
        reasons.update(commands["shield"].tolist())

    for controller in HOSTILE:
        fly(busy, controller, watch=watch)
    assert reasons == set(ShieldReason) - {
        ShieldReason.UNHEARD,
        ShieldReason.TAKE_OFF,
        ShieldReason.INTRUDER,
    }


def test_a_safe_flight_is_not_touched(tmp_path):
    mission = mission_of(tmp_path, [([0, 0, 50], [500, 0, 50]), ([500, 30, 50], [0, 30, 50])])
    assert (
        fly(mission, "reference").fleet.uavs.tobytes()
        == fly(mission, "reference", False).fleet.uavs.tobytes()
    )


@pytest.mark.parametrize("shield", [True, False])
@pytest.mark.parametrize("answer", [None, [[np.nan, 0, 0]], [[0, np.inf, 0]]])
def test_a_missing_or_broken_action_brakes_to_a_hover(tmp_path, answer, shield):
    class Failing:
        def act(self, batch):
            return batch.reference_action if batch.time_s[0] < 5 else answer

    mission = mission_of(tmp_path, [([0, 0, 50], [500, 0, 50])], world={"max_steps": 100})
    uav = fly(mission, Failing(), shield).fleet.uavs[0]
    assert uav["velocity_mps"] == pytest.approx([0, 0, 0], abs=1e-9)
    assert 90 < uav["position_m"][0] < 105


def test_a_take_off_waits_for_a_uav_that_could_not_stop_before_it(tmp_path):
    flights = [([0, 0, 50], [500, 0, 50]), ([200, 0, 50], [200, 200, 50], {"depart_s": 10.5})]
    totals = fly(mission_of(tmp_path, flights), "reference")
    assert totals.per_flight["held_steps"][1, Hold.TRAFFIC] > 10
    assert totals.least_separations_m[0] >= 8


def ring(count, radius_m):
    angles = np.linspace(0, math.tau, count, endpoint=False)
    return [[radius_m * math.cos(angle), radius_m * math.sin(angle), 50] for angle in angles]


def files_in_canyon(width_m):
    walls = [box(-100, side * width_m / 2, 100, side * 300, height_m=300) for side in (-1, 1)]
    ends = [
        ([s * (40 + 15 * k), 0, 50], [-s * (85 - 15 * k), 0, 50]) for s in (-1, 1) for k in range(4)
    ]
    return ends, {"obstacles": walls}


JAMS = {
    "swap": ([(p, [-p[0], -p[1], 50]) for p in ring(12, 80)], {}),
    "flat swap": (
        [(p, [-p[0], -p[1], 50]) for p in ring(8, 80)],
        {"airspace": {"floor_m": 50, "ceiling_m": 50}},
    ),
    "vertical swap": ([([0, 0, 20], [0, 0, 100]), ([0, 0, 100], [0, 0, 20])], {}),
    "shared goal": ([(p, [0, 0, 50]) for p in ring(16, 120)], {}),
    "shared pad": ([(p, [0, 0, 0]) for p in ring(16, 200)], {}),
    "one approach to a pad": ([([300, 0, 20], [0, 0, 0])] * 16, {}),
    "canyon": files_in_canyon(8),
    "slot": files_in_canyon(4),
}


@pytest.mark.parametrize("controller", ["reference", "teacher", "orca"])
@pytest.mark.parametrize("jam", JAMS)
def test_every_uav_gets_through(tmp_path, jam, controller):
    flights, keys = JAMS[jam]
    totals = fly(mission_of(tmp_path, flights, **keys), controller)
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.least_separations_m[0] >= 8


@pytest.mark.parametrize("jam", sorted(JAMS.keys() - {"slot"}))
def test_every_uav_gets_through_under_disturbance(tmp_path, jam):
    flights, keys = JAMS[jam]
    totals = fly(mission_of(tmp_path, flights, disturbance=DISTURBANCE, **keys))
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.least_separations_m[0] >= 8


@pytest.mark.parametrize("controller", ["teacher", "orca"])
@pytest.mark.parametrize("bearing", [math.pi, math.pi / 2])
def test_the_avoiders_part_a_pair_without_the_shield(tmp_path, controller, bearing):
    x, y = 300 * math.cos(bearing), 300 * math.sin(bearing)
    mission = mission_of(tmp_path, [([300, 0, 50], [-300, 0, 50]), ([x, y, 50], [-x, -y, 50])])
    assert fly(mission, "reference", shield=False).least_separations_m[0] < 4
    assert fly(mission, controller, shield=False).least_separations_m[0] >= 8


def test_the_residual_is_bounded(tmp_path):
    flights = [([300, 0, 50], [-300, 0, 50]), ([-300, 0, 50], [300, 0, 50])]
    residuals = []

    def watch(world):
        commands = world.fleet.commands
        residuals.append(abs(commands["wanted_action"] - commands["reference_action"]).max())

    fly(mission_of(tmp_path, flights, residual={"bound": 0.3}), "teacher", False, watch)
    assert (min(residuals), max(residuals)) == pytest.approx((0, 0.3))
