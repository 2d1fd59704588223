"""Resolving the flights and scripted changes that users write into metres and seconds."""

from contextlib import suppress
from typing import NamedTuple

from uav_core.mission.flights import FIXED_ROUND_TRIP, Change, Flight, Place
from uav_core.mission.model import Mission
from uav_core.mission.places import PlaceError
from uav_core.scenario.clock import Clock, ClockTime
from uav_core.scenario.degrees import DegreeCheck
from uav_core.scenario.entries import Scenario
from uav_core.scenario.schema import DemandEntry, End, Spot
from uav_core.scenario.sheets import match_key
from uav_core.scenario.spots import locate_spot
from uav_core.scenario.vehicles import flight_figures, vehicle_name
from uav_core.scenario.zones.placing import zones_of
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting, suggest
from uav_core.vehicle.margins import steps_in


class Timeline(NamedTuple):
    """A scenario's clock, if it has one, and its last departure."""

    clock: Clock | None = None
    last_departure_s: float = 0.0
    is_sound: bool = True  # else the departures do not make one timetable


def timeline_of(scenario: Scenario) -> Timeline:
    """Find the clock that `start_time` and the departures set. A fault goes to `problems`."""
    entries, start = [request.entry for request in scenario.requests], scenario.entries.start_time
    departures = [e.depart_s for e in entries if isinstance(e.depart_s, ClockTime)]
    deadlines = [e.arrive_by for e in entries if isinstance(e.arrive_by, ClockTime)]
    try:
        clock = Clock(departures, deadlines, start) if departures or start else None
    except ValueError as error:
        scenario.problems.append(f"{scenario.flights_path}: {error}")
        return Timeline(is_sound=False)
    times_s = [e.depart_s for e in entries if isinstance(e.depart_s, float)]
    times_s += map(clock.seconds, departures) if clock else []
    times_s += [max(times_s, default=0.0) + max([0.0, *(e.return_after_s or 0.0 for e in entries)])]
    for demand in scenario.entries.demand:
        with suppress(InputError):  # it is reported with its demand
            lasts_s = 60 * demand.minutes + (demand.return_after_s or 0.0)
            times_s.append(begin_s(demand, clock, "") + lasts_s)
    return Timeline(clock, min(max([0.0, *times_s]), limits.DURATION_S))


def begin_s(demand: DemandEntry, clock: Clock | None, what: str) -> float:
    """Return when a demand's orders begin, in seconds of the run."""
    if not isinstance(demand.begin, ClockTime):
        return demand.begin
    if not clock or clock.seconds(demand.begin) < 0:
        raise InputError(f"{what} begins at a clock time, so it needs a start_time before that")
    return clock.seconds(demand.begin)


