"""Completing a wood or a lake whose outline the edge of an extract has cut.

A straight line between the loose ends would turn the village in a forest into the forest.
"""

import math
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.outlines import valid_area

_ARC_CORNERS = 16


def area_within(lines_m: Any, ground_m: Any, reach_m: Any, buildings_m: Floats) -> Any:
    """Return the area that lines enclose within `reach_m`, all in the map frame.

    Lines that run off the mapped ground divide it in two. The side is taken that has fewer of
    the (n, 2) `buildings_m`.
    """
    area_m, is_divided = shapely.Polygon(), False
    middle_m = np.array(ground_m.centroid.coords[0])
    far_m = 2 * np.hypot(*(shapely.get_coordinates([lines_m, ground_m]) - middle_m).T).max()
    for line_m in shapely.get_parts(shapely.line_merge(lines_m)):
        corners_m = shapely.get_coordinates(line_m)
        ends = shapely.points(corners_m[[-1, 0]])
        to_edge_m = shapely.distance(ends, ground_m.boundary) * shapely.within(ends, ground_m)
        if shapely.distance(*ends) > to_edge_m.sum() and line_m.intersects(ground_m):
            last, first = (math.atan2(y, x) for x, y in corners_m[[-1, 0]] - middle_m)
            angles = last + np.linspace(0, math.remainder(first - last, math.tau), _ARC_CORNERS)
            arc_m = middle_m + far_m * np.column_stack([np.cos(angles), np.sin(angles)])
            corners_m, is_divided = np.vstack([corners_m, arc_m]), True
        if len(corners_m) > 2 and reach_m.intersects(shapely.Polygon(corners_m).envelope):
            area_m = area_m.symmetric_difference(valid_area(shapely.Polygon(corners_m)))
    if is_divided and shapely.contains_xy(area_m, buildings_m).sum() > len(buildings_m) / 2:
        return shapely.Point(middle_m).buffer(far_m).difference(area_m).intersection(reach_m)
    return area_m.intersection(reach_m)
