"""Obstacles as shapes to draw: level prisms, or triangles that follow the ground."""

import numpy as np
import shapely

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import ceiling_at_m, ground_at_m, height_span_m
from uav_core.numeric.kernels import allocating_kernel
from uav_sim.views.triangles import Prisms, draped_roofs_m, polygons_of, rims_m, walls_m

NO_PRISMS = Prisms(np.empty(0, object), np.empty((0, 2)))

_DRAPE_CELLS = 3  # woods and zones bend once in so many cells of the ground


def is_draped(outlines_m: Records, cell_m: float) -> Records:
    """Tell which trees are woods, so wide that their tops must bend with the ground."""
    return np.asarray(shapely.minimum_bounding_radius(outlines_m) > (cell_m or np.inf))


class Solids:
    """Some obstacles of a space, and the ways to draw them. `cell_m` is 0 on flat ground."""

    def __init__(
        self,
        space: Space,
        outlines_m: Records,
        prisms: Ints,
        cell_m: float,
        is_capped: bool = False,
    ) -> None:
        self._polygons_m, owners = polygons_of(outlines_m)
        self._space, self._prisms = space, prisms[owners]
        self._cell_m, self._is_capped = cell_m, is_capped

    def _spans_m(self, polygons: Ints, points_m: Floats, sunk_m: float = 0.0) -> Floats:
        prisms, points_m = self._prisms[polygons], np.ascontiguousarray(points_m)
        return _shown_spans_m(self._space, prisms, points_m, sunk_m, self._is_capped)

    def _with(self, outlines_m: Records) -> "Solids":
        return Solids(self._space, outlines_m, self._prisms, self._cell_m, self._is_capped)

    def _walls_m(self) -> Floats:
        bent_m = shapely.segmentize(self._polygons_m, _DRAPE_CELLS * self._cell_m or 1e9)
        return walls_m(bent_m, self._spans_m)

    def within(self, view_m: shapely.Polygon) -> "Solids":
        """Return the parts that lie in a view."""
        return self._with(shapely.intersection(self._polygons_m, view_m))

    def apart(self) -> dict[int, "Solids"]:
        """Return each obstacle alone, by its index in the space."""
        shared = self._cell_m, self._is_capped
        owners = {n: self._prisms == n for n in np.unique(self._prisms).tolist()}
        return {
            n: Solids(self._space, self._polygons_m[own], self._prisms[own], *shared)
            for n, own in owners.items()
        }

    def level(self) -> Prisms:
        """Return prisms. Those on the ground reach into it, as the drawn ground is coarse."""
        corners_m, owners = shapely.get_coordinates(self._polygons_m, return_index=True)
        firsts = np.searchsorted(owners, np.arange(len(self._polygons_m)))
        bases_m, tops_m = self._spans_m(owners, corners_m, sunk_m=self._cell_m / 4).T
        spans_m = np.minimum.reduceat(bases_m, firsts), np.maximum.reduceat(tops_m, firsts)
        return Prisms(self._polygons_m, np.column_stack(spans_m))

    def canopy(self) -> tuple[Prisms, Floats]:
        """Return single trees as prisms, and woods as their tops alone."""
        if not self._cell_m:
            return self.level(), np.empty((0, 3, 3))
        is_wood, nothing = is_draped(self._polygons_m, self._cell_m), shapely.Polygon()
        trees = self._with(np.where(is_wood, nothing, self._polygons_m))
        woods_m = shapely.simplify(np.where(is_wood, self._polygons_m, nothing), self._cell_m / 3)
        woods = self._with(shapely.make_valid(woods_m, method="structure"))
        tops_m = draped_roofs_m(woods._polygons_m, woods._spans_m, _DRAPE_CELLS * self._cell_m)
        return trees.level(), tops_m

    def hung(self) -> tuple[Floats, Floats]:
        """Return the closed curtain below each span, and the lines of its top."""
        return self._walls_m(), rims_m(self._polygons_m, self._spans_m, 1)

    def volume(self) -> tuple[Prisms, Floats]:
        """Return prisms on flat ground, and else walls and tops that follow their datums."""
        if not self._cell_m:
            return self.level(), np.empty((0, 3, 3))
        tops_m = draped_roofs_m(self._polygons_m, self._spans_m, _DRAPE_CELLS * self._cell_m)
        return NO_PRISMS, np.vstack([self._walls_m(), tops_m])


@allocating_kernel
def _shown_spans_m(
    space: Space, prisms: Ints, points_m: Floats, sunk_m: float, is_capped: bool
) -> Floats:
    """Return obstacles' bases and tops at points, cut at the ground and perhaps the ceiling."""
    spans_m = np.empty((len(prisms), 2))
    for index in range(len(prisms)):
        point = (points_m[index, 0], points_m[index, 1], 0.0)
        span_m = height_span_m(space, prisms[index], point)
        highest_m = ceiling_at_m(space, point) if is_capped else np.inf
        lowest_m = ground_at_m(space, point) - sunk_m
        for side in range(2):
            spans_m[index, side] = min(max(span_m[side], lowest_m), highest_m)
    return spans_m
