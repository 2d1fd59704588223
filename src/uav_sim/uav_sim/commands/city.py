"""`uav city import`: turn a map file or a download into a city file."""

from argparse import Namespace
from collections import Counter
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import shapely

from uav_core.city.heights import CORRECTING_A_HEIGHT
from uav_core.city.importer import Imported, import_city, read_survey
from uav_core.city.model import BUILDING, City
from uav_core.city.sources.columns import with_height_columns
from uav_core.city.survey import Reading, Survey
from uav_core.support import interrupts
from uav_core.support.disk import write_file
from uav_core.support.errors import InputError
from uav_core.support.files import file_errors
from uav_sim.report.maps import city_picture


def main(options: Namespace) -> int:
    """Import a city, write it with a picture of it, and return the exit status."""
    out: Path = options.out
    if out.suffix.lower() not in (".geojson", ".json"):
        raise InputError(f"--out {out}: a city is GeoJSON, so its name must end in .geojson")
    if out.exists():
        raise InputError(f"{out} already exists. Choose another --out, or delete it.")
    box = _box(*options.bbox) if options.bbox else None
    survey = _survey(options, box)
    imported = import_city(survey, box, cuboids=options.cuboids)
    text, picture = imported.city.geojson, city_picture(imported.city)
    with interrupts.deferred(), file_errors(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        out.touch(exist_ok=False)  # another program may have taken the name meanwhile
        write_file(out, text)
    with file_errors(picture_path := _unused_picture_path(out)):
        write_file(picture_path, picture)
    print(_summary(imported), *survey.notes, sep="\n")
    print(f"Wrote {out}, and {picture_path}, which shows the estimated heights.")
    return 0


def _box(west: float, south: float, east: float, north: float) -> Any:
    if 170 <= west <= 180 and -180 <= east <= -170:  # across the antimeridian
        east += 360
    elif max(abs(west), abs(east)) > 180:
        raise InputError("--bbox: a longitude must be from -180 to 180 degrees")
    if not (west < east and -90 <= south < north <= 90):
        raise InputError("--bbox: give west,south,east,north in degrees, with the lower two first")
    return shapely.box(west, south, east, north)


def _survey(options: Namespace, box: Any) -> Survey:
    if options.file and options.place:
        raise InputError("give a file or --place, not both")
    reading = Reading(
        options.height_column,
        options.height_unit,
        options.levels_column,
        options.layer or (),
        options.crs,
    )
    if options.file:
        return read_survey(options.file, reading)
    if not (options.place or box):
        raise InputError("give a map file, --place NAME or --bbox W,S,E,N")
    if reading.layers or reading.crs:
        raise InputError("--layer and --crs describe a file, so a download takes neither")
    from uav_core.city.sources.download import download_area, download_place

    print("Asking OpenStreetMap; a large area can take minutes.", flush=True)
    if options.place:
        return with_height_columns(
            download_place(options.place, box, partial(print, flush=True)), reading
        )
    return with_height_columns(download_area(box, "--bbox"), reading)


def _unused_picture_path(out: Path) -> Path:
    names = (f"{out.stem}{f'_{n}' if n > 1 else ''}.png" for n in count(1))
    return next(out.with_name(name) for name in names if not out.with_name(name).exists())


def _summary(imported: Imported) -> str:
    city, sources = imported.city, Counter(imported.city.height_sources)

    def by_reason(counts: Counter[str]) -> str:
        reasons = "; ".join(f"{number:,} {reason}" for reason, number in counts.most_common())
        return f"{counts.total():,}" + (reasons and f" ({reasons})")

    structures = Counter(city.kind(index).replace("_", " ") for index in range(len(city)))
    buildings = structures.pop(BUILDING, 0) - imported.parts
    lines = [
        f"Read       {buildings:,} buildings and {imported.parts:,} parts, "
        f"the tallest {city.heights_m.max():g} m",
        f"Structures {by_reason(structures)}",
        f"Heights    {sources['height']:,} as tagged, {sources['levels']:,} from levels, "
        f"{sources['estimated']:,} estimated (no usable height or levels)",
        f"Mended     {by_reason(imported.mended)}",
        f"Skipped    {by_reason(imported.skipped)}",
        f"Ground     {_ground(city)}",
        f"Origin     latitude {city.frame.lat}, longitude {city.frame.lon}",
    ]
    if sources["estimated"]:
        lines.append(f"An estimated height is a guess. {CORRECTING_A_HEIGHT}.")
    return "\n".join(lines)


def _ground(city: City) -> str:
    if city.ground_m is None:
        return "a made-up world, with nothing beyond these buildings"
    area_km2 = city.ground_m.area / 1e6
    return f"{area_km2:,.3f} km² is mapped. Flights keep to it, unless airspace.margin_m is set"
