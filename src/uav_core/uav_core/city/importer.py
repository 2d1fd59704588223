"""From a survey of a map to a city that is safe to fly in."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from uav_core import limits
from uav_core.arrays import Floats, Records
from uav_core.city.heights import LEVEL_M, TALLEST_M, MappedHeight, mapped_height
from uav_core.city.model import City
from uav_core.city.outlines import stored_outlines
from uav_core.city.survey import Footprint, Survey, is_part
from uav_core.errors import InputError
from uav_core.frame import Frame
from uav_core.geojson import check_degrees


@dataclass(frozen=True)
class Imported:
    city: City
    parts: int  # how many of the prisms are a `building:part`
    mended: Counter[str]  # by reason
    skipped: Counter[str]


def read_survey(path: Path) -> Survey:
    """Read a map file of any known kind. Each reader's libraries load only when needed."""
    suffix = path.suffix.lower()
    if suffix in (".geojson", ".json"):
        from uav_core.city.sources.json_file import read_json_file

        return read_json_file(path)
    if suffix in (".osm", ".xml", ".pbf", ".gz", ".bz2"):
        from uav_core.city.sources.osm import read_osm

        return read_osm(path)
    if suffix in (".gpkg", ".shp", ".zip"):
        from uav_core.city.sources.gis import read_gis

        return read_gis(path)
    raise InputError(
        f"{path}: not a known kind of map. Use .osm, .osm.pbf, .osm.gz, .osm.bz2, .geojson, "
        ".json, .gpkg, .shp or a zipped Shapefile."
    )


def import_city(survey: Survey, crop: Any = None, *, cuboids: bool = False) -> Imported:
    """Build the city. With `crop`, keep the buildings that touch that area, each of them whole."""
    footprints, skipped = survey.footprints, survey.skipped.copy()
    if not footprints:
        reasons = ", ".join(f"{count} {reason}" for reason, count in (+skipped).items())
        raise InputError(f"{survey.name}: it has no buildings" + (reasons and f" ({reasons})"))
    outlines, is_mended = stored_outlines([footprint.shape for footprint in footprints])
    check_degrees(outlines, survey.name)
    kept = np.arange(len(outlines))
    if crop is not None:
        kept = np.flatnonzero(shapely.intersects(outlines, crop))
        skipped["outside the box"] = len(outlines) - len(kept)
        if not len(kept):
            west, south, east, north = shapely.total_bounds(outlines)
            raise InputError(
                f"{survey.name}: no building lies in the box. The file covers "
                f"{west:.4f},{south:.4f},{east:.4f},{north:.4f} (west, south, east, north)."
            )
    frame = survey.frame or central_frame(outlines[kept])
    _check_extent(outlines[kept], frame, survey.name)

    mapped = [mapped_height(footprint.tags) for footprint in footprints]
    city = City(
        frame=frame,
        ids=[footprints[index].id for index in kept],
        outlines=outlines[kept],
        heights_m=_heights_m(footprints, outlines, mapped, frame)[kept],
        min_heights_m=np.floor(np.round([mapped[i].min_height_m * 100 for i in kept], 6)) / 100,
        height_sources=[mapped[index].source for index in kept],
        credit=survey.credit,
    )
    if cuboids:
        city = as_cuboids(city)
    mended = Counter(
        "cut by the edge, or not closed" if footprints[index].is_cut else "invalid outline"
        for index in kept
        if footprints[index].is_cut or is_mended[index]
    )
    return Imported(city, sum(is_part(footprints[i].tags) for i in kept), mended, +skipped)


def as_cuboids(city: City) -> City:
    """Put each outline's bounding box in its place, as the residual-TD3 paper does."""
    boxes = city.frame.shapes_to_globe(shapely.envelope(city.outlines_m))
    return replace(city, outlines=stored_outlines(boxes)[0])


def central_frame(outlines: Records) -> Frame:
    """Put the origin at the median building, where a few stray ones cannot drag it."""
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    lon, lat = np.quantile(centres, 0.5, axis=0, method="lower").round(4).tolist()
    return Frame(lat, lon)


def _check_extent(outlines: Records, frame: Frame, name: str) -> None:
    corners = shapely.bounds(outlines).reshape(-1, 2)
    origin = np.broadcast_to([frame.lon, frame.lat], corners.shape)
    reach_m = np.max(pyproj.Geod(ellps="WGS84").inv(*origin.T, *corners.T)[2])
    what = "km from the city's centre to a building. Crop it with --bbox."
    limits.refuse_over(reach_m / 1000, limits.EXTENT_M / 1000, what, name)


def _heights_m(
    footprints: list[Footprint], outlines: Records, mapped: list[MappedHeight], frame: Frame
) -> Floats:
    """Return every height, rounded up to centimetres. Cropped buildings still inform estimates."""
    heights_m = np.array([height.height_m for height in mapped], float)
    is_missing = np.isnan(heights_m)
    if is_missing.any():
        from uav_core.city.estimates import estimate_heights_m

        heights_m = estimate_heights_m(*building_traits(footprints, outlines, frame), heights_m)
        lowest_m = np.array([height.min_height_m for height in mapped]) + LEVEL_M
        heights_m[is_missing] = np.maximum(heights_m, lowest_m)[is_missing]
    return np.ceil(np.round(np.minimum(heights_m, TALLEST_M) * 100, 6)).clip(1) / 100


def building_traits(
    footprints: list[Footprint], outlines: Records, frame: Frame
) -> tuple[Floats, Floats, Records]:
    """Return what an estimate goes by: centres in metres, areas in square metres, and types."""
    # Far from the origin, where only cropped buildings lie, the projection has no value.
    outlines_m = shapely.transform(
        outlines, lambda degrees: np.nan_to_num(frame.to_map(degrees), posinf=1e8, neginf=-1e8)
    )
    types = np.array([footprint.tags.get("building", "part")[:32] for footprint in footprints])
    return shapely.get_coordinates(shapely.centroid(outlines_m)), shapely.area(outlines_m), types
