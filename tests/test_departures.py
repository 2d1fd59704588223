"""Departure planning."""

import numpy as np
import pytest

from support import ROOT, fly, mission_of, outcomes, source, table_of, uav, write_scenario
from uav_core.mission.flights import Episode
from uav_core.scenario.loading import load_scenario
from uav_planner.reservations import TICK_S, WINDOW_TICKS, Reservations
from uav_sim.engine.slots import with_slots
from uav_sim.suites import traffic
from uav_sim.suites.trips import TaskArea

pytestmark = pytest.mark.slow

CROSS = [([-400, 0, 30], [400, 0, 30]), ([0, -400, 30], [0, 400, 30])]


@pytest.mark.parametrize("seed", range(5))
def test_the_taken_times_are_those_of_a_search_through_all_pairs(seed):
    rng, reservations, held = np.random.default_rng(seed), Reservations(16.0, 2.0), np.empty((0, 4))
    rises_m, waits_s = np.outer([0, 20], np.linspace(0, 1, 30)), TICK_S * np.arange(WINDOW_TICKS)
    for from_s in rng.uniform(0, 150, 40):
        track = np.linspace([0, *rng.uniform(-60, 60, 3)], [10, *rng.uniform(-60, 60, 3)], 30)
        for rise_m, is_taken in zip(
            rises_m, reservations.taken(track, rises_m, from_s), strict=True
        ):
            points_m = track[:, 1:] + np.outer(rise_m, [0, 0, 1])
            is_near = np.linalg.norm(points_m[:, None] - held[:, 1:], axis=2) < 16
            meets_s = (held[:, 0] - from_s - track[:, :1])[is_near]
            assert (is_taken == (abs(meets_s - waits_s[:, None]) <= 2).any(axis=1)).all()
        reservations.reserve(track, from_s)
        held = np.vstack([held, track + np.array([from_s, 0, 0, 0])])


@pytest.mark.parametrize(("airspace", "level_m"), [({}, 16), ({"floor_m": 30, "ceiling_m": 30}, 0)])
def test_a_conflict_is_avoided_by_a_level_or_else_by_a_delay(tmp_path, airspace, level_m):
    keys = {"airspace": airspace, "plan_departures": True}
    scenario = write_scenario(tmp_path, CROSS, **keys)
    words = ["--engine=direct", "--controller=reference", "--no-shield", "--out", tmp_path / "r"]
    assert uav("run", scenario, *words).returncode == 0
    first, second = table_of(tmp_path / "r/flights.csv")
    assert (float(first["delay_s"]), float(second["level_m"])) == pytest.approx(
        (0, level_m), abs=0.4
    )
    assert (float(second["delay_planned_s"]) > 3) == (level_m == 0)
    assert second["delay_s"] == second["delay_planned_s"]
    assert "uav_collision" in outcomes(fly(mission_of(tmp_path, CROSS), "reference", shield=False))


def test_it_is_on_only_for_timetables_unless_the_scenario_says(tmp_path):
    deliveries = load_scenario(ROOT / "examples/deliveries/deliveries.yaml")
    assert (
        deliveries.settings.departures.enabled,
        mission_of(tmp_path, CROSS).settings.departures.enabled,
    ) == (1, 0)


def without_and_with_slots(share, squeeze):
    planner = source("astana").planner
    trips = traffic.hour(TaskArea(planner.mission, planner), np.random.default_rng(0), share)
    flights = tuple(t.delayed(t.flight.depart_s / squeeze).flight for t in trips)
    routes = {(0, row, 0): trip.route for row, trip in enumerate(trips)}
    settings = planner.mission.settings.changed({"world.max_steps": 0})
    mission = planner.mission.but(episodes=(Episode(flights=flights),), settings=settings)
    planned, slotted = with_slots(
        mission.but(settings=mission.settings.changed({"departures.enabled": 1})), planner, routes
    )
    before, after = fly(mission, routes=routes), fly(planned, routes=slotted)
    assert set(outcomes(after)) == {"arrived"}
    return before, after


def test_it_takes_most_of_the_shields_work_among_quiet_pads():
    before, after = (
        own.per_flight["shielded_steps"].sum() for own in without_and_with_slots(0.1, 1)
    )
    assert after < before / 2


def test_it_costs_no_time_at_busy_pads():
    before, after = (
        own.fleet.uavs["ended_step"].mean() for own in without_and_with_slots(0.03, 20)
    )
    assert after <= before


@pytest.mark.parametrize("vehicle", [{}, {"max_speed_mps": 12, "max_climb_mps": 2.5}])
@pytest.mark.parametrize(
    ("controller", "most_time"),
    # With the default, landings without a plan are quicker, and those with one slower.
    [(str(ROOT / "benchmarks/trainings/ddpg-calm.safetensors"), 1.05), ("ddpg", 1.1)],
    ids=["ddpg-calm", "ddpg"],
)
def test_it_keeps_the_queue_for_one_pad_on_the_ground_and_the_pad_busy(
    tmp_path, vehicle, controller, most_time
):
    flights = [([20 * n, 500, 0], [300, 0, 0]) for n in range(36)]
    planned, routes = with_slots(
        mission_of(tmp_path, flights, vehicle=vehicle, plan_departures=True)
    )
    before = fly(mission_of(tmp_path, flights, vehicle=vehicle), controller)
    after = fly(planned, controller, routes=routes)
    aloft = [own.per_flight["steps"].mean() for own in (before, after)]
    assert set(outcomes(after)) == {"arrived"}
    assert aloft[1] < 0.75 * aloft[0]
    assert after.fleet.tick[1] < most_time * before.fleet.tick[1]
