"""Reading elevation models through rasterio: `.hgt` tiles and GeoTIFF, plain or packed."""

import math
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyproj
import rasterio
from rasterio.windows import Window
from scipy import ndimage

from uav_core.arrays import Floats, Records
from uav_core.city.heights import FOOT_M, parse_length_m
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size, file_errors, open_unpacked

# Naming the driver keeps GDAL from formats that refer to other files or addresses.
_DRIVERS = {".hgt": "SRTMHGT", ".tif": "GTiff", ".tiff": "GTiff"}
_CORNER = re.compile(r"[NS]\d\d[EW]\d\d\d", re.IGNORECASE)
_POSSIBLE_M = (-11_000.0, 9000.0)  # other values mark voids, whether the file says so or not
_USUAL_VOIDS = (-9999, -999)
_MOST_CELLS_A_SIDE = 3000  # of one read; a finer source is thinned


class Tile:
    """A raster of heights above sea level. Only the parts that are asked for are read."""

    def __init__(self, raster: Any, name: str, unit: str | None) -> None:
        self.name, self._raster = name, raster
        if not raster.crs or raster.transform.is_identity or raster.transform.is_degenerate:
            raise InputError(
                f"{name}: it does not say where it lies, or in which coordinate system"
            )
        if raster.dtypes[0] == "uint8" and raster.scales[0] == 1:
            raise InputError(
                f"{name}: it is an 8-bit picture, such as a hillshade, and not heights"
            )
        cells = math.prod(raster.block_shapes[0])
        limits.refuse_over(cells, limits.TERRAIN_BLOCK_CELLS, "cells in one block of it", name)
        self._crs = pyproj.CRS(raster.crs.to_wkt())
        self._to_own = pyproj.Transformer.from_crs("OGC:CRS84", self._crs.to_2d(), always_xy=True)
        self._unit_m = {"m": 1.0, "ft": FOOT_M}[unit] if unit else self._stated_unit_m()

    def _stated_unit_m(self) -> float:
        axes, unit = self._crs.axis_info, (self._raster.units[0] or "").lower()
        if len(axes) > 2:
            return axes[2].unit_conversion_factor
        if re.search("foot|feet|ft", unit):
            return FOOT_M
        if stated_m := parse_length_m(f"1 {unit}") if unit else None:
            return stated_m
        if self._crs.is_projected and axes[0].unit_conversion_factor != 1:
            raise InputError(
                f"{self.name}: its coordinates are in {axes[0].unit_name}, and it does not say "
                "what its heights are in. Give --terrain-unit ft, or --terrain-unit m."
            )
        return 1.0

    @property
    def credit(self) -> str:
        """The copyright that the file states, or else its name."""
        return self._raster.tags().get("TIFFTAG_COPYRIGHT", "").strip() or Path(self.name).name

    @property
    def grid(self) -> tuple[float, float, float, float] | None:
        """A cell's middle and the steps between cells, in degrees; None for any other grid."""
        transform = self._raster.transform
        is_in_degrees = self._crs.is_geographic and self._crs.axis_info[0].unit_name == "degree"
        if not is_in_degrees or transform.b or transform.d:
            return None
        middle = transform.c + transform.a / 2, transform.f + transform.e / 2
        return *middle, abs(transform.a), abs(transform.e)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The box around the tile: west, south, east and north, in degrees."""
        west, south, east, north = self._raster.bounds
        box = west, min(south, north), east, max(south, north)
        return self._to_own.transform_bounds(*box, direction="INVERSE")

    def cells(self, lon: Floats, lat: Floats) -> Floats:
        """Return the (2, n) rows and columns of places. A cell's middle is at whole numbers."""
        x, y = self._to_own.transform(lon, lat)
        if self._crs.is_geographic:
            middle = (self._raster.bounds.left + self._raster.bounds.right) / 2
            x = x + 360 * np.round((middle - x) / 360)
        to = ~self._raster.transform
        with np.errstate(invalid="ignore"):  # a projection has no value far from its own land
            return np.array([to.d * x + to.e * y + to.f, to.a * x + to.b * y + to.c]) - 0.5

    def sample(self, lon: Floats, lat: Floats) -> tuple[Floats, Records]:
        """Return the (n,) heights of places in metres, NaN at voids, and which are on the tile."""
        cells, shape = self.cells(lon, lat), np.array(self._raster.shape)
        is_on = (np.abs(cells.T - (shape - 1) / 2) <= shape / 2 + 1e-6).all(axis=1)
        heights_m, cells = np.full(len(lon), np.nan), cells[:, is_on]
        if not is_on.any():
            return heights_m, is_on
        first = np.floor(cells.min(axis=1)).clip(0).astype(int)
        size = np.minimum(np.ceil(cells.max(axis=1)).astype(int) + 1, shape) - first
        limits.refuse_over(size.prod(), limits.TERRAIN_READ_CELLS, "cells to read", self.name)
        values_m = self._read_m(first, size)
        at = (cells - first[:, None] + 0.5) * (values_m.shape / size)[:, None] - 0.5
        total_m, weight = (
            ndimage.map_coordinates(own, at, float, order=1, mode="nearest")
            for own in (np.nan_to_num(values_m), np.isfinite(values_m).astype(np.float32))
        )
        heights_m[is_on] = total_m / np.where(weight > 0.99, weight, np.nan)
        return heights_m, is_on

    def _read_m(self, first: Records, size: Records) -> Floats:
        raster, window = self._raster, Window(*first[::-1].tolist(), *size[::-1].tolist())
        shape = tuple(np.minimum(size, _MOST_CELLS_A_SIDE).tolist())
        with _raster_errors(self.name):
            stored = raster.read(1, window=window, out_shape=shape, masked=True)
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.data.astype(np.float32)
            values_m = (values * raster.scales[0] + raster.offsets[0]) * self._unit_m
        is_possible = (values_m > _POSSIBLE_M[0]) & (values_m < _POSSIBLE_M[1])
        is_void = np.ma.getmaskarray(stored) | np.isin(values, (-(2**15), *_USUAL_VOIDS))
        return np.where(is_possible & ~is_void, values_m, np.nan)


