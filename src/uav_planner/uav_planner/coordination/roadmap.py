"""The graph on which a group is planned: its members' own ways, and a lattice around them."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import (
    ROUNDING_M,
    in_airspace,
    is_clear,
    kept_margin_m,
    room_m,
    stays_in_airspace,
)
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import allocating_kernel, outlined_kernel
from uav_core.numeric.vectors import (
    TINY,
    ZERO,
    Vec,
    add,
    add_scaled,
    distance,
    level,
    norm,
    right_of,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.separation import height_ratio, kept_separation_m, separation_m
from uav_planner.coordination.members import SPACING, Member, is_flyable
from uav_planner.narrows import tightest_m

_PITCH = 0.5  # of the lattice, in kept separations
_LONGEST_EDGE = 1.8  # pitches
_TIGHT_COST = 1.5  # of an edge that passes nearer to a wall than its ends lie
_CENTRING_STEPS = (0.4, 0.2, 0.2, 0.1, 0.1, 0.05, 0.05, 0.025)  # pitches
_DIRECTIONS = np.array(
    [*([x, y, 0] for x in (-1, 0, 1) for y in (-1, 0, 1)), [0, 0, 1], [0, 0, -1]]
)
_SPREAD_ROUNDS = 300


class Roadmap(NamedTuple):
    """Free points, and the straight edges between them as a sparse matrix's rows."""

    nodes_m: Floats  # (n, 3)
    starts: Ints  # (n + 1,), of each node's edges
    targets: Ints
    lengths_m: Floats  # longer than they are, where they are tight
    rises_m: Floats

    def durations_s(self, member: Member) -> Floats:
        """Return how long each edge takes a member."""
        return np.maximum(self.lengths_m / member.speed_mps, self.rises_m / member.climb_mps) + 1e-6

    def times_to_s(self, node: int, durations_s: Floats) -> Floats:
        """Return how long the way from each node to this one takes, with nobody else about."""
        graph = csr_array((durations_s, self.targets, self.starts), (len(self.nodes_m),) * 2)
        return np.asarray(dijkstra(graph, indices=node))


def roadmap_around(mission: Mission, ends_m: Floats, ways_m: list[Floats], width: float) -> Roadmap:
    """Build a roadmap whose first nodes are `ends_m`, within `width` separations of the ways."""
    settings, space = mission.packed_settings, mission.space
    pitch_m, stretch = (
        _PITCH * kept_separation_m(settings),
        np.array([1, 1, height_ratio(settings)]),
    )
    on_ways_m = np.vstack([ends_m, *(_subdivided_m(way_m, pitch_m) for way_m in ways_m)])
    cells = np.unique(np.rint((on_ways_m - ends_m[0]) / stretch / pitch_m).astype(int), axis=0)
    cells = _grown(cells, round(width / _PITCH), not mission.settings.airspace.is_flat)
    lattice_m = ends_m[0] + cells * stretch * pitch_m
    nodes_m = np.vstack([on_ways_m, lattice_m[_centre(lattice_m, pitch_m, space, settings)]])
    pairs = KDTree(nodes_m / stretch).query_pairs(_LONGEST_EDGE * pitch_m, output_type="ndarray")
    lengths_m = _edge_lengths_m(nodes_m, pairs, space, settings)
    pairs, lengths_m = pairs[np.isfinite(lengths_m)], lengths_m[np.isfinite(lengths_m)]
    graph = csr_array(
        (np.tile(lengths_m, 2), np.vstack([pairs, pairs[:, ::-1]]).T), (len(nodes_m),) * 2
    )
    starts, targets = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    rises_m = np.abs(nodes_m[targets, 2] - np.repeat(nodes_m[:, 2], np.diff(starts)))
    return Roadmap(nodes_m, starts, targets, graph.data, rises_m)


def _subdivided_m(way_m: Floats, pitch_m: float) -> Floats:
    legs_m = (
        np.linspace(a, b, math.ceil(math.dist(a, b) / pitch_m), False) for a, b in pairwise(way_m)
    )
    return np.vstack([*legs_m, way_m[-1:]])


def _grown(cells: Ints, reach: int, is_3d: bool) -> Ints:
    """Return the cells of the boxes around these. One axis at a time keeps the arrays small."""
    lowest = cells.min(axis=0) - reach
    shape = tuple((cells.max(axis=0) - lowest + reach + 1).tolist())
    keys = np.ravel_multi_index(tuple((cells - lowest).T), shape)
    for stride, most in (
        (shape[1] * shape[2], reach),
        (shape[2], reach),
        (1, is_3d * min(reach, 3)),
    ):
        keys = np.unique(keys[:, None] + stride * np.arange(-most, most + 1))
    return np.asarray(np.column_stack(np.unravel_index(keys, shape)) + lowest)


