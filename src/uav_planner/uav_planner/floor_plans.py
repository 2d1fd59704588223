"""Ways that need no grid, on the outlines of the obstacles. They find a gap at any angle.

Points here hold their height above the ground.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from uav_core.airspace.obstacles import Space
from uav_core.airspace.outlines import boxes_m, filled_heights_m, outlines_m
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import bounds_m
from uav_core.numeric.vectors import Vec
from uav_planner.visibility import Mesh, mesh_of, shortest_way_m

Band = tuple[float, float]  # two heights
Window = tuple[float, ...]  # west, south, east, north

_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_GROWTH = 1.012  # GEOS may shave 1% off a buffer
_FEW_WALLS = 2000  # of more, only those around the trip are drawn
_MOSTLY = 0.9
_FEW_STOREYS, _MOST_STOREYS = 4, 40
_ROUND_HEIGHTS = 9
_KEPT_OUTLINES = 1_000_000  # in all kept plans; a scanned room needs two plans a storey
_NO_WAY = np.empty((0, 3))


class _Plan:
    """The separate areas that some outlines leave free, at a clearance."""

    def __init__(self, box: Any, outlines: Records, clearance_m: float) -> None:
        grown = shapely.buffer(outlines, _GROWTH * clearance_m, join_style="mitre", mitre_limit=1.0)
        free = box.difference(shapely.union_all(grown)).simplify(clearance_m / 1000)
        self.areas, self._clearance_m = shapely.get_parts(free), clearance_m
        shapely.prepare(self.areas)
        self._tree = shapely.STRtree(self.areas)
        self._meshes: dict[int, Mesh] = {}

    def entry(self, point: Any) -> tuple[int, Floats] | None:
        """Return the area at or beside a point, and its nearest x and y."""
        spot = shapely.Point(point[:2])
        near = self._tree.query(spot)
        for area in near[shapely.intersects(self.areas[near], spot)]:
            return int(area), np.array(point[:2])
        for area in self._tree.query_nearest(spot, 1.5 * self._clearance_m):
            nearest_m = shapely.get_coordinates(shapely.shortest_line(spot, self.areas[area]))[1]
            return int(area), nearest_m + 1e-4 * (nearest_m - point[:2])
        return None

    def common_area(self, start: Any, goal: Any) -> tuple[int, Floats] | None:
        """Return the area that joins two points, if one does, and their (2, 2) entries to it."""
        first, last = self.entry(start), self.entry(goal)
        if first is None or last is None or first[0] != last[0]:
            return None
        return first[0], np.array([first[1], last[1]])

    def way_m(self, start: Any, goal: Any) -> Floats | None:
        """Return the (n, 2) shortest way between two points, or None if they are not joined."""
        if not (common := self.common_area(start, goal)):
            return None
        area, entries_m = common
        if area not in self._meshes:
            self._meshes[area] = mesh_of(self.areas[area])
        way_m = shortest_way_m(self._meshes[area], entries_m)
        return np.vstack([start[:2], way_m, goal[:2]])


class FloorPlans:
    """An airspace seen from above. A wall is an obstacle that spans all of its heights."""

    def __init__(self, space: Space) -> None:
        low_m, high_m = bounds_m(space)
        self._space, self._band_m = space, (low_m[2], high_m[2])
        self._box = shapely.box(*low_m[:2], *high_m[:2])
        self._spans_m, self._boxes_m = filled_heights_m(space), boxes_m(space)
        self._outlines = np.empty(len(self._spans_m), object)  # each is made when first needed
        kept = int(np.clip(_KEPT_OUTLINES // (len(self._spans_m) + 1), 16, 8 * _MOST_STOREYS))
        self._drawn = lru_cache(maxsize=kept)(self._drawn_now)
        self._filling = lru_cache(maxsize=16)(self._filling_now)

    @cached_property
    def are_enough(self) -> bool:
        """Whether nearly all obstacles within the airspace's heights are walls."""
        walls, within = (self._filling(self._band_m[::way], 0.0) for way in (1, -1))
        return len(walls) >= _MOSTLY * len(within)

    def let_pass(self, start: Vec, goal: Vec, clearance_m: float) -> bool:
        """Tell whether `among_walls` has a way. Where all walls are drawn, that needs no search."""
        if len(self._filling(self._band_m, clearance_m)) > _FEW_WALLS:
            return bool(len(self.among_walls(start, goal, clearance_m)))
        return bool(self._plan(self._band_m, clearance_m, _EVERYWHERE).common_area(start, goal))

    def among_walls(self, start: Vec, goal: Vec, clearance_m: float) -> Floats:
        """Return the (n, 3) shortest way past the walls alone, at an even slope; or no points."""
        way_m = self._nearby(
            lambda window: self._plan(self._band_m, clearance_m, window).way_m(start, goal),
            len(self._filling(self._band_m, clearance_m)),
            (start, goal),
            clearance_m,
        )
        if way_m is None:
            return _NO_WAY
        arcs_m = np.cumsum(np.linalg.norm(np.diff(way_m, axis=0, prepend=way_m[:1]), axis=1))
        heights_m = np.interp(arcs_m, arcs_m[[0, -1]], [start[2], goal[2]])
        return np.vstack([start, np.column_stack([way_m, heights_m])[1:-1], goal])

    def by_storeys(
        self, start: Vec, goal: Vec, clearance_m: float, is_thorough: bool = True
    ) -> Floats | None:
        """Return a way of level and upright legs; no points if there is none; None if unknown.

        Going up, room is lost only at the base of an obstacle. So the plans just under each
        base and the ceiling, joined where one can rise past that base, hold every way. A few of
        them are tried first, and the rest only if `is_thorough`.
        """
        (floor_m, ceiling_m), reach_m = self._band_m, _GROWTH * clearance_m
        under_m = np.append(self._spans_m[:, 0] - reach_m, [ceiling_m - reach_m, ceiling_m])
        under_m = np.unique(under_m[(floor_m <= under_m) & (under_m <= ceiling_m)])
        # The ends rise to round heights, which loses no room, so that trips share their plans.
        round_m = np.union1d(under_m, np.linspace(floor_m, ceiling_m, _ROUND_HEIGHTS))
        first, last = (
            (x, y, float(min(round_m[round_m >= z], default=z))) for x, y, z in (start, goal)
        )

        def way_on(storeys_m: Floats) -> Floats | None:
            way_in = partial(self._on_storeys, storeys_m, first, last, clearance_m)
            way_m = self._nearby(way_in, len(self._spans_m), (first, last), clearance_m)
            return way_m if way_m is None or not len(way_m) else np.vstack([start, way_m, goal])

        if len(under_m) > _MOST_STOREYS:
            return None
        if len(under_m) > _FEW_STOREYS:
            few_m = np.quantile(under_m, np.linspace(0, 1, _FEW_STOREYS), method="nearest")
            way_m = way_on(few_m)
            if way_m is not None and len(way_m):
                return way_m
            if not is_thorough:
                return None
        return way_on(under_m)

    def _on_storeys(
        self, storeys_m: Floats, start: Vec, goal: Vec, clearance_m: float, window: Window
    ) -> Floats | None:
        """Return a way that is level only at these heights, and at those of its ends."""
        heights_m = np.union1d(storeys_m, [start[2], goal[2]]).tolist()
        plans = [self._plan((z, z), clearance_m, window) for z in heights_m]

        def room_at(storey: int, point: Any) -> tuple[int, int] | None:
            entry = plans[storey].entry(point)
            return entry and (storey, entry[0])

        shafts: dict[Any, list[tuple[Any, Floats]]] = {}
        for storey, (low_m, high_m) in enumerate(pairwise(heights_m)):
            for area in self._plan((high_m, low_m), clearance_m, window).areas:
                for spot_m in _spots_m(area, start, goal):
                    below, above = room_at(storey, spot_m), room_at(storey + 1, spot_m)
                    if below and above:
                        shafts.setdefault(below, []).append((above, spot_m))
                        shafts.setdefault(above, []).append((below, spot_m))
        first, last = (room_at(heights_m.index(end[2]), end) for end in (start, goal))
        rooms, stops = [first], {first: [start]}
        for room in rooms:
            here = stops[room][-1]
            by_detour = sorted(
                shafts.get(room, []),
                key=lambda own: math.dist(here[:2], own[1]) + math.dist(own[1], goal[:2]),
            )
            for other, (x_m, y_m) in by_detour:
                if other not in stops:
                    stops[other] = [*stops[room], (x_m, y_m, heights_m[other[0]])]
                    rooms.append(other)
        if last is None or last not in stops:
            return _NO_WAY
        legs_m = []
        for a, b in pairwise([*stops[last], goal]):
            way_m = plans[heights_m.index(a[2])].way_m(a, b)
            if way_m is None:
                return None
            legs_m.append(np.insert(way_m, 2, a[2], axis=1))
        return np.vstack(legs_m)

    def _nearby(
        self,
        way_in: Callable[[Window], Floats | None],
        obstacles: int,
        ends: tuple[Vec, Vec],
        clearance_m: float,
    ) -> Floats | None:
        """Leave out what lies beyond a window, and widen that until the way stays inside."""
        ends_m = np.array(ends)[:, :2]
        side_m = 2.0 ** math.ceil(math.log2(max(math.dist(*ends), 100 * clearance_m)))
        while obstacles > _FEW_WALLS:
            # On round numbers, so that other trips can use the same plan.
            low_m = side_m * np.floor(ends_m.min(axis=0) / side_m - 0.5)
            high_m = side_m * np.ceil(ends_m.max(axis=0) / side_m + 0.5)
            if np.prod(high_m - low_m) > self._box.area / 16:
                break
            way_m = way_in((*low_m, *high_m))
            if way_m is None or ((low_m <= way_m[:, :2]) & (way_m[:, :2] <= high_m)).all():
                return way_m
            side_m *= 2
        return way_in(_EVERYWHERE)

    def _filling_now(self, band_m: Band, clearance_m: float) -> Ints:
        """Return the obstacles that reach down to the first height, and up to the second."""
        bases_m, tops_m = self._spans_m.T
        return np.flatnonzero(
            (bases_m - clearance_m < band_m[0]) & (tops_m + clearance_m > band_m[1])
        )

    def _plan(self, band_m: Band, clearance_m: float, window: Window) -> _Plan:
        prisms = self._filling(band_m, clearance_m)
        near_m = self._boxes_m[prisms] + 2 * clearance_m * np.array([-1, -1, 1, 1])
        is_met = ((near_m[:, :2] <= window[2:]) & (near_m[:, 2:] >= window[:2])).all(axis=1)
        return self._drawn(prisms[is_met].tobytes(), clearance_m)  # many heights share a plan

    def _drawn_now(self, prisms: bytes, clearance_m: float) -> _Plan:
        wanted = np.frombuffer(prisms, np.intp)
        new = wanted[shapely.is_missing(self._outlines[wanted])]
        self._outlines[new] = outlines_m(self._space, new)
        return _Plan(self._box, self._outlines[wanted], clearance_m)


def _spots_m(area: Any, *ends: Vec) -> Iterator[Floats]:
    """Yield places in an area at which to change height: the ends, if it holds them."""
    held = [np.array(end[:2]) for end in ends if shapely.intersects_xy(area, *end[:2])]
    yield from held or shapely.get_coordinates(area.point_on_surface())
