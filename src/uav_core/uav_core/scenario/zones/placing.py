"""Putting zones on the map: cut to the airspace, with limits that the city's ground can carry."""

from typing import Any

import numpy as np
import shapely

from uav_core.city.outlines import valid_area
from uav_core.mission.flights import Zone
from uav_core.mission.model import Mission
from uav_core.scenario.schema import Geo, Shape, ZoneEntry
from uav_core.scenario.shapes import circle, shape_m
from uav_core.scenario.zones.model import GROUND, SKY, Limit, Volume
from uav_core.support import limits
from uav_core.support.errors import InputError

_OVERHANG_M = 200.0  # how much of a zone is kept beyond the airspace
_REGION_M = float(limits.ZONE_RADIUS_M)
_LONGEST_EDGE_DEGREES = 0.01  # a straight line in degrees is a curve on the map
_GEOID_M = (-107.0, 86.0)  # sea level lies this far above the ellipsoid, at the least and most

_NO_TERRAIN = "closed past each limit above sea level, since the city has no terrain"
_ELLIPSOID = "86 m lower and 107 m higher, since the limits are above the WGS 84 ellipsoid"


class Placer:
    """Cuts zones to one mission's airspace."""

    def __init__(self, mission: Mission) -> None:
        self._frame, self._has_terrain = mission.city.frame, bool(mission.city.terrain)
        self._top_m = mission.settings.airspace.ceiling_m + _OVERHANG_M
        self._area_m = shapely.box(*mission.spec.bounds_m).buffer(_OVERHANG_M, join_style="mitre")
        # A national file reaches further than the projection holds, so it is cut in degrees first.
        self._near, self._region = (
            self._frame.shapes_to_globe(self._area_m.buffer(m).segmentize(5000.0)).envelope
            for m in (_OVERHANG_M, _REGION_M)
        )

    def entry(self, entry: ZoneEntry, name: str, where: str) -> list[Zone]:
        """Return a scenario's own zone as polygons, or raise InputError."""
        self.refuse_swapped(_degrees_of(entry), where)
        area_m = shape_m(entry, self._frame, where)
        return self._cut(name, area_m, Limit(entry.floor_m), Limit(entry.ceiling_m))

    def volume(self, volume: Volume, name: str, where: str, assumed: set[str]) -> list[Zone]:
        """Return a file's volume as polygons; none if it misses the airspace."""
        shape, radius_m = volume.shape, volume.radius_m
        if radius_m > 0:
            if radius_m <= _REGION_M and not shape.intersects(self._region):
                return []
            centre_m = self._frame.shapes_to_map(shape)
            if not centre_m.distance(self._area_m) < radius_m:
                return []
            limits.refuse_over(radius_m, limits.ZONE_RADIUS_M, "m of radius", where)
            area_m = circle(centre_m, radius_m)
        elif not shape.envelope.intersects(self._near):
            return []
        elif area := valid_area(shape):
            near = area.intersection(self._near).segmentize(_LONGEST_EDGE_DEGREES)
            area_m = self._frame.shapes_to_map(near)
        else:
            raise InputError(f"{where}: it lies in the airspace, but its outline encloses nothing")
        floor = self._placed(volume.floor, GROUND, -_GEOID_M[1], assumed)
        ceiling = self._placed(volume.ceiling, SKY, -_GEOID_M[0], assumed)
        is_overhead = floor.reference == "AGL" and floor.height_m > self._top_m
        return [] if is_overhead else self._cut(name, area_m, floor, ceiling)

    def refuse_swapped(self, shapes: Any, where: str) -> None:
        """Refuse zones that miss the city only by their order of axes: they would ban nothing."""
        boxes = shapely.envelope(shapes)
        swapped = shapely.transform(boxes, lambda degrees: degrees[:, ::-1])
        is_near, would_be = (np.any(shapely.intersects(b, self._region)) for b in (boxes, swapped))
        if would_be and not is_near:
            raise InputError(f"{where}: the zone's latitude and longitude look swapped")

    def _placed(self, limit: Limit, unlimited: Limit, shift_m: float, assumed: set[str]) -> Limit:
        if limit.reference == "AGL":
            return limit
        if not self._has_terrain:
            assumed.add(_NO_TERRAIN)
            return unlimited
        if limit.reference == "WGS84":
            assumed.add(_ELLIPSOID)
            return Limit(limit.height_m + shift_m, "AMSL")
        return limit

    def _cut(self, name: str, area_m: Any, floor: Limit, ceiling: Limit) -> list[Zone]:
        parts = shapely.get_parts(valid_area(area_m).intersection(self._area_m))
        return [
            Zone(
                name=name,
                rings_m=tuple(tuple(ring.coords) for ring in (part.exterior, *part.interiors)),
                floor_m=floor.height_m,
                ceiling_m=min(ceiling.height_m, SKY.height_m),
                floor_is_amsl=floor.reference == "AMSL",
                ceiling_is_amsl=ceiling.reference == "AMSL",
            )
            for part in parts
            if part.area > 0
        ]


def _degrees_of(shape: Shape) -> Any:
    return shapely.MultiPoint([(s.lon, s.lat) for s in shape.spots if isinstance(s, Geo)])


def zones_of(entry: ZoneEntry, mission: Mission, where: str) -> tuple[Zone, ...]:
    """Return a zone that closes in flight as polygons cut to the airspace, or raise InputError."""
    zones = Placer(mission).entry(entry, entry.name, where)
    if not entry.name:
        raise InputError(f"{where}: the zone needs a name, by which it can be opened")
    if not zones:
        raise InputError(f"{where}: the zone lies outside the airspace")
    return tuple(zones)
