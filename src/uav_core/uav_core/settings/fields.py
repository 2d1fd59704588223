"""How a setting is declared: as a number with a range, or as a switch."""

from typing import Any, NamedTuple, cast

from pydantic import Field
from pydantic.fields import FieldInfo


def setting(default: float, low: float, high: float, meaning: str) -> Any:
    """Declare a number from `low` to `high`. `uav settings` prints `meaning`."""
    return Field(default, ge=low, le=high, description=meaning)


def switch(default: bool, meaning: str) -> Any:
    """Declare a boolean. Users may write true or false, and also 1 or 0."""
    return Field(default, description=meaning)


class Scaling(NamedTuple):
    """How a default follows the size of the fleet: the powers of the length and time scales."""

    length: int
    time: float
    is_from_wall: bool = False  # it also grows with `shield.wall_margin_m`


LENGTH, CLEARANCE = Scaling(1, 0), Scaling(1, 0, is_from_wall=True)
DURATION, SPEED = Scaling(0, 1), Scaling(1, -1)


def scaled(default: float, low: float, high: float, meaning: str, scaling: Scaling = LENGTH) -> Any:
    """Declare a number whose default shrinks with a separation that is smaller than usual."""
    extra: dict[str, Any] = {"scaling": scaling}
    return Field(default, ge=low, le=high, description=meaning, json_schema_extra=extra)


def scaling_of(field: FieldInfo) -> Scaling | None:
    """Return how a setting's default scales, or None if it is fixed."""
    return cast(Any, field.json_schema_extra or {}).get("scaling")


def optional(low: float, high: float, meaning: str) -> Any:
    """Declare a number that users may leave as `auto`, which is None."""
    return Field(None, ge=low, le=high, description=meaning)
