"""Stores of transitions, of a fixed greatest size."""

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Ints, Records


class Replay:
    def __init__(self, capacity: int, record: np.dtype[np.void]) -> None:
        self._slots = np.zeros(capacity, record)  # pages cost memory only once they are written
        self.added = 0

    @property
    def held(self) -> Records:
        return self._slots[: self.added]

    def add_newest(self, records: Records) -> Ints:
        """Return their slots. Once it is full, the oldest make room."""
        slots = (self.added + np.arange(len(records))) % len(self._slots)
        self._slots[slots] = records
        self.added += len(records)
        return slots

    def add_evenly(self, records: Records, chance: Generator) -> None:
        """Once it is full, all that were ever added are equally likely to be held."""
        numbers = self.added + np.arange(len(records))
        slots = np.where(numbers < len(self._slots), numbers, chance.integers(numbers + 1))
        is_kept = slots < len(self._slots)
        self._slots[slots[is_kept]] = records[is_kept]
        self.added += len(records)

    def restore(self, held: Records, added: int) -> None:
        self._slots[: len(held)], self.added = held, added


def sample(records: Records, count: int, chance: Generator) -> Records:
    return records.take(chance.integers(len(records), size=count))
