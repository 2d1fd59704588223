"""A run's conflicts and shield actions, with those of consecutive steps joined into one event."""

from collections import Counter
from dataclasses import dataclass

from uav_core.bag.reader import Step
from uav_core.fleet.model import Fleet
from uav_core.vehicle.records import NOBODY, ConflictKind, ShieldReason

_CONFLICTS = {
    ConflictKind.PREDICTED: "predicted conflict",
    ConflictKind.SOFT: "inside the soft separation",
    ConflictKind.HARD: "hard separation lost",
    ConflictKind.COLLISION: "collision",
    ConflictKind.BUILDING: "hit a building or other obstacle",
    ConflictKind.AIRSPACE: "left the airspace",
    ConflictKind.NO_FLY: "entered a no-fly zone",
    ConflictKind.UNHEARD: "news of a neighbour older than delay and loss allow",
    ConflictKind.WIND: "slowed: the wind exceeds its bound",
    ConflictKind.POSITION: "slowed: the position error exceeds its bound",
    ConflictKind.OFF_PLAN: "further off its plan than the margins allow",
    ConflictKind.ODOMETRY_LOST: "stopped: its odometry was lost",
}
_CHANGES = {
    "goal": "new goal",
    "add": "flight added",
    "cancel": "flight cancelled",
    "close": "zone closed: ",
    "open": "zone opened: ",
    "divert": "running late, so turned away from the zone ",
    "alternate": "diverted, because ",
    "ferry": "vehicle sent to its start",
    "resume": "vehicle at its start",
}
_NOTABLE = ConflictKind.SOFT + 0.5
_SHIELDINGS = {
    ShieldReason.NO_ACTION: "shield: braked, for want of an action",
    ShieldReason.SEPARATION: "shield: kept the separation",
    ShieldReason.BUILDING: "shield: kept off a building or other obstacle",
    ShieldReason.NO_FLY: "shield: kept out of a no-fly zone",
    ShieldReason.AIRSPACE: "shield: kept inside the airspace",
    ShieldReason.UNHEARD: "shield: braked, for want of news of a neighbour",
    ShieldReason.INTRUDER: "shield: dodged an intruder",
}
_JOINED_WITHIN_STEPS = 10
_MOST_KEPT = 2000


@dataclass
class Event:
    """A conflict, shield action or change, over consecutive steps."""

    what: str
    uav: int
    other: int  # NOBODY if no second aircraft is involved
    first_step: int
    last_step: int
    worst_step: int
    severity: float  # a ConflictKind; all else ranks between a soft and a hard conflict
    distance_m: float | None = None

    @classmethod
    def at(cls, step: int, what: str, uav: int, other: int, severity: float = _NOTABLE) -> "Event":
        """Return an event that lasts for one step."""
        return cls(what, uav, other, step, step, step, severity)

    @property
    def is_fault(self) -> bool:
        """Whether it is a loss of the hard separation, or worse."""
        return self.severity >= ConflictKind.HARD


def change_events(fleet: Fleet) -> list[Event]:
    """Return an event for each change to the flights or zones, such as a new goal."""
    return [
        Event.at(c.step, _CHANGES[c.kind] + (c.zones[0].name if c.zones else c.name), c.uav, NOBODY)
        for c in fleet.changes
    ]


class Events:
    """A collector that counts every event of an episode, and keeps the most severe."""

    def __init__(self) -> None:
        self._open: dict[tuple[int, int, int], Event] = {}
        self._kept: list[Event] = []
        self.counts: Counter[str] = Counter()

    def add(self, step: Step) -> None:
        """Add a step's conflicts and shield actions, each to an open event or as a new one."""
        now = step.state.step
        conflicts = step.conflicts.rows.tolist() if step.conflicts else ()
        for kind, uav, other, distance_m, _ in conflicts:
            if kind >= ConflictKind.UNHEARD:
                self._extend((-kind, uav, other), Event.at(now, _CONFLICTS[kind], uav, other))
                continue
            event = self._extend((0, uav, other), Event.at(now, _CONFLICTS[kind], uav, other, kind))
            if kind > event.severity:
                event.what, event.severity, event.distance_m = _CONFLICTS[kind], kind, None
            is_nearest = event.distance_m is None or distance_m < event.distance_m
            if other != NOBODY and kind == event.severity and is_nearest:
                event.distance_m, event.worst_step = distance_m, now
        if step.command:
            rows = step.command.rows
            shielded = rows[(rows["shield"] > 0) & (rows["shield"] != ShieldReason.TAKE_OFF)]
            for uav, why, other in shielded[["uav", "shield", "shield_neighbour"]].tolist():
                self._extend((why, uav, other), Event.at(now, _SHIELDINGS[why], uav, other))
        for key in [k for k, e in self._open.items() if now - e.last_step > _JOINED_WITHIN_STEPS]:
            self._close(key)

    def _extend(self, key: tuple[int, int, int], new: Event) -> Event:
        event = self._open.setdefault(key, new)
        event.last_step = new.last_step
        return event

    def _close(self, key: tuple[int, int, int]) -> None:
        self._kept.append(self._open.pop(key))
        self.counts[self._kept[-1].what] += 1
        if len(self._kept) > 2 * _MOST_KEPT:
            self._trim()

    def _trim(self) -> None:
        self._kept.sort(key=lambda event: (-event.severity, event.distance_m or 0.0))
        del self._kept[_MOST_KEPT:]

    def finish(self) -> list[Event]:
        """Close all events, and return the most severe in order of time."""
        for key in list(self._open):
            self._close(key)
        self._trim()
        return sorted(self._kept, key=lambda event: event.worst_step)
