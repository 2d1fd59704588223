"""Assembling footprints from OpenStreetMap's nodes, ways and multipolygon relations.

Ready-made assemblers drop a building that is invalid, or cut by the extract's edge. To a UAV it
is still there, so this one keeps whatever part of it is known.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import shapely

from uav_core.city.model import OSM_CREDIT, WIRE
from uav_core.city.outlines import unwrapped, valid_area, wrapped
from uav_core.city.scenery import is_area, scenery_kind
from uav_core.city.survey import NO_OUTLINE, Footprint, Survey, is_building, is_obstacle

LonLat = tuple[float, float]
_RING_ROLES = ("outer", "inner", "outline", "")


class Way(NamedTuple):
    """An OSM way: a line or ring of nodes, with tags."""

    tags: dict[str, str]
    nodes: list[int | LonLat | None]  # ids, or positions where the source gives them in place


class Relation(NamedTuple):
    """An OSM relation: ways that together outline one area, with tags."""

    tags: dict[str, str]
    members: list[tuple[int, str]]  # way id and role


@dataclass
class OsmElements:
    """The OSM nodes, ways and relations that a reader collected, each by its id."""

    nodes: dict[int, LonLat] = field(default_factory=dict)
    ways: dict[int, Way] = field(default_factory=dict)
    relations: dict[int, Relation] = field(default_factory=dict)
    points: dict[int, tuple[LonLat, dict[str, str]]] = field(default_factory=dict)  # tagged

    def survey(self, name: str) -> Survey:
        """Assemble the shape of each obstacle and landmark. `name` names the source in messages."""
        survey = Survey(name, credit=OSM_CREDIT)
        tables: dict[str, Mapping[int, Way | Relation]]
        tables = {"way": self.ways, "relation": self.relations}
        for kind, table in tables.items():
            for number, element in sorted(table.items()):
                members = element.members if isinstance(element, Relation) else [(number, "")]
                if not is_obstacle(element.tags):
                    if shape := self._scenery_shape(element, members):
                        survey.add_scenery(Footprint(f"{kind}/{number}", shape, element.tags))
                    continue
                shape, is_cut = self._assemble(members)
                if isinstance(element, Way) and is_cut and _is_a_line(element):
                    shape, is_cut = self._line(number) or shape, False
                if shape is None:
                    survey.skipped[NO_OUTLINE] += 1
                else:
                    survey.add(Footprint(f"{kind}/{number}", shape, element.tags, is_cut))
        for number, (position, tags) in sorted(self.points.items()):
            if is_obstacle(tags):
                survey.add_point(f"node/{number}", shapely.Point(position), tags)
            else:
                survey.add_scenery(Footprint(f"node/{number}", shapely.Point(position), tags))
        return survey

    def _scenery_shape(self, element: Way | Relation, members: list[tuple[int, str]]) -> Any:
        """Return the known lines of scenery, or its area if that is whole; None for neither."""
        kind = scenery_kind(element.tags)
        if not kind or (isinstance(element, Relation) and not is_area(element.tags)):
            return None  # the ways of a route or a river have tags of their own
        if is_area(element.tags):
            shape, is_cut = self._assemble(members)
            if not is_cut and shape.area:
                return shape
        ways = dict.fromkeys(way for way, role in members if role in _RING_ROLES)
        runs = (run for way in ways for run in self._runs(way, is_extended=kind == WIRE))
        lines = [shapely.linestrings(run) for run in runs]
        return lines[0] if len(lines) == 1 else shapely.MultiLineString(lines)

    def _runs(self, way_id: int, *, is_extended: bool) -> Iterator[list[LonLat]]:
        """Yield each stretch of a way whose nodes are known.

        If `is_extended`, one that is cut runs on for another span, as a wire most likely does.
        """
        found = self._positions(way_id)
        groups = [list(group) for _, group in groupby(found, bool)]
        for index, group in enumerate(groups):
            if len(run := [corner for corner in group if corner]) > 1:
                before = [_beyond(run[1], run[0])] * (is_extended and index > 0)
                after = [_beyond(run[-2], run[-1])] * (is_extended and index < len(groups) - 1)
                yield before + run + after

    def _positions(self, way_id: int) -> list[LonLat | None]:
        nodes = self.ways[way_id].nodes if way_id in self.ways else [None]
        return [self.nodes.get(node) if isinstance(node, int) else node for node in nodes]

    def _corners(self, way_id: int) -> tuple[list[LonLat], bool]:
        """Return a way's known corners, and whether that is all of them."""
        found = self._positions(way_id)
        corners = [corner for corner in found if corner]
        return corners, len(corners) == len(found)

    def _line(self, way_id: int) -> Any:
        corners = self._corners(way_id)[0]
        return shapely.LineString(corners) if len(corners) > 1 else None

    def _assemble(self, members: list[tuple[int, str]]) -> tuple[Any, bool]:
        shells, holes, is_cut = [], [], False
        for way_id, role in members:
            if role not in _RING_ROLES:
                continue
            corners, is_whole = self._corners(way_id)
            is_cut |= not is_whole
            if role == "inner" and is_whole:
                holes.append(corners)
            elif role != "inner" and corners:
                shells.append(corners)
        if not shells:
            return None, True
        rings = _joined_rings(shells)
        if len(rings) == 1 and not holes:
            return _polygon(rings[0]), is_cut or not _is_closed(rings[0])
        return _area_of_rings(rings, _joined_rings(holes)), is_cut or not all(
            map(_is_closed, rings)
        )


