"""Zones, goals and flights that change in flight, on the direct engine."""

import numpy as np
import pytest

from support import DISTURBANCE, box, fly, mission_of, outcomes, result_of, uav, write_scenario
from uav_core.support.errors import InputError
from uav_core.vehicle.records import Hold
from uav_sim import api

pytestmark = pytest.mark.slow

EAST = ([0, 0, 50], [900, 0, 50])
ASIDE = ([0, 400, 50], [900, 400, 50])


def tracked(mission, **options):
    points_m = []
    totals = fly(
        mission,
        watch=lambda world: points_m.append(world.fleet.uavs["position_m"].copy()),
        **options,
    )
    return totals, np.array(points_m).transpose(1, 0, 2)


def is_inside(track_m, west, south, east, north):
    return ((track_m[:, :2] > (west, south)) & (track_m[:, :2] < (east, north))).all(axis=1)


def test_a_zone_diverts_the_flights_across_it_and_no_others(tmp_path):
    flights, corners = [EAST, ASIDE, (*EAST, {"depart_s": 40})], (400, -60, 500, 60)
    changes = [{"at_s": 5, "close": box(*corners, name="fire")}]
    totals, tracks_m = tracked(mission_of(tmp_path, flights, changes=changes))
    assert set(outcomes(totals)) == {"arrived"}
    assert not is_inside(np.vstack(tracks_m), *corners).any()
    assert totals.fleet.uavs["route_revision"].tolist() == [1, 0, 1]
    assert np.array_equal(tracks_m[1, :400], tracked(mission_of(tmp_path, flights))[1][1, :400])


@pytest.mark.parametrize("keys", [{}, {"disturbance": DISTURBANCE}])
@pytest.mark.parametrize(
    ("zone", "axis", "side"),
    [
        (box(0, -300, 700, 40), 1, 1),
        (box(0, -40, 700, 300), 1, -1),
        (box(0, -300, 700, 300, ceiling_m=65), 2, 1),
        (box(170, -300, 700, 300), 0, -1),
    ],
)
def test_a_uav_caught_inside_leaves_by_the_nearest_side_and_stays_out(
    tmp_path, zone, axis, side, keys
):
    changes = [{"at_s": 11, "close": zone | {"name": "fire"}}]
    totals, (track_m, _) = tracked(mission_of(tmp_path, [EAST, ASIDE], changes=changes, **keys))
    assert set(outcomes(totals)) == {"arrived"}
    later_m = track_m[110:]
    is_in = is_inside(later_m, *zone["polygon"][0], *zone["polygon"][2]) & (
        later_m[:, 2] < zone.get("ceiling_m", 999)
    )
    steps = np.flatnonzero(is_in)
    assert 10 < len(steps) == steps[-1] - steps[0] + 1 < 150
    assert side * (later_m[steps[-1] + 1] - later_m[steps[-1]])[axis] > 0.1


def test_flights_wait_for_a_zone_over_their_ends_to_open(tmp_path):
    flights = [EAST, ([880, 0, 0], [0, 60, 50], {"depart_s": 20})]
    changes = [
        {"at_s": 5, "close": box(800, -50, 950, 50, name="fire")},
        {"at_s": 80, "open": "fire"},
    ]
    totals = fly(mission_of(tmp_path, flights, changes=changes))
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.per_flight["held_steps"][1, Hold.NO_FLY] == 600
    assert totals.fleet.uavs["ended_step"][0] > 800
    never = mission_of(tmp_path, flights, changes=changes[:1], world={"patience_s": 0})
    assert outcomes(fly(never)) == ["diverted", "timed_out"]


@pytest.mark.parametrize("at_s", [1, 6, 16, 19, 22])
@pytest.mark.parametrize("heights", [{"ceiling_m": 5}, {"floor_m": 9}, {}])
def test_a_zone_over_both_columns_is_never_entered_and_always_left(tmp_path, at_s, heights):
    zone = box(-60, -60, 260, 60, name="fire", **heights)
    changes = [{"at_s": at_s, "close": zone}, {"at_s": 60, "open": "fire"}]
    totals, (track_m,) = tracked(mission_of(tmp_path, [([0, 0, 0], [200, 0, 0])], changes=changes))
    assert outcomes(totals) == ["arrived"]
    waiting_m = track_m[450:600]
    is_level = (heights.get("floor_m", 0) < waiting_m[:, 2]) & (
        waiting_m[:, 2] < heights.get("ceiling_m", 999)
    )
    assert not (is_inside(waiting_m, -60, -60, 260, 60) & is_level).any()


