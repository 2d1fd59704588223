"""Leaving out the samples of tracks that interpolation would bring back."""

import numpy as np

from uav_core.arrays import Floats


def thinned(samples: Floats, tolerance_m: float, most: int) -> Floats:
    """Thin (n, k) samples of a row, a time and lengths, which are sorted by row and then by time.

    This is Douglas and Peucker's method, on all tracks at once. The samples that stay give every
    length within the tolerance at every time, unless that would take more than `most` of them.
    """
    if len(samples) < 3:
        return samples
    is_first = np.diff(samples[:, 0], prepend=-1) != 0
    is_kept = is_first | np.roll(is_first, -1)
    # One clock that runs on from track to track.
    clock_s = np.cumsum(np.where(is_first, 1.0, np.diff(samples[:, 1], prepend=0.0)))
    doubtful = np.flatnonzero(~is_kept)
    while len(doubtful) and (room := most - len(kept := np.flatnonzero(is_kept))) > 0:
        errors_m = np.zeros(len(doubtful))
        for lengths_m in samples.T[2:]:
            guesses_m = np.interp(clock_s[doubtful], clock_s[kept], lengths_m[kept])
            errors_m = np.maximum(errors_m, np.abs(guesses_m - lengths_m[doubtful]))
        is_new_gap = np.diff(kept.searchsorted(doubtful), prepend=-1) != 0
        gaps = np.cumsum(is_new_gap) - 1
        worst_m = np.maximum.reduceat(errors_m, np.flatnonzero(is_new_gap))[gaps]
        chosen = np.flatnonzero((errors_m == worst_m) & (worst_m > tolerance_m))
        is_kept[doubtful[chosen[np.argsort(-errors_m[chosen], kind="stable")[:room]]]] = True
        doubtful = doubtful[(worst_m > tolerance_m) & ~is_kept[doubtful]]
    return samples[is_kept]
