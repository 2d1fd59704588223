"""Resolving a scenario's `demand` into places, times and kinds of flight."""

import math

from uav_core.mission.flights import Flight, Place
from uav_core.mission.model import Mission
from uav_core.mission.service import Demand
from uav_core.scenario.entries import Drop, Scenario
from uav_core.scenario.flights import FlightResolver, Timeline, begin_s
from uav_core.scenario.schema import DemandEntry
from uav_core.scenario.vehicles import flight_figures, vehicle_name
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting


def demands_of(
    scenario: Scenario, mission: Mission, resolver: FlightResolver, timeline: Timeline
) -> tuple[Demand, ...]:
    """Return the valid demands. What is wrong goes to the scenario's `problems`."""
    demands, entries = [], scenario.entries.demand
    for index, (entry, drops) in enumerate(zip(entries, scenario.drops, strict=True)):
        what = f"{scenario.where('demand', index)}: the demand"
        with collecting(scenario.problems):
            trips = _trips(entry, drops, resolver, what)
            kinds = [
                flight_figures(mission, entry, vehicle_name(scenario, typed, what), what)
                for typed in entry.vehicle_shares
            ]
            if trips:
                start, goal = next(iter(trips))
                demand = Demand(
                    name=entry.name or ("order" if len(entries) == 1 else f"order{index + 1}"),
                    per_hour=entry.per_hour,
                    begin_s=begin_s(entry, timeline.clock, what),
                    duration_s=60 * entry.minutes,
                    trips=tuple(trips),
                    trip_weights=tuple(trips.values()),
                    kinds=tuple(Flight(id="", start=start, goal=goal, **own) for own in kinds),
                    kind_weights=tuple(entry.vehicle_shares.values()),
                )
                demands.append(demand)
    flights = sum(own.flights for own in entries) + len(scenario.requests)
    limits.refuse_over(flights, limits.FLIGHTS, "flights", scenario.where("demand"))
    return tuple(demands)


def _trips(
    entry: DemandEntry, drops: list[Drop], resolver: FlightResolver, what: str
) -> dict[tuple[Place, Place], float]:
    """Return each pair of a hub and a drop, with its weight."""
    hubs = [resolver.end(name, f"{what}: its start") for name in entry.hubs]
    places = [resolver.end(own.end, f"{own.where}: '{own.name}'", own.name) for own in drops]
    trips: dict[tuple[Place, Place], float] = {}
    for drop, goal in zip(drops, places, strict=True):
        if not (goal and all(hubs)):
            return {}
        starts = [hub for hub in hubs if hub and hub.point_m != goal.point_m]
        if entry.hub == "nearest":
            starts = sorted(starts, key=lambda hub: math.dist(hub.point_m, goal.point_m))[:1]
        for start in starts if drop.weight else ():
            trips[start, goal] = trips.get((start, goal), 0.0) + drop.weight / len(starts)
    if drops and not trips:
        raise InputError(f"{what} has no drop but its own hub, or with a weight above 0")
    return trips
