from itertools import combinations

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import dijkstra
from shapely.affinity import rotate

from uav_core.city.catalogue import load_city
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.clearance import heights_along_m, over_ground, room_m
from uav_core.mission.model import empty_mission
from uav_core.mission.routes import Code
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_planner import grids
from uav_planner.planner import Planner
from uav_planner.visibility import mesh_of, shortest_way_m

INSIDE, OUTSIDE = (0.0, -10.0, 20.0), (100.0, 40.0, 20.0)
YARD = shapely.box(-60, -60, 60, 60).difference(shapely.box(-20, -20, 20, 20))


def planner_of(prisms, angle=0, **settings):
    """Each prism is an outline, a base and a top."""
    outlines, bases_m, tops_m = zip(*prisms, strict=True)
    outlines = np.array([rotate(own, angle, (0, 0)) for own in outlines], object)
    ids = list(map(str, range(len(prisms))))
    heights_m = np.array([tops_m, bases_m], float)
    city = City.from_outlines_m(Frame(0.0, 0.0), ids, outlines, *heights_m)
    return Planner(empty_mission(city, Settings.model_validate(settings)))


def least_room_m(planner, route):
    points_m = route.points_at_m(np.linspace(0, route.length_m, 1500))
    return min(room_m(planner.mission.space, as_vec(point), 10.0) for point in points_m)


def gate(width_m):
    return shapely.box(0, 0, 70, width_m)


@pytest.fixture
def expansions(monkeypatch):
    """The limit of each grid search."""
    limits, search = [], grids.search
    monkeypatch.setattr(grids, "search", lambda *own: limits.append(own[-1]) or search(*own))
    return limits


@pytest.mark.parametrize("seed", range(4))
def test_the_way_through_a_polygon_is_that_of_the_whole_visibility_graph(seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 14, (30, 2))  # many lie in line
    holes = shapely.union_all(shapely.box(*corners.T, *(corners + 1.5).T))
    area = max(shapely.get_parts(shapely.box(0, 0, 15, 15) - holes), key=lambda own: own.area)
    ends = np.array([p for p in rng.uniform(0, 15, (20, 2)) if shapely.contains_xy(area, *p)])
    points = np.vstack([ends, np.unique(shapely.get_coordinates(area), axis=0)])
    pairs = np.array(list(combinations(range(len(points)), 2)))
    lines, lengths = shapely.linestrings(points[pairs]), np.zeros((len(points),) * 2)
    shapely.prepare(area)
    lengths[tuple(pairs.T)] = shapely.length(lines) * shapely.covers(area, lines)
    shortest, mesh = dijkstra(lengths, directed=False), mesh_of(area)
    for pair in combinations(range(len(ends)), 2):
        way = shapely.LineString(shortest_way_m(mesh, ends[list(pair)]))
        assert way.length == pytest.approx(shortest[pair])


@pytest.mark.parametrize("angle", [0, 13, 29, 45, 118])
@pytest.mark.parametrize("width_m", [2.3, 3.5, 7])
def test_a_narrow_gap_is_found_at_any_angle(angle, width_m):
    planner = planner_of([(YARD - gate(width_m), 0, 200)], angle)
    route = planner.plan(INSIDE, OUTSIDE)
    assert route.code == Code.OK
    assert least_room_m(planner, route) > planner.mission.settings.shield.wall_margin_m


@pytest.mark.parametrize("angle", [13, 29])
def test_a_slanted_window_in_a_roofed_yard_is_found(angle):
    walls = [(YARD, 0, 50), (YARD - gate(3), 50, 54), (YARD, 54, 80), (YARD.envelope, 80, 90)]
    planner = planner_of(walls, angle)
    route = planner.plan(INSIDE, OUTSIDE)
    assert route.code == Code.OK
    assert least_room_m(planner, route) > planner.mission.settings.shield.wall_margin_m


@pytest.mark.parametrize(
    "prisms", [[(YARD - gate(2), 0, 200)], [(YARD, 0, 50), (YARD.envelope, 50, 60)]]
)
def test_an_end_is_walled_in_by_too_narrow_a_gap_or_a_roof(prisms):
    assert "walled in" in planner_of(prisms, 20).plan(INSIDE, OUTSIDE).message


