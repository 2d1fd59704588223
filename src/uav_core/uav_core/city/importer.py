"""From a survey of a map to a city that is safe to fly in."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from uav_core.arrays import Records
from uav_core.city.frame import Frame
from uav_core.city.geojson import check_degrees
from uav_core.city.ground import implied_ground, surroundings_of
from uav_core.city.longitudes import GLOBE, unwrapped, unwrapped_area, wrapped
from uav_core.city.model import City
from uav_core.city.outlines import stored_outlines, valid_area
from uav_core.city.prisms import prisms_of
from uav_core.city.sources.choosing import read_map
from uav_core.city.survey import Reading, Survey, is_only_a_structure, is_part
from uav_core.support import limits
from uav_core.support.errors import InputError


@dataclass(frozen=True)
class Imported:
    city: City
    parts: int  # how many of the prisms are a `building:part`
    mended: Counter[str]  # by reason
    skipped: Counter[str]


def read_survey(path: Path, reading: Reading | None = None) -> Survey:
    """Read a map file of any known kind, with what the user says about it."""
    return read_map(path, reading or Reading())


def import_city(survey: Survey, crop: Any = None, *, cuboids: bool = False) -> Imported:
    """Build the city. With `crop`, keep the buildings that touch that area, each of them whole."""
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
    ground = _ground(survey, outlines, crop, near_lon)
    if not len(kept) or ground.is_empty:
        covered = ",".join(f"{x:.4f}" for x in _ground(survey, outlines, None, near_lon).bounds)
        cause = "the box lies off the map" if len(kept) else "no building lies in the box"
        raise InputError(
            f"{survey.name}: {cause}. The file covers {covered} (west, south, east, north)."
        )
    frame = survey.frame or central_frame(outlines[kept])
    check_extent(np.append(outlines[kept], [] if ground is GLOBE else ground), frame, survey.name)

    whole = prisms_of(survey, outlines, frame)
    around = survey.surroundings
    if crop is not None:
        removed = whole.only(np.flatnonzero(~is_kept))
        if around:
            removed = removed.plus(replace(around, outlines=unwrapped(around.outlines, near_lon)))
        around = surroundings_of(removed, crop)
    city = replace(
        _on_the_globe(whole.only(kept)),
        ground=ground if ground is GLOBE else _stored([ground])[0],
        surroundings=_on_the_globe(around) if around else None,
        is_of_format_1=survey.is_of_format_1,
    )
    if cuboids:
        city = as_cuboids(city)
    mended = Counter(
        "cut by the edge, or not closed" if footprints[index].is_cut else "invalid outline"
        for index in kept
        if footprints[index].is_cut or is_mended[index]
    )
    return Imported(city, sum(is_part(footprints[i].tags) for i in kept), mended, +skipped)


def _ground(survey: Survey, outlines: Records, crop: Any, near_lon: float) -> Any:
    if survey.ground is None:
        is_structure = np.array([is_only_a_structure(own.tags) for own in survey.footprints])
        ground = implied_ground(outlines, is_structure)
    elif survey.ground.equals(GLOBE):
        return crop or GLOBE
    else:
        ground = unwrapped_area(survey.ground, near_lon)
    return ground if crop is None else valid_area(ground.intersection(crop))


def _stored(areas: Any) -> Records:
    return stored_outlines(wrapped(areas))[0]


def _on_the_globe(city: City) -> City:
    """Bring longitudes back within ±180."""
    is_within = np.abs(shapely.total_bounds(city.outlines)).max() <= 180
    return city if is_within else replace(city, outlines=_stored(city.outlines))


def as_cuboids(city: City) -> City:
    """Put each outline's bounding box in its place, as the residual-TD3 paper does."""
    boxes = city.frame.shapes_to_globe(shapely.envelope(city.outlines_m))
    return replace(city, outlines=_stored(unwrapped(boxes, city.frame.lon)))


def central_frame(outlines: Records) -> Frame:
    """Put the origin at the median building, where a few stray ones cannot drag it."""
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    lon, lat = np.quantile(centres, 0.5, axis=0, method="lower").tolist()
    return Frame(float(np.round(lat, 4)), float(np.round(math.remainder(lon, 360), 4)))


def check_extent(shapes: Any, frame: Frame, name: str) -> None:
    corners = shapely.bounds(shapes).reshape(-1, 2)
    origin = np.broadcast_to([frame.lon, frame.lat], corners.shape)
    reach_m = np.max(pyproj.Geod(ellps="WGS84").inv(*origin.T, *corners.T)[2])
    what = "km from the city's centre to its edge. Crop it with --bbox."
    limits.refuse_over(reach_m / 1000, limits.EXTENT_M / 1000, what, name)
