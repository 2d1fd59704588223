"""Defaults that follow from the separation and the vehicle, so that a room works like a city."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from uav_core.settings.fields import scaling_of

_ROOM_FLOOR_SHARE = 1 / 12  # of a ceiling that is lower than the usual floor
_LAG_ERRORS = 1.5  # times a t²: how far a vehicle that lags by t strays as its acceleration turns


def sized(given: Mapping[str, Any], sections: Mapping[str, type[BaseModel]]) -> dict[str, Any]:
    """Return unchecked settings with the scaled defaults filled in. What is given stays."""
    filled = {name: dict(own) if isinstance(own, dict) else own for name, own in given.items()}

    def usual(name: str) -> float:
        section, key = name.split(".")
        return float(sections[section].model_fields[key].default)

    def value(name: str) -> float:
        section, key = name.split(".")
        try:
            number = float(dict(filled[section])[key])
        except (KeyError, TypeError, ValueError):  # checking will name a bad one
            return usual(name)
        return number if 0 < number < math.inf else usual(name)

    def fill(name: str, default: float) -> None:
        section, key = name.split(".")
        if default != usual(name) and isinstance(own := filled.setdefault(section, {}), dict):
            low, high = sections[section].model_fields[key].metadata
            own.setdefault(key, min(max(float(f"{default:.6g}"), low.ge), high.le))

    growth = value("separation.hard_m") / usual("separation.hard_m")
    fill("world.length_scale", min(growth, 1.0))
    length = value("world.length_scale")
    agility = value("vehicle.max_accel_mps2") / usual("vehicle.max_accel_mps2")
    fill("world.time_scale", min(math.sqrt(length / agility), 1.0) if length < 1 else 1.0)
    fill("column.queue_m", usual("column.queue_m") * max(growth, length))
    if value("separation.hard_m") > usual("separation.soft_m"):
        fill("separation.soft_m", usual("separation.soft_m") * growth)
    if 0 < value("separation.vertical_m") < usual("separation.collision_m") * length:
        fill("separation.collision_m", value("separation.vertical_m") / 2)
    if value("airspace.ceiling_m") < usual("airspace.floor_m"):
        fill("airspace.floor_m", value("airspace.ceiling_m") * _ROOM_FLOOR_SHARE)
    fill(
        "shield.wall_margin_m", value("separation.wall_m") + usual("shield.wall_margin_m") * length
    )
    lagging_m = _LAG_ERRORS * value("vehicle.max_accel_mps2") * value("bridge.lead_s") ** 2
    tracking_m = usual("bridge.tracking_error_m")
    fill("bridge.tracking_error_m", min(max(tracking_m * length, lagging_m), tracking_m))
    wall_m = max(value("shield.wall_margin_m") - usual("shield.wall_margin_m") * length, 0.0)
    for section, model in sections.items():
        for key, field in model.model_fields.items():
            if scaling := scaling_of(field):
                factor = length**scaling.length * value("world.time_scale") ** scaling.time
                fill(f"{section}.{key}", field.default * factor + wall_m * scaling.is_from_wall)
    return filled
