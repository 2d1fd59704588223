"""A city's terrain: heights above sea level on a grid of longitudes and latitudes."""

import base64
import math
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from uav_core.airspace.height_map import HeightMap, height_map
from uav_core.arrays import Floats, Records, Singles
from uav_core.city.frame import Frame
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import clamp
from uav_core.support import limits

_STORED_M = 0.1  # heights are whole multiples of this
_CELLS_M = (2.0, 10.0)  # the finest and the usual spacing of the height map
_SAMPLES_A_CELL = 4  # of the height map, so that it rounds off no ridge of the source
_MOST_NODES = 16_000_000
_COARSE_NODES = 32  # between those that are projected exactly; the rest are off by millimetres


@dataclass(frozen=True, eq=False)
class Terrain:
    """The ground's height at the nodes of a grid, without voids. It is bilinear between them."""

    decimetres: Records  # (rows from the south, columns from the west), int32, above sea level
    west: float  # the first node, in degrees. East of it, longitudes may run past 180
    south: float
    lon_step: float
    lat_step: float
    credit: str = ""

    @classmethod
    def of(cls, heights_m: Floats, *grid: float, credit: str = "") -> "Terrain":
        """Round heights in metres. `grid` is west, south, lon_step and lat_step."""
        west, south, lon_step, lat_step = map(float, grid)
        decimetres = np.rint(np.divide(heights_m, _STORED_M)).astype(np.int32)
        return cls(decimetres, west, south, lon_step, lat_step, credit)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The outermost nodes: west, south, east and north, in degrees."""
        rows, columns = self.decimetres.shape
        east = self.west + (columns - 1) * self.lon_step
        return self.west, self.south, east, self.south + (rows - 1) * self.lat_step

    def _indices(self, lon_lat: Floats) -> Floats:
        """Return the (2, n) fractional rows and columns of (n, 2) longitudes and latitudes."""
        west, south, east, _ = self.bounds
        half = (east - west) / 2
        eastward = (lon_lat[:, 0] - west - half + 180) % 360 - 180 + half
        return np.array([(lon_lat[:, 1] - south) / self.lat_step, eastward / self.lon_step])

    def amsl_m(self, lon: float, lat: float) -> float:
        """Return the ground's height above sea level at a place."""
        row, column = self._indices(np.array([[lon, lat]]))[:, 0]
        return _STORED_M * _bilinear(self.decimetres, row, column)

    def within(self, area: Any) -> "Terrain":
        """Return the part that covers the box around an area in degrees."""
        low, high = self._indices(np.reshape(area.bounds, (2, 2))).T
        last = np.subtract(self.decimetres.shape, 1)
        row, column = first = np.clip(np.floor(low), 0, last - 1).astype(int)
        end_row, end_column = np.clip(np.ceil(high), first + 1, last).astype(int) + 1
        return replace(
            self,
            decimetres=self.decimetres[row:end_row, column:end_column].copy(),
            west=self.west + int(column) * self.lon_step,
            south=self.south + int(row) * self.lat_step,
        )

    def heights_m(self, area: Any) -> Floats:
        """Return the heights above sea level of the nodes in the box around an area."""
        return _STORED_M * self.within(area).decimetres

    def in_frame(self, frame: Frame) -> HeightMap:
        """Resample it in the map frame, with a node at the origin, where z is 0."""
        rim_m = frame.shapes_to_map(shapely.box(*self.bounds).segmentize(0.01))
        low_m, high_m = np.reshape(rim_m.bounds, (2, 2))
        source_m = ((high_m - low_m) / self.decimetres.shape[::-1]).min()
        cell_m = np.clip(source_m / _SAMPLES_A_CELL, *_CELLS_M)
        cell_m = float(math.ceil(max(cell_m, math.sqrt((high_m - low_m).prod() / _MOST_NODES))))
        low_m = np.floor(low_m / cell_m) * cell_m
        counts = np.ceil((high_m - low_m) / cell_m).astype(int) + 1
        axes_m = (
            first_m + cell_m * _COARSE_NODES * np.arange(count // _COARSE_NODES + 2)
            for first_m, count in zip(low_m, counts, strict=True)
        )
        coarse_m = np.stack(np.meshgrid(*axes_m, indexing="ij"), axis=-1)
        indices = self._indices(frame.to_globe(coarse_m.reshape(-1, 2)))
        z_m = np.empty(counts, np.float32)
        origin_m = self.amsl_m(frame.lon, frame.lat)
        _resample(self.decimetres, indices.reshape(2, *coarse_m.shape[:2]), origin_m, z_m)
        return height_map(z_m, float(low_m[0]), float(low_m[1]), cell_m)

    def to_json(self) -> dict[str, Any]:
        """Return it as a city file stores it. Differences along each row compress well."""
        changes = np.diff(self.decimetres, prepend=0).astype("<i4")
        grid = {name: getattr(self, name) for name in ("west", "south", "lon_step", "lat_step")}
        data = base64.b64encode(zlib.compress(changes.tobytes())).decode()
        return grid | {"shape": self.decimetres.shape, "credit": self.credit, "heights": data}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Terrain":
        """Read what `to_json` wrote. Raise ValueError, KeyError or TypeError if it is damaged."""
        rows, columns = map(int, stored["shape"])
        west, south, *steps = (float(stored[n]) for n in ("west", "south", "lon_step", "lat_step"))
        if min(rows, columns) < 2 or rows * columns > limits.TERRAIN_NODES or not min(steps) > 0:
            raise ValueError(f"the terrain's grid of {rows} by {columns} is not usable")
        if not (abs(west) + columns * steps[0] < 720 and -91 < south < 91 - rows * steps[1]):
            raise ValueError("the terrain's grid is not on the globe")
        try:
            packed = base64.b64decode(stored["heights"])
            data = zlib.decompressobj().decompress(packed, 4 * rows * columns)
        except zlib.error as error:
            raise ValueError("the terrain's heights are damaged") from error
        decimetres = np.frombuffer(data, "<i4").reshape(rows, columns).cumsum(1, np.int32)
        return cls(decimetres, west, south, steps[0], steps[1], str(stored["credit"]))


@kernel
def _bilinear(values: Records, row: float, column: float) -> float:
    row, column = clamp(row, 0.0, len(values) - 1.0), clamp(column, 0.0, values.shape[1] - 1.0)
    i, j = min(int(row), len(values) - 2), min(int(column), values.shape[1] - 2)
    below = values[i, j] + (column - j) * (values[i, j + 1] - values[i, j])
    above = values[i + 1, j] + (column - j) * (values[i + 1, j + 1] - values[i + 1, j])
    return below + (row - i) * (above - below)


@kernel
def _resample(decimetres: Records, indices: Floats, origin_m: float, z_m: Singles) -> None:
    for i in range(z_m.shape[0]):
        for j in range(z_m.shape[1]):
            row = _bilinear(indices[0], i / _COARSE_NODES, j / _COARSE_NODES)
            column = _bilinear(indices[1], i / _COARSE_NODES, j / _COARSE_NODES)
            z_m[i, j] = _STORED_M * _bilinear(decimetres, row, column) - origin_m
