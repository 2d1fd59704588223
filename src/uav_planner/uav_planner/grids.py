"""A planner's grids, and the searches on them. Points hold their height above the ground."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.airspace.outlines import lattice_m
from uav_core.arrays import Floats, Ints
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec
from uav_core.settings.flight import PlannerSettings
from uav_core.vehicle.separation import is_layered
from uav_planner.costs import seeks_shortest
from uav_planner.grid import Grid, clear, enlarged, has_spare_tiles, make_grid
from uav_planner.heap import ENTRY
from uav_planner.narrows import tightest_m
from uav_planner.search import SearchResult, search, traced_path, visible_cells
from uav_planner.successors import open_room_m

Found = tuple[SearchResult, Floats]

_KEPT_NODES = 30_000_000  # a larger grid is dropped between searches, to bound the memory
_SHARED_NODES = 4_000_000  # a larger one grows only for a search that fills it alone
_MOST_LEVELS = 64
_IN_A_VOXEL = 0.45  # of its side: the clearance with which one passes through a single one


class Grids:
    """The grid at each scale. Scale 1 has the planner's cell and clearance, and 0.5 half of each.

    A small UAV in a large airspace would need too many nodes. Unless `planner.cell_m` is set, its
    cells are then wider, and lie on the map's own voxels if there are any.
    """

    def __init__(self, mission: Mission, space: Space) -> None:
        self._space, self._settings = space, mission.settings
        self._weights = cast(Any, mission.packed_settings)["planner"]
        self._tightest_m = tightest_m(mission.packed_settings)
        # In layers, a route that left its cruising height for the grid's would cut into the next.
        cruising_m = (0.0, 0.0, mission.settings.airspace.cruise_m)
        self._on_level_m = cruising_m if is_layered(mission.packed_settings) else None
        self._grids: dict[float, Grid] = {}
        self._heap, self._progress = np.empty(1 << 18, ENTRY), np.zeros(3, np.int64)
        self._paused: object = None  # the last search, if a higher limit can carry it on

    @cached_property
    def _spacing(self) -> tuple[float, Vec | None]:
        """The cell at scale 1, and the centre of a voxel if it follows those."""
        cell_m, airspace = self._settings.planner.cell_m, self._settings.airspace
        scale = self._settings.world.length_scale
        usual_m = PlannerSettings.model_fields["cell_m"].default * scale
        if scale == 1 or not math.isclose(cell_m, max(usual_m, 0.01), rel_tol=1e-4):
            return cell_m, None
        coarse_m = max((airspace.ceiling_m - airspace.floor_m) / _MOST_LEVELS, cell_m)
        voxels = lattice_m(self._space, cell_m) if coarse_m > cell_m else None
        return voxels or (coarse_m, None)

    @property
    def follow_voxels(self) -> bool:
        """Whether the nodes at scale 1 are the centres of the map's voxels."""
        return self._spacing[1] is not None

    def clearance_m(self, scale: float) -> float:
        """Return the clearance at a scale, which always exceeds the shield's margin."""
        wall_m = self._settings.separation.wall_m
        return max(wall_m + scale * (self._settings.planner.clearance_m - wall_m), self._tightest_m)

    def comfort_m(self, scale: float) -> float:
        """Return the distance from walls at which nearness stops costing."""
        return self.clearance_m(max(scale, 1.0)) + self._settings.planner.proximity_m

    def kept_m(self, scale: float) -> float:
        """Return the clearance that searches at a scale keep: less, if a voxel is too narrow."""
        if scale == 1 and self.follow_voxels:
            return max(min(self.clearance_m(1), _IN_A_VOXEL * self._spacing[0]), self._tightest_m)
        return self.clearance_m(scale)

    def search(
        self,
        scale: float,
        ends_m: tuple[Vec, Vec],
        max_expansions: int,
        cells: tuple[Ints, Ints] | None = None,
        excess: float | None = None,
    ) -> Found:
        """Run A* and return its nodes. By default it joins the cells that the ends can see.

        With `excess`, only length costs, and the path is at most that share over the shortest.
        """
        grid, weights = self._grid(scale), self._weights
        if excess is not None:
            weights = weights.copy()
            weights["altitude_weight"] = weights["turn_weight"] = weights["proximity_weight"] = 0
            weights["heuristic_weight"] = 1 + excess
        is_shared, progress = grid.counts[0] > 0, self._progress
        asked = None if cells else (scale, ends_m, excess)
        if not (asked and asked == self._paused and progress[0] < max_expansions and is_shared):
            progress[:] = 0
        self._paused = None
        while True:
            if has_spare_tiles(grid):
                start_m, goal_m = ends_m
                cells = cells or (
                    visible_cells(grid, self._space, start_m),
                    visible_cells(grid, self._space, goal_m),
                )
                if not len(cells[1]):
                    return SearchResult.EXHAUSTED, np.empty((0, 3))
                verdict, last = search(
                    grid, self._space, self._heap, ends_m, cells, weights, progress, max_expansions
                )
            else:
                verdict = SearchResult.GRID_FULL
            if verdict == SearchResult.GRID_FULL and is_shared and len(grid.nodes) > _SHARED_NODES:
                clear(grid)
                is_shared, progress[:] = False, 0
            elif verdict == SearchResult.GRID_FULL:
                grid = self._grids[scale] = enlarged(grid)
            elif verdict == SearchResult.HEAP_FULL:
                self._heap, progress[:] = np.empty(4 * len(self._heap), ENTRY), 0
            elif verdict == SearchResult.FOUND:
                return verdict, traced_path(grid, last)
            else:
                self._paused = asked if verdict == SearchResult.AT_LIMIT else None
                return verdict, np.empty((0, 3))

    def search_in_turns(
        self, scale: float, ends_m: tuple[Vec, Vec], tries: list[int], excess: float | None = None
    ) -> Found:
        """Search from each end in turn, for so many expansions: one end may lie in a pocket."""
        for turn, expansions in enumerate(tries):
            direction = -1 if turn % 2 else 1
            first_m, last_m = ends_m[::direction]
            expansions = min(expansions, self._settings.planner.max_expansions)
            verdict, nodes_m = self.search(scale, (first_m, last_m), expansions, excess=excess)
            if verdict != SearchResult.AT_LIMIT:
                break
        return verdict, nodes_m[::direction]

    def _grid(self, scale: float) -> Grid:
        if scale not in self._grids or len(self._grids[scale].nodes) > _KEPT_NODES:
            (cell_m, through_m), clearance_m = self._spacing, self.kept_m(scale)
            is_widened, cell_m = cell_m > self._settings.planner.cell_m, scale * cell_m
            open_m = open_room_m(clearance_m, cell_m) + self._settings.world.length_scale
            comfort_m = max(self.comfort_m(scale), open_m * is_widened)
            comfort_m = open_m if seeks_shortest(self._weights) else comfort_m
            through_m = through_m or self._on_level_m
            self._grids[scale] = make_grid(self._space, cell_m, clearance_m, comfort_m, through_m)
        return self._grids[scale]
