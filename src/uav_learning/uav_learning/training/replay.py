"""The replay buffer, and uniform sampling from it."""

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Ints, Records
from uav_learning.training.checkpoints import State


class Replay:
    """A replay buffer: up to `capacity` records of one NumPy type."""

    def __init__(self, capacity: int, record: np.dtype[np.void]) -> None:
        self._slots = np.zeros(capacity, record)  # pages cost memory only once they are written
        self.added = 0

    @property
    def held(self) -> Records:
        """A view of the records that the buffer holds now."""
        return self._slots[: self.added]

    def add_newest(self, records: Records) -> Ints:
        """Add records, in place of the oldest once it is full, and return their slots."""
        slots = (self.added + np.arange(len(records))) % len(self._slots)
        self._slots[slots] = records
        self.added += len(records)
        return slots

    def add_evenly(self, records: Records, rng: Generator) -> None:
        """Add records by reservoir sampling: all ever added are equally likely to be held."""
        numbers = self.added + np.arange(len(records))
        slots = np.where(numbers < len(self._slots), numbers, rng.integers(numbers + 1))
        is_kept = slots < len(self._slots)
        self._slots[slots[is_kept]] = records[is_kept]
        self.added += len(records)

    def state(self) -> State:
        """Return the buffer's part of a checkpoint."""
        return {"replay": self.held.view(np.uint8), "added": self.added}

    def restore(self, state: State) -> None:
        """Refill the buffer from a checkpoint."""
        held = state["replay"].view(self._slots.dtype)
        self._slots[: len(held)], self.added = held, state["added"]


def sample(records: Records, count: int, rng: Generator) -> Records:
    """Draw `count` of the records uniformly, with replacement."""
    return records.take(rng.integers(len(records), size=count))
