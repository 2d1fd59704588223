"""Which nodes have fallen silent."""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.topics import HEARTBEAT_S


class Member(NamedTuple):
    role: str
    remainder: int  # a tracker host has the rows that leave this
    divisor: int

    def __str__(self) -> str:
        return f"{self.role}_{self.remainder}" if self.role == "trackers" else self.role


class RollCall:
    """Silence is counted in calls, not by the clock, so a world that was held up blames nobody."""

    def __init__(self, deadline_s: float) -> None:
        self._most_missed = deadline_s / HEARTBEAT_S
        self._missed: dict[Member, int] = {}
        self._processes: dict[Member, int] = {}
        self.lost: list[Member] = []

    def hear(self, member: Member, process: int) -> bool:
        """Tell whether that node has started again."""
        is_restarted = self._processes.get(member, process) != process
        self._missed[member], self._processes[member] = 0, process
        self.lost = [other for other in self.lost if other != member]
        return is_restarted

    def call(self) -> list[Member]:
        """Call it once in each heartbeat's time. Return the nodes that have just been lost."""
        self._missed = {member: missed + 1 for member, missed in self._missed.items()}
        new = [
            m
            for m, missed in self._missed.items()
            if missed > self._most_missed and m not in self.lost
        ]
        self.lost += new
        return new

    def misses(self, role: str) -> bool:
        return any(member.role == role for member in self.lost)

    def is_untracked(self, flights: int) -> Records:
        is_lost = np.zeros(flights, bool)
        for member in self.lost:
            if member.role == "trackers":
                is_lost[member.remainder :: member.divisor] = True
        return is_lost
