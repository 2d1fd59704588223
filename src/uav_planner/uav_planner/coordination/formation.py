"""Planning a packed crowd on a coarse lattice, where each UAV pushes others out of its way.

This is priority inheritance with backtracking (PIBT). Moves are made one after another, so no
two members ever have to move at once.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching, shortest_path
from scipy.spatial import KDTree

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import ROUNDING_M
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.randomness import keyed_uniform
from uav_core.numeric.vectors import distance, vec
from uav_core.settings import Settings
from uav_core.vehicle.separation import height_ratio, kept_separation_m
from uav_planner.coordination.members import Member, TimedPath, is_flyable

_PITCHES = (1.15, 2.5)  # kept separations; the goals' own spacing is used if it lies between
_USUAL_PITCH = 1.5
_BORDER = 3  # nodes around the starts and goals
_MOST_NODES = 40_000
_MOST_ROUNDS = 5000
_STUCK_ROUNDS, _SHAKE_ROUNDS, _SHAKE_NODES = 20, 8, 3.0
_EMPTY = -1


def formation_paths(mission: Mission, members: list[Member], seed: int) -> list[TimedPath] | None:
    """Return each member's path, or None if the crowd does not fit a lattice or stays stuck."""
    starts_m, goals_m = (np.array([member.way_m[end] for member in members]) for end in (0, -1))
    cells, nodes_m = _lattice(mission, starts_m, goals_m)
    if len(nodes_m) < len(members):
        return None
    pairs = KDTree(cells).query_pairs(1.0, output_type="ndarray")
    pairs = pairs[_are_flyable(nodes_m[pairs], mission.space, mission.packed_settings)]
    graph = csr_array(
        (np.ones(2 * len(pairs)), np.vstack([pairs, pairs[:, ::-1]]).T), (len(cells),) * 2
    )
    firsts, lasts = (_nearest_nodes(mission, ends_m, nodes_m) for ends_m in (starts_m, goals_m))
    if firsts is None or lasts is None:
        return None
    hops = shortest_path(graph, unweighted=True, indices=lasts)
    if not np.isfinite(hops[np.arange(len(members)), firsts]).all():
        return None
    links = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    moves, is_solved = _moves(links, cells, hops, firsts.copy(), seed)
    if not is_solved:
        return None
    paths = []
    for own, goal_m in enumerate(goals_m):
        turns = np.flatnonzero(moves[:, 0] == own)
        points_m, leaves = nodes_m[np.r_[firsts[own], moves[turns, 1]]], turns + 1.0
        if math.dist(points_m[-1], goal_m) > ROUNDING_M:
            points_m, leaves = np.vstack([points_m, goal_m]), np.r_[leaves, len(moves) + 1]
        points_m[-1] = goal_m
        paths.append(
            TimedPath(points_m, np.column_stack([np.r_[0, leaves + 1], np.r_[leaves, np.inf]]))
        )
    return paths


def _lattice(mission: Mission, starts_m: Floats, goals_m: Floats) -> tuple[Floats, Floats]:
    """Return the free nodes' whole coordinates and positions. It lies as the nearest goals do."""
    settings = mission.packed_settings
    apart_m, ends_m = kept_separation_m(settings), np.vstack([starts_m, goals_m]) - goals_m[0]
    gaps_m, nearest = KDTree(goals_m).query(goals_m, [2])
    own = gaps_m.argmin()
    x, y, _ = goals_m[nearest[own, 0]] - goals_m[own]
    if not _PITCHES[0] <= math.hypot(x, y) / apart_m <= _PITCHES[1]:
        x, y = _USUAL_PITCH * apart_m, 0.0
    basis_m = np.array(
        [[x, y, 0], [-y, x, 0], [0, 0, _USUAL_PITCH * apart_m * height_ratio(settings)]]
    )
    ends = np.rint(np.linalg.solve(basis_m.T, ends_m.T))
    borders = (_BORDER, _BORDER, 0 if mission.settings.airspace.is_flat else 1)
    axes = [
        np.arange(own.min() - more, own.max() + more + 1)
        for own, more in zip(ends, borders, strict=True)
    ]
    if math.prod(map(len, axes)) > _MOST_NODES:
        return np.empty((0, 3)), np.empty((0, 3))
    cells = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    nodes_m = goals_m[0] + cells @ basis_m
    is_free = _are_flyable(np.stack([nodes_m, nodes_m], axis=1), mission.space, settings)
    return cells[is_free], nodes_m[is_free]


