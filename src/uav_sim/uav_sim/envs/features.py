"""The names of an observation's columns, which follow from the residual policy's layout."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from uav_core.arrays import Ints
from uav_core.support.errors import InputError, suggest
from uav_residual_policy.observation.layout import (
    MOST_THREATS,
    OWN,
    OWN_INPUTS,
    RAY_BEARINGS_RAD,
    THREAT,
)

_AXES = ("along", "right", "up")
_COMPONENTS = {
    "climb_limits": ("least", "greatest"),
    "ray_nearness": tuple(f"{bearing:.0f}" for bearing in np.degrees(RAY_BEARINGS_RAD)),
}


def _names(record: np.dtype[Any]) -> Iterator[str]:
    for name in record.names or ():
        shape = record[name].shape
        components = _COMPONENTS.get(name, _AXES)[: shape[0]] if shape else ()
        yield from [f"{name}.{own}" for own in components] or [name]


FEATURE_NAMES = (
    *list(_names(OWN))[:OWN_INPUTS],
    *(f"threat{place}.{name}" for place in range(MOST_THREATS) for name in _names(THREAT)),
)


def _columns_by_name() -> dict[str, Ints]:
    vectors: dict[str, list[int]] = {}
    for column, name in enumerate(FEATURE_NAMES):
        vectors.setdefault(name.rpartition(".")[0], []).append(column)
    found = {name: np.array(own) for name, own in vectors.items() if not _is_group(name)}
    found |= {name: np.array(column) for column, name in enumerate(FEATURE_NAMES)}
    of_threats = [name.removeprefix("threat0.") for name in found if name.startswith("threat0.")]
    return found | {
        f"threats.{name}": np.stack([found[f"threat{n}.{name}"] for n in range(MOST_THREATS)])
        for name in of_threats
    }


def _is_group(name: str) -> bool:
    """Tell whether a name stands for several features, and not for one's components."""
    return name not in (OWN.names or ()) and name.partition(".")[2] not in (THREAT.names or ())


_COLUMNS = _columns_by_name()


def feature(observed: Any, name: str) -> Any:
    """Take a feature from observations of any leading shape, as an array or a torch tensor.

    `name` is one of FEATURE_NAMES, or a whole vector such as "velocity". With "threats." in place
    of "threat0.", it is that of every threat, along one more axis.
    """
    if name not in _COLUMNS:
        advice = suggest(name, _COLUMNS) or " FEATURE_NAMES lists them."
        raise InputError(f"there is no feature '{name}'.{advice}")
    if observed.shape[-1] != len(FEATURE_NAMES):
        raise InputError(
            f"an observation has {len(FEATURE_NAMES)} columns, not {observed.shape[-1]}"
        )
    return observed[..., _COLUMNS[name]]
