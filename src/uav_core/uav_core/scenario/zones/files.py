"""Reading a file of zones, in whichever format it is."""

import zipfile
from pathlib import Path
from typing import Any

from uav_core.city.geojson import read_features, read_json
from uav_core.scenario.zones import eurocae
from uav_core.scenario.zones.kml import read_kml
from uav_core.scenario.zones.model import FOOT_M, SKY, Limit, StatedZone, Volume
from uav_core.scenario.zones.properties import read_hours, volume_of
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting
from uav_core.support.files import check_size, file_errors

NEEDS_AN_AREA = "a zone must be a polygon, or a point with radius_m"

_FAA_GRID = "closed above the FAA grid's CEILING, and authorised below it"


def read_zone_file(path: Path, problems: list[str]) -> list[StatedZone]:
    """Return all zones of an ED-269, ED-318, GeoJSON, KML or KMZ file, wherever they lie.

    Those that cannot be placed go to `problems`. Raise InputError if the file is unreadable.
    """
    if path.suffix.lower() in (".kml", ".kmz"):
        return _read_kml_file(path)
    document, zones = read_json(path), []
    if (entries := eurocae.entries_of(document)) is not None:
        for number, entry in enumerate(entries, start=1):
            with collecting(problems):
                zones.append(eurocae.read_zone(entry, f"{path}, zone {number}"))
        return zones
    for number, (shape, tags) in enumerate(zip(*read_features(document, path), strict=True), 1):
        with collecting(problems):
            zones.append(_feature_zone(shape, tags, f"{path}, feature {number}"))
    return zones


def _read_kml_file(path: Path) -> list[StatedZone]:
    check_size(path, limits.JSON_BYTES)
    with file_errors(path):
        documents = _members(path) if zipfile.is_zipfile(path) else {str(path): path.read_bytes()}
    zones = [
        z for name, data in documents.items() for z in read_kml(data, name, len(documents) > 1)
    ]
    if not any(zone.volumes for zone in zones):
        raise InputError(f"{path}: it holds no zone: no KML placemark with a polygon")
    return zones


def _members(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        names = [n for n in archive.namelist() if Path(n.lower()).match("[!.]*.kml")]
        try:
            return {f"{path}/{name}": archive.read(name) for name in names}
        except (RuntimeError, NotImplementedError) as error:  # a password, or a rare compression
            raise InputError(f"{path}: unpack it first: {error}") from error


def _feature_zone(shape: Any, tags: dict[str, str], where: str) -> StatedZone:
    if not shape:
        raise InputError(f"{where}: {NEEDS_AN_AREA}")
    zone = StatedZone(
        tags.get("name", ""), where, [volume_of(shape, tags, where)], is_published=False
    )
    if not (zone.volumes[0].radius_m or shape.convex_hull.area):
        raise InputError(f"{where}: {NEEDS_AN_AREA}")
    if "apt1_laanc" in tags and tags.get("ceiling", "").isdecimal():
        zone.volumes = [Volume(shape, Limit(float(tags["ceiling"]) * FOOT_M), SKY)]
        zone.assumed.add(_FAA_GRID)
    read_hours(zone, tags)
    return zone
