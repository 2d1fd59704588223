"""From flights as users write them to flights in metres and seconds."""

import unicodedata

import numpy as np

from uav_core import limits
from uav_core.errors import InputError, suggest
from uav_core.mission import Flight, Mission, Place
from uav_core.places import PlaceError, as_metres, is_over_airspace, locate, surface_height_m
from uav_core.scenario.clock import Clock, ClockTime
from uav_core.scenario.schema import Geo
from uav_core.scenario.shapes import spot_m
from uav_core.scenario.timetable import Request
from uav_core.vectors import Vec


class FlightResolver:
    """Collects every problem in `problems`, so that the user sees them all at once."""

    def __init__(self, mission: Mission, problems: list[str]) -> None:
        self._mission, self.problems = mission, problems
        self._vertiports: dict[str, Place | None] = {}
        self._spellings: dict[str, list[str]] = {}
        self.clock: Clock | None = None

    def add_vertiport(self, name: str, spot: list[float] | Geo, where: str) -> None:
        self._vertiports[name] = self._place(spot, f"{where}: vertiport '{name}'", name)
        self._spellings.setdefault(_folded(name), []).append(name)

    def resolve(self, requests: list[Request], source: object) -> tuple[Flight, ...]:
        self._set_clock(requests, source)
        flights = []
        first_use: dict[str, str] = {}
        for entry, where, extra in requests:
            what = f"{where}: flight '{entry.id}'"
            if entry.id in first_use:
                self.problems.append(f"{what} repeats the id of {first_use[entry.id]}")
            first_use.setdefault(entry.id, where.rsplit(", ", 1)[-1])
            start = self.end(entry.start, f"{what}: its start")
            goal = self.end(entry.goal, f"{what}: its goal")
            times = self._times_s(entry.depart_s, entry.arrive_by, what)
            if start and goal and times:
                speed_mps = entry.max_speed_mps or self._mission.settings.vehicle.max_speed_mps
                flights.append(
                    Flight(
                        id=entry.id,
                        start=start,
                        goal=goal,
                        max_speed_mps=speed_mps,
                        depart_s=times[0],
                        arrive_by_s=times[1],
                        max_flight_s=entry.max_flight_s,
                        aircraft=entry.aircraft,
                        extra=extra,
                    )
                )
        return tuple(flights)

    def _set_clock(self, requests: list[Request], source: object) -> None:
        entries = [request.entry for request in requests]
        departures = [e.depart_s for e in entries if isinstance(e.depart_s, ClockTime)]
        deadlines = [e.arrive_by for e in entries if isinstance(e.arrive_by, ClockTime)]
        try:
            self.clock = Clock(departures, deadlines) if departures else None
        except ValueError as error:
            raise InputError(*self.problems, f"{source}: {error}") from error

    def _times_s(
        self, depart: float | ClockTime | None, deadline: float | ClockTime | None, what: str
    ) -> tuple[float, float | None] | None:
        clock = self.clock
        if any(isinstance(time, float if clock else ClockTime) for time in (depart, deadline)):
            self.problems.append(f"{what}: use clock times or seconds throughout, not both")
            return None
        depart_s = depart if isinstance(depart, float) else 0.0
        deadline_s = deadline if isinstance(deadline, float) else None
        if clock and isinstance(depart, ClockTime):
            depart_s = clock.seconds(depart)
        if clock and isinstance(deadline, ClockTime):
            deadline_s = clock.deadline_seconds(deadline, depart_s)
        if depart_s > limits.DURATION_S:
            self.problems.append(f"{what} leaves over a year after the first; check its date")
        return depart_s, deadline_s

    def end(self, end: list[float] | Geo | str, what: str) -> Place | None:
        if not isinstance(end, str):
            return self._place(end, what, "")
        names = [end] if end in self._vertiports else self._spellings.get(_folded(end), [])
        if len(names) == 1:
            return self._vertiports[names[0]]
        advice = suggest(end, self._vertiports) or " List it under 'vertiports' in the scenario."
        self.problems.append(f"{what} is the unknown vertiport '{end}'.{advice}")
        return None

    def _place(self, spot: list[float] | Geo, what: str, vertiport: str) -> Place | None:
        mission, frame = self._mission, self._mission.city.frame
        x, y = spot_m(spot, frame)
        z = spot.alt_m if isinstance(spot, Geo) else next(iter(spot[2:]), None)
        if not is_over_airspace(mission, x, y) and isinstance(spot, Geo):
            if is_over_airspace(mission, *frame.to_map(np.array([[spot.lat, spot.lon]]))[0]):
                self.problems.append(f"{what} has its latitude and longitude swapped")
                return None
            x, y = np.nan_to_num((x, y)).tolist()
        elif z is None and vertiport:
            z = surface_height_m(mission, x, y)
        show = self._as_degrees if isinstance(spot, Geo) else as_metres
        try:
            return locate(mission, (x, y, z or 0.0), vertiport, show)
        except PlaceError as error:
            self.problems.append(f"{what} {error}")
            return None

    def _as_degrees(self, point_m: Vec) -> str:
        lon, lat = self._mission.city.frame.to_globe(np.array([point_m[:2]]))[0]
        return f"{{lat: {lat:.6f}, lon: {lon:.6f}, alt_m: {point_m[2]:g}}}"


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
