"""Safe-interval path planning (SIPP): one UAV's quickest path among others on known paths."""

import heapq

import numpy as np

from uav_core.arrays import Floats, Ints
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import TINY, Vec, dot, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.separation import furthest_m, separation_m
from uav_planner.coordination.members import TimedPath
from uav_planner.coordination.roadmap import Roadmap

NO_NODE = -1


@allocating_kernel
def closures(nodes_m: Floats, path: TimedPath, apart_m: float, settings: Settings) -> Floats:
    """Return rows of a node, and the times from and until which a path closes it to others.

    While a UAV flies an edge, it counts as being at both ends.
    """
    found, reach_m = [(0.0, 0.0, 0.0) for _ in range(0)], furthest_m(apart_m, settings)
    points_m, times_s, last = path.points_m, path.times_s, len(path.points_m) - 1
    for node in range(len(nodes_m)):
        index, point = 0, vec(nodes_m[node])
        while index <= last:
            first = index
            while index <= last and _is_near(
                point, vec(points_m[index]), apart_m, reach_m, settings
            ):
                index += 1
            if index > first:
                from_s = times_s[first - 1, 1] if first else times_s[0, 0]
                found.append(
                    (1.0 * node, from_s, times_s[index, 0] if index <= last else times_s[last, 1])
                )
            index += 1
    return np.array(found).reshape(-1, 3)


@kernel
def _is_near(a: Vec, b: Vec, apart_m: float, reach_m: float, settings: Settings) -> bool:
    gap = sub(a, b)
    return dot(gap, gap) < reach_m**2 and separation_m(gap, settings) < apart_m


@allocating_kernel
def _safe_intervals(nodes: int, closed: Floats) -> tuple[Ints, Floats]:
    """Return where each node's intervals start, and their rows of node, beginning and end."""
    starts, safe, count, row = (
        np.empty(nodes + 1, np.int64),
        np.empty((nodes + len(closed), 3)),
        0,
        0,
    )
    for node in range(nodes):
        starts[node], open_s = count, 0.0
        while row < len(closed) and closed[row, 0] == node:
            if closed[row, 1] > open_s:
                store(safe[count], (1.0 * node, open_s, closed[row, 1]))
                count += 1
            open_s, row = max(open_s, closed[row, 2]), row + 1
        if open_s < np.inf:
            store(safe[count], (1.0 * node, open_s, np.inf))
            count += 1
    starts[nodes] = count
    return starts, safe[:count]


@allocating_kernel
def quickest_path(
    roadmap: Roadmap,
    durations_s: Floats,
    to_goal_s: Floats,
    closed: Floats,
    ends: tuple[int, int],
    stays: bool,
    wait_s: float,
) -> tuple[Ints, Floats, int]:
    """Return a path's nodes, its (n, 2) times, and the work that it took. It is empty if none.

    `closed` holds rows of `closures`, sorted. A goal of NO_NODE stands for anywhere.
    """
    (start, goal), (starts, safe) = ends, _safe_intervals(len(roadmap.nodes_m), closed)
    reached_s, left_s = np.full(len(safe), np.inf), np.zeros(len(safe))
    parents, last, work = np.full(len(safe), -1), -1, len(safe) // 8
    queue = [(0.0, -wait_s, starts[start])]
    if starts[start] == starts[start + 1] or safe[starts[start], 1] > 0.0:
        queue.pop()
    else:
        reached_s[starts[start]] = wait_s
    while queue and last < 0:
        _, earlier_s, state = heapq.heappop(queue)
        node, now_s = int(safe[state, 0]), -earlier_s
        if now_s > reached_s[state]:
            continue
        if goal in (node, NO_NODE) and (not stays or safe[state, 2] == np.inf):
            last = state
        work += 1
        for edge in range(roadmap.starts[node], roadmap.starts[node + 1]):
            target = roadmap.targets[edge]
            for other in range(starts[target], starts[target + 1]):
                leave_s = max(now_s, safe[other, 1])
                then_s = leave_s + durations_s[edge]
                if (
                    then_s <= min(safe[state, 2], safe[other, 2])
                    and then_s < reached_s[other] - TINY
                ):
                    reached_s[other], left_s[other], parents[other] = then_s, leave_s, state
                    heapq.heappush(queue, (then_s + to_goal_s[target], -then_s, other))
    states = [last for _ in range(last >= 0)]
    while states and parents[states[-1]] >= 0:
        states.append(parents[states[-1]])
    nodes, times_s = np.empty(len(states), np.int64), np.empty((len(states), 2))
    for back, state in enumerate(states):
        nodes[-1 - back], times_s[-1 - back, 0] = safe[state, 0], reached_s[state]
        at_end_s = np.inf if stays else reached_s[state]
        times_s[-1 - back, 1] = left_s[states[back - 1]] if back else at_end_s
    times_s[:1, 0] = 0.0
    return nodes, times_s, work
