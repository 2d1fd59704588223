from itertools import pairwise

import dijkstra3d
import numpy as np
import pytest
import shapely

from uav_core.city.catalogue import load_city
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.city.outlines import stored_outlines
from uav_core.clearance import room_m
from uav_core.mission.model import empty_mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_planner.costs import heuristic
from uav_planner.grid import make_grid
from uav_planner.planner import Planner
from uav_planner.search import SearchResult

DISTANCE_ONLY = {f"planner.{name}_weight": 0 for name in ("altitude", "turn", "proximity")} | {
    "planner.heuristic_weight": 1
}


def mission_of(outlines_m, tops_m, bases_m=0.0, **changes):
    frame, count = Frame(0.0, 0.0), len(outlines_m)
    outlines = stored_outlines(frame.shapes_to_globe(np.array(outlines_m, object)))[0]
    heights = [np.broadcast_to(h, count).astype(float) for h in (tops_m, bases_m)]
    city = City(frame, ["b"] * count, outlines, *heights, ["height"] * count)
    return empty_mission(city, Settings().changed(changes))


def yard(half_m):
    return shapely.box(-60, -60, 60, 60).difference(shapely.box(-half_m, -half_m, half_m, half_m))


def along(route, spacing_m=0.5):
    arcs_m = np.arange(0, route.length_m, spacing_m)
    return np.column_stack([np.interp(arcs_m, route.arcs_m, axis) for axis in route.points_m.T])


