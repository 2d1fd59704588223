"""No-fly zones and inline obstacles, from circles, polygons and GeoJSON."""

import math
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.frame import Frame
from uav_core.city.geojson import read_features, read_json
from uav_core.city.model import City
from uav_core.city.outlines import valid_area
from uav_core.mission.flights import Zone
from uav_core.mission.model import Mission
from uav_core.scenario.checking import checked
from uav_core.scenario.entries import Scenario
from uav_core.scenario.schema import Geo, Shape, ZoneEntry, ZoneLimits
from uav_core.scenario.spots import spot_m
from uav_core.scenario.yaml_file import Keys
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting

_CIRCLE_EXCESS_M = 0.25
_ZONE_OVERHANG_M = 200.0  # how much of a zone is kept beyond the airspace
_REGION_M = float(limits.ZONE_RADIUS_M)
_LONGEST_EDGE_DEGREES = 0.01  # a straight line in degrees is a curve on the map


def circle(centre_m: Any, radius_m: float) -> Any:
    """Return a polygon that just encloses the circle about a shapely point, in metres."""
    half_angle = math.acos(radius_m / (radius_m + _CIRCLE_EXCESS_M))
    quarter_edges = min(max(math.ceil(math.pi / 4 / half_angle), 8), 128)
    return centre_m.buffer(radius_m / math.cos(math.pi / 4 / quarter_edges), quarter_edges)


def _outline_m(shape: Shape, frame: Frame, where: str) -> Any:
    corners_m = [spot_m(spot, frame) for spot in shape.spots]
    if not np.isfinite(corners_m).all():
        raise InputError(f"{where}: it is on the far side of the globe. Are lat and lon swapped?")
    if shape.radius_m:
        return circle(shapely.Point(corners_m[0]), shape.radius_m)
    outline_m = valid_area(shapely.Polygon(corners_m))
    if outline_m.is_empty:
        raise InputError(f"{where}: the polygon encloses nothing")
    return outline_m


def with_obstacles(city: City, scenario: Scenario) -> City:
    """Return the city with a scenario's valid obstacles as further buildings."""
    obstacles = []
    for index, entry in enumerate(scenario.entries.obstacles):
        with collecting(scenario.problems):
            where = scenario.where("obstacles", index)
            outline_m = _outline_m(entry, city.frame, where)
            reach_m = np.abs(outline_m.bounds).max()
            limits.refuse_over(reach_m, limits.EXTENT_M, "m to an obstacle", where)
            name = entry.name or f"obstacle {index + 1}"
            obstacles.append((name, outline_m, entry.height_m, entry.min_height_m))
    if not obstacles:
        return city
    names, outlines_m, heights_m, min_heights_m = map(list, zip(*obstacles, strict=True))
    return with_prisms(city, names, outlines_m, np.array(heights_m), np.array(min_heights_m))


def with_prisms(
    city: City, names: list[str], outlines_m: list[Any], heights_m: Floats, min_heights_m: Floats
) -> City:
    """Return the city with further buildings, from shapely outlines in metres in the map frame."""
    return city.plus(City.from_outlines_m(city.frame, names, outlines_m, heights_m, min_heights_m))


def read_zones(scenario: Scenario, mission: Mission, refused: Container[Keys]) -> tuple[Zone, ...]:
    """Return the valid no-fly zones, cut to the airspace. Entries in `refused` are skipped."""
    reader = _ZoneReader(mission)
    for index, entry in enumerate(scenario.entries.no_fly):
        if ("no_fly", index) in refused:
            continue
        where = scenario.where("no_fly", index)
        with collecting(scenario.problems):
            if isinstance(entry, str):
                reader.add_file(scenario.path_of(entry), scenario.problems)
            else:
                reader.add_entry(entry, where)
        limits.refuse_over(len(reader.zones), limits.ZONES, "no-fly zones", where)
    boxes_km2 = sum(zone.outline.envelope.area for zone in reader.zones) / 1e6
    limits.refuse_over(boxes_km2, limits.ZONE_KM2, "km² of no-fly zones", scenario.file.path)
    return tuple(reader.zones)


