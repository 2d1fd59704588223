"""A procedurally generated town between hills, with woods, a power line and a cable car."""

import math
import random
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from uav_core.arrays import Floats
from uav_core.city.frame import Frame
from uav_core.city.landmarks import landmarks_of
from uav_core.city.model import BUILDING, PYLON, WIRE, City
from uav_core.city.survey import Footprint
from uav_core.city.terrain import Terrain
from uav_core.city.trees import trees_of
from uav_core.city.wires import span_strips_m

_FRAME = Frame(0.0, 0.0)
_HALF_M = 1000.0
_NODES, _STEP_DEGREES = 131, 0.0002  # about 22 m apart
_FLOOR_AMSL_M = 620.0
# x and y of the top, its height, and its reach along x and y; all in metres.
_HILLS_M = (
    (-520, 520, 185, 480, 290),
    (560, 500, 150, 450, 260),
    (380, -800, 150, 520, 330),
    (-750, -850, 105, 420, 300),
)
_POWER_LINE_M = [(x, -430 + 0.42 * (x + 980)) for x in range(-980, 981, 280)]
_CABLE_CAR_M = [(-190, 60), (-330, 270), (-480, 495)]
_MAST_M = (570, 500)
_PLACES_M = {"Millbrook": (0, -60), "Overhill": (250, 900), "Eastfield": (800, -160)}
_MEADOWS_M = ((-560, 560, 150), (400, -780, 130), (570, 500, 70))  # x, y and radius


def generate_valley() -> City:
    """Return about 2 x 2 km: a town on a river, and a hamlet behind a ridge 200 m higher."""
    chance = random.Random(1)  # only random() is used: Python keeps its sequence stable
    terrain, streets_m = _terrain(chance), _streets_m()
    river_m = _along_river_m(0.0).buffer(9.0, cap_style="flat")
    wires_m = shapely.MultiLineString([_POWER_LINE_M, _CABLE_CAR_M])
    roads_m = shapely.union_all(list(streets_m.values()))
    kept_free_m = shapely.union_all([river_m.buffer(8), wires_m.buffer(22), roads_m.buffer(5)])
    lots_m, heights_m = _houses(streets_m, kept_free_m, chance)
    parts = [
        _numbered(BUILDING, lots_m, heights_m),
        _numbered("mast", [shapely.Point(_MAST_M).buffer(4, quad_segs=2)], 70.0),
        *_line("power", _POWER_LINE_M, 45.0),
        *_line("cable car", _CABLE_CAR_M, 35.0),
        _woods(shapely.union_all([*shapely.buffer(lots_m, 45, quad_segs=2), kept_free_m]), chance),
    ]
    mapped = [
        Footprint("river", river_m, {"natural": "water", "name": "Mill River"}),
        *(Footprint(n, own, {"highway": "primary", "name": n}) for n, own in streets_m.items()),
        *(
            Footprint(n, shapely.Point(p), {"place": "town", "name": n})
            for n, p in _PLACES_M.items()
        ),
    ]
    landmarks = landmarks_of(mapped, _FRAME, 2 * _HALF_M)
    return replace(reduce(City.plus, parts), terrain=terrain, landmarks=landmarks)


def _river_y_m(x_m: Floats) -> Floats:
    return -150.0 + 55.0 * np.sin(x_m / 260.0) + 14.0 * np.sin(x_m / 95.0 + 1.0)


def _along_river_m(north_m: float, half_m: float = _HALF_M) -> Any:
    x_m = np.arange(-half_m, half_m + 1, 20.0)
    return shapely.LineString(np.column_stack([x_m, _river_y_m(x_m) + north_m]))


def _waves(x_m: Floats, y_m: Floats, longest_m: float, chance: random.Random) -> Floats:
    """Return smooth noise of about ±1, in which shorter waves are lower."""
    total = np.zeros_like(x_m)
    for number in range(18):
        share, angle, phase = 0.88**number, math.tau * chance.random(), math.tau * chance.random()
        along_m = x_m * math.cos(angle) + y_m * math.sin(angle)
        total += share**1.4 * np.sin(math.tau * along_m / (longest_m * share) + phase)
    return total / 2.5


