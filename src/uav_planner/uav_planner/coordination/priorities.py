"""Prioritised planning: members are planned one after another, in the best of several orders."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.mission.model import Mission
from uav_planner.coordination.intervals import NO_NODE, closures, quickest_path
from uav_planner.coordination.members import Member, TimedPath
from uav_planner.coordination.roadmap import roadmap_around, spread_m

_MOST_ORDERS = 60
_MOST_WORK = 1_500_000  # states searched; a time limit would differ between the engines
_GOOD_ENOUGH = 1.1  # times the cost with nobody in the way
_URGENCY = 5.0  # the weight of a second for a member of the highest priority
_CLEARING_S = 1000.0  # a column closes so late that any member can be out of it by then
_GRACE = 3.0  # separations of flight, for which one that is planned later may stay at its start


class _Plan(NamedTuple):
    order: list[int]
    paths: dict[int, TimedPath]  # of the members before the first that found no path
    closed: list[Floats]  # the closures of each of those, in order
    urgent: list[int]  # the members of the highest priority, unless all have that

    @property
    def cost_s(self) -> float:
        if len(self.paths) < len(self.order):
            return math.inf
        arrivals_s = [self.paths[own].times_s[-1, 0] for own in range(len(self.order))]
        return _cost_s(arrivals_s, self.urgent)


def _cost_s(arrivals_s: Sequence[float], urgent: list[int]) -> float:
    urgent_s = _URGENCY * sum(arrivals_s[own] for own in urgent)
    return max(arrivals_s) + 0.3 * statistics.fmean(arrivals_s) + urgent_s


class PriorityPlanner:
    """Plans a group on one roadmap. `columns_m` are (n, 3) lines that all must get clear of."""

    def __init__(
        self, mission: Mission, members: list[Member], columns_m: list[Floats], width: float
    ) -> None:
        self._members, self._settings, count = members, mission.packed_settings, len(members)
        starts_m, goals_m = (np.array([m.way_m[end] for m in members]) for end in (0, -1))
        starts_m, self._apart_m = spread_m(starts_m, mission.space, self._settings)
        ways_m = [
            np.vstack([first_m, m.way_m]) for first_m, m in zip(starts_m, members, strict=True)
        ]
        self._roadmap = roadmap_around(mission, np.vstack([starts_m, goals_m]), ways_m, width)
        self._goals = [NO_NODE if m.gives_way else count + n for n, m in enumerate(members)]
        self._durations_s = [self._roadmap.durations_s(member) for member in members]
        self._to_goal_s = [
            self._roadmap.times_to_s(goal, durations_s)
            if goal != NO_NODE
            else np.zeros(len(self._roadmap.nodes_m))
            for goal, durations_s in zip(self._goals, self._durations_s, strict=True)
        ]
        self._alone_s = np.array([self._to_goal_s[n][n] + m.wait_s for n, m in enumerate(members)])
        self._grace_s = _GRACE * self._apart_m / min(member.speed_mps for member in members)
        self._at_starts = [self._closures(first_m[None], 0.0, 1.0) for first_m in starts_m]
        self._in_columns = [self._closures(line_m, _CLEARING_S, np.inf) for line_m in columns_m]
        self._work, priorities = 0, np.array([member.priority for member in members])
        self._urgent = np.flatnonzero(priorities == priorities.max()).tolist()
        self._urgent *= len(self._urgent) < count

    def _closures(self, points_m: Floats, from_s: float, until_s: float) -> Floats:
        path = TimedPath(points_m, np.zeros((len(points_m), 2)))
        closed = closures(self._roadmap.nodes_m, path, self._apart_m, self._settings)
        closed[:, 1:] = from_s, until_s
        return closed

    def paths(self, rng: Generator) -> list[TimedPath] | None:
        """Return each member's path in the best order found, or None if no order worked."""
        if np.isinf(self._alone_s).any():  # with no estimate to guide it, a search takes minutes
            return None
        firsts = self._first_orders()
        best = last = self._planned(firsts.pop(0), None, math.inf)
        for _ in range(_MOST_ORDERS):
            if (
                self._work > _MOST_WORK
                or best.cost_s
                <= _GOOD_ENOUGH * _cost_s(self._alone_s.tolist(), self._urgent)
                < math.inf
            ):
                break
            known = best if best.cost_s < math.inf else last
            last = self._planned(
                firsts.pop(0) if firsts else _changed(known, rng), known, best.cost_s
            )
            best = last if last.cost_s < best.cost_s else best
        if best.cost_s == math.inf:  # let everyone keep off the starts of those that come later
            self._grace_s = np.inf
            best = self._planned(last.order, None, math.inf)
        if best.cost_s == math.inf:
            return None
        return [best.paths[n] for n in range(len(self._members))]

    def _first_orders(self) -> list[list[int]]:
        """Return orders in which those that head one way go first, each led by the foremost."""
        headings = np.array([member.way_m[-1] - member.way_m[0] for member in self._members])
        starts_m, orders = self._roadmap.nodes_m[: len(headings)], []
        for leader in np.flatnonzero(headings.any(axis=1)).tolist():
            is_behind = headings @ headings[leader] <= 0
            from_leader_m = np.linalg.norm(starts_m - starts_m[leader], axis=1)
            for ranks in (self._alone_s, from_leader_m):
                order = np.lexsort((np.where(is_behind, ranks, self._alone_s), is_behind)).tolist()
                orders += [order] * (order not in orders)
        if self._urgent and orders:
            orders.insert(0, sorted(orders[0], key=lambda own: -self._members[own].priority))
        return [*orders[:6], np.argsort(-self._alone_s, kind="stable").tolist()]

    def _planned(self, order: list[int], known: _Plan | None, bound_s: float) -> _Plan:
        """Plan in an order, until one fails or exceeds a cost. A known beginning is kept."""
        plan = _Plan(order, {}, [], self._urgent)
        for rank, own in enumerate(order):
            if known and known.order[: rank + 1] == order[: rank + 1] and own in known.paths:
                plan.paths[own] = known.paths[own]
                plan.closed.append(known.closed[rank])
                continue
            # Each waits a little longer than the next, so that a whole file has time to back out.
            grace_s = (len(order) - rank) * self._grace_s
            at_starts = [
                self._at_starts[n] * [1, 1, grace_s + self._members[n].wait_s]
                for n in order[rank + 1 :]
            ]
            closed = np.vstack([np.empty((0, 3)), *plan.closed, *at_starts, *self._in_columns])
            nodes, times_s, work = quickest_path(
                self._roadmap,
                self._durations_s[own],
                self._to_goal_s[own],
                closed[np.lexsort((closed[:, 1], closed[:, 0]))],
                (own, self._goals[own]),
                self._members[own].stays,
                self._members[own].wait_s,
            )
            self._work += work
            if not len(nodes) or times_s[-1, 0] >= bound_s:
                break
            path = plan.paths[own] = TimedPath(self._roadmap.nodes_m[nodes], times_s)
            plan.closed.append(closures(self._roadmap.nodes_m, path, self._apart_m, self._settings))
        return plan


def _changed(plan: _Plan, rng: Generator) -> list[int]:
    """Move a member forward in the order: the one that failed, or the last to arrive, or any."""
    order, rank = list(plan.order), len(plan.paths)
    if rank == len(order):
        latest = max(range(rank), key=lambda own: plan.paths[order[own]].times_s[-1, 0])
        rank = latest if latest and rng.random() < 0.5 else int(rng.integers(rank))
    order.insert(int(rng.integers(rank or len(order))), order.pop(rank))
    return order