@pytest.mark.parametrize("seed", range(12))
def test_shortest_paths_are_as_long_as_those_of_dijkstra3d(seed):
    rng = np.random.default_rng(seed)
    free = rng.random((22, 18, 8)) > (0.35 + 0.08 * seed if seed < 6 else 0.004)
    for x, y, z in rng.integers((22, 18, 8), size=(4, 3)):  # walls, with open air between them
        free[x, y // 2 : y + 6, : z + 2] = free[x // 2 : x + 3, y, z // 2 :] = False
    # A speck at a node blocks that node alone, so the grid is exactly this array.
    specks_m = np.argwhere(~free) * 5.0 + (0, 0, 12.5)
    boxes = shapely.box(*(specks_m[:, :2] - 0.1).T, *(specks_m[:, :2] + 0.1).T)
    changes = DISTANCE_ONLY | {"planner.clearance_m": 1.5, "airspace.ceiling_m": 50}
    mission = mission_of(boxes, specks_m[:, 2] + 0.1, specks_m[:, 2] - 0.1, **changes)
    mission = mission.but(bounds_m=(0.0, 0.0, 105.0, 85.0))
    assert make_grid(mission.space, 5.0, 1.5, 5.0).shape == free.shape
    planner = Planner(mission)
    for start, goal in rng.choice(np.argwhere(free), (12, 2)):
        # Its distance field is exact; its binary_dijkstra sometimes returns a longer path.
        theirs_m = 5.0 * dijkstra3d.euclidean_distance_field(free, start)[tuple(goal)]
        ends_m = tuple(as_vec(cell * 5.0 + (0, 0, 12.5)) for cell in (start, goal))
        verdict, nodes_m = planner.search(1.0, ends_m, 10**6, (start[None], goal[None]))
        ours_m = Route(Code.OK, "", nodes_m).length_m if verdict == SearchResult.FOUND else np.inf
        assert ours_m == pytest.approx(theirs_m, rel=1e-5)


@pytest.mark.parametrize("name", ["astana", "downtown"])
def test_no_planned_segment_comes_near_a_building(name):
    mission, rng, bends = empty_mission(load_city(name), Settings()), np.random.default_rng(0), 0
    city, planner, tree = mission.city, Planner(mission), shapely.STRtree(mission.city.outlines_m)
    points = [as_vec(p) for p in rng.uniform((-700, -700, 12), (700, 700, 40), (120, 3))]
    points = [point for point in points if room_m(mission.space, point, 5.0) >= 5.0][:24]
    for start, goal in zip(points[::2], points[1::2], strict=False):
        route = planner.plan(start, goal)
        assert (as_vec(route.points_m[0]), as_vec(route.points_m[-1])) == (start, goal)
        samples_m = along(route)
        sample, building = tree.query(shapely.points(samples_m[:, :2]), "dwithin", 4.99)
        assert (samples_m[sample, 2] > city.heights_m[building] + 4.99).all()
        assert 10 <= samples_m[:, 2].min() <= samples_m[:, 2].max() <= 120
        bends += len(route.points_m) - 2
    assert bends > 20


def test_an_answer_does_not_depend_on_earlier_questions():
    mission = empty_mission(load_city("astana"), Settings())
    used, ends = Planner(mission), ((-740.0, 130.0, 20.0), (490.0, -390.0, 20.0))
    used.plan((-410.0, -630.0, 20.0), (430.0, 410.0, 20.0))
    assert np.array_equal(used.plan(*ends).points_m, Planner(mission).plan(*ends).points_m)


def test_many_routes_on_several_cores_are_those_planned_one_by_one():
    mission, rng = empty_mission(load_city("astana"), Settings()), np.random.default_rng(0)
    points = map(as_vec, rng.uniform((-400, -400, 12), (400, 400, 20), (200, 3)))
    ends = list(pairwise(p for p in points if room_m(mission.space, p, 5.0) >= 5.0))[:64]
    alone = Planner(mission)
    for own, route in zip(ends, Planner(mission).routes(ends), strict=True):
        assert np.array_equal(route.points_m, alone.route(*own).points_m)


@pytest.mark.parametrize(
    ("start", "goal", "changes", "code"),
    [
        ((900, 0, 20), (100, 0, 20), {}, Code.OUTSIDE_AIRSPACE),
        ((100, 0, 20), (100, 0, 121), {}, Code.OUTSIDE_AIRSPACE),
        ((100, 0, 20), (np.nan, 0, 20), {}, Code.OUTSIDE_AIRSPACE),
        ((40, 0, 20), (100, 0, 20), {}, Code.START_BLOCKED),
        ((100, 0, 20), (60.5, 0, 20), {}, Code.GOAL_BLOCKED),
        ((0, 0, 20), (100, 0, 20), {}, Code.NO_PATH),
        ((900, 0, 20), (0, 0, 20), {"airspace.margin_m": 5000}, Code.NO_PATH),
        ((-100, 0, 20), (100, 0, 20), {"planner.max_expansions": 10}, Code.SEARCH_LIMIT),
        ((100, 0, 20), (100, 0, 20), {}, Code.OK),
    ],
)
def test_each_failure_has_its_code_and_a_sentence(start, goal, changes, code):
    planner = Planner(mission_of([yard(20)], 200, **changes))
    route = planner.plan(tuple(map(float, start)), tuple(map(float, goal)))
    assert (route.code, len(route.points_m) > 0) == (code, code == Code.OK)
    assert route.message[0].isupper()
    assert route.message.endswith(".")


def test_a_light_well_is_left_upwards_and_a_narrow_gate_on_a_finer_grid():
    well = Planner(mission_of([yard(2)], 40)).plan((0.0, 0.0, 15.0), (100.0, 0.0, 20.0))
    assert well.points_m[:, 2].max() >= 45
    gated = yard(20).difference(shapely.box(0, -2, 70, 6))
    gate = Planner(mission_of([gated], 200)).plan((0.0, -10.0, 15.0), (100.0, 40.0, 20.0))
    assert shapely.LineString(gate.points_m[:, :2]).distance(gated) >= 2.49


def test_each_cost_shapes_the_path():
    wall = [shapely.box(-5, -40, 5, 40)]

    def nodes_m(**weights):
        changes = DISTANCE_ONLY | {f"planner.{name}_weight": w for name, w in weights.items()}
        ends_m = ((-60.0, 0.0, 17.5), (60.0, 0.0, 17.5))
        return Planner(mission_of(wall, 30, **changes)).search(1.0, ends_m, 10**6)[1]

    def turns(points_m):
        return np.diff(points_m, 2, axis=0).any(axis=1).sum()

    def room(points_m):
        return shapely.LineString(points_m[:, :2]).distance(wall[0])

    assert nodes_m()[:, 2].max() > 35 > nodes_m(altitude=5)[:, 2].max()
    assert turns(nodes_m(altitude=5, turn=5)) < turns(nodes_m(altitude=5))
    assert room(nodes_m(altitude=5, proximity=5)) > room(nodes_m(altitude=5)) + 2


def test_the_papers_heuristic_is_the_straight_line_and_never_above_ours():
    ours, papers = (
        Settings().changed({"planner.euclidean": on}).packed()["planner"] for on in (0, 1)
    )
    for gap_m in map(tuple, np.random.default_rng(0).normal(0, 100, (50, 3))):
        assert heuristic(gap_m, papers) == pytest.approx(np.linalg.norm(gap_m))
        assert heuristic(gap_m, papers) < heuristic(gap_m, ours)
