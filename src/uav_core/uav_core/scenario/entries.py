"""Validating a scenario's entries one by one, so that a bad one does not hide the next problem."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from uav_core.city.catalogue import DEFAULT_CITY
from uav_core.scenario.checking import validated
from uav_core.scenario.overrides import unknown_key
from uav_core.scenario.schema import OPEN_AIR, End, FlightEntry, HubEntry, ScenarioFile, Shape, Spot
from uav_core.scenario.time_numbers import as_clock_times
from uav_core.scenario.yaml_file import Keys, YamlFile
from uav_core.settings import Settings
from uav_core.support import limits

_STAND_INS = {"id": "?", "start": "?", "goal": "?"}  # for required values that cannot be read


class Request(NamedTuple):
    """A flight as the user wrote it, before its places and times become metres and seconds."""

    entry: FlightEntry
    where: str
    extra: dict[str, str]  # the user's own columns
    unread: frozenset[str]  # fields whose problem is already listed; their values mean nothing


class Drop(NamedTuple):
    """A place that a demand delivers to, as the user wrote it."""

    name: str
    end: End
    weight: float
    where: str


@dataclass
class Scenario:
    """A scenario while it is being loaded: its valid entries, and the problems found so far."""

    entries: ScenarioFile
    file: YamlFile  # it knows the lines of the valid entries
    left_out: dict[Keys, Any]  # the bad entries, as they were written
    problems: list[str]
    requests: list[Request] = field(default_factory=list)  # listed, or from the timetable
    hubs: dict[str, HubEntry] = field(default_factory=dict)  # by vertiport
    drops: list[list[Drop]] = field(default_factory=list)  # of each demand

    def where(self, *keys: str | int) -> str:
        """Return the file and line of an entry, to begin a message with."""
        return self.file.where(keys)

    def path_of(self, name: str) -> Path:
        """Return the path of a file that the scenario names, which is relative to its folder."""
        return self.file.path.parent / name

    @property
    def flights_path(self) -> Path:
        """The file that holds the flights: a timetable, or the scenario itself."""
        flights = self.entries.flights
        return self.path_of(flights) if isinstance(flights, str) else self.file.path

    @property
    def city_name(self) -> str:
        """The city to fly in. By default, a scenario with obstacles of its own has none."""
        return self.entries.city or (OPEN_AIR if self.file.data.get("obstacles") else DEFAULT_CITY)

    @property
    def vertiports(self) -> dict[str, Spot | None]:
        """Each vertiport's position by its name; None where the position is not valid."""
        bad = (str(keys[1]) for keys in self.left_out if keys[0] == "vertiports" and keys[1:])
        return self.entries.vertiports | dict.fromkeys(bad)

    def shapes(self) -> dict[Keys, Shape]:
        """Return the obstacles and zones that are written in the scenario itself, by their keys."""
        entries: dict[Keys, object] = {
            **{("obstacles", n): shape for n, shape in enumerate(self.entries.obstacles)},
            **{("no_fly", n): zone for n, zone in enumerate(self.entries.no_fly)},
            **{("changes", n): change.close for n, change in enumerate(self.entries.changes)},
        }
        return {keys: shape for keys, shape in entries.items() if isinstance(shape, Shape)}

    def routes(self) -> list[list[Spot]]:
        """Return the waypoints of each scripted intruder."""
        return [entry.waypoints for entry in self.entries.intruders if not isinstance(entry, str)]

    def flown_spots(self) -> list[Spot]:
        """Return the vertiports, and all other positions where a flight starts, passes or ends."""
        ends = [end for own in self.requests for end in (own.entry.start, own.entry.goal)]
        ends += [point for own in self.requests for point in own.entry.via]
        ends += [change.goal for change in self.entries.changes if change.goal]
        ends += [drop.end for drops in self.drops for drop in drops]
        ends += [
            pad for own in self.hubs.values() if isinstance(own.pads, list) for pad in own.pads
        ]
        return [*self.entries.vertiports.values(), *(e for e in ends if not isinstance(e, str))]

    def all_spots(self) -> list[Spot]:
        """Return every position that is written in the scenario or its timetable."""
        fixed = [shape.spots for keys, shape in self.shapes().items() if keys[0] != "changes"]
        closing = [change.close.spots for change in self.entries.changes if change.close]
        return list(chain(self.flown_spots(), *fixed, *self.routes(), *closing))


