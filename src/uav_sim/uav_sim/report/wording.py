"""Plain words for conflicts, shield actions, changes, holds and times.

A kind that has no words here is called by its name.
"""

from datetime import datetime, time, timedelta
from enum import Enum

from uav_core.mission.flights import Change
from uav_core.vehicle.records import ConflictKind, ShieldReason

_CONFLICTS = {
    ConflictKind.PREDICTED: "predicted conflict",
    ConflictKind.SOFT: "inside the soft separation",
    ConflictKind.HARD: "hard separation lost",
    ConflictKind.BUILDING: "hit a building or other obstacle",
    ConflictKind.AIRSPACE: "left the airspace",
    ConflictKind.NO_FLY: "entered a no-fly zone",
    ConflictKind.UNHEARD: "news of a neighbour older than delay and loss allow",
    ConflictKind.WIND: "slowed: the wind exceeds its bound",
    ConflictKind.POSITION: "slowed: the position error exceeds its bound",
    ConflictKind.OFF_PLAN: "further off its plan than the margins allow",
    ConflictKind.ODOMETRY_LOST: "stopped: its odometry was lost",
}
_SHIELDINGS = {
    ShieldReason.NONE: "did not act",
    ShieldReason.NO_ACTION: "braked, for want of an action",
    ShieldReason.SEPARATION: "kept the separation",
    ShieldReason.BUILDING: "kept off a building or other obstacle",
    ShieldReason.NO_FLY: "kept out of a no-fly zone",
    ShieldReason.AIRSPACE: "kept inside the airspace",
    ShieldReason.UNHEARD: "braked, for want of news of a neighbour",
    ShieldReason.TAKE_OFF: "held still until its neighbours had heard of it",
    ShieldReason.INTRUDER: "dodged an intruder",
}
_CHANGES = {
    "goal": "new goal",
    "add": "flight added",
    "cancel": "flight cancelled",
    "close": "zone closed: {}",
    "open": "zone opened: {}",
    "divert": "running late, so turned away from the zone {}",
    "alternate": "diverted, because {}",
    "ferry": "vehicle sent to its start",
    "resume": "vehicle at its start",
}
_REROUTINGS = {
    "goal": "rerouted to its new goal",
    "cancel": "rerouted back to its start",
    "close": "rerouted round the zone {}",
    "divert": "rerouted round the zone {}",
    "alternate": "rerouted to a place to land",
    "open": "rerouted, as the zone {} opened",
}
_HOLDS = {
    "aircraft": "its aircraft's flight before",
    "vertiport": "the queue to take off",
    "traffic": "traffic over its start",
    "landing": "the queue to land",
    "planned": "its planned slot",
    "no_fly": "a closed zone",
    "route": "a new route",
    "intruder": "an intruder",
    "vehicle": "its vehicle",
    "turn": "its turn in a group",
    "charging": "its battery",
    "fleet": "a free aircraft",
    "stop": "the stop of its round trip",
}
_UNITS_S = (("h", 3600), ("min", 60), ("s", 1))


def name_words(member: Enum) -> str:
    """Return a member's name as lower-case words."""
    return member.name.lower().replace("_", " ")


CONFLICT_WORDS = {kind.value: _CONFLICTS.get(kind, name_words(kind)) for kind in ConflictKind}
SHIELD_WORDS = {why.value: _SHIELDINGS.get(why, name_words(why)) for why in ShieldReason}


def zone_name(change: Change) -> str:
    """Return the name of the zones that a change concerns, if any."""
    return change.zones[0].name if change.zones else change.name


def change_words(change: Change) -> str:
    """Say what a change is."""
    return _CHANGES.get(change.kind, change.kind).format(zone_name(change))


def rerouting_words(cause: Change | None) -> str:
    """Say that a flight has a new route, and which change led to it."""
    words = _REROUTINGS.get(cause.kind if cause else "", "rerouted")
    return words.format(cause and zone_name(cause))


def hold_words(name: str) -> str:
    """Say what a flight waits for, given the lower-case name of a Hold."""
    return _HOLDS.get(name, name.replace("_", " "))


def duration_words(seconds: float) -> str:
    """Return a duration in its two largest units, such as "17 min 5 s"."""
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    parts, left = list[str](), round(seconds)
    for unit, size in _UNITS_S:
        count, left = divmod(left, size)
        parts += [f"{count} {unit}" if count else ""] if count or parts else []
    return " ".join(parts[:2]).strip()


def day_second(clock_start: str) -> int | None:
    """Return the second of its day at which t = 0 falls on the user's clock, if there is one."""
    if not clock_start:
        return None
    start = time.fromisoformat(clock_start.rpartition("T")[2])
    return 3600 * start.hour + 60 * start.minute + start.second


def moment_words(clock_start: str, time_s: float) -> str:
    """Return a time of the run on the user's clock, or in seconds if there is none."""
    if (start_s := day_second(clock_start)) is None:
        return f"{round(time_s, 1):g} s"
    moment = datetime.min + timedelta(seconds=max(start_s + round(time_s), 0))
    day = moment.toordinal()
    return f"{moment:%H:%M:%S}" + (f" (day {day})" if day > 1 else "")
