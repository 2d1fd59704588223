"""No-fly zones as an autopilot's exclusion fences, which have no heights, hours or holes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import shapely

from uav_core.arrays import Floats
from uav_core.mission.flights import Zone

_MOST_CORNERS = 255  # ArduPilot counts a polygon's corners in one byte
_ROUND_SHARE = 0.99  # an outline that fills this much of the circle around it is that circle
_ROUNDING_M = 0.05  # of the degrees in a file


class Fences(NamedTuple):
    """The fences of one flight, in metres in the map frame."""

    polygons_m: list[Any]  # without holes
    circles_m: list[tuple[Any, float]]  # each a centre and a radius
    left_out: list[str]  # the names of zones that it passes above, below or while they are open


def fences_for(zones: Sequence[Zone], points_m: Floats) -> Fences:
    """Return a fence for each zone that would not forbid the route through these (n, 3) points."""
    route_m, fences = shapely.LineString(points_m[:, :2]), Fences([], [], [])
    for zone in zones:
        outline_m = zone.outline
        centre_m = shapely.minimum_bounding_circle(outline_m).centroid
        radius_m = float(shapely.minimum_bounding_radius(outline_m))
        is_round = outline_m.area >= _ROUND_SHARE * math.pi * radius_m**2
        if route_m.distance(outline_m) < _ROUNDING_M:
            fences.left_out.append(zone.name)
        elif is_round and route_m.distance(centre_m) > radius_m + _ROUNDING_M:
            fences.circles_m.append((centre_m, radius_m))
        else:
            fences.polygons_m.extend(_plain_pieces(outline_m))
    return fences


def _plain_pieces(polygon: Any) -> Iterator[Any]:
    """Cut a polygon through its holes, and until each piece has few enough corners."""
    if not polygon.interiors and len(polygon.exterior.coords) - 1 <= _MOST_CORNERS:
        yield polygon
        return
    west, south, east, north = polygon.bounds
    around = shapely.Polygon(polygon.interiors[0]) if polygon.interiors else polygon.envelope
    x, y = around.representative_point().coords[0]
    is_wide = east - west > north - south
    half = shapely.box(west, south, x if is_wide else east, north if is_wide else y)
    for piece in shapely.get_parts([polygon.intersection(half), polygon.difference(half)]):
        if piece.area:
            yield from _plain_pieces(piece)
