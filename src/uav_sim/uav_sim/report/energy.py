"""Each flight's vehicle, energy and aircraft, and why one was grounded, for the results."""

from typing import Any

from uav_core.fleet.model import Fleet
from uav_core.vehicle.records import NEVER, NOBODY, Grounding
from uav_sim.world.dispatch import return_rows, trip_needs

_REASONS = {
    Grounding.NONE: "",
    Grounding.WIND: (
        "it could make no headway: the wind on its route reaches {wind_mps:.1f} m/s, and it can "
        "fly in {most_wind_mps:.1f} m/s"
    ),
    Grounding.ENERGY: (
        "its {trip} and the reserve need {energy_wh:.0f} Wh of energy, and its battery holds "
        "{battery_wh:.0f} Wh"
    ),
    Grounding.CHARGE: (
        "its {trip} and the reserve need {energy_wh:.0f} Wh of energy, which is more than its "
        "battery has left, and it cannot be charged there"
    ),
    Grounding.FLEET: "no aircraft was left at its vertiport, and none was to come",
    Grounding.OUTBOUND: "its outbound flight was grounded",
}


class EnergyResults:
    """The columns of flights.csv that concern vehicles, for a fleet whose episode is over."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._returns = fleet, return_rows(fleet)
        self._aircraft = fleet.mission.spec.aircraft

    @property
    def total_wh(self) -> float | None:
        """The energy of all flights, or None if none has a vehicle type with a mass."""
        uavs = self._fleet.uavs
        return round(float(uavs["used_wh"].sum()), 3) if uavs["power"]["cruise_w"].any() else None

    def aircraft_name(self, row: int) -> str:
        """Return the aircraft that the user named for a flight, or that a fleet lent to it."""
        if (number := self._fleet.uavs["aircraft"][row]) == NOBODY:
            return self._fleet.flight_in(row).aircraft
        return "-".join(str(part) for part in self._aircraft[number] if part)

    def columns(self, row: int) -> dict[str, Any]:
        """Return a flight's columns. `battery_left` is a share of a full battery."""
        uav, flight = self._fleet.uavs[row], self._fleet.flight_in(row)
        full_wh, left = self._fleet.mission.vehicle_of(flight).battery_wh, None
        if full_wh and uav["departed_step"] != NEVER:
            left = round(max(float(uav["charge_wh"] - uav["used_wh"]), 0.0) / full_wh, 4)
        return {
            "vehicle": flight.vehicle,
            "payload_kg": flight.payload_kg,
            "energy_wh": round(float(uav["used_wh"]), 3) if uav["power"]["cruise_w"] else None,
            "battery_left": left,
            "grounded_because": self._reason(row, Grounding(uav["grounding"])),
        }

    def _reason(self, row: int, why: Grounding) -> str:
        if "{" not in (words := _REASONS[why]):
            return words
        trip = "round trip" if row in self._returns else "route"
        return words.format(trip=trip, **trip_needs(self._fleet, row, self._returns)._asdict())
