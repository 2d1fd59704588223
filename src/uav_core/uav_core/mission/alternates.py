"""Safe places to land for a flight that diverts: free pads, and dry, level, open ground."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from heapq import merge
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.model import BUILDING, City
from uav_core.city.outlines import unwrapped
from uav_core.city.scenery import STREET, WATER
from uav_core.clearance import ground_at_m, is_clear, kept_margin_m
from uav_core.mission.flights import Place
from uav_core.mission.model import Mission
from uav_core.mission.places import PlaceError, locate
from uav_core.numeric.vectors import Vec

_RADII = (0.0, *np.geomspace(0.5, 1000.0, 60).tolist())  # of the rings searched, in separations
_BEARINGS = np.linspace(0.0, math.tau, 32, endpoint=False)
_SPACING = 2.0  # hard separations from any place that is taken
_STEEPEST = math.tan(math.radians(15.0))
_SHORE_M = 10.0  # kept from water, and from the middle of a main street
_RIVER_M = 30.0  # kept from water that is mapped as a line, whose width is not known
_MOST_OUT_OF_SIGHT = 100


def nearest_alternate(
    mission: Mission, from_m: Vec, pads: Iterable[Place], taken_m: Floats
) -> Place | None:
    """Return the nearest safe place to land, or None. `mission` is the onboard one.

    One in plain sight goes first, since a way to it is sure. It is one of `pads` or on the ground,
    and clear of the (n, 3) points `taken_m`.
    """
    detour_m = mission.settings.diversion.pad_detour_m
    by_pad = sorted((math.dist(p.point_m[:2], from_m[:2]) - detour_m, p.point_m) for p in pads)
    hidden: list[Place] = []
    spacing_m = _SPACING * mission.settings.separation.hard_m
    for _, point_m in merge(by_pad, _ground_around(mission, from_m)):
        if (np.linalg.norm(taken_m[:, :2] - point_m[:2], axis=1) < spacing_m).any():
            continue
        with suppress(PlaceError):
            place = locate(mission, point_m, "alternate", None).model_copy(update={"vertiport": ""})
            if _is_in_sight(mission, from_m, place.top_m):
                return place
            hidden.append(place)
        if len(hidden) == _MOST_OUT_OF_SIGHT:
            break
    return hidden[0] if hidden else None


def _is_in_sight(mission: Mission, from_m: Vec, top_m: Vec) -> bool:
    """Tell whether a UAV can fly level to above a column's top, and then straight to it."""
    space, above_m = mission.space, (top_m[0], top_m[1], max(from_m[2], top_m[2]))
    margin_m = kept_margin_m(space, from_m, mission.settings.tracker.sight_margin_m)
    return is_clear(space, from_m, above_m, margin_m) and is_clear(space, above_m, top_m, margin_m)


def _ground_around(mission: Mission, from_m: Vec) -> Iterator[tuple[float, Vec]]:
    """Yield points of mapped, dry and level ground with their distances, the nearest first."""
    city, hard_m = mission.city, mission.settings.separation.hard_m
    for radius_m in (hard_m * radius for radius in _RADII):
        ring_m = from_m[:2] + radius_m * np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
        ring_m = ring_m if radius_m else ring_m[:1]
        if city.ground_m is not None:
            ring_m = ring_m[shapely.intersects_xy(city.ground_m, ring_m)]
        for x, y in ring_m.tolist():
            point_m = (x, y, ground_at_m(mission.space, (x, y, 0.0)))
            if _is_level(mission, point_m) and _is_dry_and_quiet(city, shapely.Point(x, y)):
                yield radius_m, point_m


def _is_level(mission: Mission, point_m: Vec) -> bool:
    (x, y, z), reach_m = point_m, mission.settings.column.radius_m
    rim_m = ((x + reach_m, y, z), (x, y + reach_m, z))
    return math.hypot(*(ground_at_m(mission.space, p) - z for p in rim_m)) <= _STEEPEST * reach_m


def _is_dry_and_quiet(city: City, point: shapely.Point) -> bool:
    near, shores, buildings = _landmarks(city)
    if len(near.query(point, "dwithin", _SHORE_M)) or len(shores.query(point, "dwithin", _RIVER_M)):
        return False
    if not (len(shores) and len(buildings)):
        return True
    # A coast is only a line. The land is taken to be the side that has the nearest building.
    way = shapely.shortest_line(point, buildings.geometries[buildings.nearest(point)])
    return not len(shores.query(way, "intersects"))


@lru_cache(maxsize=2)
def _landmarks(city: City) -> tuple[Any, Any, Any]:
    """Return indices of the water and main streets, of the water's lines, and of the buildings."""
    marks = [own for own in city.landmarks if own["properties"]["kind"] in (WATER, STREET)]
    shapes = np.array([shapely.geometry.shape(own["geometry"]) for own in marks], object)
    shapes_m = city.frame.shapes_to_map(unwrapped(shapes, city.frame.lon)) if marks else shapes
    is_water = np.array([own["properties"]["kind"] == WATER for own in marks], bool)
    shores_m = shapes_m[is_water & (shapely.get_dimensions(shapes_m) == 1)]
    buildings_m = (
        [own for n, own in enumerate(city.outlines_m) if city.kind(n) == BUILDING]
        if len(shores_m)
        else []
    )
    return shapely.STRtree(shapes_m), shapely.STRtree(shores_m), shapely.STRtree(buildings_m)
