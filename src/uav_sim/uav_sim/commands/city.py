"""`uav city import`: turn a map file or a download into a city file."""

from argparse import Namespace
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.city.ground import ground_in_degrees
from uav_core.city.heights import CORRECTING_A_HEIGHT
from uav_core.city.importer import Imported, import_city, read_survey
from uav_core.city.model import BUILDING, POLE, TREES, WIRE, City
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
    with _tiles(options) as tiles:  # first, so that a bad file is refused at once
        survey = _survey(options, box)
        imported = import_city(survey, box, cuboids=options.cuboids, without=options.without or ())
        city, terrain_notes = _on_terrain(imported.city, tiles, options)
    imported = replace(imported, city=city)
    text, picture = imported.city.geojson, city_picture(imported.city)
    with interrupts.deferred(), file_errors(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        out.touch(exist_ok=False)  # another program may have taken the name meanwhile
        write_file(out, text)
    with file_errors(picture_path := _unused_picture_path(out)):
        write_file(picture_path, picture)
    print(_summary(imported), *terrain_notes, *survey.notes, sep="\n")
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
        options.cell_m,
    )
    if options.file:
        return read_survey(options.file, reading)
    if not (options.place or box):
        raise InputError("give a map file, --place NAME or --bbox W,S,E,N")
    if reading.layers or reading.crs or reading.cell_m:
        raise InputError("--layer, --crs and --cell-m describe a file, so a download takes none")
    from uav_core.city.sources.download import download_area, download_place

    print("Asking OpenStreetMap; a large area can take minutes.", flush=True)
    if options.place:
        return with_height_columns(
            download_place(options.place, box, partial(print, flush=True)), reading
        )
    return with_height_columns(download_area(box, "--bbox"), reading)


def _tiles(options: Namespace) -> AbstractContextManager[Any]:
    if not options.terrain:
        if options.terrain_unit:
            raise InputError("--terrain-unit describes a file, so give it with --terrain")
        return nullcontext([])
    from uav_core.city.sources.dem import open_tiles

    return open_tiles(options.terrain, options.terrain_unit)


def _on_terrain(city: City, tiles: Any, options: Namespace) -> tuple[City, list[str]]:
    if tiles:
        from uav_core.city.mosaic import with_terrain

        return with_terrain(city, tiles)
    if options.no_terrain:
        return replace(city, terrain=None), []
    if options.file:
        return city, []
    from uav_core.city.sources.terrain_tiles import with_downloaded_terrain

    print("Fetching the terrain.", flush=True)
    return with_downloaded_terrain(city)


def _unused_picture_path(out: Path) -> Path:
    names = (f"{out.stem}{f'_{n}' if n > 1 else ''}.png" for n in count(1))
    return next(out.with_name(name) for name in names if not out.with_name(name).exists())


def _summary(imported: Imported) -> str:
    city = imported.city
    kinds = Counter(city.kind(index) for index in range(len(city)))
    spans, poles, trees = (kinds.pop(kind, 0) for kind in (WIRE, POLE, TREES))
    built = city.only(np.flatnonzero([city.kind(index) in kinds for index in range(len(city))]))
    sources = Counter(built.height_sources)

    def by_reason(counts: Counter[str]) -> str:
        reasons = "; ".join(f"{number:,} {reason}" for reason, number in counts.most_common())
        return f"{counts.total():,}" + (reasons and f" ({reasons})")

    structures = Counter({kind.replace("_", " "): number for kind, number in kinds.items()})
    buildings = structures.pop(BUILDING, 0) - imported.parts
    lines = [
        f"Read       {buildings:,} buildings and {imported.parts:,} parts, "
        f"the tallest {built.heights_m.max(initial=0):g} m",
        f"Structures {by_reason(structures)}",
        f"Heights    {sources['height']:,} as tagged, {sources['levels']:,} from levels, "
        f"{sources['estimated']:,} estimated (no usable height or levels)",
        f"Wires      {spans:,} spans and {poles:,} poles",
        f"Trees      {trees:,} trees and pieces of woods",
        f"Mended     {by_reason(imported.mended)}",
        f"Skipped    {by_reason(imported.skipped)}",
        f"Ground     {_ground(city)}",
        f"Terrain    {_terrain(city)}",
        f"Origin     latitude {city.frame.lat}, longitude {city.frame.lon}",
    ]
    if city.is_estimated.any():
        lines.append(f"An estimated height is a guess. {CORRECTING_A_HEIGHT}.")
    return "\n".join(lines)


def _terrain(city: City) -> str:
    if not city.terrain:
        return "none, so the ground is flat. Add hills with --terrain"
    heights_m = city.terrain.heights_m(ground_in_degrees(city))
    return (
        f"{heights_m.min():,.0f} to {heights_m.max():,.0f} m above sea level, a relief of "
        f"{np.ptp(heights_m):,.0f} m. Credit: {city.terrain.credit}"
    )


def _ground(city: City) -> str:
    if city.ground_m is None:
        return "a made-up world, with nothing beyond these buildings"
    area_km2 = city.ground_m.area / 1e6
    return f"{area_km2:,.3f} km² is mapped. Flights keep to it, unless airspace.margin_m is set"
