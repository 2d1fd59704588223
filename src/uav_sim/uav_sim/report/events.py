"""A run's conflicts, shield actions and other events, with those of consecutive steps joined."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from uav_core.bag.reader import Step
from uav_core.fleet.model import Fleet
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.vehicle.records import FIRST_INTRUDER, NOBODY, ConflictKind, ShieldReason
from uav_sim.report.evidence import STEPS_AFTER, Evidence, Window
from uav_sim.report.wording import CONFLICT_WORDS, SHIELD_WORDS

# A severity is a ConflictKind, or one of these.
NOTABLE = ConflictKind.SOFT + 0.25
CHANGE = ConflictKind.SOFT + 0.5
FAILURE = ConflictKind.HARD + 0.5  # a flight ends without arriving, though it has not crashed

_JOINED_WITHIN_STEPS = STEPS_AFTER


@dataclass
class Event:
    """A conflict, shield action, change or failure. Its steps are those at its gravest kind."""

    what: str
    uav: int  # NOBODY if it concerns a zone
    other: int  # NOBODY if no second aircraft is involved
    severity: float
    first_step: int
    last_step: int
    worst_step: int
    seen_step: int  # the last at any kind
    place_m: Vec
    distance_m: float = math.inf  # of a pair; for a predicted conflict, it is only a forecast
    zone: str | None = None
    window: Window | None = None
    evidence: list[dict[str, Any]] = field(default_factory=list)  # for each UAV involved

    @property
    def rank(self) -> tuple[float, float]:
        """A key that sorts the gravest events first."""
        return -self.severity, self.distance_m


class Events:
    """A collector that counts every event of an episode, and keeps the most severe."""

    def __init__(self, fleet: Fleet, most_kept: int) -> None:
        self._fleet, self._most_kept, self._evidence = fleet, most_kept, Evidence(fleet)
        self._open: dict[Any, Event] = {}
        self._kept: list[Event] = []
        self._last_rank = (math.inf, math.inf)  # a lesser event would not be kept
        self.counts: Counter[str] = Counter()

    def add(self, step: Step) -> None:
        """Add a step's conflicts and shield actions, each to an open event or as a new one."""
        now = step.state.step
        self._evidence.add(step)
        conflicts = step.conflicts.rows.tolist() if step.conflicts else ()
        for kind, uav, other, distance_m, _ in conflicts:
            if kind >= ConflictKind.UNHEARD:
                self.note(CONFLICT_WORDS[kind], uav, other)
            else:
                self._add_conflict(kind, uav, other, distance_m if other != NOBODY else math.inf)
        if step.command:
            rows = step.command.rows
            shielded = rows[(rows["shield"] > 0) & (rows["shield"] != ShieldReason.TAKE_OFF.value)]
            for uav, why, other in shielded[["uav", "shield", "shield_neighbour"]].tolist():
                self.note(f"shield: {SHIELD_WORDS[why]}", uav, other)
        for key, event in list(self._open.items()):
            if event.window is None and now - event.worst_step >= STEPS_AFTER:
                event.window = self._evidence.window()
            if now - event.seen_step > _JOINED_WITHIN_STEPS:
                self._close(key)

    def note(self, what: str, uav: int, other: int = NOBODY, severity: float = NOTABLE) -> Event:
        """Note something at the present step, and return the event that it begins or extends."""
        key, now = (what, uav, other), self._fleet.tick[1]
        if key not in self._open:
            self._open[key] = self._new(what, uav, other, severity)
        event = self._open[key]
        event.last_step = event.seen_step = now
        return event

    def _new(self, what: str, uav: int, other: int, severity: float) -> Event:
        now, place_m = self._fleet.tick[1], as_vec(self._fleet.uavs["position_m"][uav])
        return Event(what, uav, other, severity, now, now, now, now, place_m)

    def _add_conflict(self, kind: int, uav: int, other: int, distance_m: float) -> None:
        event, now = self._open.get((uav, other)), self._fleet.tick[1]
        if not event or kind > event.severity:
            event = self._open[uav, other] = self._new(CONFLICT_WORDS[kind], uav, other, kind)
        event.seen_step = now
        if kind == event.severity:
            event.last_step = now
            if distance_m < event.distance_m:
                event.distance_m, event.worst_step, event.window = distance_m, now, None
                event.place_m = as_vec(self._fleet.uavs["position_m"][uav])

    def _close(self, key: Any) -> None:
        event = self._open.pop(key)
        self.counts[event.what] += 1
        window, event.window = event.window or self._evidence.window(), None
        if event.rank >= self._last_rank:
            return
        rows = (row for row in (event.uav, event.other) if NOBODY < row < FIRST_INTRUDER)
        found = (self._evidence.of(window, row, event.worst_step) for row in rows)
        event.evidence = [own for own in found if own]
        self._kept.append(event)
        if len(self._kept) > 1.25 * self._most_kept:
            self._trim()
            self._last_rank = self._kept[-1].rank

    def _trim(self) -> None:
        self._kept.sort(key=lambda event: event.rank)
        del self._kept[self._most_kept :]

    def take(self, is_last: bool) -> list[Event]:
        """Return the gravest events that have ended since the last call, the gravest first."""
        for key in list(self._open) if is_last else ():
            self._close(key)
        self._trim()
        taken, self._kept, self._last_rank = self._kept, [], (math.inf, math.inf)
        return taken
