"""Random numbers keyed by seed, UAV and step, so that no engine or batch changes a draw."""

import math

import numpy as np

from uav_core.arrays import Record
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec


@kernel
def _mixed(state: np.uint64, key: int) -> np.uint64:
    """SplitMix64's output function, over the state and one more key."""
    bits = state + np.uint64(key) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def keyed_uniform(seed: int, uav: int, step: int, draw: int) -> float:
    """Return a uniform random number from 0 to 1 that depends on these four keys alone."""
    bits = _mixed(_mixed(_mixed(_mixed(np.uint64(0), seed), uav), step), draw)
    return float(bits >> np.uint64(11)) / 2.0**53


@kernel
def uniform(uav: Record, draw: int, low: float, high: float) -> float:
    """Return a uniform random number from `low` to `high`, keyed by UAV, step and `draw`."""
    return low + (high - low) * keyed_uniform(uav.seed, uav.uav, uav.step, draw)


@kernel
def keyed_direction(seed: int, uav: int, step: int, draw: int, steepest: float) -> Vec:
    """Return a random unit vector whose vertical part is at most `steepest`.

    It uses the keys `draw` and `draw + 1`.
    """
    bearing = math.tau * keyed_uniform(seed, uav, step, draw)
    rise = steepest * (2.0 * keyed_uniform(seed, uav, step, draw + 1) - 1.0)
    run = math.sqrt(1.0 - rise * rise)
    return (run * math.cos(bearing), run * math.sin(bearing), rise)
