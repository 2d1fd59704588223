"""Footprints and heights of shapes that are drawn in three dimensions."""

from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats


def plan_view(faces: Any) -> Any:
    """Return the ground under a solid's faces."""
    flat = shapely.force_2d(shapely.get_parts(shapely.get_parts(faces)))
    areas = shapely.make_valid(flat, method="structure", keep_collapsed=False)
    ground = shapely.union_all(areas[shapely.area(areas) > 0])
    # Walls with no roof or floor cover nothing.
    return shapely.geometrycollections(flat).convex_hull if ground.is_empty else ground


def has_walls(corners: Floats) -> bool:
    """Tell a solid from an outline that is draped over a slope, by corners one above another."""
    return len(np.unique(corners[:, :2], axis=0)) < len(np.unique(corners, axis=0))
