"""osmnx's `features_from_xml`, asked for buildings and their parts only."""

from pathlib import Path

import osmnx
import shapely

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed


def imported(folder: Path, setting: str) -> Run:
    def run(lap: int) -> Lap:
        seconds, features = timed(
            lambda: osmnx.features_from_xml(
                folder / work.MAP_FILE, tags={"building": True, "building:part": True}
            )
        )
        areas = zip(features.index, shapely.area(features.geometry.array).tolist(), strict=True)
        return Lap(seconds, 1, {f"{kind}/{number}": area for (kind, number), area in areas if area})

    return run
