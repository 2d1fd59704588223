"""OMPL's planners, until they have a path that is nearly as short as ours.

OMPL brings no map. It gets our compiled test of a whole segment, which is exact, and far quicker
than the test of sampled states that it would make by default.
"""

import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from ompl import base, geometric, util

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run
from uav_core.clearance import bounds_m, is_clear_over_ground
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec

_LONGEST_S = 2.0  # a query that takes longer counts as having taken this long
_SHORTCUTS = " + shortcuts"


def _point(state: Any) -> Vec:
    return state[0], state[1], state[2]


class _Segments(base.MotionValidator):
    def __init__(self, information: Any, mission: Mission) -> None:
        super().__init__(information)
        self._space, self._clearance_m = mission.space, mission.settings.planner.clearance_m

    def checkMotion(self, a: Any, b: Any) -> bool:  # noqa: N802 - OMPL's name
        return is_clear_over_ground(self._space, _point(a), _point(b), self._clearance_m)


def _problem(mission: Mission, ends_m: Any, wanted_m: float) -> tuple[Any, _Segments]:
    space, bounds = base.RealVectorStateSpace(3), base.RealVectorBounds(3)
    for axis, (low_m, high_m) in enumerate(zip(*bounds_m(mission.space), strict=True)):
        bounds.setLow(axis, low_m)
        bounds.setHigh(axis, high_m)
    space.setBounds(bounds)
    problem = geometric.SimpleSetup(space)
    information = problem.getSpaceInformation()
    segments, ends = _Segments(information, mission), [space.allocState() for _ in ends_m]
    information.setMotionValidator(segments)
    problem.setStateValidityChecker(lambda state: segments.checkMotion(state, state))
    for state, end_m in zip(ends, ends_m.tolist(), strict=True):
        state[0], state[1], state[2] = end_m
    problem.setStartAndGoalStates(*ends)
    objective = base.PathLengthOptimizationObjective(information)
    objective.setCostThreshold(base.Cost(wanted_m))
    problem.setOptimizationObjective(objective)
    return problem, segments


def _solve(problem: Any, wanted_m: float, takes_shortcuts: bool) -> float:
    """Return the length that is reached. A planner that does not optimise starts anew."""
    until_s, length_m = time.perf_counter() + _LONGEST_S, float("inf")
    while length_m > wanted_m and (left_s := until_s - time.perf_counter()) > 0:
        if length_m < float("inf"):
            problem.clear()
        problem.solve(left_s)
        if problem.haveExactSolutionPath():
            path, simplifier = problem.getSolutionPath(), problem.getPathSimplifier()
            for shorten in (simplifier.reduceVertices, simplifier.partialShortcutPath):
                if takes_shortcuts and path.length() > wanted_m:
                    shorten(path)
            length_m = path.length()
    return length_m


def paths(folder: Path, setting: str) -> Run:
    util.noOutputHandler()
    util.RNG.setSeed(1)
    given, mission = work.load(folder), Mission.load(folder).onboard
    planner = getattr(geometric, setting.removesuffix(_SHORTCUTS))

    def run(lap: int) -> Lap:
        wanted_m = (1 + work.NEAR_ENOUGH) * float(given["lengths_m"][lap])
        ends_m = given["corner_m"] + given["ends"][lap] * given["cell_m"]
        problem, segments = _problem(mission, ends_m, wanted_m)
        began_s = time.perf_counter()
        problem.setPlanner(planner(problem.getSpaceInformation()))
        length_m = _solve(problem, wanted_m, setting.endswith(_SHORTCUTS))
        seconds, is_found = time.perf_counter() - began_s, length_m <= wanted_m
        states = problem.getSolutionPath().getStates() if is_found else []
        is_clear = all(segments.checkMotion(a, b) for a, b in pairwise(states))
        return Lap(seconds, 1, {"is_found": is_found, "is_clear": is_clear})

    return run