def read_entries(file: YamlFile, problems: list[str]) -> Scenario:
    """Validate a scenario file's entries. The bad ones are left out, and added to `problems`."""
    known = [*ScenarioFile.model_fields, *Settings.model_fields]
    problems += [
        f"{file.where((key,))}: {unknown_key(key, known)}" for key in file.data if key not in known
    ]
    data = {key: value for key, value in file.data.items() if key in ScenarioFile.model_fields}
    for key in data.keys() & {
        "no_fly",
        "intruders",
        "demand",
    }:  # a lone entry needs no list around it
        data[key] = data[key] if isinstance(data[key], list) else [data[key]]
    hubs = _taken_hubs(data, file, problems)
    if not (data.get("flights") or data.get("demand")):
        problems.append(f"{file.where(('flights',))}: 'flights' is missing, or empty")
    scenario, faults = validated(ScenarioFile, data, file.where)
    problems += [fault.message for fault in faults]
    if scenario:
        return Scenario(scenario, file, {}, problems, hubs=hubs)

    left_out: dict[Keys, Any] = {}
    lines, bad = dict(file.lines), {fault.keys[:2] for fault in faults}
    for key, value in list(data.items()):
        if (key,) in bad or (key == "origin" and any(keys[0] == key for keys in bad)):
            left_out[key,] = data.pop(key)
        elif isinstance(value, dict):
            left_out |= {(key, name): value[name] for name in value if (key, name) in bad}
            data[key] = {name: value[name] for name in value if (key, name) not in bad}
        elif isinstance(value, list):
            left_out |= {(key, n): entry for n, entry in enumerate(value) if (key, n) in bad}
            kept = [n for n in range(len(value)) if (key, n) not in bad]
            data[key] = [value[n] for n in kept]
            lines |= {(key, new): file.line_of((key, old)) for new, old in enumerate(kept)}
    scenario = ScenarioFile.model_validate(data)
    return Scenario(scenario, replace(file, lines=lines), left_out, problems, hubs=hubs)


def _taken_hubs(data: dict[str, Any], file: YamlFile, problems: list[str]) -> dict[str, HubEntry]:
    """Take the pads and fleets out of the vertiports' entries, which leaves their places."""
    hubs: dict[str, HubEntry] = {}
    entries = data["vertiports"] if isinstance(data.get("vertiports"), dict) else {}
    for name, entry in entries.items():
        if not isinstance(entry, dict):
            continue
        place = {key: value for key, value in entry.items() if key not in HubEntry.model_fields}
        given = {key: value for key, value in entry.items() if key not in place}
        data["vertiports"] = data["vertiports"] | {
            name: place["at"] if [*place] == ["at"] else place
        }
        hub, faults = validated(HubEntry, given, file.where, ("vertiports", name))
        problems += [fault.message for fault in faults]
        hubs |= {name: hub} if hub and given else {}
    return hubs


def listed_flights(flights: list[Any], file: YamlFile, problems: list[str]) -> list[Request]:
    """Return a request for each flight that is listed in the scenario file itself."""
    limits.refuse_over(len(flights), limits.FLIGHTS, "flights", file.path)
    try:
        _rewrite_clock_times(flights)
    except ValueError as error:
        problems.append(f"{file.where(('flights',))}: {error} and name the key depart_s")
    return [
        flight_request(given, file.where, ("flights", index), problems)
        for index, given in enumerate(flights)
    ]


def _rewrite_clock_times(flights: list[Any]) -> None:
    """Rewrite in place the numbers under `depart` that are clock times, as in a timetable."""
    timed = [f for f in flights if isinstance(f, dict) and isinstance(f.get("depart"), str)]
    cells = [(flight, key) for flight in timed for key in ("depart", "arrive_by") if key in flight]
    texts = as_clock_times([str(flight[key]) for flight, key in cells])
    for flight, key in cells:
        flight[key] = texts.get(str(flight[key]), flight[key])


def flight_request(
    given: Any,
    where: Callable[[Keys], str],
    within: Keys,
    problems: list[str],
    unread: frozenset[str] = frozenset(),
) -> Request:
    """Validate one flight's values. The valid ones are kept, so that later checks can use them.

    `unread` names the fields whose problem the caller has listed already.
    """
    if unread:
        given = _with_stand_ins(given, unread)
    entry, faults = validated(FlightEntry, given, where, within)
    if not entry:
        problems += [fault.message for fault in faults]
        unread |= {str(fault.keys[0]) for fault in faults if fault.keys}
        if not isinstance(given, dict):
            given, unread = {}, frozenset(FlightEntry.model_fields)
        if unread - FlightEntry.model_fields.keys():  # `depart`, or perhaps a misspelling of it
            unread |= {"depart", "depart_s"}
        entry = FlightEntry.model_validate(_with_stand_ins(given, unread))
    return Request(entry, where(within), {}, unread)


def _with_stand_ins(given: dict[str, Any], unread: frozenset[str]) -> dict[str, Any]:
    sound = {key: value for key, value in given.items() if key not in unread}
    return sound | {key: value for key, value in _STAND_INS.items() if key in unread}
