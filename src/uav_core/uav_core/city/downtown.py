"""A procedurally generated high-rise city, for the urban canyons that Astana lacks."""

import math
import random
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from uav_core.city.frame import Frame
from uav_core.city.model import City

_BLOCKS = 15
_BLOCK_M = (70.0, 100.0)
_STREETS_M = (18.0, 20.0, 24.0, 28.0, 36.0)
_TURN_DEGREES = 17.0  # so that streets do not follow the planner's grid
_PARK = set(product((9, 10), (3, 4)))


def generate_downtown() -> City:
    """Return about 1.6 x 1.6 km of blocks, whose towers rise towards the middle."""
    chance = random.Random(1)  # only random() is used: Python keeps its sequence stable
    columns, rows = list(_spans_m(chance)), list(_spans_m(chance))
    middle_m = (columns[-1][1] / 2, rows[-1][1] / 2)
    lots, heights_m = [], []
    for (column, (west, east)), (row, (south, north)) in product(
        enumerate(columns), enumerate(rows)
    ):
        if (column, row) in _PARK:
            continue
        from_middle_m = math.dist(((west + east) / 2, (south + north) / 2), middle_m)
        typical_m = 35.0 + 95.0 * math.exp(-((from_middle_m / 550.0) ** 2))
        for lot in _lots(shapely.box(west, south, east, north), chance):
            centred = affinity.translate(lot, -middle_m[0], -middle_m[1])
            lots.append(affinity.rotate(centred, _TURN_DEGREES, origin=(0, 0)))
            heights_m.append(round(typical_m * (0.45 + 1.3 * chance.random() ** 1.5)))
    ids = [str(number) for number in range(1, len(lots) + 1)]
    tops_m = np.array(heights_m, float)
    return City.from_outlines_m(Frame(0.0, 0.0), ids, lots, tops_m, np.zeros_like(tops_m))


def _spans_m(chance: random.Random) -> Iterator[tuple[float, float]]:
    start_m = 0.0
    for _ in range(_BLOCKS):
        end_m = start_m + _BLOCK_M[0] + (_BLOCK_M[1] - _BLOCK_M[0]) * chance.random()
        yield start_m, end_m
        start_m = end_m + _STREETS_M[int(chance.random() * len(_STREETS_M))]


def _lots(block: Any, chance: random.Random) -> list[Any]:
    """Fill a block with one building around a courtyard, or with up to four."""
    if chance.random() < 0.12:
        return [block.difference(block.buffer(-20.0))]
    west, south, east, north = block.bounds
    xs = (west, west + (east - west) * (0.35 + 0.3 * chance.random()), east)
    ys = (south, south + (north - south) * (0.35 + 0.3 * chance.random()), north)
    return [
        shapely.box(xs[i], ys[j], xs[i + 1], ys[j + 1])
        for i, j in product((0, 1), (0, 1))
        if chance.random() < 0.88
    ]
