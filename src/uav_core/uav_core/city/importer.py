"""Importing a city: mend and crop a map's footprints, and extrude them to their heights."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from uav_core.arrays import Records
from uav_core.city.frame import Frame
from uav_core.city.ground import box_around, mapped_ground, surroundings_of
from uav_core.city.landmarks import landmarks_touching
from uav_core.city.landscape import KEPT_AROUND_M, landscape_of
from uav_core.city.model import WIRE, City
from uav_core.city.outlines import GLOBE, stored_outlines, unwrapped, wrapped
from uav_core.city.prisms import prisms_of
from uav_core.city.sources.features import check_degrees
from uav_core.city.sources.formats import read_map
from uav_core.city.survey import Reading, Survey, is_part
from uav_core.city.terrain import Terrain
from uav_core.support import limits
from uav_core.support.errors import InputError

_TOO_MANY = "obstacles. Crop it with --bbox, or import it with --without trees."


@dataclass(frozen=True)
class Imported:
    """An imported city, with counts of what the import mended and skipped."""

    city: City
    parts: int  # how many of the prisms are a `building:part`
    mended: Counter[str]  # by reason
    skipped: Counter[str]


def read_survey(path: Path, reading: Reading | None = None) -> Survey:
    """Read the footprints and tags of a map file in any known format."""
    return read_map(path, reading or Reading())


def import_city(
    survey: Survey, crop: Any = None, *, cuboids: bool = False, without: Collection[str] = ()
) -> Imported:
    """Build a city from a map's footprints.

    With `crop`, an area in longitude and latitude, keep the buildings that touch it, each of them
    whole. With `cuboids`, replace each outline by its bounding box. `without` names kinds to leave
    out, such as "trees".
    """
    footprints, skipped = survey.footprints, survey.skipped.copy()
    if not footprints:
        reasons = ", ".join(f"{count} {reason}" for reason, count in (+skipped).items())
        raise InputError(f"{survey.name}: it has no buildings" + (reasons and f" ({reasons})"))
    shapes = np.array([footprint.shape for footprint in footprints], object)
    check_degrees(shapes, survey.name)
    near_lon = float(shapely.get_coordinates(crop or shapes[0])[0, 0])
    outlines, is_mended = stored_outlines(unwrapped(shapes, near_lon))
    is_kept = np.ones(len(outlines), bool) if crop is None else shapely.intersects(outlines, crop)
    kept, skipped["outside the box"] = np.flatnonzero(is_kept), int((~is_kept).sum())
    ground = mapped_ground(survey, outlines, crop, near_lon)
    if not len(kept) or ground.is_empty:
        uncropped = mapped_ground(survey, outlines, None, near_lon)
        covered = ",".join(f"{x:.4f}" for x in uncropped.bounds)
        cause = "the box lies off the map" if len(kept) else "no building lies in the box"
        raise InputError(
            f"{survey.name}: {cause}. The file covers {covered} (west, south, east, north)."
        )
    frame = survey.frame or central_frame(outlines[kept])
    check_extent(np.append(outlines[kept], [] if ground is GLOBE else ground), frame, survey.name)

    whole = prisms_of(survey, outlines, frame)
    landmarks, terrain, around = survey.landmarks, survey.terrain, survey.surroundings
    if survey.scenery:
        area = shapely.box(*shapely.total_bounds(outlines)) if ground is GLOBE else ground
        landscape = landscape_of(survey.scenery, whole, area)
        whole, landmarks = whole.plus(landscape), [*landmarks, *landscape.landmarks]
    is_wanted = np.array([whole.kind(index) not in without for index in range(len(whole))])
    is_inside = shapely.intersects(whole.outlines, crop) if crop else is_wanted
    if crop is not None:
        removed = whole.only(np.flatnonzero(is_wanted & ~is_inside))
        if around:
            removed = removed.plus(replace(around, outlines=unwrapped(around.outlines, near_lon)))
        around = surroundings_of(removed, crop)
        landmarks = landmarks_touching(landmarks, box_around(ground, KEPT_AROUND_M))
        terrain = terrain and _cropped_terrain(terrain, ground, frame)
    city = replace(
        _wrapped_city(whole.only(np.flatnonzero(is_wanted & is_inside))),
        ground=ground if ground is GLOBE else _wrapped_outlines([ground])[0],
        surroundings=_wrapped_city(around) if around else None,
        is_of_format_1=survey.is_of_format_1,
        terrain=terrain,
        landmarks=landmarks,
        clearings=survey.clearings,
    )
    limits.refuse_over(len(city) + len(around or ()), limits.BUILDINGS, _TOO_MANY, survey.name)
    if cuboids:
        city = as_cuboids(city)
    mended = Counter(
        "cut by the edge, or not closed" if footprints[index].is_cut else "invalid outline"
        for index in kept
        if footprints[index].is_cut or is_mended[index]
    )
    return Imported(city, sum(is_part(footprints[i].tags) for i in kept), mended, +skipped)


def _cropped_terrain(terrain: Terrain, ground: Any, frame: Frame) -> Terrain:
    """Keep the terrain around the ground, and at the origin, whose height fixes z = 0."""
    origin = unwrapped([shapely.Point(frame.lon, frame.lat)], ground.centroid.x)[0]
    return terrain.within(box_around(ground.union(origin).envelope, KEPT_AROUND_M))


def _wrapped_outlines(areas: Any) -> Records:
    return stored_outlines(wrapped(areas))[0]


def _wrapped_city(city: City) -> City:
    """Bring longitudes back within ±180."""
    is_within = np.abs(shapely.total_bounds(city.outlines)).max() <= 180
    return city if is_within else replace(city, outlines=_wrapped_outlines(city.outlines))


def as_cuboids(city: City) -> City:
    """Put each outline's bounding box in its place, as the residual-TD3 paper does."""
    boxes = city.frame.shapes_to_globe(shapely.envelope(city.outlines_m))
    is_span = [city.kind(index) == WIRE for index in range(len(city))]  # its shape gives its slope
    outlines = np.where(is_span, city.outlines, _wrapped_outlines(unwrapped(boxes, city.frame.lon)))
    return replace(city, outlines=outlines)


def central_frame(outlines: Records) -> Frame:
    """Return a map frame with its origin at the median outline, which strays cannot drag away."""
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    lon, lat = np.quantile(centres, 0.5, axis=0, method="lower").tolist()
    return Frame(float(np.round(lat, 4)), float(np.round(math.remainder(lon, 360), 4)))


def check_extent(shapes: Any, frame: Frame, name: str) -> None:
    """Refuse shapes, in degrees, that reach too far from the frame's origin to be projected."""
    corners = shapely.bounds(shapes).reshape(-1, 2)
    origin = np.broadcast_to([frame.lon, frame.lat], corners.shape)
    reach_m = np.max(pyproj.Geod(ellps="WGS84").inv(*origin.T, *corners.T)[2])
    what = "km from the city's centre to its edge. Crop it with --bbox."
    limits.refuse_over(reach_m / 1000, limits.EXTENT_M / 1000, what, name)
