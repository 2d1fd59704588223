"""Checking that each aircraft can be where its next flight starts."""

import math
from collections.abc import Iterator, Sequence

from uav_core.mission.flights import Change, Flight, Place
from uav_core.mission.places import as_metres
from uav_core.scenario.entries import Scenario
from uav_core.settings import Settings
from uav_core.vehicle.margins import steps_in

# Between two flights, a crew may carry an aircraft to a pad nearby, or drive it to one far away.
_CARRIED_M, _CARRIED_MPS = 100.0, 1.0
_DRIVEN_MPS, _LOADING_S = 10.0, 1800.0


def leg_problems(
    scenario: Scenario, flights: dict[int, Flight], changes: Sequence[Change], settings: Settings
) -> Iterator[str]:
    """Yield a problem for each flight whose aircraft changes type, or is not there in time.

    `flights` has the valid ones of the scenario, by their row. An aircraft with a flight that is
    not valid is not judged, as that flight may close the gap.
    """
    requests = scenario.requests
    if any("aircraft" in request.unread for request in requests):
        return
    unknown = {request.entry.aircraft for row, request in enumerate(requests) if row not in flights}
    flights = {row: flight for row, flight in flights.items() if flight.aircraft not in unknown}
    step_s = settings.world.step_s
    new_goals = {change.uav: change.goal for change in changes if change.goal}
    cancelled = {change.uav for change in changes if change.kind == "cancel"}
    last_of: dict[str, tuple[Flight, Place, float]] = {}  # with where and when it ends
    for row in sorted(flights, key=lambda row: steps_in(flights[row].depart_s, step_s)):
        flight, leaves_s = flights[row], flights[row].depart_s
        if flight.aircraft in last_of:
            before, place, landed_s = last_of[flight.aircraft]
            if flight.vehicle != before.vehicle:
                yield (
                    f"{requests[row].where}: flight '{flight.id}' has another vehicle type than "
                    f"flight '{before.id}' of the same aircraft '{flight.aircraft}'"
                )
            gap_m = math.dist(place.point_m, flight.start.point_m)
            is_there = gap_m <= settings.world.arrival_m or row in cancelled
            if not is_there and leaves_s < landed_s + _transfer_s(gap_m):
                yield (
                    f"{requests[row].where}: flight '{flight.id}' starts {gap_m:,.0f} m from "
                    f"{_named(place)}, where its aircraft '{flight.aircraft}' ends flight "
                    f"'{before.id}', with no time to be taken there. Start it where that one ends, "
                    "add a flight between the two, or give it another aircraft"
                )
            leaves_s = max(leaves_s, landed_s)
        if flight.aircraft:
            goal = new_goals.get(row, flight.goal)
            least_s = math.dist(flight.start.point_m, goal.point_m) / flight.max_speed_mps
            if flight.return_after_s is not None:
                goal, least_s = flight.start, 2 * least_s + flight.return_after_s
            last_of[flight.aircraft] = (flight, goal, leaves_s + least_s)


def _transfer_s(gap_m: float) -> float:
    return gap_m / _CARRIED_MPS if gap_m <= _CARRIED_M else _LOADING_S + gap_m / _DRIVEN_MPS


def _named(place: Place) -> str:
    return f"'{place.vertiport}'" if place.vertiport else as_metres(place.point_m)