def zones_of(entry: ZoneEntry, mission: Mission, where: str) -> tuple[Zone, ...]:
    """Return a zone that closes in flight as polygons cut to the airspace, or raise InputError."""
    reader = _ZoneReader(mission)
    reader.add_entry(entry, where)
    if not entry.name:
        raise InputError(f"{where}: the zone needs a name, by which it can be opened")
    if not reader.zones:
        raise InputError(f"{where}: the zone lies outside the airspace")
    return tuple(reader.zones)


class _ZoneReader:
    def __init__(self, mission: Mission) -> None:
        self.zones: list[Zone] = []
        self._frame, bounds_m = mission.city.frame, mission.spec.bounds_m
        self._area_m = shapely.box(*bounds_m).buffer(_ZONE_OVERHANG_M, join_style="mitre")
        # A national file reaches further than the projection holds, so it is cut in degrees first.
        self._region = self._frame.shapes_to_globe(self._area_m.buffer(_REGION_M)).envelope

    def add_entry(self, entry: ZoneEntry, where: str) -> None:
        degrees = shapely.MultiPoint([(s.lon, s.lat) for s in entry.spots if isinstance(s, Geo)])
        self._refuse_swapped(degrees, where)
        self._add(entry.name, _outline_m(entry, self._frame, where), entry)

    def add_file(self, path: Path, problems: list[str]) -> None:
        shapes, all_tags = read_features(read_json(path), path)
        for number, (shape, tags) in enumerate(zip(shapes, all_tags, strict=True), start=1):
            with collecting(problems):
                self._add_feature(shape, tags, f"{path}, feature {number}")
            if len(self.zones) > limits.ZONES:
                return

    def _add_feature(self, shape: Any, tags: dict[str, str], where: str) -> None:
        given: dict[str, Any] = {key: tags[key] for key in ZoneLimits.model_fields if key in tags}
        name, radius_m = tags.get("name", ""), tags.get("radius_m", tags.get("radius"))
        is_circle = bool(shape and shape.geom_type == "Point" and radius_m)
        if not is_circle and not (shape and valid_area(shape).area):
            raise InputError(f"{where}: a zone must be a polygon, or a point with radius_m")
        self._refuse_swapped(shape, where)
        if not shape.envelope.intersects(self._region):
            return
        if is_circle:
            given |= {"center": {"lat": shape.y, "lon": shape.x}, "radius_m": radius_m}
            self.add_entry(checked(ZoneEntry, given | {"name": name}, lambda _: where), where)
        else:
            outline = valid_area(shape).intersection(self._region)
            outline_m = self._frame.shapes_to_map(outline.segmentize(_LONGEST_EDGE_DEGREES))
            self._add(name, outline_m, checked(ZoneLimits, given, lambda _: where))

    def _refuse_swapped(self, shape: Any, where: str) -> None:
        """Refuse a zone that misses the city only by its order of axes: it would ban nothing."""
        box = shape.envelope
        swapped = shapely.transform(box, lambda degrees: degrees[:, ::-1])
        if swapped.intersects(self._region) and not box.intersects(self._region):
            raise InputError(f"{where}: the zone's latitude and longitude look swapped")

    def _add(self, name: str, outline_m: Any, heights: ZoneLimits) -> None:
        name = name or f"zone {len(self.zones) + 1}"
        floor_m, ceiling_m = heights.floor_m, heights.ceiling_m
        for part in shapely.get_parts(valid_area(outline_m).intersection(self._area_m)):
            if part.area > 0:
                rings = tuple(tuple(ring.coords) for ring in (part.exterior, *part.interiors))
                zone = Zone(name=name, rings_m=rings, floor_m=floor_m, ceiling_m=ceiling_m)
                self.zones.append(zone)
