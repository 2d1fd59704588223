"""Following the nodes' heartbeats, to tell which have fallen silent or started again."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.messages import cdr, topics

# A node that stays away for so many deadlines, or that starts so often within one step, will not
# recover by itself.
_HOPELESS_DEADLINES = 60
_HOPELESS_RESTARTS = 10


class NodeId(NamedTuple):
    """A node that sends heartbeats."""

    role: str
    remainder: int = 0  # a tracker host has the rows that leave this
    divisor: int = 1

    def __str__(self) -> str:
        return f"{self.role}_{self.remainder}" if self.role == "trackers" else self.role


MONITOR = NodeId("monitor")


def read_heartbeat(data: bytes) -> tuple[NodeId, int]:
    """Return the node that sent a heartbeat, and the random number of its process."""
    beat = cdr.decode(topics.ALIVE, data)
    return NodeId(beat.role, beat.index, beat.count), beat.process


class Watchdog:
    """Tells from heartbeats which nodes are lost, and which have restarted.

    Silence is counted in calls, not by the clock, so a node that was held up blames nobody.
    """

    def __init__(self, deadline_s: float) -> None:
        self._most_missed = deadline_s / topics.HEARTBEAT_S
        self._missed: dict[NodeId, int] = {}
        self._processes: dict[NodeId, int] = {}
        self._restarts: Counter[NodeId] = Counter()  # since the last step
        self._called_s = -math.inf
        self.lost: list[NodeId] = []
        self.has_seen_failure = False

    def expect(self, member: NodeId) -> None:
        """Count a node's silence from now on, even if it has never been heard."""
        self._missed.setdefault(member, 0)

    def unheard(self, names: Iterable[str]) -> list[str]:
        """Return those of these nodes that have never sent a heartbeat."""
        return [name for name in names if name not in map(str, self._processes)]

    def hear(self, member: NodeId, process: int) -> bool:
        """Note a heartbeat, and tell whether that node has started again."""
        is_restarted = self._processes.get(member, process) != process
        self._missed[member], self._processes[member] = 0, process
        self._restarts[member] += is_restarted
        self.has_seen_failure |= is_restarted
        self.lost = [other for other in self.lost if other != member]
        return is_restarted

    def call(self, now_s: float) -> list[NodeId]:
        """Count one heartbeat period of silence, and return the nodes that are newly lost.

        Call it once in each period.
        """
        if now_s - self._called_s < topics.HEARTBEAT_S / 2:
            return []  # after a pause, a timer makes up for all its missed calls at once
        self._called_s = now_s
        self._missed = {member: missed + 1 for member, missed in self._missed.items()}
        new = [
            m
            for m, missed in self._missed.items()
            if missed > self._most_missed and m not in self.lost
        ]
        self.lost += new
        self.has_seen_failure |= bool(new)
        return new

    def note_step(self) -> None:
        """Note that the run has made a step, which resets the counts of restarts."""
        self._restarts.clear()

    def unrecoverable(self) -> dict[NodeId, str]:
        """Return the nodes that are not worth waiting for, each with the reason."""
        most_missed = _HOPELESS_DEADLINES * self._most_missed
        silent = {
            member: f"has been silent for {most_missed * topics.HEARTBEAT_S:g} s"
            for member, missed in self._missed.items()
            if missed > most_missed
        }
        return silent | {
            member: f"has started {restarts} times within one step"
            for member, restarts in self._restarts.items()
            if restarts >= _HOPELESS_RESTARTS
        }

    def has_lost(self, role: str) -> bool:
        """Tell whether a node of this role is lost."""
        return any(member.role == role for member in self.lost)

    def is_untracked(self, flights: int) -> Records:
        """Return, for each flight, whether its tracker's host is lost."""
        is_lost = np.zeros(flights, bool)
        for member in self.lost:
            if member.role == "trackers":
                is_lost[member.remainder :: member.divisor] = True
        return is_lost
