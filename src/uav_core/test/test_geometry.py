"""The geometry kernels against shapely and brute force, on seeded shapes."""

import numpy as np
import pytest
import shapely

from uav_core.airspace.obstacles import ObstacleKind, Obstacles, above_ground_m, build_space
from uav_core.clearance import before_step, is_clear, obstacles_near, room_m, wall_distance_m
from uav_core.fleet.neighbours import find_neighbours
from uav_core.numeric.geometry import closest_points
from uav_core.numeric.vectors import as_vec
from uav_core.settings import Settings
from uav_core.vehicle.records import UAV
from uav_core.vehicle.separation import least_separation_m


def random_prisms(rng, count=25):
    """Return concave outlines, some with courtyards and some raised."""
    outlines = []
    for centre in rng.uniform(-200, 200, (count, 2)):
        angles = np.linspace(0, 2 * np.pi, 9, endpoint=False) + rng.uniform(0, 0.5, 9)
        ring = centre + rng.uniform(8, 60, (9, 1)) * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        )
        hole = shapely.Point(centre).buffer(rng.choice([0, 6]), 2)
        outlines.append(shapely.Polygon(ring).difference(hole))
    tops = rng.uniform(30, 90, count)
    bases = np.where(rng.random(count) < 0.3, tops / 2, 0.0)
    outlines = np.array(outlines, object)
    space = build_space(
        [Obstacles(ObstacleKind.BUILDING, outlines, above_ground_m(bases), tops)],
        (-300.0, -300.0, 0.0),
        (300.0, 300.0, 120.0),
    )
    return space, outlines, np.where(bases > 0, bases, -np.inf), tops


