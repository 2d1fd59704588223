"""Mending a grid of heights: voids, false pits, and the sea floor."""

import numpy as np
from scipy import ndimage

from uav_core.arrays import Floats, Records

_SWEEPS = 20
_SHALLOWEST_PIT_M = 15.0
_BELOW_THE_SEA_M = -1.0
_FEW = 0.1  # piers and quays put some buildings over the sea floor


def water_level_m(under_buildings_m: Floats) -> float:
    """Return the level to which lower ground is raised: the sea's, unless the city lies below it.

    A UAV meets the water, not the sea floor that many tiles show.
    """
    known_m = under_buildings_m[np.isfinite(under_buildings_m)]
    if not len(known_m) or np.quantile(known_m, _FEW) > _BELOW_THE_SEA_M:
        return 0.0
    return float(np.quantile(known_m, 0.01, method="lower"))


def false_pits(heights_m: Floats, cell_m: float) -> Records:
    """Mark the holes of one or two cells across whose walls are steeper than 45 degrees."""
    rim_m = ndimage.grey_closing(np.pad(heights_m, 2, "reflect", reflect_type="odd"), size=3)
    return rim_m[2:-2, 2:-2] - heights_m > max(cell_m, _SHALLOWEST_PIT_M)


def filled(heights_m: Floats) -> Floats:
    """Fill each NaN as a membrane spans a hole, which adds no cliff. One height must be known."""
    is_void = np.isnan(heights_m)
    if not is_void.any():
        return heights_m
    rows, columns = heights_m.shape
    # Heights on a void's rim count far more, or the hills behind a shore would raise the sea.
    weights = ~is_void * np.maximum(ndimage.maximum_filter(is_void, 3), np.float32(1e-4))
    with np.errstate(invalid="ignore"):
        coarse_m = _block_sums(np.nan_to_num(heights_m) * weights) / _block_sums(weights)
    i, j = np.nonzero(is_void)
    result_m = heights_m.copy()
    result_m[i, j] = filled(coarse_m)[i // 2, j // 2]
    south, north = np.maximum(i - 1, 0), np.minimum(i + 1, rows - 1)
    west, east = np.maximum(j - 1, 0), np.minimum(j + 1, columns - 1)
    for _ in range(_SWEEPS):
        around_m = result_m[south, j] + result_m[north, j] + result_m[i, west] + result_m[i, east]
        result_m[i, j] = (result_m[i, j] + around_m) / 5
    return result_m


def _block_sums(values: Floats) -> Floats:
    even = np.pad(values, [(0, count % 2) for count in values.shape])
    return even.reshape(len(even) // 2, 2, -1, 2).sum(axis=(1, 3))
