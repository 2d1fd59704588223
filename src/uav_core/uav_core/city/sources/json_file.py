"""JSON files: GeoJSON, our own city files, and Overpass answers."""

from pathlib import Path
from typing import Any

import shapely

from uav_core.city.longitudes import GLOBE
from uav_core.city.model import FORMAT_VERSION, HEADER, City
from uav_core.city.outlines import valid_area
from uav_core.city.sources.features import add_features
from uav_core.city.sources.overpass import read_overpass
from uav_core.city.survey import Survey
from uav_core.errors import InputError
from uav_core.frame import Frame
from uav_core.geojson import BROKEN_GEOJSON, read_features, read_json


def read_json_file(path: Path) -> Survey:
    document = read_json(path)
    if "elements" in document:
        return read_overpass(document, str(path))
    survey = Survey(str(path))
    add_features(survey, *read_features(document, path))
    if HEADER in document:
        _read_header(document[HEADER], survey)
    return survey


def _read_header(header: Any, survey: Survey) -> None:
    try:
        if float(header["version"]) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{survey.name}: city format {header['version']} is not one that this release "
                f"reads (1 to {FORMAT_VERSION}). Upgrade the suite."
            )
        lat, lon = float(header["origin"]["lat"]), float(header["origin"]["lon"])
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            raise ValueError("the origin is not on the globe")
        survey.frame, survey.credit = Frame(lat, lon), str(header.get("credit") or "")
        survey.surroundings = City.from_features(survey.frame, header.get("surroundings", []))
        if header.get("ground"):
            ground = shapely.geometry.shape(header["ground"])
            survey.ground = ground if ground.is_valid else valid_area(ground)
            if not survey.ground.area or not GLOBE.covers(survey.ground):
                raise ValueError("the ground is not an area in longitude and latitude")
    except BROKEN_GEOJSON as error:
        raise InputError(f"{survey.name}: '{HEADER}' is broken: {error!r}") from error
