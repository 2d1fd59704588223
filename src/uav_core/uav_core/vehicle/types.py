"""Vehicle types: limits of motion, mass and battery. docs/vehicles.md gives the sources."""

from typing import Any, Self

from pydantic import Field, model_validator

from uav_core.settings.flight import VehicleSettings
from uav_core.support.model import Model

_USUAL_SWAP_S = 120.0


class Airframe(Model):
    """What decides a vehicle's energy. Without a mass, none is counted."""

    mass_kg: float | None = Field(default=None, ge=0.01, le=10_000)  # with its battery
    max_payload_kg: float | None = Field(default=None, ge=0, le=10_000)
    battery_wh: float | None = Field(default=None, gt=0, le=10**7)  # None for no limit
    cruise_w: float | None = Field(default=None, gt=0, le=10**7)  # empty, at sea level
    swap_s: float = Field(default=_USUAL_SWAP_S, ge=0, le=86_400)
    charge_w: float | None = Field(default=None, gt=0, le=10**7)  # it then never swaps

    @model_validator(mode="after")
    def _has_a_mass(self) -> Self:
        if not self.mass_kg and (self.battery_wh or self.cruise_w):
            raise ValueError("its energy depends on its mass: give mass_kg, or a built-in type")
        return self


class VehicleType(VehicleSettings, Airframe):
    """A kind of aircraft, with every figure filled in."""


# What a type leaves out comes from the settings in `vehicle`.
BUILT_IN_TYPES: dict[str, dict[str, Any]] = {
    # DJI Matrice 100, as Rodrigues et al. flew it.
    "m100": {
        "max_speed_mps": 12,
        "max_climb_mps": 2.5,
        "mass_kg": 3.715,
        "max_payload_kg": 1,
        "battery_wh": 130,
    },
    # DJI Matrice 350 RTK: two TB65 batteries last 55 minutes.
    "m350": {
        "max_speed_mps": 23,
        "max_climb_mps": 5,
        "mass_kg": 6.47,
        "max_payload_kg": 2.7,
        "battery_wh": 526,
        "cruise_w": 574,
    },
    # DJI FlyCart 30: two DB2000 batteries last for 28 km at 15 m/s.
    "flycart30": {
        "max_speed_mps": 15,
        "max_climb_mps": 3,
        "mass_kg": 65,
        "max_payload_kg": 30,
        "battery_wh": 3969,
        "cruise_w": 7654,
    },
}
