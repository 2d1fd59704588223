"""Which parameters an evaluation sweeps, as its controllers' names tell."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from uav_core.plugins.names import joined_name, split_name


class Sweep(NamedTuple):
    """A parameter that some controller flies with several values of."""

    parameter: str
    # For each controller that is swept: its name without this parameter, and the value.
    members: dict[str, tuple[str, Any]]

    @property
    def is_numeric(self) -> bool:
        """Whether the values have a place on an axis of numbers."""
        values = (value for _, value in self.members.values())
        return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def sweeps_of(controllers: Iterable[str]) -> list[Sweep]:
    """Return a sweep for each parameter in which alone some of these controllers differ."""
    found: dict[str, dict[str, dict[str, Any]]] = {}
    for name in controllers:
        bare, values = split_name(name)
        for key, value in values.items():
            others = {other: own for other, own in values.items() if other != key}
            found.setdefault(key, {}).setdefault(joined_name(bare, others), {})[name] = value
    sweeps = (
        Sweep(
            key,
            {
                name: (rest, value)
                for rest, line in lines.items()
                if len(line) > 1
                for name, value in line.items()
            },
        )
        for key, lines in found.items()
    )
    return [sweep for sweep in sweeps if sweep.members]