def _terrain(chance: random.Random) -> Terrain:
    degrees = (np.arange(_NODES) - _NODES // 2) * _STEP_DEGREES
    x_m, y_m = _FRAME.to_map(np.stack(np.meshgrid(degrees, degrees), axis=-1).reshape(-1, 2)).T
    hills_m = sum(
        top_m * np.exp(-(((x_m - x) / wide_m) ** 2) - ((y_m - y) / deep_m) ** 2)
        for x, y, top_m, wide_m, deep_m in _HILLS_M
    )
    rough_m = (4.0 + 0.11 * hills_m) * _waves(x_m, y_m, 800.0, chance)
    from_river_m = np.abs(y_m - _river_y_m(x_m))
    banks = 1.0 - np.exp(-((from_river_m / 200.0) ** 2))
    amsl_m = _FLOOR_AMSL_M - 0.008 * x_m + banks * (hills_m + rough_m + 0.03 * from_river_m)
    grid = degrees[0], degrees[0], _STEP_DEGREES, _STEP_DEGREES
    return Terrain.of(amsl_m.reshape(_NODES, _NODES), *grid, credit="Generated")


def _streets_m() -> dict[str, Any]:
    over_the_pass_m = [(70, -225), (70, 120), (190, 230), (-20, 340), (90, 520), (60, 720)]
    return {
        "High Street": _along_river_m(60.0),
        "Church Street": _along_river_m(145.0, 480.0),
        "Mill Lane": _along_river_m(-65.0, 700.0),
        "Pass Road": shapely.LineString([*over_the_pass_m, (140, 900)]),
        "Overhill Lane": shapely.LineString([(-120, 950), (140, 900), (480, 940)]),
    }


def _houses(streets_m: dict[str, Any], taken_m: Any, chance: random.Random) -> tuple[Any, Any]:
    """Line the streets with houses, which thin out away from each place's middle."""
    lots_m: list[Any] = []
    heights_m = []
    shapely.prepare(taken_m)
    for street_m in streets_m.values():
        stops_m = shapely.get_coordinates(street_m.interpolate(np.arange(0, street_m.length, 27)))
        for here_m, next_m in pairwise(stops_m.tolist()):
            from_middle_m = min(math.dist(here_m, own) for own in _PLACES_M.values())
            heading = math.atan2(next_m[1] - here_m[1], next_m[0] - here_m[0])
            for side in (-1, 1):
                is_block = math.hypot(*here_m) < 260 and chance.random() < 0.2
                half_m, deep_m = (11, 20) if is_block else (5 + 3 * chance.random(), 11)
                lot_m = shapely.box(-half_m, side * 9, half_m, side * (9 + deep_m))
                lot_m = affinity.translate(affinity.rotate(lot_m, heading, (0, 0), True), *here_m)
                is_wanted = chance.random() < 1.15 - from_middle_m / 600
                is_free = not (taken_m.intersects(lot_m) or shapely.intersects(lot_m, lots_m).any())
                if is_wanted and is_free:
                    lots_m.append(lot_m)
                    lowest_m = 22 if is_block else 7
                    heights_m.append(round(lowest_m * (1 + 0.9 * chance.random())))
    return lots_m, heights_m


def _numbered(kind: str, outlines_m: Any, heights_m: Any, name: str = "") -> City:
    ids = [f"{name} {kind} {number + 1}".strip() for number in range(len(outlines_m))]
    return City.of_kind(kind, _FRAME, ids, outlines_m, heights_m)


def _line(name: str, supports_m: Any, height_m: float) -> list[City]:
    pylons_m = shapely.buffer(shapely.points(supports_m), 6.0, cap_style="square")
    strips_m = span_strips_m(np.array(list(pairwise(supports_m)), float), 6.0)
    return [_numbered(PYLON, pylons_m, height_m, name), _numbered(WIRE, strips_m, height_m, name)]


def _woods(open_m: Any, chance: random.Random) -> City:
    """Cover the hillsides in patches, but for the meadows and `open_m`."""
    steps_m = np.arange(-_HALF_M + 50, _HALF_M - 49, 50.0)
    x_m, y_m = (own.ravel() for own in np.meshgrid(steps_m, steps_m))
    is_wooded = (_waves(x_m, y_m, 900.0, chance) > -0.1) & (np.abs(y_m - _river_y_m(x_m)) > 260)
    patches_m = shapely.buffer(shapely.points(x_m[is_wooded], y_m[is_wooded]), 75, quad_segs=2)
    meadows_m = [shapely.Point(x, y).buffer(radius_m, quad_segs=4) for x, y, radius_m in _MEADOWS_M]
    wood_m = shapely.union_all(patches_m).buffer(-35).simplify(14)
    wood_m = wood_m.difference(shapely.union_all([open_m, *meadows_m])).buffer(-8).buffer(4)
    return trees_of([Footprint("wood", wood_m, {"height": "25"})], _FRAME)
