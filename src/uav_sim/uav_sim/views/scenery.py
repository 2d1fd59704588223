"""The prisms that a 3D view shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from uav_core.arrays import Floats, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Zone
from uav_sim.views.colours import DANGER, ESTIMATED, MAPPED

_AROUND_M = 1000.0


class Prisms(NamedTuple):
    """One layer of a 3D view: polygons in the map frame, each extruded from a base to a top."""

    name: str
    colour: str
    opacity: float
    polygons_m: Records  # with their shells anticlockwise
    bases_m: Floats
    tops_m: Floats


def scenery(fleet: Fleet, zones: Sequence[Zone]) -> list[Prisms]:
    """Return the buildings around the flights, by the source of their height, and the zones."""
    city = fleet.mission.city
    ends = shapely.multipoints(np.vstack([fleet.uavs["start_m"], fleet.uavs["goal_m"]]))
    is_near = shapely.intersects(city.outlines_m, ends.envelope.buffer(_AROUND_M).envelope)

    def prisms(
        outlines_m: Records, bases_m: Floats, tops_m: Floats
    ) -> tuple[Records, Floats, Floats]:
        polygons_m, owners = shapely.get_parts(outlines_m, return_index=True)
        return shapely.orient_polygons(polygons_m), bases_m[owners], tops_m[owners]

    def buildings(chosen: Records) -> tuple[Records, Floats, Floats]:
        return prisms(city.outlines_m[chosen], city.min_heights_m[chosen], city.heights_m[chosen])

    limits_m = np.reshape([(zone.floor_m, zone.ceiling_m) for zone in zones], (-1, 2))
    floors_m, ceilings_m = limits_m.clip(max=fleet.mission.settings.airspace.ceiling_m).T
    banned = prisms(np.array([zone.outline for zone in zones], object), floors_m, ceilings_m)
    return [
        Prisms("height from the map", MAPPED, 1.0, *buildings(is_near & ~city.is_estimated)),
        Prisms("estimated height", ESTIMATED, 1.0, *buildings(is_near & city.is_estimated)),
        Prisms("no-fly zone", DANGER, 0.2, *banned),
    ]
