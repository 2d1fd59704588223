"""Counting losses of separation from a bag's positions alone.

It reads the bag as any outsider would, by the definitions stored in it, and shares no geometry
with the suite.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader
from scipy.spatial import KDTree

from uav_core.arrays import Floats, Ints

_BLOCK_STEPS = 20  # the pairs that can meet are looked for once in so many steps
_SOUGHT = 2.0  # times the minimum across; with no pair so near, `nearest_m` may be infinite

State = tuple[Ints, Floats]  # the flights in the air, and their (n, 3) positions


class Separation(NamedTuple):
    """How well a run's flights kept apart."""

    losses: int  # pairs that were ever within both minima at once
    nearest_m: float  # across, of the pairs that were within the vertical minimum
    uav_steps: int  # that were judged


def states_of(bag: Path) -> Iterator[State]:
    """Yield each step's flights, from their take-off until they are down."""
    with AnyReader([bag]) as reader:
        connections = [own for own in reader.connections if own.topic == "/fleet/state"]
        for connection, _, data in reader.messages(connections):
            state: Any = reader.deserialize(data, connection.msgtype)
            is_aloft = state.departed_step >= 0
            is_aloft &= (state.ended_step < 0) | (state.ended_step == state.step)
            yield state.uav[is_aloft], state.position_m.reshape(-1, 3)[is_aloft]


def judged(states: Iterator[State], across_m: float, vertical_m: float) -> Separation:
    """Judge consecutive steps against a cylinder. Between two steps, each flies straight."""
    lost: set[tuple[int, ...]] = set()
    nearest_m, uav_steps, block = np.inf, 0, list[State]()
    sought_m = _SOUGHT * across_m
    while new := list(islice(states, _BLOCK_STEPS)):
        block = block[-1:] + new
        uav_steps += sum(len(flights) for flights, _ in new)
        flights = np.unique(np.concatenate([flights for flights, _ in block]))
        tracks_m = np.full((len(block), len(flights), 3), np.nan)
        for step, (own, positions_m) in enumerate(block):
            tracks_m[step, flights.searchsorted(own)] = positions_m
        pairs = _near_pairs(tracks_m, np.array([sought_m, sought_m, vertical_m]))
        least_m = _least_across_m(tracks_m[:, pairs[:, 0]] - tracks_m[:, pairs[:, 1]], vertical_m)
        lost.update(map(tuple, flights[pairs[least_m < across_m]].tolist()))
        nearest_m = min(nearest_m, least_m.min(initial=np.inf))
    return Separation(len(lost), float(nearest_m), uav_steps)


def _near_pairs(tracks_m: Floats, minima_m: Floats) -> Ints:
    """Return all pairs of (steps, n, 3) tracks that may come within the minima, and some more."""
    if not tracks_m.shape[1]:
        return np.empty((0, 2), int)
    low_m, high_m = np.nanmin(tracks_m, axis=0), np.nanmax(tracks_m, axis=0)
    reach_m = minima_m + (high_m - low_m).max(axis=0)
    return KDTree((low_m + high_m) / 2 / reach_m).query_pairs(1, np.inf, output_type="ndarray")


def _least_across_m(gaps_m: Floats, vertical_m: float) -> Floats:
    """Return, for (steps, n, 3) offsets, how near each pair came while within the vertical minimum.

    A NaN stands for a step at which one of the two is not in the air.
    """
    change_m = np.nan_to_num(np.diff(gaps_m, axis=0, append=gaps_m[-1:]))
    height_m, rise_m = gaps_m[..., 2], change_m[..., 2]
    gap_m, drift_m = gaps_m[..., :2], change_m[..., :2]
    with np.errstate(divide="ignore", invalid="ignore"):
        # The shares of a step between which the heights are too near, and the worst of those.
        ends = (-vertical_m - height_m) / rise_m, (vertical_m - height_m) / rise_m
        first, last = np.maximum(np.minimum(*ends), 0), np.minimum(np.maximum(*ends), 1)
        share = np.nan_to_num(-(gap_m * drift_m).sum(axis=2) / (drift_m**2).sum(axis=2))
        across_m = np.linalg.norm(gap_m + share.clip(first, last)[..., None] * drift_m, axis=2)
    return np.where(first < last, across_m, np.inf).min(axis=0)
