"""Checking that UAVs which hover at their starts and goals, by `world.stay_at_goal`, all can."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from uav_core.arrays import Floats
from uav_core.mission.flights import Flight
from uav_core.numeric.vectors import as_vec
from uav_core.scenario.entries import Scenario
from uav_core.settings import Settings
from uav_core.vehicle.separation import furthest_m, separation_m

_ROUNDING = 1 - 1e-9


def hovering_problems(
    scenario: Scenario, flights: dict[int, Flight], settings: Settings
) -> Iterator[str]:
    """Yield a problem for each flight that would hover too near another, or in two places.

    `flights` has the valid ones of the scenario, by their row.
    """
    if not settings.world.stay_at_goal:
        return
    last_of: dict[str, Flight] = {}
    for row, flight in sorted(flights.items(), key=lambda own: own[1].depart_s):
        before = last_of.get(flight.aircraft)
        if before and not (before.goal.column_m and flight.start.column_m):
            yield (
                f"{scenario.requests[row].where}: flight '{flight.id}' follows '{before.id}' on "
                f"the aircraft '{flight.aircraft}', and they meet in the air. With "
                "world.stay_at_goal each would hover there for the whole run. Join them into one "
                "flight with via, or let the aircraft land between them"
            )
        if flight.return_after_s is not None and not (
            flight.start.column_m and flight.goal.column_m
        ):
            yield (
                f"{scenario.requests[row].where}: flight '{flight.id}' is a round trip with an end "
                "in the air. With world.stay_at_goal both legs would hover there. Use via instead"
            )
        if flight.aircraft:
            last_of[flight.aircraft] = flight
    for end in ("start", "goal"):
        rows = [row for row, flight in flights.items() if not getattr(flight, end).column_m]
        points_m = np.reshape([getattr(flights[row], end).point_m for row in rows], (-1, 3))
        for index, other in _too_near(points_m, settings):
            gap_m = np.linalg.norm(points_m[index] - points_m[other])
            yield (
                f"{scenario.requests[rows[index]].where}: the {end} of flight "
                f"'{flights[rows[index]].id}' is {gap_m:.3g} m "
                f"from that of '{flights[rows[other]].id}', which is within the separation of "
                f"{settings.separation.hard_m:g} m. With world.stay_at_goal both hover there at "
                "once. Move them apart, or lower separation.hard_m"
            )


def _too_near(points_m: Floats, settings: Settings) -> Iterator[tuple[int, int]]:
    """Yield each point that lies within the separation of an earlier one, with that one."""
    packed, hard_m = settings.packed(), _ROUNDING * settings.separation.hard_m
    tree = KDTree(points_m)
    for index, point_m in enumerate(points_m):
        for other in sorted(tree.query_ball_point(point_m, furthest_m(hard_m, packed))):
            if other < index and separation_m(as_vec(point_m - points_m[other]), packed) < hard_m:
                yield index, other
                break
