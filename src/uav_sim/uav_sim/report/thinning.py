"""Leaving out the samples of tracks that interpolation would bring back."""

import numpy as np

from uav_core.arrays import Floats
from uav_core.numeric.kernels import allocating_kernel, kernel


def thinned(samples: Floats, tolerance_m: float, most: int) -> Floats:
    """Thin (n, k) samples of a row, a time and lengths, which are sorted by row and then by time.

    This is Douglas and Peucker's method. The samples that stay give every length within the
    tolerance at every time, unless that would take more than `most` of them. Both ends of each
    track always stay.
    """
    errors_m = _errors_m(np.ascontiguousarray(samples, float), tolerance_m)
    needed = np.flatnonzero(errors_m > tolerance_m)
    if len(needed) > (most := max(most, int(np.isinf(errors_m).sum()))):
        needed = np.sort(needed[np.argsort(-errors_m[needed], kind="stable")[:most]])
    return samples[needed]


@allocating_kernel
def _errors_m(samples: Floats, tolerance_m: float) -> Floats:
    """Return the least tolerance that leaves each sample out; 0 if this one does."""
    errors_m, gaps = np.zeros(len(samples)), [(0, 0, 0.0)][:0]
    first = 0
    for last in range(len(samples)):
        if last + 1 == len(samples) or samples[last + 1, 0] != samples[last, 0]:
            errors_m[first] = errors_m[last] = np.inf
            gaps.append((first, last, np.inf))
            first = last + 1
    while gaps:
        first, last, most_m = gaps.pop()
        worst, error_m = _worst(samples, first, last)
        if error_m > tolerance_m:
            errors_m[worst] = error_m = min(error_m, most_m)
            gaps.append((first, worst, error_m))
            gaps.append((worst, last, error_m))
    return errors_m


@kernel
def _worst(samples: Floats, first: int, last: int) -> tuple[int, float]:
    """Return the sample that lies furthest from the line between two others, and how far."""
    worst, most_m = first, 0.0
    for index in range(first + 1, last):
        share = (samples[index, 1] - samples[first, 1]) / (samples[last, 1] - samples[first, 1])
        for axis in range(2, samples.shape[1]):
            guess_m = samples[first, axis] + share * (samples[last, axis] - samples[first, axis])
            error_m = abs(guess_m - samples[index, axis])
            if error_m > most_m:
                worst, most_m = index, error_m
    return worst, most_m
