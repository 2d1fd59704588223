"""Laying out the pads of a vertiport that has several."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from uav_core.clearance import with_height
from uav_core.mission.flights import Place
from uav_core.mission.model import Mission
from uav_core.mission.places import PlaceError, locate, surface_height_m
from uav_core.vehicle.columns import columns_apart_m

_SPACINGS = (3.0, 2.0, 1.05)  # times the least, tried in turn
_BEARINGS = np.linspace(0.0, math.tau, 24, endpoint=False).tolist()
_SAME_LEVEL_M = 2.0


def laid_out(mission: Mission, first: Place, count: int, others: Sequence[Place]) -> list[Place]:
    """Return `count` pads around a first one, on the same ground or roof and clear of `others`.

    Return fewer if there is no room for them all.
    """
    least_m, best = columns_apart_m(mission.onboard.packed_settings), [first]
    for spacing_m in (share * least_m for share in _SPACINGS):
        pads, reach_m = [first], _SPACINGS[0] * least_m * math.sqrt(count)
        for x, y in _around(first, spacing_m, reach_m, least_m / 2):
            if all(math.dist((x, y), own.point_m[:2]) >= spacing_m for own in (*pads, *others)):
                pads += _pad_at(mission, first, x, y)
            if len(pads) == count:
                return pads
        best = max(best, pads, key=len)
    return best


def _around(
    first: Place, from_m: float, to_m: float, step_m: float
) -> Iterator[tuple[float, float]]:
    x, y, _ = first.point_m
    for radius_m in np.arange(1.001 * from_m, to_m, step_m).tolist():
        for bearing in _BEARINGS:
            yield x + radius_m * math.cos(bearing), y + radius_m * math.sin(bearing)


def _pad_at(mission: Mission, first: Place, x_m: float, y_m: float) -> list[Place]:
    point_m = (x_m, y_m, surface_height_m(mission, x_m, y_m))
    own_m, first_m = (with_height(mission.space, p)[2] for p in (point_m, first.point_m))
    with suppress(PlaceError):
        if abs(own_m - first_m) <= _SAME_LEVEL_M:
            return [locate(mission, point_m, first.vertiport, None)]
    return []
