"""A scenario's entries, checked one by one, so that a bad one does not hide the next problem."""

from collections.abc import Callable
from typing import Any, NamedTuple

from uav_core.scenario.checking import validated
from uav_core.scenario.overrides import suggest_setting
from uav_core.scenario.schema import FlightEntry, ScenarioFile
from uav_core.scenario.time_numbers import as_clock_times
from uav_core.scenario.yaml_file import Keys, YamlFile
from uav_core.settings import Settings
from uav_core.support import limits
from uav_core.support.errors import suggest

_STAND_INS = {"id": "?", "start": "?", "goal": "?"}  # for required values that cannot be read


class Request(NamedTuple):
    """A flight as the user wrote it."""

    entry: FlightEntry
    where: str
    extra: dict[str, str]  # the user's own columns
    unread: frozenset[str]  # fields whose problem is already listed; their values mean nothing


class SoundScenario(NamedTuple):
    """What is left of a scenario without its bad entries."""

    entries: ScenarioFile
    file: YamlFile  # it knows the lines of the entries that are left
    left_out: dict[Keys, Any]  # the bad entries, as they were written


def read_entries(file: YamlFile, problems: list[str]) -> SoundScenario:
    known = [*ScenarioFile.model_fields, *Settings.model_fields]
    problems += [
        f"{file.where((key,))}: unknown key '{key}'.{suggest(key, known) or suggest_setting(key)}"
        for key in file.data
        if key not in known
    ]
    data = {key: value for key, value in file.data.items() if key in ScenarioFile.model_fields}
    for key in data.keys() & {"no_fly", "intruders"}:  # a lone entry needs no list around it
        data[key] = data[key] if isinstance(data[key], list) else [data[key]]
    if not data.get("flights"):
        problems.append(f"{file.where(('flights',))}: 'flights' is missing, or empty")
    scenario, faults = validated(ScenarioFile, data, file.where)
    problems += [fault.message for fault in faults]
    if scenario:
        return SoundScenario(scenario, file, {})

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
    return SoundScenario(scenario, YamlFile(file.path, file.data, lines), left_out)


def listed_flights(flights: list[Any], file: YamlFile, problems: list[str]) -> list[Request]:
    """Return a request for each flight that stands in the scenario itself."""
    limits.refuse_over(len(flights), limits.FLIGHTS, "flights", file.path)
    try:
        flights = _with_clock_times(flights)
    except ValueError as error:
        problems.append(f"{file.where(('flights',))}: {error} and name the key depart_s")
    return [
        flight_request(given, file.where, ("flights", index), problems)
        for index, given in enumerate(flights)
    ]


def _with_clock_times(flights: list[Any]) -> list[Any]:
    """Under `depart`, which names no unit, a number may be a clock time, as in a timetable."""
    timed = [f for f in flights if isinstance(f, dict) and isinstance(f.get("depart"), str)]
    cells = [(flight, key) for flight in timed for key in ("depart", "arrive_by") if key in flight]
    texts = as_clock_times([str(flight[key]) for flight, key in cells])
    for flight, key in cells:
        flight[key] = texts.get(str(flight[key]), flight[key])
    return flights


def flight_request(
    given: Any,
    where: Callable[[Keys], str],
    within: Keys,
    problems: list[str],
    unread: frozenset[str] = frozenset(),
) -> Request:
    """Check a flight's values. Those that are sound are kept, so that they can be checked further.

    `unread` names the fields whose problem the caller has listed already.
    """
    if unread:
        given = _without(given, unread)
    entry, faults = validated(FlightEntry, given, where, within)
    if not entry:
        problems += [fault.message for fault in faults]
        unread |= {str(fault.keys[0]) for fault in faults if fault.keys}
        if not isinstance(given, dict):
            given, unread = {}, frozenset(FlightEntry.model_fields)
        if unread - FlightEntry.model_fields.keys():  # `depart`, or perhaps a misspelling of it
            unread |= {"depart", "depart_s"}
        entry = FlightEntry.model_validate(_without(given, unread))
    return Request(entry, where(within), {}, unread)


def _without(given: dict[str, Any], unread: frozenset[str]) -> dict[str, Any]:
    sound = {key: value for key, value in given.items() if key not in unread}
    return sound | {key: value for key, value in _STAND_INS.items() if key in unread}
