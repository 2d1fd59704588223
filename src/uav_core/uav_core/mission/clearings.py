"""Room around the starts and goals that a user chose, in trees and in a crane's guessed reach.

The map does not know where a wood is open, or where a jib swings. The user has seen the place.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Ints, Records
from uav_core.city.model import CRANE, TREES, City
from uav_core.city.outlines import stored_outlines
from uav_core.mission.model import Mission
from uav_core.mission.places import as_metres
from uav_core.numeric.vectors import Vec, as_vec

_RADIUS_CLEARANCES = 3.0  # wide enough for a column, and for the planner's grid
_MAST_RADIUS_M = 2.0  # of a crane, which always stays


def with_clearings(mission: Mission, points_m: Sequence[Vec]) -> Mission:
    """Return the mission with trees and cranes cut back around these points of the map frame.

    `city.clearings` lists what was cut. Where nothing is in the way, return the mission itself.
    """
    city, radius_m = mission.city, _RADIUS_CLEARANCES * mission.settings.planner.clearance_m
    if not {TREES, CRANE} & set(city.kinds.values()):
        return mission
    radius_m += mission.margins.error_m
    ends_m = np.unique(np.reshape(points_m, (-1, 3)), axis=0)
    ends_m = ends_m[np.isfinite(ends_m).all(axis=1)]
    outlines_m, notes, changed = city.outlines_m.copy(), [], set[int]()
    for kind, cuts_m in ((TREES, _shafts_m), (CRANE, _ways_out_m)):
        own, tree = _indexed(city, kind)
        ends, near = tree.query(shapely.points(ends_m[:, :2]), "dwithin", radius_m)
        heights_m = ends_m[ends, 2] - city.ground_z_m(ends_m[ends])
        chosen_m = ends_m[np.unique(ends[heights_m < city.heights_m[own[near]] + radius_m])]
        if not len(chosen_m):
            continue
        notes += [f"{kind} at {as_metres(as_vec(point_m))}" for point_m in chosen_m]
        for cut_m in cuts_m(shapely.points(chosen_m[:, :2]), tree.geometries, radius_m):
            met = own[tree.query(cut_m, "intersects")]
            if kind == CRANE:
                cut_m = shapely.difference(cut_m, _masts_m(city.outlines_m[met]))
            outlines_m[met] = shapely.difference(outlines_m[met], cut_m)
            changed.update(met.tolist())
    if not changed:
        return mission
    outlines, cut = city.outlines.copy(), sorted(changed)
    outlines[cut] = stored_outlines(city.frame.shapes_to_globe(outlines_m[cut]))[0]
    cleared = replace(city, outlines=outlines, clearings=[*city.clearings, *notes])
    is_left = shapely.area(outlines) > 0
    return replace(mission, city=cleared.only(np.flatnonzero(is_left)))


@lru_cache(maxsize=4)
def _indexed(city: City, kind: str) -> tuple[Ints, shapely.STRtree]:
    own = np.flatnonzero([city.kind(index) == kind for index in range(len(city))])
    return own, shapely.STRtree(city.outlines_m[own])


def _shafts_m(points: Records, trees_m: Records, radius_m: float) -> Records:
    """Return a disc around each point, through which a flight can climb above the trees."""
    return np.asarray(shapely.buffer(points, radius_m, quad_segs=4))


def _ways_out_m(points: Records, cranes_m: Records, radius_m: float) -> list[Any]:
    """Return a wedge from each point to the nearest open air. A crane may reach the ceiling."""
    ways_m = []
    reaches_m = shapely.get_parts(shapely.union_all(cranes_m).buffer(radius_m))
    for point in points:
        rim = shapely.get_exterior_ring(reaches_m[shapely.distance(reaches_m, point).argmin()])
        way = shapely.shortest_line(point, rim)
        mouth = shapely.get_point(way, 1).buffer(radius_m + way.length / 2, quad_segs=4)
        ways_m.append(shapely.union(point.buffer(radius_m, quad_segs=4), mouth).convex_hull)
    return ways_m


def _masts_m(cranes_m: Records) -> Records:
    return np.asarray(shapely.buffer(shapely.centroid(cranes_m), _MAST_RADIUS_M, quad_segs=2))
