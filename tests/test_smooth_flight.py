"""The jerk limit, gentle landings, cylinders, and defaults that follow the fleet's size."""

import numpy as np
import pytest

from support import DISTURBANCE, box, fly, mission_of, outcomes
from test_shield import UNHARMED, busy_scene
from uav_core.scenario.overrides import Overrides
from uav_core.settings import Settings
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.smoothing import averaged, smoothing_of
from uav_shield.hostile import HOSTILE
from uav_sim.suites.presets import PRESETS

pytestmark = pytest.mark.slow


def flown(mission, controller):
    """Return the totals, and the (steps, n, 3) positions, which are NaN outside a flight."""
    tracks_m = []

    def watch(world):
        tracks_m.append(np.full((len(world.fleet.uavs), 3), np.nan))
        rows = world.fleet.present_rows()
        tracks_m[-1][rows] = world.fleet.uavs["position_m"][rows]

    return fly(mission, controller, watch=watch), np.array(tracks_m)


def most_jerk_mps3(tracks_m):
    return np.nanmax(np.abs(np.diff(tracks_m, 3, axis=0))) / 0.1**3


@pytest.mark.parametrize("controller", ["ddpg", *HOSTILE])
@pytest.mark.parametrize("disturbance", [{}, DISTURBANCE])
def test_the_jerk_limit_holds_at_every_step(tmp_path, controller, disturbance):
    totals, tracks_m = flown(busy_scene(tmp_path, disturbance=disturbance), controller)
    if disturbance:  # a gust may press a UAV onto its pad, which stops it at once
        tracks_m[np.isin(tracks_m[..., 2], (0, 35))] = np.nan
    assert 10 < most_jerk_mps3(tracks_m) <= 20 + 1e-6
    assert totals.least_separations_m[0] >= 8


def test_the_papers_point_mass_has_none(tmp_path):
    assert Overrides(defaults=PRESETS["paper"]).settings().vehicle.max_jerk_mps3 == 0
    mission = busy_scene(tmp_path, vehicle={"max_jerk_mps3": 0})
    assert most_jerk_mps3(flown(mission, HOSTILE[0])[1]) > 90


@pytest.mark.parametrize("jerk_mps3", [5, 20, 25, 50])
def test_the_average_stays_within_its_stated_error_of_the_plan(jerk_mps3):
    smoothing = smoothing_of(Settings().changed({"vehicle.max_jerk_mps3": jerk_mps3}))
    rng, steps = np.random.default_rng(0), smoothing.steps
    accels_mps2 = np.repeat(rng.choice([-5, 5], (40, 3)), 2 * steps, axis=0)
    plan_m = np.vstack([np.zeros((steps, 3)), accels_mps2.cumsum(0).cumsum(0) * 0.1**2])
    trail_m, times_s = np.zeros((steps, 3)), 0.1 * np.arange(len(plan_m))
    flown_m = np.array([averaged(trail_m, n, tuple(p), 0.1)[0] for n, p in enumerate(plan_m)])
    fine_s = np.arange(0, times_s[-1], 0.025)
    errors_m = [
        np.interp(fine_s, times_s, own) - np.interp(fine_s - smoothing.lag_s, times_s, planned)
        for own, planned in zip(flown_m.T, plan_m.T, strict=True)
    ]
    assert 0.9 < np.linalg.norm(errors_m, axis=0).max() / smoothing.error_m <= 1 + 1e-9


@pytest.mark.parametrize("disturbance", [{}, DISTURBANCE])
@pytest.mark.parametrize("pad", [[0, 0], [100, 0]])
def test_the_last_ten_metres_of_a_landing_are_slow(tmp_path, pad, disturbance):
    keys = {"obstacles": [box(80, -20, 120, 20, height_m=40)], "disturbance": disturbance}
    mission = mission_of(tmp_path, [([400, 0, 90], "pad")], vertiports={"pad": pad}, **keys)
    totals, tracks_m = flown(mission, "ddpg")
    moves_m = np.linalg.norm(np.diff(tracks_m[:, 0], axis=0), axis=1)[::-1]
    assert totals.fleet.uavs["phase"] == Phase.ARRIVED
    assert 1 < moves_m[moves_m.cumsum() <= 10].max() / 0.1 <= 2


@pytest.mark.parametrize("controller", HOSTILE)
@pytest.mark.parametrize(("vertical_m", "disturbance"), [(4, {}), (16, {}), (4, DISTURBANCE)])
def test_hostile_controllers_never_enter_a_cylinder(tmp_path, controller, vertical_m, disturbance):
    keys = {"separation": {"vertical_m": vertical_m}, "disturbance": disturbance}
    totals, tracks_m = flown(busy_scene(tmp_path, **keys), controller)
    first, second = np.triu_indices(tracks_m.shape[1], 1)
    gaps_m = tracks_m[:, first] - tracks_m[:, second]
    shares = np.maximum(np.hypot(*gaps_m.T[:2]) / 8, np.abs(gaps_m.T[2]) / vertical_m)
    assert set(outcomes(totals)) <= UNHARMED
    assert 8 <= totals.least_separations_m[0] <= 8 * np.nanmin(shares) + 1e-3


def test_a_flat_cylinder_lets_one_pass_close_above_another(tmp_path):
    flights = [([0, 0, 50], [500, 0, 50]), ([500, 0, 60], [0, 0, 60])]
    keys = {"separation": {"hard_m": 32, "vertical_m": 7.62}}
    totals = fly(mission_of(tmp_path, flights, **keys), "reference")
    assert not totals.per_flight["shielded_steps"].any()
    assert totals.least_separations_m[0] == pytest.approx(32 * 10 / 7.62)


def test_lengths_follow_a_small_separation_unless_they_are_set():
    def settings(**values):
        return Overrides.of(
            {name.replace("__", "."): own for name, own in values.items()}
        ).settings()

    small = settings(separation__hard_m=0.8, separation__wall_m=0.2, planner__cell_m=2)
    assert (small.planner.cell_m, small.column.radius_m, small.separation.collision_m) == (
        2,
        0.1,
        0.4,
    )
    assert (small.shield.wall_margin_m, small.planner.clearance_m) == (0.3, 0.7)
    large = settings(separation__hard_m=40)
    assert (large.planner, large.column.queue_m) == (Settings().planner, 175)
    assert Settings.model_validate_json(small.model_dump_json()) == small


def test_the_airspace_can_be_a_box(tmp_path):
    sides = {"west_m": -10, "east_m": 60, "south_m": -15, "north_m": 15}
    mission = mission_of(
        tmp_path,
        [([0, 0, 50], [50, 0, 50])],
        airspace=sides,
        world={"max_steps": 900, "arrival_m": 0.1},
    )
    tracks_m = flown(mission, HOSTILE[0])[1][:, 0, :2]
    assert mission.spec.bounds_m == (-10, -15, 60, 15)
    assert ((tracks_m > (-10.001, -15.001)) & (tracks_m < (60.001, 15.001))).all()
