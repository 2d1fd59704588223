"""Reading maps in JSON: GeoJSON, whole or in lines, city files, CityJSON and Overpass answers."""

from pathlib import Path
from typing import Any

import shapely

from uav_core.city.frame import Frame
from uav_core.city.geojson import BROKEN_GEOJSON, parse_json_lines, read_features
from uav_core.city.landmarks import read_landmarks
from uav_core.city.model import FORMAT_VERSION, HEADER, City
from uav_core.city.outlines import GLOBE, valid_area
from uav_core.city.sources.cityjson import read_cityjson
from uav_core.city.sources.columns import with_height_columns
from uav_core.city.sources.features import add_features
from uav_core.city.sources.overpass import read_overpass
from uav_core.city.survey import Reading, Survey
from uav_core.city.terrain import Terrain
from uav_core.support.errors import InputError


def read_json_text(text: str, path: Path, reading: Reading) -> Survey:
    """Read the text of a JSON map, whose content tells which format it is in."""
    documents = parse_json_lines(text, path)
    first = documents[0]
    if first.get("type") == "CityJSON":
        return read_cityjson(documents, str(path), reading)
    if len(documents) > 1:
        features = [f for own in documents for f in own.get("features") or [own]]
        first = {"features": [{"geometry": f} if "coordinates" in f else f for f in features]}
    elif "elements" in first:
        return with_height_columns(read_overpass(first, str(path)), reading)
    if reading.crs:
        first["crs"] = reading.crs
    survey = add_features(Survey(str(path)), *read_features(first, path), reading)
    if HEADER in first:
        _read_header(first[HEADER], survey)
    elif survey.footprints and "height_source" in survey.footprints[0].tags:
        survey.notes.append(
            f"{path} seems to be a city file that has lost its member '{HEADER}', and with it "
            "its origin, mapped ground and any terrain. Copy that member over from the original."
        )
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
        survey.is_of_format_1 = float(header["version"]) == 1
        survey.surroundings = City.from_features(survey.frame, header.get("surroundings", []))
        if header.get("terrain"):
            survey.terrain = Terrain.from_json(header["terrain"])
        survey.landmarks = read_landmarks(header.get("landmarks") or [])
        survey.clearings = [str(own) for own in header.get("clearings") or []]
        if header.get("ground"):
            ground = shapely.geometry.shape(header["ground"])
            survey.ground = ground if ground.is_valid else valid_area(ground)
            if not survey.ground.area or not GLOBE.covers(survey.ground):
                raise ValueError("the ground is not an area in longitude and latitude")
    except BROKEN_GEOJSON as error:
        raise InputError(f"{survey.name}: '{HEADER}' is broken: {error!r}") from error
