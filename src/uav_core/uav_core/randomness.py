"""Random numbers keyed by seed, UAV and step, so that no engine or batch changes a draw."""

import numpy as np

from uav_core.arrays import Record
from uav_core.kernels import kernel


@kernel
def _mixed(state: np.uint64, key: int) -> np.uint64:
    """SplitMix64's output function, over the state and one more key."""
    bits = state + np.uint64(key) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def uniform(uav: Record, draw: int, low: float, high: float) -> float:
    """Return this UAV's random number `draw` of its present step."""
    bits = _mixed(_mixed(_mixed(_mixed(np.uint64(0), uav.seed), uav.uav), uav.step), draw)
    return low + (high - low) * float(bits >> np.uint64(11)) / 2.0**53
