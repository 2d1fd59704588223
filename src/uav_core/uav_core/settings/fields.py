"""How a setting is declared: as a number with a range, or as a switch."""

from typing import Any

from pydantic import Field


def setting(default: float, low: float, high: float, meaning: str) -> Any:
    """Declare a number from `low` to `high`. `uav settings` prints `meaning`."""
    return Field(default, ge=low, le=high, description=meaning)


def switch(default: bool, meaning: str) -> Any:
    """Declare a boolean. Users may write true or false, and also 1 or 0."""
    return Field(default, description=meaning)