def _nearest_nodes(mission: Mission, points_m: Floats, nodes_m: Floats) -> Ints | None:
    """Give each point a node of its own that it can see. The least squares never cross paths."""
    gaps_m, nearest = KDTree(nodes_m).query(points_m, range(1, min(len(nodes_m), 16) + 1))
    legs_m = np.stack(np.broadcast_arrays(points_m[:, None], nodes_m[nearest]), axis=2)
    is_seen = _are_flyable(legs_m.reshape(-1, 2, 3), mission.space, mission.packed_settings)
    owners = np.repeat(np.arange(len(points_m)), nearest.shape[1])
    entries = 1 + gaps_m.ravel()[is_seen] ** 2, (owners[is_seen], nearest.ravel()[is_seen])
    try:
        return np.asarray(
            min_weight_full_bipartite_matching(csr_array(entries, (len(points_m), len(nodes_m))))[
                1
            ],
            np.int64,
        )
    except ValueError:  # some point is left without one
        return None


@allocating_kernel
def _are_flyable(legs_m: Floats, space: Space, settings: Settings) -> Records:
    margin_m = settings.shield.wall_margin_m - ROUNDING_M
    return np.array([is_flyable(space, vec(leg[0]), vec(leg[1]), margin_m) for leg in legs_m])


@allocating_kernel
def _moves(
    links: tuple[Ints, Ints], cells: Floats, hops: Floats, nodes: Ints, seed: int
) -> tuple[Ints, bool]:
    """Return rows of a member and the node that it moves to, and whether all end at their goals.

    `hops` counts the moves from each node to each member's goal. `nodes` are where they are.
    """
    count, moves = len(nodes), [(0, 0) for _ in range(0)]
    holders, goals, waited = np.full(len(cells), _EMPTY), np.arange(count), np.zeros(count)
    holders[nodes] = goals
    least_hops, least_round = np.inf, 0
    for turn in range(_MOST_ROUNDS):
        left = np.array([hops[own, nodes[own]] for own in range(count)])
        if not left.any():
            break
        waited = np.where(left > 0, waited + 1, 0)
        order = np.argsort(-waited - left / (left.max() + 1), kind="mergesort")
        if left.sum() < least_hops:
            least_hops, least_round = left.sum(), turn
        if (turn - least_round) % _STUCK_ROUNDS == _SHAKE_ROUNDS:
            goals = np.arange(count)
        elif (turn - least_round) % _STUCK_ROUNDS == 0 and turn > least_round:
            # Two that must swap in a dead end push each other for ever, unless both leave it.
            for own in range(count):
                if distance(vec(cells[nodes[own]]), vec(cells[nodes[order[0]]])) <= _SHAKE_NODES:
                    goals[own] = int(count * keyed_uniform(seed, own, turn, 0))
        is_decided = np.zeros(count, np.bool_)
        for own in order:
            if not is_decided[own]:
                chain = _push(own, links, hops, goals, (nodes, holders), is_decided, (seed, turn))
                for mover, node in chain:
                    holders[nodes[mover]], holders[node], nodes[mover] = _EMPTY, mover, node
                    moves.append((mover, node))
    return np.array(moves, np.int64).reshape(-1, 2), not left.any()


@allocating_kernel
def _push(
    first: int,
    links: tuple[Ints, Ints],
    hops: Floats,
    goals: Ints,
    places: tuple[Ints, Ints],
    is_decided: Records,
    key: tuple[int, int],
) -> list[tuple[int, int]]:
    """Return the moves that take one member nearer to its goal, from the last that it pushes."""
    (starts, targets), (nodes, holders), chain = links, places, [first]
    while chain:
        own = chain[-1]
        is_decided[own], best = True, _EMPTY
        least = hops[goals[own], nodes[own]] if own == first else np.inf
        for node in targets[starts[nodes[own]] : starts[nodes[own] + 1]]:
            is_held = holders[node] != _EMPTY
            rank = (
                hops[goals[own], node]
                + 0.5 * is_held
                + 0.4 * keyed_uniform(key[0], own, key[1], node)
            )
            if rank < least and not (is_held and is_decided[holders[node]]):
                best, least = node, rank
        if best == _EMPTY:
            chain.pop()
        elif holders[best] != _EMPTY:
            chain.append(holders[best])
        else:
            behind = [(chain[n - 1], nodes[chain[n]]) for n in range(len(chain) - 1, 0, -1)]
            return [(own, best)] + behind  # noqa: RUF005 - numba cannot unpack into a list
    return [(0, 0) for _ in range(0)]