@allocating_kernel
def _centre(nodes_m: Floats, pitch_m: float, space: Space, settings: Settings) -> Records:
    """Move the nodes near walls away from them, and tell which are free.

    So a passage has nodes along its middle, at whatever angle it lies to the lattice.
    """
    is_free, wanted_m = np.zeros(len(nodes_m), np.bool_), settings.planner.clearance_m
    for index in range(len(nodes_m)):
        node = vec(nodes_m[index])
        room = room_m(space, node, wanted_m) if in_airspace(space, node, ROUNDING_M) else 0.0
        for step in _CENTRING_STEPS:
            best = node
            for way in range(len(_DIRECTIONS) * (0.0 < room < wanted_m)):
                x, y, z = _DIRECTIONS[way]
                moved = add_scaled(node, unit((1.0 * x, 1.0 * y, 1.0 * z)), step * pitch_m)
                if in_airspace(space, moved, ROUNDING_M):
                    moved_room = room_m(space, moved, wanted_m)
                    if moved_room > room + ROUNDING_M:
                        best, room = moved, moved_room
            node = best
        store(nodes_m[index], node)
        is_free[index] = room >= tightest_m(settings)
    return is_free


@allocating_kernel
def _edge_lengths_m(nodes_m: Floats, pairs: Ints, space: Space, settings: Settings) -> Floats:
    sight_m = max(settings.tracker.sight_margin_m, tightest_m(settings))
    rooms_m, lengths_m = np.empty(len(nodes_m)), np.empty(len(pairs))
    for index in range(len(nodes_m)):
        rooms_m[index] = room_m(space, vec(nodes_m[index]), sight_m + kept_separation_m(settings))
    for index in range(len(pairs)):
        a, b = vec(nodes_m[pairs[index, 0]]), vec(nodes_m[pairs[index, 1]])
        room = min(rooms_m[pairs[index, 0]], rooms_m[pairs[index, 1]])
        length_m = distance(a, b) + TINY
        if not stays_in_airspace(space, a, b, ROUNDING_M):
            length_m = np.inf
        elif room - length_m / 2.0 < sight_m and not is_clear(
            space, a, b, 0.98 * min(room, sight_m)
        ):
            is_free = is_clear(space, a, b, min(room - ROUNDING_M, tightest_m(settings)))
            length_m = _TIGHT_COST * length_m if is_free else np.inf
        lengths_m[index] = length_m
    return lengths_m


@allocating_kernel
def spread_m(starts_m: Floats, space: Space, settings: Settings) -> tuple[Floats, float]:
    """Ease UAVs apart to the planned spacing. Return their points, and the spacing reached."""
    points_m, wanted_m = starts_m.copy(), SPACING * kept_separation_m(settings)
    least_m = wanted_m
    for _ in range(_SPREAD_ROUNDS):
        least_m = wanted_m
        for own in range(len(points_m)):
            push = ZERO
            for other in range(len(points_m)):
                gap = sub(vec(points_m[own]), vec(points_m[other]))
                if other != own and separation_m(gap, settings) < wanted_m:
                    least_m = min(least_m, separation_m(gap, settings))
                    push = add_scaled(
                        push, unit(gap), 0.51 * wanted_m - separation_m(gap, settings) / 2
                    )
            if push != ZERO:
                moved = _pushed(vec(starts_m[own]), vec(points_m[own]), push, space, settings)
                store(points_m[own], moved)
        if least_m == wanted_m:
            break
    return points_m, least_m - ROUNDING_M


@outlined_kernel
def _pushed(start: Vec, point: Vec, push: Vec, space: Space, settings: Settings) -> Vec:
    """Return the pushed point. It slides along walls, and stays in sight of `start`."""
    margin_m = kept_margin_m(space, start, settings.tracker.sight_margin_m)
    right, left = scale(right_of(push), norm(push)), scale(right_of(push), -norm(push))
    # Two that are wedged abreast in a passage part only by moving along it.
    for way in (push, level(push), add(level(push), right), add(level(push), left), right, left):
        if is_flyable(space, start, add(point, way), margin_m):
            return add(point, way)
    return point
