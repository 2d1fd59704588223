"""From flights as users write them to flights in metres and seconds."""

from uav_core.mission.flights import Flight, Place
from uav_core.mission.model import Mission
from uav_core.mission.places import PlaceError
from uav_core.scenario.clock import Clock, ClockTime
from uav_core.scenario.degrees import DegreeCheck
from uav_core.scenario.entries import Request
from uav_core.scenario.schema import Geo
from uav_core.scenario.sheets import folded
from uav_core.scenario.spots import locate_spot
from uav_core.settings.flight import FlightOptions
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting, suggest


class FlightResolver:
    """Collects every problem in `problems`, so that the user sees them all at once."""

    def __init__(self, mission: Mission | None, degrees: DegreeCheck, problems: list[str]) -> None:
        """With no mission, as when the city cannot be read, all but the places is checked."""
        self.mission, self._degrees, self.problems = mission, degrees, problems
        self._vertiports: dict[str, Place | None] = {}
        self._spellings: dict[str, list[str]] = {}
        self._advice: dict[str, str] = {}  # by unknown vertiport; finding it is slow
        self.clock: Clock | None = None

    def add_vertiport(self, name: str, spot: list[float] | Geo | None, where: str) -> None:
        """The spot is None if it could not be read."""
        self._vertiports[name] = (
            self._place(spot, f"{where}: vertiport '{name}'", name) if spot else None
        )
        self._spellings.setdefault(folded(name), []).append(name)

    def resolve(self, requests: list[Request], source: object) -> dict[int, Flight]:
        """Return the sound flights, by their row."""
        has_times = self._set_clock(requests, source)
        flights = {}
        first_use: dict[str, str] = {}
        for row, request in enumerate(requests):
            entry, where, extra, unread = request
            what = f"{where}: the flight" if "id" in unread else f"{where}: flight '{entry.id}'"
            if "id" not in unread:
                if entry.id in first_use:
                    self.problems.append(f"{what} repeats the id of {first_use[entry.id]}")
                first_use.setdefault(entry.id, where.rsplit(", ", 1)[-1])
            start = None if "start" in unread else self.end(entry.start, f"{what}: its start")
            goal = None if "goal" in unread else self.end(entry.goal, f"{what}: its goal")
            times = None
            if has_times and "depart_s" not in unread:
                with collecting(self.problems):
                    times = self._times_s(entry.depart_s, entry.arrive_by, what)
            if self.mission and start and goal and times:
                options = {name: getattr(entry, name) for name in FlightOptions.model_fields}
                if not entry.max_speed_mps:
                    options["max_speed_mps"] = self.mission.settings.vehicle.max_speed_mps
                flights[row] = Flight(
                    id=entry.id,
                    start=start,
                    goal=goal,
                    depart_s=times[0],
                    arrive_by_s=times[1],
                    aircraft=entry.aircraft,
                    extra=extra,
                    **options,
                )
        return flights

    def _set_clock(self, requests: list[Request], source: object) -> bool:
        """Return False if the clock times do not make one timetable."""
        entries = [request.entry for request in requests]
        departures = [e.depart_s for e in entries if isinstance(e.depart_s, ClockTime)]
        deadlines = [e.arrive_by for e in entries if isinstance(e.arrive_by, ClockTime)]
        try:
            self.clock = Clock(departures, deadlines) if departures else None
        except ValueError as error:
            self.problems.append(f"{source}: {error}")
            return False
        return True

    def _times_s(
        self, depart: float | ClockTime | None, deadline: float | ClockTime | None, what: str
    ) -> tuple[float, float | None]:
        clock = self.clock
        if not (clock or isinstance(depart, ClockTime) or isinstance(deadline, ClockTime)):
            return depart or 0.0, deadline
        if depart is None:
            raise InputError(f"{what} has no departure, among clock times. Give it one, as 8:30")
        if not clock or not isinstance(depart, ClockTime) or isinstance(deadline, float):
            raise InputError(f"{what}: use clock times or seconds throughout, not both")
        if (depart_s := clock.seconds(depart)) > limits.DURATION_S:
            raise InputError(f"{what} leaves over a year after the first; check its date")
        try:
            return depart_s, clock.deadline_seconds(deadline, depart_s) if deadline else None
        except ValueError as error:
            raise InputError(f"{what} {error}") from error

    def end(self, end: list[float] | Geo | str, what: str) -> Place | None:
        if not isinstance(end, str):
            return self._place(end, what, "")
        names = [end] if end in self._vertiports else self._spellings.get(folded(end), [])
        if len(names) == 1:
            return self._vertiports[names[0]]
        if end not in self._advice:
            self._advice[end] = suggest(end, self._vertiports)
        advice = self._advice[end] or " List it under 'vertiports' in the scenario."
        self.problems.append(f"{what} is the unknown vertiport '{end}'.{advice}")
        return None

    def _place(self, spot: list[float] | Geo, what: str, vertiport: str) -> Place | None:
        try:
            self._degrees.check([spot], what)
            return locate_spot(self.mission, spot, vertiport) if self.mission else None
        except PlaceError as error:
            self.problems.append(f"{what} {error}")
        except InputError as error:
            self.problems.extend(error.problems)
        return None