class FlightResolver:
    """Looks up vertiports, checks starts and goals, and converts clock times.

    What is wrong goes to the scenario's `problems`, so that the user sees it all at once.
    """

    def __init__(
        self, scenario: Scenario, mission: Mission | None, degrees: DegreeCheck, timeline: Timeline
    ) -> None:
        """With no mission, as when the city cannot be read, all but the places is checked."""
        self._scenario, self._mission, self._degrees = scenario, mission, degrees
        self._problems = scenario.problems
        self.vertiports: dict[str, Place | None] = {}
        self._spellings: dict[str, list[str]] = {}
        self._advice: dict[str, str] = {}  # by unknown vertiport; finding it is slow
        self._timeline = timeline
        self._uses_clock = any(isinstance(r.entry.depart_s, ClockTime) for r in scenario.requests)
        for name, spot in scenario.vertiports.items():
            what = f"{scenario.where('vertiports', name)}: vertiport '{name}'"
            self.vertiports[name] = self.place(spot, what, name) if spot else None
            self._spellings.setdefault(match_key(name), []).append(name)

    def flights(self) -> dict[int, Flight]:
        """Return the valid flights by their row."""
        flights = {}
        first_use: dict[str, str] = {}
        for row, request in enumerate(self._scenario.requests):
            entry, where, extra, unread = request
            what = f"{where}: the flight" if "id" in unread else f"{where}: flight '{entry.id}'"
            if "id" not in unread:
                if entry.id in first_use:
                    self._problems.append(f"{what} repeats the id of {first_use[entry.id]}")
                first_use.setdefault(entry.id, where.rsplit(", ", 1)[-1])
            start = None if "start" in unread else self.end(entry.start, f"{what}: its start")
            goal = None if "goal" in unread else self.end(entry.goal, f"{what}: its goal")
            vias = [
                self._via(own, f"{what}: its via point {n}") for n, own in enumerate(entry.via, 1)
            ]
            times = None
            if self._timeline.is_sound and "depart_s" not in unread:
                with collecting(self._problems):
                    times = self._times_s(entry.depart_s, entry.arrive_by, what)
            options = None
            with collecting(self._problems):
                vehicle = vehicle_name(self._scenario, entry.vehicle, what)
                options = self._mission and flight_figures(self._mission, entry, vehicle, what)
            if options and start and goal and times and all(vias):
                flights[row] = Flight(
                    id=entry.id,
                    start=start,
                    goal=goal,
                    via_m=tuple(via.point_m for via in vias if via),
                    depart_s=times[0],
                    arrive_by_s=times[1],
                    aircraft=entry.aircraft,
                    extra=extra,
                    **options,
                )
        return flights

    def changes(self, closed: set[str], step_s: float) -> tuple[Change, ...]:
        """Return the valid scripted changes, in order of time.

        `closed` has the names of the no-fly zones at the start, and is updated as they change.
        """
        scenario, problems, changes = self._scenario, self._problems, []
        rows = {r.entry.id: row for row, r in enumerate(scenario.requests) if "id" not in r.unread}
        for index, entry in sorted(enumerate(scenario.entries.changes), key=lambda e: e[1].at_s):
            where, step = scenario.where("changes", index), steps_in(entry.at_s, step_s)
            name = entry.flight or entry.cancel or ""
            goal = None if entry.goal is None else self.end(entry.goal, f"{where}: the new goal")
            if entry.close:
                closed.add(entry.close.name)
                with collecting(problems):
                    zones = zones_of(entry.close, self._mission, where) if self._mission else ()
                    changes.append(Change(step=step, kind="close", zones=zones))
            elif entry.open in closed:
                closed.remove(entry.open)
                changes.append(Change(step=step, kind="open", name=entry.open))
            elif entry.open:
                advice = suggest(entry.open, closed)
                problems.append(f"{where}: no zone '{entry.open}' is closed then.{advice}")
            elif name not in rows:
                if rows:  # otherwise the flights could not be read
                    problems.append(f"{where}: there is no flight '{name}'.{suggest(name, rows)}")
            elif entry.cancel:
                changes.append(Change(step=step, kind="cancel", uav=rows[name]))
            elif scenario.requests[rows[name]].entry.return_after_s is not None:
                problems.append(f"{where}: {FIXED_ROUND_TRIP}")
            elif goal:
                changes.append(Change(step=step, kind="goal", uav=rows[name], goal=goal))
        return tuple(changes)

    def _times_s(
        self, depart: float | ClockTime | None, deadline: float | ClockTime | None, what: str
    ) -> tuple[float, float | None]:
        clock, has_start = self._timeline.clock, self._scenario.entries.start_time is not None
        if not (self._uses_clock or isinstance(deadline, ClockTime)):
            assert not isinstance(depart, ClockTime)
            return depart or 0.0, deadline
        if depart is None and (self._uses_clock or not has_start):
            raise InputError(f"{what} has no departure, among clock times. Give it one, as 8:30")
        is_mixed = isinstance(depart, float) or isinstance(deadline, float)
        if not clock or (is_mixed and not has_start):
            raise InputError(f"{what}: use clock times or seconds throughout, not both")
        depart_s = clock.seconds(depart) if isinstance(depart, ClockTime) else depart or 0.0
        if depart_s < 0:
            raise InputError(
                f"{what} leaves before start_time. Start earlier, or give the flight a date"
            )
        if depart_s > limits.DURATION_S:
            raise InputError(f"{what} leaves over a year after the first; check its date")
        if not isinstance(deadline, ClockTime):
            return depart_s, deadline
        try:
            return depart_s, clock.deadline_seconds(deadline, depart_s)
        except ValueError as error:
            raise InputError(f"{what} {error}") from error

    def end(self, end: End, what: str, name: str = "") -> Place | None:
        """Return a start or goal, or None if it is not valid. With a name, it is a vertiport."""
        if not isinstance(end, str):
            return self.place(end, what, name)
        names = [end] if end in self.vertiports else self._spellings.get(match_key(end), [])
        if len(names) == 1:
            return self.vertiports[names[0]]
        if end not in self._advice:
            self._advice[end] = suggest(end, self.vertiports)
        advice = self._advice[end] or " List it under 'vertiports' in the scenario."
        self._problems.append(f"{what} is the unknown vertiport '{end}'.{advice}")
        return None

    def _via(self, spot: Spot, what: str) -> Place | None:
        if (place := self.place(spot, what, "")) and place.column_m:
            self._problems.append(
                f"{what} is not in the open air. Give it a height above airspace.floor_m, and "
                "clear of any roof"
            )
            return None
        return place

    def place(self, spot: Spot, what: str, vertiport: str) -> Place | None:
        """Return a spot as a place, or None if it is not valid."""
        try:
            self._degrees.check([spot], what)
            return locate_spot(self._mission, spot, vertiport) if self._mission else None
        except PlaceError as error:
            self._problems.append(f"{what} {error}")
        except InputError as error:
            self._problems.extend(error.problems)
        return None
