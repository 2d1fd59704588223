"""What a 3D view shows besides the UAVs: the ground, the obstacles on it, the zones and pads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from uav_core.airspace.obstacles import build_space
from uav_core.arrays import Floats, Ints, Records
from uav_core.city.fence import Bounds
from uav_core.city.model import TREES, WIRE, City
from uav_core.clearance import bounds_m
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Zone
from uav_core.mission.model import zone_obstacles
from uav_sim.views.colours import DANGER, ESTIMATED, MAPPED, PAD, WIRES, WOODS
from uav_sim.views.relief import Relief, relief_of
from uav_sim.views.solids import NO_PRISMS, Solids, is_draped
from uav_sim.views.triangles import Prisms

_AROUND_M = 1000.0
_PAD_RADIUS_M, _PAD_THICKNESS_SHARE = 4.0, 0.075


class Layer(NamedTuple):
    """Shapes of one colour, in metres in the map frame."""

    name: str
    colour: str
    opacity: float
    prisms: Prisms = NO_PRISMS
    triangles_m: Floats = np.empty((0, 3, 3))
    lines_m: Floats = np.empty((0, 2, 3))  # they are opaque

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to draw."""
        return not (len(self.prisms.polygons_m) or len(self.triangles_m) or len(self.lines_m))


class Scenery(NamedTuple):
    """The surroundings of a fleet's flights."""

    bounds_m: Bounds
    relief: Relief
    layers: list[Layer]  # none is empty


def kinds_of(city: City) -> Records:
    """Return the (n,) kinds of a city's prisms."""
    return np.array([city.kind(index) for index in range(len(city))], str)


def scenery(fleet: Fleet, zones: Sequence[Zone], most_cells: int, most_corners: int) -> Scenery:
    """Return what lies around the flights, on a ground of at most so many cells along a side.

    If the obstacles have more than `most_corners`, those nearest to the routes are kept.
    """
    city, space, view_m = fleet.mission.city, fleet.initial_mission.space, _view_m(fleet)
    relief, kinds = relief_of(city, view_m.bounds, most_cells), kinds_of(city)
    cell_m = relief.cell_m if city.terrain else 0.0
    is_near = shapely.intersects(city.outlines_m, view_m)
    is_wood = (kinds == TREES) & is_draped(city.outlines_m, cell_m)  # these are simplified
    is_near[_surplus(fleet, np.flatnonzero(is_near & ~is_wood), most_corners)] = False
    is_rigid = is_near & ~np.isin(kinds, (TREES, WIRE))

    def shapes(is_chosen: Records) -> Solids:
        return Solids(space, city.outlines_m[is_chosen], np.flatnonzero(is_chosen), cell_m)

    closed = _closed(fleet, zones, cell_m)
    layers = [
        Layer("height from the map", MAPPED, 1.0, shapes(is_rigid & ~city.is_estimated).level()),
        Layer("estimated height", ESTIMATED, 1.0, shapes(is_rigid & city.is_estimated).level()),
        Layer("trees", WOODS, 0.3, *shapes(is_near & (kinds == TREES)).within(view_m).canopy()),
        Layer(
            "wire", WIRES, 0.06, NO_PRISMS, *shapes(is_near & (kinds == WIRE)).within(view_m).hung()
        ),
        Layer("no-fly zone", DANGER, 0.2, *closed.within(view_m).volume()),
        Layer("pad", PAD, 1.0, _pads(fleet)),
    ]
    return Scenery(view_m.bounds, relief, [layer for layer in layers if not layer.is_empty])


def zone_layers(fleet: Fleet, zones: Sequence[Zone], around: Scenery) -> dict[int, Layer]:
    """Return a layer for each of these zones that is in view, by its index."""
    view_m = shapely.box(*around.bounds_m)
    cell_m = around.relief.cell_m if fleet.mission.city.terrain else 0.0
    volumes = _closed(fleet, zones, cell_m).within(view_m).apart()
    return {n: Layer(zones[n].name, DANGER, 0.2, *own.volume()) for n, own in volumes.items()}


def _closed(fleet: Fleet, zones: Sequence[Zone], cell_m: float) -> Solids:
    city = fleet.mission.city
    banned = zone_obstacles(zones, city)
    space = build_space([banned], *bounds_m(fleet.initial_mission.space), city.height_map)
    return Solids(space, banned.outlines_m, np.arange(len(zones)), cell_m, is_capped=True)


def _view_m(fleet: Fleet) -> shapely.Polygon:
    """Return the box around the flights' ends and routes. It stops where the terrain does."""
    city, routes = fleet.mission.city, fleet.routes.routes.values()
    points_m = [fleet.uavs["start_m"], fleet.uavs["goal_m"], *(route.points_m for route in routes)]
    flown_m = shapely.multipoints(np.vstack(points_m)).envelope
    view_m = flown_m.buffer(_AROUND_M).envelope
    if city.terrain:
        known_m = city.frame.shapes_to_map(shapely.box(*city.terrain.bounds))
        view_m = view_m.intersection(known_m).union(flown_m.buffer(_AROUND_M / 10)).envelope
    return view_m


def _surplus(fleet: Fleet, shown: Ints, most_corners: int) -> Ints:
    """Return those of these obstacles, furthest from the routes, that take them over the limit."""
    outlines_m = fleet.mission.city.outlines_m[shown]
    corners = shapely.get_num_coordinates(outlines_m)
    if corners.sum() <= most_corners:
        return shown[:0]
    routes_m = [route.points_m for route in fleet.routes.routes.values() if len(route.points_m)]
    flown_m = [*shapely.points(fleet.uavs["start_m"]), *map(shapely.LineString, routes_m)]
    _, distances_m = shapely.STRtree(flown_m).query_nearest(
        shapely.centroid(outlines_m), return_distance=True, all_matches=False
    )
    order = np.argsort(distances_m, kind="stable")
    return shown[order[corners[order].cumsum() > most_corners]]


def _pads(fleet: Fleet) -> Prisms:
    ends = (end for flight in fleet.episodes[0].flights for end in (flight.start, flight.goal))
    pads_m = np.reshape(sorted({end.point_m for end in ends if end.column_m}), (-1, 3))
    radius_m = min(_PAD_RADIUS_M, fleet.mission.settings.separation.hard_m / 2)
    discs_m = shapely.buffer(shapely.points(pads_m[:, :2]), radius_m, quad_segs=3)
    spans_m = pads_m[:, 2:] + np.array([-1, 1]) * _PAD_THICKNESS_SHARE * radius_m
    return Prisms(shapely.orient_polygons(discs_m), spans_m)
