"""The task generators, and `uav evaluate`."""

import html
import math
import re
import shlex

import numpy as np
import pytest
import shapely

from support import CASES, fly, needs_ros, result_of, source, table_of, tasks, uav
from uav_core.city.catalogue import load_city
from uav_sim.analysis.scores import score_episodes

pytestmark = pytest.mark.slow

CITIES = ["astana", "downtown"]


def first_losses(drawn):
    """Return, by episode, the first two UAVs as they lose separation under the bare reference."""
    losses = {}

    def watch(world):
        for pair in world.fleet.uavs.reshape(-1, 5)[:, :2]:
            if (pair["departed_step"] >= 0).all() and math.dist(*pair["position_m"]) < 8:
                losses.setdefault(pair["episode"][0], pair.copy())

    fly(drawn.mission, "reference", False, watch, drawn.routes)
    return list(losses.values())


def angle_degrees(pair):
    first, second = (math.atan2(v[1], v[0]) for v in pair["velocity_mps"])
    return abs(math.degrees(math.remainder(first - second, math.tau)))


@pytest.mark.parametrize("name", CITIES)
def test_head_on_pairs_meet_in_a_gap_between_higher_buildings(name):
    city, losses = load_city(name), first_losses(tasks(name, "head-on", 12))
    assert len(losses) == 12
    for pair in losses:
        assert angle_degrees(pair) >= 150
        higher = shapely.union_all(city.outlines_m[city.heights_m > pair["position_m"][:, 2].max()])
        here, (vx, vy) = pair["position_m"][0, :2], pair["velocity_mps"][0, :2]
        side = 30 * np.array([vy, -vx]) / math.hypot(vx, vy)
        walls = [shapely.LineString([here, here + s * side]).intersection(higher) for s in (-1, 1)]
        assert shapely.distance(shapely.Point(here), walls).sum() <= 30


@pytest.mark.parametrize("name", CITIES)
def test_crossing_pairs_cross(name):
    angles = [angle_degrees(pair) for pair in first_losses(tasks(name, "crossing", 12))]
    assert len(angles) == 12
    assert 45 <= min(angles) <= max(angles) <= 135


@pytest.mark.parametrize("name", CITIES)
def test_nominal_trips_are_long_and_blocked(name):
    city = load_city(name)
    for episode in tasks(name, "nominal", 6).mission.spec.episodes:
        for flight in episode.flights:
            ends_m = np.array([flight.start.point_m, flight.goal.point_m])
            crossed = shapely.intersects(city.outlines_m, shapely.LineString(ends_m[:, :2]))
            assert 500 <= math.dist(*ends_m) <= 1500
            assert city.heights_m[crossed].max() > ends_m[:, 2].min()


@pytest.mark.parametrize("name", CITIES)
@pytest.mark.parametrize(
    "case", ["head-on", "crossing", "ring-16", "ring-32", "canyon", "dense-200"]
)
@pytest.mark.parametrize("controller", ["teacher", "ddpg"])
def test_shielded_controllers_bring_every_uav_home(controller, name, case):
    drawn = tasks(name, case, 1 if case == "dense-200" else 6)
    scores = score_episodes(fly(drawn.mission, controller, routes=drawn.routes), drawn.alone_steps)
    assert len(drawn.alone_steps) == len(scores) * CASES[case].family.size
    assert scores["all_success"].all()
    assert scores["hard_safe"].all()
    assert scores["added_time"].mean() < (0.03 if CASES[case].family.size == 5 else 0.4)


def test_the_yardstick_is_the_flight_that_the_engine_flies_alone():
    drawn = tasks("astana", "single-15", 5)
    totals = fly(drawn.mission, "reference", False)
    assert list(totals.fleet.uavs["ended_step"]) == list(drawn.alone_steps)


@pytest.mark.parametrize("controller", ["teacher", "td3"])
def test_an_episode_is_the_same_alone_as_in_a_batch_and_differs_by_split(controller):
    together, alone = tasks("astana", "ring-16", 4), source("astana").draw(CASES["ring-16"], [3])
    fields = ["position_m", "ended_step"]
    batch, single = (fly(t.mission, controller).fleet.uavs[fields] for t in (together, alone))
    assert (batch[-16:] == single).all()
    other = source("astana", "training").draw(CASES["ring-16"], [3])
    assert other.mission.spec.episodes != alone.mission.spec.episodes


def test_the_folder_of_an_evaluation_and_its_command_for_one_episode(tmp_path):
    controllers = ["--controller", "reference", "--controller", "teacher"]
    more = ["--seed", 3, "--set", "vehicle.max_speed_mps=15", "--episodes", 3]
    assert (
        uav(
            "evaluate", "crowd", "--case", "canyon", *controllers, *more, "--out", tmp_path / "e"
        ).returncode
        == 0
    )
    result = result_of(tmp_path / "e")
    rows = {(r["case"], r["controller"], r["shield"]): r for r in result["rows"]}
    assert len(rows) == len(table_of(tmp_path / "e/table.csv")) == len(result["comparisons"]) == 4
    assert [rows["canyon", "reference", on]["hard_safe"] for on in (False, True)] == [0, 1]

    page = html.unescape((tmp_path / "e/report.html").read_text(encoding="utf-8"))
    words = shlex.split(re.findall(r"<code>uav (.*?)</code>", page)[-1])
    assert uav(*words, "--out", tmp_path / "one").returncode == 0
    scored = table_of(tmp_path / "e/episodes.csv")[-3:][int(words[3])]
    least_m = result_of(tmp_path / "one")["min_separation_m"]
    assert least_m == pytest.approx(float(scored["min_separation_m"]), abs=1e-4)


CANYONS = ["evaluate", "crowd", "--case", "canyon", "--episodes", 2]


@pytest.fixture(scope="module")
def unrecorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unrecorded")
    assert uav(*CANYONS, "--out", folder).returncode == 0
    return table_of(folder / "episodes.csv")


@pytest.mark.parametrize("engine", ["direct", pytest.param("ros", marks=needs_ros)])
def test_recording_changes_no_figure_and_its_bags_report(tmp_path, unrecorded, engine):
    assert uav(*CANYONS, "--record", "--engine", engine, "--out", tmp_path / "kept").returncode == 0
    assert table_of(tmp_path / "kept/episodes.csv") == unrecorded
    bag = tmp_path / "kept/bags/canyon_ddpg-shield_0000"
    assert uav("report", bag, "--episode", 1, "--out", tmp_path / "two").returncode == 0
    assert len(result_of(tmp_path / "two")["flights"]) == 8


def test_a_city_with_no_place_for_a_case_says_so(tmp_path):
    hut = shapely.box(10, 50, 10.0001, 50.0001)
    (tmp_path / "hut.geojson").write_text(shapely.to_geojson(hut))
    done = uav("evaluate", "stress", "--city", "hut.geojson", "--out", "e", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "e").exists()) == (2, False)
    assert "hut.geojson: the city has no place for the case 'head-on'" in done.stderr
