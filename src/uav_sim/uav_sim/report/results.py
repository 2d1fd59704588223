"""A run's results: result.json, flights.csv and the terminal's summary."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from uav_core import __version__
from uav_core.mission.places import as_metres
from uav_core.mission.routes import Code
from uav_core.scenario.clock import clock_text
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER, Fault
from uav_sim.analysis.flight_times import flight_steps
from uav_sim.analysis.playback import Playback
from uav_sim.analysis.totals import DELAYS, cancelled_on_request
from uav_sim.bridge.faults import CAUSES
from uav_sim.report.energy import EnergyResults
from uav_sim.report.history import ESTIMATE_RANGE_M, History
from uav_sim.report.pages import PAGE_FILE

_UNFINISHED = "unfinished"
_MOST_FAILURES_LISTED = 10
_MOST_CLEARINGS_LISTED = 3


def _rounded(value: float | None, digits: int = 2) -> float | None:
    return None if value is None or not math.isfinite(value) else round(float(value), digits)


class Results:
    """The outcome of each flight and of the whole episode, once its playback has ended."""

    def __init__(self, playback: Playback, history: History) -> None:
        self._playback, self._spec = playback, playback.fleet.mission.spec
        self._history = history
        self.notes: list[str] = []  # on the run's files, for the terminal
        self._is_called_off = cancelled_on_request(playback.fleet)
        self._steps = flight_steps(playback.fleet)
        self._diversions = {c.uav: c for c in playback.fleet.changes if c.kind == "alternate"}
        self._energy = EnergyResults(playback.fleet)
        self.flights = [self._flight(row) for row in range(len(playback.episode.flights))]
        self.outcomes = Counter(flight["outcome"] for flight in self.flights)
        settled = self.outcomes["arrived"] + int(self._is_called_off.sum())
        self.is_success = settled == len(self.flights)

    def _seconds(self, steps: int) -> float | None:
        return None if steps == NEVER else round(int(steps) * self._spec.settings.world.step_s, 6)

    def _flight(self, row: int) -> dict[str, Any]:
        playback = self._playback
        flight, uav = playback.episode.flights[row], playback.fleet.uavs[row]
        total, route = playback.totals.per_flight[row], self._first_route(row)
        due, departed, ended, hovered = (steps[row] for steps in self._steps)
        departed_s, ended_s = self._seconds(departed), self._seconds(ended)
        outcome = _UNFINISHED if ended_s is None else Phase(uav["phase"]).name.lower()
        flight_s = None if departed_s is None else self._seconds(total["steps"] - hovered)
        known_s = playback.fleet.time_s if ended_s is None else ended_s
        has_failed = outcome not in ("arrived", _UNFINISHED)
        deadline_s, estimate_m = flight.arrive_by_s, self._history.estimate_distances_m[row]
        times_s = {
            "scheduled": self._seconds(due) if flight.returns_from else flight.depart_s,
            "departed": departed_s,
            "ended": ended_s,
            "arrive_by": deadline_s,
        }
        clock = self._spec.clock_start
        delay_steps = NEVER if departed_s is None else max(departed - due, 0)
        is_late = deadline_s is not None and (has_failed or known_s > deadline_s)
        is_near_estimate, planned_m = estimate_m < ESTIMATE_RANGE_M, None
        if route and route.code == Code.OK:
            planned_m = route.length_m + flight.start.column_m + flight.goal.column_m
        return {
            "id": flight.id,
            "outcome": outcome,
            "from": flight.start.vertiport,
            "to": flight.goal.vertiport,
            "aircraft": self._energy.aircraft_name(row),
            **{n: None if t is None else clock_text(clock, t) for n, t in times_s.items() if clock},
            **{f"{name}_s": time_s for name, time_s in times_s.items()},
            "flight_s": flight_s,
            "delay_s": self._seconds(delay_steps),
            "late": is_late and not self._is_called_off[row],
            "overlong": (flight_s or 0.0) > (flight.max_flight_s or math.inf),
            "distance_m": _rounded(total["distance_m"], 1),
            "planned_m": _rounded(planned_m, 1),
            **{
                f"delay_{cause.name.lower()}_s": self._seconds(total["held_steps"][cause])
                for cause in DELAYS
            },
            "shielded_s": self._seconds(total["shielded_steps"]),
            "level_m": _rounded(flight.level_m),
            "new_routes": int(uav["route_revision"]),
            "nearest_estimated_m": _rounded(estimate_m, 1) if is_near_estimate else None,
            "cancelled_on_request": bool(self._is_called_off[row]),
            "unmapped_m": _rounded(self._history.unmapped_m[row], 1),
            "in_closed_zone_s": self._seconds(self._history.closed_zone_steps[row]),
            "diverted_because": self._diversions[row].name if row in self._diversions else "",
            **self._alternate(row),
            "priority": flight.priority,
            "returns_from": flight.returns_from,
            **self._energy.columns(row),
        }

    def _alternate(self, row: int) -> dict[str, float | None]:
        """Return where a flight that diverted came down, in metres and in degrees."""
        fleet, names = self._playback.fleet, ("x_m", "y_m", "z_m", "lon", "lat")
        point_m, digits = fleet.uavs["goal_m"][row], (2, 2, 2, 7, 7)
        values = np.full(len(names), np.nan)
        if fleet.uavs["phase"][row] == Phase.DIVERTED:
            values = np.append(point_m, fleet.mission.city.frame.to_globe(point_m[None, :2]))
        return {
            f"alternate_{n}": _rounded(v, d) for n, v, d in zip(names, values, digits, strict=True)
        }

    def _diversion(self, row: int) -> str:
        """Return a sentence on why and where to a flight diverted, with a full stop before it."""
        if not ((change := self._diversions.get(row)) and change.goal):
            return ""
        flights, goal = self._playback.episode.flights, change.goal
        ends = (end for flight in flights for end in (flight.start, flight.goal))
        pad = next((end.vertiport for end in ends if end.point_m == goal.point_m), "")
        where = f"'{pad}'" if pad else as_metres(goal.point_m)
        if self.flights[row]["outcome"] != "diverted":
            return f". It was making for {where}, because {change.name}"
        deed = "landed at" if goal.column_m else "went back to"
        return f". It {deed} {where}, because {change.name}"

    def _first_route(self, row: int) -> Any:
        """Return a flight's first route, if any. One that was added has no revision 0."""
        routes, number = self._playback.fleet.routes.routes, self._playback.episode.number
        return routes.get((number, row, 0)) or routes.get((number, row, 1))

    def table(self) -> list[dict[str, Any]]:
        """Return the rows of flights.csv: ours, then the user's own columns."""
        flights = self._playback.episode.flights
        headings: dict[str, str] = {}
        for title in flights[0].extra:
            heading = title
            while heading.casefold() in self.flights[0] or heading in headings.values():
                heading = f"timetable_{heading}"
            headings[title] = heading
        return [
            row | {heading: flight.extra.get(title, "") for title, heading in headings.items()}
            for row, flight in zip(self.flights, flights, strict=True)
        ]

    def document(self) -> dict[str, Any]:
        """Return the content of result.json."""
        spec, totals, city = self._spec, self._playback.totals, self._playback.fleet.mission.city
        return {
            "version": __version__,
            "engine": spec.engine,
            "controller": spec.controller,
            "shield": spec.shield,
            "seed": self._playback.episode.seed,
            "cut_short": not self._playback.is_whole,
            "all_success": self.is_success,
            "uav_collisions": int(totals.per_flight["collisions"].sum()),
            "building_collisions": self.outcomes["building_collision"],
            "intruder_collisions": self.outcomes["intruder_collision"],
            "airspace_violations": self.outcomes["left_airspace"] + self.outcomes["entered_no_fly"],
            "diverted": self.outcomes["diverted"],
            "grounded": self.outcomes["grounded"],
            "out_of_energy": self.outcomes["out_of_energy"],
            "energy_wh": self._energy.total_wh,
            "in_closed_zone_s": self._seconds(self._history.closed_zone_steps.sum()),
            "min_separation_m": _rounded(totals.least_separations_m[0], 4),
            "min_intruder_m": _rounded(totals.least_to_intruders_m[0], 4),
            "unmapped_m": _rounded(self._history.unmapped_m.sum(), 1),
            "origin_amsl_m": _rounded(city.origin_amsl_m, 4),
            "clearings": list(city.clearings),
            "zone_notes": list(spec.zone_notes),
            "flights": self.flights,
        }

    def headline(self) -> list[str]:
        """Return a few sentences on arrivals, collisions and separation."""
        result, count = self.document(), len(self.flights)
        kilometres = sum(flight["distance_m"] for flight in self.flights) / 1000
        lines = [
            f"{self.outcomes['arrived']} of {count} flights arrived, with {kilometres:.1f} km "
            f"flown in {max(self._playback.fleet.time_s, 0):.0f} s.",
            f"Collisions: {result['uav_collisions']} between UAVs, {result['building_collisions']} "
            f"with buildings. Airspace violations: {result['airspace_violations']}.",
        ]
        if (least_m := result["min_separation_m"]) is not None:
            hard_m = self._spec.settings.separation.hard_m
            lines.append(f"Least separation: {least_m:.2f} m (the hard limit is {hard_m:g} m).")
        if (least_m := result["min_intruder_m"]) is not None:
            lines.append(
                f"Nearest intruder: {least_m:.2f} m. UAVs hit: {result['intruder_collisions']}."
            )
        lines += [
            f"{name.replace('_', ' ').capitalize()}: {result[name]}."
            for name in ("diverted", "grounded", "out_of_energy")
            if result[name]
        ]
        if result["energy_wh"]:
            lines.append(f"Energy: {result['energy_wh']:,.1f} Wh.")
        if inside_s := result["in_closed_zone_s"]:
            caught = np.count_nonzero(self._history.closed_zone_steps)
            lines.append(
                f"Flown inside closed zones: {inside_s:.1f} s, by {caught} of the flights."
            )
        if called_off := self._is_called_off.sum():
            lines.append(f"Cancelled on request: {called_off}.")
        if unmapped_m := result["unmapped_m"]:
            lines.append(
                f"Flown over unmapped ground: {unmapped_m:,.0f} m, as airspace.margin_m allows. "
                "Buildings may stand there that the map does not hold."
            )
        late, overlong = (sum(f[flag] for f in self.flights) for flag in ("late", "overlong"))
        if late or overlong:
            lines.append(f"Late flights: {late}. Overlong flights: {overlong}.")
        lines += self._spec.zone_notes
        return (["The run was cut short."] if result["cut_short"] else []) + lines

    def assumptions(self) -> list[str]:
        """Return sentences on what the run took the ground to be, and what it took to be clear."""
        city = self._playback.fleet.mission.city
        lines = ["The ground is taken to be flat, since the city has no terrain."]
        if city.terrain:
            lines = [
                f"The ground has terrain; z = 0 is {city.origin_amsl_m:,.0f} m above sea level."
            ]
            lines += [f"Terrain: {city.terrain.credit}"] if city.terrain.credit else []
        if city.clearings:
            listed = list(city.clearings[:_MOST_CLEARINGS_LISTED])
            if more := len(city.clearings) - len(listed):
                listed.append(f"and {more} more in result.json")
            lines.append(
                "Your starts and goals are taken to be clear of what the map has there: "
                f"{'; '.join(listed)}."
            )
        return lines

    def summary(self, folder: Path) -> str:
        """Return the terminal's text: headline, failed flights, assumptions and report's path."""
        faults = self._playback.fleet.uavs["fault"]
        failures = [
            f"  {flight['id']!r}: {flight['outcome'].replace('_', ' ')} at {flight['ended_s']:g} s"
            + (f". {self._first_route(row).message}" if flight["outcome"] == "no_path" else "")
            + (f". {CAUSES[Fault(faults[row])]}" if faults[row] else "")
            + (f", because {why}" if (why := flight["grounded_because"]) else "")
            + self._diversion(row)
            for row, flight in enumerate(self.flights)
            if flight["outcome"] not in ("arrived", _UNFINISHED) and not self._is_called_off[row]
        ]
        if (more := len(failures) - _MOST_FAILURES_LISTED) > 0:
            failures[_MOST_FAILURES_LISTED:] = [f"  and {more} more; see flights.csv"]
        report = f"Report: {folder / PAGE_FILE}"
        return "\n".join([*self.headline(), *failures, *self.assumptions(), *self.notes, report])
