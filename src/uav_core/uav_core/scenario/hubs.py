"""Vertiports with several pads, or with a limited fleet."""

import math
from collections.abc import Iterable

from uav_core.mission.flights import Flight, Place
from uav_core.mission.model import Mission
from uav_core.mission.pads import laid_out
from uav_core.scenario.entries import Scenario
from uav_core.scenario.flights import FlightResolver
from uav_core.scenario.vehicles import vehicle_name
from uav_core.support.errors import collecting
from uav_core.vehicle.columns import columns_apart_m


def hub_pads(
    scenario: Scenario, mission: Mission, resolver: FlightResolver
) -> dict[str, tuple[Place, ...]]:
    """Return the pads of each vertiport that has several. What is wrong goes to `problems`."""
    found: dict[str, tuple[Place, ...]] = {}
    least_m = columns_apart_m(mission.onboard.packed_settings)
    for name, hub in scenario.hubs.items():
        if hub.pads == 1 or not (first := resolver.vertiports.get(name)):
            continue
        what = f"{scenario.where('vertiports', name)}: vertiport '{name}'"
        if isinstance(hub.pads, int):
            others = [own for own in resolver.vertiports.values() if own]
            pads = laid_out(mission, first, hub.pads, [*others, *sum(found.values(), ())])
            if len(pads) < hub.pads:
                scenario.problems.append(
                    f"{what} has room for {len(pads)} of its {hub.pads} pads on its ground or "
                    f"roof, {least_m:.1f} m apart. Move it, or list the further pads' places"
                )
        else:
            places = (resolver.place(spot, f"{what}: a pad", name) for spot in hub.pads)
            pads = [first, *filter(None, places)]
            ends = ((a.point_m[:2], b.point_m[:2]) for n, a in enumerate(pads) for b in pads[:n])
            if any(math.dist(*pair) < least_m for pair in ends):
                scenario.problems.append(f"{what}: its pads must be {least_m:.1f} m apart")
        found[name] = tuple(pads)
    return found


def hub_fleets(scenario: Scenario, flights: Iterable[Flight]) -> dict[str, dict[str, int]]:
    """Return the size of each limited fleet by vehicle type. `flights` has each kind of flight."""
    wanted = {(own.start.vertiport, own.vehicle) for own in flights if not own.aircraft}
    fleets = {}
    for name, hub in scenario.hubs.items():
        what = f"{scenario.where('vertiports', name)}: the fleet of '{name}'"
        needed = sorted(vehicle for vertiport, vehicle in wanted if vertiport == name)
        if isinstance(hub.fleet, int):
            if len(needed) > 1:
                shape = ", ".join(f"{vehicle}: ..." for vehicle in needed)
                scenario.problems.append(f"{what} needs a number for each type: {{{shape}}}")
            fleets[name] = dict.fromkeys(needed, hub.fleet)
        elif hub.fleet is not None:
            with collecting(scenario.problems):
                fleets[name] = {vehicle_name(scenario, v, what): n for v, n in hub.fleet.items()}
                scenario.problems += [
                    f"{what} has no number for {repr(vehicle) if vehicle else 'flights of no type'}"
                    ", which leave there. Add it to the fleet, or give those flights an aircraft"
                    for vehicle in needed
                    if vehicle not in fleets[name]
                ]
    return fleets
