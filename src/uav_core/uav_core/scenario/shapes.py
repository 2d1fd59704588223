"""A scenario's circles and polygons as outlines in metres, and its inline obstacles."""

import math
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.city.outlines import stored_outlines, valid_area
from uav_core.scenario.entries import Scenario
from uav_core.scenario.schema import Shape
from uav_core.scenario.spots import spot_m
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting

_CIRCLE_EXCESS_M = 0.25
_DECIMALS = 10  # of a degree: a room needs better than the centimetres of a map


def circle(centre_m: Any, radius_m: float) -> Any:
    """Return a polygon that just encloses the circle about a shapely point, in metres."""
    half_angle = math.acos(radius_m / (radius_m + _CIRCLE_EXCESS_M))
    quarter_edges = min(max(math.ceil(math.pi / 4 / half_angle), 8), 128)
    return centre_m.buffer(radius_m / math.cos(math.pi / 4 / quarter_edges), quarter_edges)


def shape_m(shape: Shape, frame: Frame, where: str) -> Any:
    """Return a shape as a shapely area in the map frame, or raise InputError."""
    corners_m = [spot_m(spot, frame) for spot in shape.spots]
    if not np.isfinite(corners_m).all():
        raise InputError(f"{where}: it is on the far side of the globe. Are lat and lon swapped?")
    if shape.radius_m:
        return circle(shapely.Point(corners_m[0]), shape.radius_m)
    outline_m = valid_area(shapely.Polygon(corners_m))
    if outline_m.is_empty:
        raise InputError(f"{where}: the polygon encloses nothing")
    return outline_m


def with_obstacles(city: City, scenario: Scenario) -> City:
    """Return the city with a scenario's valid obstacles as further buildings."""
    obstacles = []
    for index, entry in enumerate(scenario.entries.obstacles):
        with collecting(scenario.problems):
            where = scenario.where("obstacles", index)
            outline_m = shape_m(entry, city.frame, where)
            reach_m = np.abs(outline_m.bounds).max()
            limits.refuse_over(reach_m, limits.EXTENT_M, "m to an obstacle", where)
            name = entry.name or f"obstacle {index + 1}"
            obstacles.append((name, outline_m, entry.height_m, entry.min_height_m))
    if not obstacles:
        return city
    names, outlines_m, heights_m, min_heights_m = map(list, zip(*obstacles, strict=True))
    return with_prisms(city, names, outlines_m, np.array(heights_m), np.array(min_heights_m))


def with_prisms(
    city: City, names: list[str], outlines_m: list[Any], heights_m: Floats, min_heights_m: Floats
) -> City:
    """Return the city with further buildings, from shapely outlines in metres in the map frame."""
    outlines = stored_outlines(city.frame.shapes_to_globe(outlines_m), _DECIMALS)[0]
    return city.plus(
        City(city.frame, names, outlines, heights_m, min_heights_m, ["height"] * len(names))
    )
