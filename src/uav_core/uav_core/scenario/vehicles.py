"""A scenario's vehicle types, and the figures of a flight that follow from its type."""

from typing import Any

from uav_core.mission.model import Mission
from uav_core.scenario.checking import validated
from uav_core.scenario.entries import Scenario
from uav_core.scenario.sheets import match_key
from uav_core.settings import Settings
from uav_core.settings.flight import FlightOptions
from uav_core.support.errors import InputError, suggest
from uav_core.vehicle.types import BUILT_IN_TYPES, VehicleType

_BUILT_IN = f"The built-in types are {', '.join(BUILT_IN_TYPES)}."


def vehicle_types(scenario: Scenario, settings: Settings) -> dict[str, VehicleType]:
    """Return the valid types under `vehicles`, and the built-in ones that flights name."""
    named = {request.entry.vehicle for request in scenario.requests}
    named.update(*(demand.vehicle_shares for demand in scenario.entries.demand))
    entries: dict[str, Any] = dict(scenario.entries.vehicles)
    unlisted = {match_key(name) for name in named} - {match_key(name) for name in entries}
    entries |= {name: name for name in BUILT_IN_TYPES if name in unlisted}
    types = {name: _vehicle_type(scenario, name, own, settings) for name, own in entries.items()}
    return {name: own for name, own in types.items() if own}


def _vehicle_type(
    scenario: Scenario, name: str, entry: dict[str, Any] | str, settings: Settings
) -> VehicleType | None:
    given, keys = {"type": entry} if isinstance(entry, str) else dict(entry), ("vehicles", name)
    # Under a built-in type's own name, an entry changes that type.
    base = str(given.pop("type", name if match_key(name) in BUILT_IN_TYPES else ""))
    if base and match_key(base) not in BUILT_IN_TYPES:
        advice = suggest(base, BUILT_IN_TYPES)
        scenario.problems.append(f"{scenario.where(*keys)}: no type '{base}'.{advice} {_BUILT_IN}")
        return None
    usual = dict(settings.vehicle)
    if "max_accel_mps2" in given:
        del usual["max_vertical_accel_mps2"]  # it follows
    figures = usual | BUILT_IN_TYPES.get(match_key(base), {}) | given
    vehicle, faults = validated(VehicleType, figures, scenario.file.where, keys)
    scenario.problems += [fault.message for fault in faults]
    return vehicle


def vehicle_name(scenario: Scenario, typed: str, what: str) -> str:
    """Return the name of the type that a user typed, in any case. Raise InputError if none is."""
    known = [*scenario.entries.vehicles, *BUILT_IN_TYPES]
    if not typed or typed in scenario.entries.vehicles:
        return typed
    if name := next((name for name in known if match_key(name) == match_key(typed)), ""):
        return name
    raise InputError(
        f"{what} has the unknown vehicle type '{typed}'.{suggest(typed, known)} List it under "
        f"'vehicles', or write 'aircraft' if it names one aircraft. {_BUILT_IN}"
    )


def flight_figures(mission: Mission, entry: FlightOptions, name: str, what: str) -> dict[str, Any]:
    """Return a flight's options and vehicle. Raise InputError if its type cannot meet them."""
    figures = {key: getattr(entry, key) for key in FlightOptions.model_fields}
    vehicle = mission.spec.vehicles.get(name)
    top_mps = (vehicle or mission.settings.vehicle).max_speed_mps
    figures["max_speed_mps"] = entry.max_speed_mps or top_mps
    for key, most in (
        ("max_speed_mps", top_mps),
        ("payload_kg", vehicle and vehicle.max_payload_kg),
    ):
        if vehicle and most is not None and figures[key] > most:
            limit = key if key.startswith("max_") else f"max_{key}"
            raise InputError(
                f"{what} has {key} {figures[key]:g}, but its vehicle '{name}' allows {most:g}. "
                f"Lower it, or raise {limit} for that type under 'vehicles'"
            )
    return figures | {"vehicle": name}