def test_new_goals_and_cancellations(tmp_path):
    flights = [
        EAST,
        ([0, 90, 0], [900, 90, 50]),
        (*ASIDE, {"depart_s": 99}),
        ([0, 200, 50], [150, 200, 0]),
    ]
    changes = [
        {"at_s": 10, "flight": "u0", "goal": [-100, -50, 0]},
        {"at_s": 15, "cancel": "u1"},
        {"at_s": 15, "cancel": "u2"},
        {"at_s": 7, "flight": "u3", "goal": [500, 250, 0]},  # it is cleared to land by then
    ]
    totals = fly(mission_of(tmp_path, flights, changes=changes))
    assert outcomes(totals) == ["arrived", "cancelled", "cancelled", "arrived"]
    ends_m = [[-100, -50, 0], [0, 90, 0], ASIDE[0], [500, 250, 0]]
    assert totals.fleet.uavs["position_m"] == pytest.approx(np.array(ends_m), abs=1)


@pytest.mark.parametrize("seed", range(8))
def test_random_changes_among_buildings_harm_nobody(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def edge(side):
        return [side * 250, rng.uniform(-150, 150), rng.choice([0, 25.0])]

    flights = [(edge(side), edge(-side), {"depart_s": rng.uniform(0, 15)}) for side in (1, -1) * 6]
    changes = [{"at_s": rng.uniform(0, 25), "flight": f"u{n}", "goal": edge(1)} for n in range(3)]
    for name in "abc":
        zone = {
            "name": name,
            "center": rng.uniform(-130, 130, 2).tolist(),
            "radius_m": rng.uniform(20, 90),
        }
        changes += [
            {"at_s": rng.uniform(5, 25), "close": zone},
            {"at_s": rng.uniform(30, 60), "open": name},
        ]
    towers = [
        box(x, y, x + 40, y + 40, height_m=150) for x in (-120, -20, 80) for y in (-120, -20, 80)
    ]
    keys = {"changes": changes, "obstacles": towers, "disturbance": DISTURBANCE if seed % 2 else {}}
    totals = fly(mission_of(tmp_path, flights, **keys))
    assert set(outcomes(totals)) == {"arrived"}
    assert totals.least_separations_m[0] >= 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cancel": "u00"}, "no flight 'u00'. Did you mean 'u0'"),
        ({"open": "fire"}, "no zone 'fire' is closed then"),
        ({"flight": "u0"}, "give flight and goal"),
        ({"flight": "u0", "goal": [0, 0, 500]}, "the new goal is outside the airspace"),
        ({"close": box(0, 0, 9, 9)}, "needs a name"),
    ],
)
def test_a_bad_change_is_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        mission_of(tmp_path, [EAST], changes=[{"at_s": 1, **change}])


SHUTTLE = [
    ([0, 0, 50], [200, 0, 50], {"aircraft": "a", "arrive_by": 1}),
    ([200, 0, 50], [0, 0, 50], {"aircraft": "a", "depart_s": 1}),
    ([0, 0, 50], [200, 0, 50], {"aircraft": "a", "depart_s": 2}),
    ([0, 400, 50], [60, 400, 50]),
]


@pytest.mark.parametrize("at_s", [0, 3])
def test_a_cancellation_on_request_is_no_failure(tmp_path, at_s):
    scenario = write_scenario(tmp_path, SHUTTLE, changes=[{"at_s": at_s, "cancel": "u0"}])
    done = uav("run", scenario, "--engine", "direct", "--out", tmp_path / "r")
    result, page = result_of(tmp_path / "r"), (tmp_path / "r/report.html").read_text("utf-8")
    assert (done.returncode, result["all_success"]) == (0, True)
    assert [f["cancelled_on_request"] for f in result["flights"]] == [True] * 3 + [False]
    assert not any(flight["late"] for flight in result["flights"])
    assert ("Cancelled on request: 3." in done.stdout, "'u0'" in done.stdout) == (True, False)
    assert 'class="verdict"' in page
    (row,) = api.evaluate(scenario, shields=[True], episodes=1)
    assert (row["all_success"], row["uav_success"]) == (1, 1)


def test_a_cancellation_after_a_failed_flight_is_a_failure(tmp_path):
    keys = {
        "changes": [{"at_s": 1, "cancel": "u3"}],
        "intruders": [{"id": "i", "waypoints": [[200, 0, 50], [0, 0, 50]], "speed_mps": 20}],
    }
    scenario = write_scenario(tmp_path, SHUTTLE, **keys)
    result = api.fly(scenario, "reference", shield=False).result
    assert [(f["outcome"], f["cancelled_on_request"]) for f in result["flights"]] == [
        ("intruder_collision", False),
        ("cancelled", False),
        ("cancelled", False),
        ("cancelled", True),
    ]
    (row,) = api.evaluate(scenario, ["reference"], shields=[False], episodes=1)
    assert (result["all_success"], row["all_success"]) == (False, 0)
