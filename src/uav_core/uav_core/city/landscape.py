"""Turning a survey's scenery into wires, trees and landmarks, once the city's ground is known."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from uav_core.city.cut_areas import area_within
from uav_core.city.frame import Frame
from uav_core.city.ground import box_around
from uav_core.city.landmarks import landmarks_of
from uav_core.city.model import POLE, TREES, WIRE, City
from uav_core.city.outlines import unwrapped, valid_area
from uav_core.city.scenery import PLACE, STREET, WATER, is_area, scenery_kind
from uav_core.city.survey import Footprint
from uav_core.city.trees import trees_of
from uav_core.city.wires import poles_of, wires_of

KEPT_AROUND_M = 2000.0  # beyond the mapped ground, for flights that leave it
_DRAWN_AROUND_M = 500.0


def landscape_of(scenery: list[Footprint], built: City, ground: Any) -> City:
    """Return the wires, poles, trees and landmarks on and around `ground`, an area in degrees.

    `built` has the buildings and structures. Longitudes are unwrapped to lie near the ground.
    """
    frame, reach = built.frame, box_around(ground, KEPT_AROUND_M)
    shapes = unwrapped([own.shape for own in scenery], ground.centroid.x)
    near = np.flatnonzero(shapely.intersects(shapely.envelope(shapes), reach))
    shapes_m = frame.shapes_to_map(shapely.force_2d(shapes[near]))
    ground_m, reach_m = _projected(ground, frame), _projected(reach, frame)
    drawn_m = _projected(box_around(ground, _DRAWN_AROUND_M), frame)
    houses_m = shapely.get_coordinates(shapely.centroid(built.outlines_m))
    by_kind = defaultdict(list)
    for index, shape_m in zip(near, shapes_m, strict=True):
        own = scenery[index]
        kind = scenery_kind(own.tags)
        if is_area(own.tags) and shapely.get_dimensions(shape_m) == 1:
            # Beyond the ground it is a guess, which is cautious for a wood and wrong on a map.
            guessed_m = reach_m if kind == TREES else ground_m
            shape_m = area_within(shape_m, ground_m, guessed_m, houses_m)
        if kind != WIRE:  # a span is kept whole
            shape_m = _clipped(shape_m, reach_m if kind in (TREES, POLE) else drawn_m)
        if not shape_m.is_empty:
            by_kind[kind].append(own._replace(shape=shape_m))
    poles = poles_of(by_kind[POLE], frame)
    wires = wires_of(by_kind[WIRE], built.plus(poles))
    wires = wires.only(np.flatnonzero(shapely.intersects(wires.outlines_m, reach_m)))
    prisms = poles.plus(wires).plus(trees_of(by_kind[TREES], frame))
    mapped = by_kind[PLACE] + by_kind[STREET] + by_kind[WATER]
    landmarks = landmarks_of(mapped, frame, ground_m.envelope.length / 4)
    outlines = unwrapped(prisms.outlines, ground.centroid.x)
    return replace(prisms, outlines=outlines, landmarks=landmarks)


def _projected(area: Any, frame: Frame) -> Any:
    area_m = valid_area(frame.shapes_to_map(area))
    shapely.prepare(area_m)
    return area_m


def _clipped(shape_m: Any, area_m: Any) -> Any:
    if not shape_m.is_valid:
        shape_m = valid_area(shape_m)
    return shape_m if area_m.covers(shape_m) else shape_m.intersection(area_m)