def plain_room(points, outlines, bases, tops):
    flat = shapely.distance(shapely.points(points[:, None, :2]), outlines[None])
    z = points[:, 2:]
    return np.maximum(flat, np.maximum(z - tops, bases - z)).min(axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_room_is_the_distance_to_the_nearest_prism(seed):
    rng = np.random.default_rng(seed)
    space, *prisms = random_prisms(rng)
    points = rng.uniform((-260, -260, 0), (260, 260, 120), (400, 3))
    expected = np.minimum(plain_room(points, *prisms), 50.0)
    assert [room_m(space, as_vec(p), 50.0) for p in points] == pytest.approx(expected, abs=1e-9)
    assert (expected == 0).sum() > 10


@pytest.mark.parametrize("margin", [0.0, 1.0, 5.0])
def test_a_segment_is_clear_exactly_when_all_its_points_are(margin):
    rng = np.random.default_rng(7)
    space, *prisms = random_prisms(rng, 12)
    verdicts = []
    for a in rng.uniform((-200, -200, 0), (200, 200, 110), (150, 3)):
        b = a + rng.normal(0, (50, 50, 20))
        spacing = np.linalg.norm(b - a) / 399
        least = plain_room(np.linspace(a, b, 400), *prisms).min()
        verdicts.append(is_clear(space, as_vec(a), as_vec(b), margin))
        assert least > margin - 1e-5 and least > 0 if verdicts[-1] else least <= margin + spacing
    assert 20 < sum(verdicts) < 130


@pytest.mark.parametrize("count", [1, 3, 60])
def test_a_query_of_any_size_finds_just_the_prisms_whose_boxes_it_meets(count):
    """With few prisms the hash table is small, so that a row of cells goes round it."""
    rng = np.random.default_rng(count)
    space, outlines, bases, tops = random_prisms(rng, count)
    west, south, east, north = shapely.bounds(outlines).T
    lows, highs = np.column_stack([west, south, bases]), np.column_stack([east, north, tops])
    for _ in range(200):
        a, b = rng.uniform((-500, -500, 0), (500, 500, 120), (2, 3))
        is_met = ((lows <= np.maximum(a, b) + 5) & (highs >= np.minimum(a, b) - 5)).all(axis=1)
        found = obstacles_near(space, as_vec(a), as_vec(b), 5.0)
        assert sorted(found) == np.flatnonzero(is_met).tolist()


def test_only_a_space_from_before_a_zone_closed_is_blind_to_it():
    steps, outlines = [0, 5, 6, 2**62, 2**63 - 1], np.array([shapely.box(0, 0, 9, 9)] * 5)
    zones = Obstacles(ObstacleKind.NO_FLY, outlines, 0.0, 50.0, since_steps=steps)
    space, point = build_space([zones], (-50.0, -50.0, 0.0), (50.0, 50.0, 99.0)), (4.0, 4.0, 9.0)
    for blind_from_step, count in ((0, 5), (1, 1), (6, 2), (2**62, 3)):
        found = obstacles_near(before_step(space, blind_from_step), point, point, 0.0)
        assert found.tolist() == list(range(count))


@pytest.mark.parametrize("vertical_m", [4.0, 8.0, 20.0])
def test_the_least_separation_in_a_cylinder_is_that_of_the_nearest_sample(vertical_m):
    rng, shares = np.random.default_rng(0), np.linspace(0, 1, 4001)[:, None]
    settings = Settings().changed({"separation.vertical_m": vertical_m})
    ratio, packed = vertical_m / settings.separation.hard_m, settings.packed()
    # Whole numbers bring level, upright and diagonal ways, and ways of no length.
    ways = [
        *rng.uniform(-20, 20, (200, 2, 3)),
        *rng.integers(-1, 2, (300, 2, 3)) * (8, 8, vertical_m),
    ]
    for gap_m, change_m in ways:
        x, y, z = (gap_m + shares * change_m).T
        sampled_m = np.maximum(np.hypot(x, y), np.abs(z) / ratio).min()
        least_m = least_separation_m(as_vec(gap_m), as_vec(change_m), packed)
        assert sampled_m - 0.02 <= least_m <= sampled_m + 1e-9


def test_a_thin_wall_between_two_free_points_blocks():
    wall = np.array([shapely.box(10, -5, 10.01, 5)])
    space = build_space(
        [Obstacles(ObstacleKind.BUILDING, wall, -np.inf, 30)], (-50.0,) * 3, (50.0,) * 3
    )
    assert not is_clear(space, (9.0, 0.0, 20.0), (11.0, 0.0, 20.0), 0.0)
    assert is_clear(space, (9.0, 0.0, 30.0), (11.0, 0.0, 30.0), 0.0)
    assert 10 <= wall_distance_m(space, (0.0, 0.0, 20.0), (1.0, 0.0, 0.0), 30.0) <= 10.1


def test_closest_points_are_no_further_apart_than_any_sampled_pair():
    rng = np.random.default_rng(2)
    for case in range(400):
        a, b, c, d = rng.normal(0, 20, (4, 3))
        d = [d, c, c + (b - a) * rng.normal(), c + (b - a) + rng.normal(0, 1e-7, 3)][case % 4]
        b = a if case % 7 == 0 else b
        first, second = np.array(closest_points(*map(as_vec, (a, b, c, d))))
        sampled = np.linalg.norm(np.linspace(a, b, 60)[:, None] - np.linspace(c, d, 60), axis=2)
        assert sampled.min() - 2.0 < np.linalg.norm(first - second) <= sampled.min() + 1e-5


@pytest.mark.parametrize("range_m", [15.0, 90.0, np.inf])
@pytest.mark.parametrize("sizes", [[5, 150, 5, 100], [5] * 52, [1, 12, 13] * 10])
def test_neighbours_are_those_of_the_same_episode_in_range_and_in_id_order(range_m, sizes):
    rng = np.random.default_rng(3)
    uavs = np.zeros(260, UAV)
    uavs["episode"] = np.repeat(3 * np.arange(len(sizes)), sizes)
    uavs["position_m"] = rng.uniform(-120, 120, (260, 3))
    seekers, others = (np.flatnonzero(rng.random(260) < 0.8) for _ in range(2))
    starts, rows = find_neighbours(uavs, seekers, others, range_m)
    for index, row in enumerate(seekers):
        apart = np.linalg.norm(uavs["position_m"][others] - uavs["position_m"][row], axis=1)
        near = (
            (apart <= range_m) & (uavs["episode"][others] == uavs["episode"][row]) & (others != row)
        )
        assert list(rows[starts[index] : starts[index + 1]]) == list(others[near])
