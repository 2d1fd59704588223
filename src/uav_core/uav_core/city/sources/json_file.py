"""JSON files: GeoJSON, our own city files, and Overpass answers."""

from pathlib import Path
from typing import Any

from uav_core.city.model import FORMAT_VERSION, HEADER
from uav_core.city.sources.features import add_features
from uav_core.city.sources.overpass import read_overpass
from uav_core.city.survey import Survey
from uav_core.errors import InputError
from uav_core.frame import Frame
from uav_core.geojson import read_features, read_json


def read_json_file(path: Path) -> Survey:
    document = read_json(path)
    if "elements" in document:
        return read_overpass(document, str(path))
    survey = Survey(str(path))
    add_features(survey, *read_features(document, path))
    if HEADER in document:
        survey.frame, survey.credit = _read_header(document[HEADER], path)
    return survey


def _read_header(header: Any, path: Path) -> tuple[Frame, str]:
    try:
        if float(header["version"]) != FORMAT_VERSION:
            raise InputError(
                f"{path}: city format {header['version']} is not the one that this release "
                f"reads ({FORMAT_VERSION}). Upgrade the suite."
            )
        lat, lon = float(header["origin"]["lat"]), float(header["origin"]["lon"])
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            raise ValueError("the origin is not on the globe")
        return Frame(lat, lon), str(header.get("credit") or "")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: '{HEADER}' is broken: {error!r}") from error