@pytest.mark.parametrize("height_m", [20.0, 0.0])
def test_a_city_that_is_cut_in_two_is_not_flooded(expansions, height_m):
    sides = {"west_m": -2000, "east_m": 2000, "south_m": -2000, "north_m": 2000}
    planner = planner_of([(shapely.box(0, -3000, 50, 3000), 0, 200)], 10, airspace=sides)
    assert "walled in" in planner.plan((-600.0, 0.0, height_m), (600.0, 0.0, height_m)).message
    assert max(expansions) <= 10_000


def test_among_very_many_walls_a_way_may_leave_the_first_window():
    posts = [(shapely.box(x, y, x + 2, y + 2), 0, 200) for x, y in np.ndindex(46, 46)]
    posts = [(shapely.transform(own, lambda p: 40 * p + 9000), *rest) for own, *rest in posts]
    planner = planner_of([(shapely.box(0, -1500, 5, 1500), 0, 200), *posts])
    route = planner.plan((-20.0, 0.0, 20.0), (25.0, 0.0, 20.0))
    assert 3000 < route.length_m < 3100


def test_a_long_detour_yields_to_a_narrower_passage():
    wall = [(shapely.box(-5, -90, 5, 90) - shapely.box(-9, 10, 9, 18), 0, 200)]
    ends = (-40.0, 0.0, 20.0), (40.0, 0.0, 20.0)
    assert planner_of(wall).plan(*ends).length_m < 95
    assert planner_of(wall, planner={"longest_detour": 100}).plan(*ends).length_m > 200


def test_a_corner_beside_a_wall_swings_wide():
    block, ends = (
        [(shapely.box(0, 0, 300, 300), 0, 200)],
        ((-8.0, 250.0, 20.0), (250.0, -8.0, 20.0)),
    )
    planner = planner_of(block)
    route, sharp = planner.plan(*ends), planner_of(block, planner={"round_corners": False})

    def sharpest_rad(points_m):
        legs_m = np.diff(points_m, axis=0)
        return np.abs(np.diff(np.unwrap(np.arctan2(legs_m[:, 1], legs_m[:, 0])))).max()

    assert sharpest_rad(route.points_m) < 0.6 < sharpest_rad(sharp.plan(*ends).points_m)
    assert (as_vec(route.points_m[0]), as_vec(route.points_m[-1])) == ends
    assert len(route.points_m) <= 10
    assert route.points_m[:, 0].min() < -12
    assert least_room_m(planner, route) >= 5


def test_rounded_routes_keep_between_floor_and_ceiling_over_hills():
    planner = Planner(empty_mission(load_city("valley"), Settings()))
    space, rng = planner.mission.space, np.random.default_rng(0)
    points = (over_ground(space, as_vec(p)) for p in rng.uniform((-800, -800, 11), 119, (40, 3)))
    points = [point for point in points if room_m(space, point, 5.0) >= 5]
    for start, goal in zip(points[::2], points[1::2], strict=False):
        route = planner.route(start, goal)
        legs = zip(map(as_vec, route.points_m), map(as_vec, route.points_m[1:]), strict=False)
        heights_m = np.array([heights_along_m(space, *leg) for leg in legs])
        assert 10 <= heights_m.min() <= heights_m.max() <= 120
        assert least_room_m(planner, route) > 4.99


def test_a_small_uav_climbs_from_a_pad_on_the_floor_of_a_room():
    room = {"separation": {"hard_m": 0.3}, "airspace": {"ceiling_m": 2.5, "margin_m": 4}}
    vehicle = {"max_speed_mps": 1, "max_accel_mps2": 2}
    planner = planner_of([(shapely.box(-0.2, -3, 0.2, 3), 0, 1.8)], vehicle=vehicle, **room)
    route = planner.plan((-3.0, 0.0, 0.0), (3.0, 0.0, 0.0))
    assert 2 < route.points_m[:, 2].max() < 2.5
    assert route.length_m < 10
