"""Woods, rows of trees and single trees as small prisms with few edges."""

from collections import Counter
from typing import Any

import numpy as np
import shapely

from uav_core.city.frame import Frame
from uav_core.city.heights import parse_length_m, tagged_height_m
from uav_core.city.model import TREES, City
from uav_core.city.pieces import small_pieces
from uav_core.city.survey import Footprint

_HEIGHT_M = 35.0
_TALLEST_M = 120.0  # more than any tree
_CROWN_RADIUS_M, _WIDEST_CROWN_RADIUS_M = 5.0, 30.0
_SLACK_M = 4.0  # by which an outline is simplified, and so grown
_PIECE_M = 300.0
_OCTAGON = 1 / np.cos(np.pi / 8)  # the radius of one that holds a unit circle


def trees_of(woods: list[Footprint], frame: Frame) -> City:
    """Return prisms that cover these areas, lines and points, in metres in the map frame."""
    shapes_m = np.array([wood.shape for wood in woods], object)
    crowns_m = [parse_length_m(wood.tags.get("diameter_crown", "")) or 0.0 for wood in woods]
    radii_m = np.clip(np.divide(crowns_m, 2), _CROWN_RADIUS_M, _WIDEST_CROWN_RADIUS_M)
    pieces_m, owners = small_pieces(_covered_m(shapes_m, radii_m), _PIECE_M)
    ids, counts = [], Counter[int]()
    for owner, is_split in zip(owners, np.bincount(owners)[owners] > 1, strict=True):
        counts[owner] += 1
        ids.append(f"{woods[owner].id}#{counts[owner]}" if is_split else woods[owner].id)
    tagged_m = np.array([tagged_height_m(wood.tags) for wood in woods], float)[owners]
    is_estimated = ~(tagged_m <= _TALLEST_M)
    heights_m = np.where(is_estimated, _HEIGHT_M, tagged_m)
    return City.of_kind(TREES, frame, ids, pieces_m, heights_m, is_estimated)


def _covered_m(shapes_m: Any, radii_m: Any) -> Any:
    """Return a simple area around each shape. It only ever errs outwards."""
    dimensions, areas_m = shapely.get_dimensions(shapes_m), shapes_m.copy()
    points, others = dimensions == 0, dimensions > 0
    areas_m[points] = shapely.buffer(shapes_m[points], _OCTAGON * radii_m[points], quad_segs=2)
    is_row = dimensions[others] == 1
    slack_m = np.where(is_row, _SLACK_M / 4, _SLACK_M)
    areas_m[others] = shapely.buffer(
        shapely.simplify(shapes_m[others], slack_m),
        slack_m + is_row * radii_m[others],
        cap_style="square",
        join_style="mitre",
        mitre_limit=2.0,
    )
    return areas_m