def _beyond(a: LonLat, b: LonLat) -> LonLat:
    return 2 * b[0] - a[0], 2 * b[1] - a[1]


def _is_a_line(way: Way) -> bool:
    """An aqueduct or a crane's track encloses nothing, where a building's open ring does."""
    return not is_building(way.tags) and way.nodes[:1] != way.nodes[-1:]


def _is_closed(corners: list[LonLat]) -> bool:
    return corners[0] == corners[-1]


def _polygon(corners: list[LonLat]) -> Any:
    if len(set(corners)) <= 2:
        return shapely.MultiPoint(corners)
    return shapely.polygons(shapely.linearrings(corners))


def _joined_rings(lines: list[list[LonLat]]) -> list[list[LonLat]]:
    """Join the lines that share an end into rings, as far as they go."""
    rings = [line for line in lines if line and _is_closed(line)]
    loose = [line for line in lines if line and not _is_closed(line)]
    if not loose:
        return rings
    merged = shapely.line_merge(
        shapely.multilinestrings([shapely.linestrings(own) for own in loose])
    )
    joined = (shapely.get_coordinates(line).tolist() for line in shapely.get_parts(merged))
    return rings + [list(map(tuple, line)) for line in joined]


def _area_of_rings(shells: list[list[LonLat]], holes: list[list[LonLat]]) -> Any:
    """Lay rings down from the largest, so that a house within a courtyard stays."""
    near_lon = shells[0][0][0]

    def area(shape: Any) -> Any:
        return valid_area(unwrapped([shape], near_lon)[0])

    layers = [(area(_polygon(ring)), False) for ring in shells if _is_closed(ring)]
    if loose := [corner for ring in shells if not _is_closed(ring) for corner in ring]:
        layers.append((area(shapely.MultiPoint(loose).convex_hull), False))
    layers += [(area(_polygon(ring)), True) for ring in holes if _is_closed(ring)]
    shape = shapely.Polygon()
    layers.sort(key=lambda pair: (-pair[0].area, not pair[1]))
    for is_hole, alike in groupby(layers, lambda pair: pair[1]):  # a lake has many islands
        if not (layer := shapely.union_all([own for own, _ in alike])).is_empty:
            shape = shape.difference(layer) if is_hole else shape.union(layer)
    corners = [corner for ring in shells for corner in ring]
    return shapely.MultiPoint(corners) if shape.is_empty else wrapped([shape])[0]