@contextmanager
def _raster_errors(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of a missing place, which `Tile` refuses
            yield
    except (rasterio.errors.RasterioError, ValueError, pyproj.exceptions.ProjError) as error:
        raise InputError(
            f"{name}: not a whole .hgt tile or GeoTIFF on the globe: {error.__cause__ or error}"
        ) from error


@contextmanager
def open_tiles(paths: Sequence[Path], unit: str | None = None) -> Iterator[list[Tile]]:
    """Open terrain files, and those in archives. `unit`, "m" or "ft", overrides their own."""
    with ExitStack() as stack:
        scratch, tiles = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=128, GTIFF_REPORT_COMPD_CS=True))
        for path in paths:
            with file_errors(path):
                files = list(_plain_files(path, scratch))
            for file in files:
                with _raster_errors(str(path)):
                    raster = rasterio.open(file, driver=_DRIVERS[file.suffix.lower()])
                    tiles.append(Tile(stack.enter_context(raster), str(path), unit))
        yield tiles


def _plain_files(path: Path, scratch: Path) -> Iterator[Path]:
    """Yield each raster of a file, unpacked and under a name that GDAL knows."""
    suffix = path.suffix.lower()
    inner = path.with_suffix("") if suffix == ".gz" else path
    if _DRIVERS.get(suffix) == "GTiff":
        path.open("rb").close()  # for the system's own message, if it is missing
        yield path.resolve()
    elif suffix == ".zip":
        check_size(path, limits.TERRAIN_BYTES)
        with zipfile.ZipFile(path) as archive:
            names = [own for own in archive.namelist() if _is_raster(Path(own))]
            if not names:
                raise InputError(f"{path}: it holds no .hgt tile or GeoTIFF")
            try:
                yield from (_copy(archive.open(own), Path(own), path, scratch) for own in names)
            except (RuntimeError, NotImplementedError) as error:  # a password, say
                raise InputError(f"{path}: unpack it first: {error}") from error
    elif inner.suffix.lower() in _DRIVERS:
        check_size(path, limits.TERRAIN_BYTES)
        yield _copy(open_unpacked(path), inner, path, scratch)
    else:
        raise InputError(
            f"{path}: not a known kind of terrain. Use .hgt or .tif, or a .gz or .zip."
        )


def _is_raster(member: Path) -> bool:
    return member.suffix.lower() in _DRIVERS and not member.name.startswith(".")  # as macOS adds


def _copy(stream: IO[bytes], inner: Path, path: Path, scratch: Path) -> Path:
    with stream:
        name = "heights.tif"
        if inner.suffix.lower() == ".hgt":
            if not (corner := _CORNER.search(f"{inner.name} {path.name}")):
                raise InputError(f"{path}: only its name can say where it lies, as in N42E001.hgt")
            name = f"{corner[0].upper()}.hgt"
        copy = Path(tempfile.mkdtemp(dir=scratch)) / name
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
    return copy
