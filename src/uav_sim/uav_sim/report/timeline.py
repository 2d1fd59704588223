"""What happens in an episode, in the parts that `templates/recording.js` joins.

A report has one part, and the live view is sent one about every second.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from uav_core.bag.reader import Step
from uav_core.fleet.model import Fleet
from uav_core.messages.standard import whole_path_m
from uav_core.mission.flights import Change
from uav_core.mission.routes import RouteKey
from uav_core.vehicle.phases import CRASHED, Phase
from uav_core.vehicle.records import NOBODY, ConflictKind
from uav_sim.analysis.totals import cancelled_on_request
from uav_sim.report.events import CHANGE, FAILURE, Event, Events
from uav_sim.report.history import Series
from uav_sim.report.pages import packed
from uav_sim.report.scene import PlayerScene, flat
from uav_sim.report.wording import change_words, name_words, rerouting_words, zone_name

_MOST_EVIDENCE_BYTES = 10_000_000


class Timeline:
    """Collects the steps of a fleet of one episode for the player."""

    def __init__(self, fleet: Fleet, series: Series, most_events: int) -> None:
        self._fleet, self._series, self.events = fleet, series, Events(fleet, most_events)
        self._step_s = fleet.mission.settings.world.step_s
        self._revisions = np.zeros(0, np.uint64)  # a sum of each row's asked and present revision
        self._causes: dict[RouteKey, Change | None] = {}
        self._since_s: dict[RouteKey, float] = {}  # when each later route came into force
        self._departures: list[tuple[int, float]] = []
        self._endings: list[tuple[int, float, str]] = []
        self._sent_routes: set[RouteKey] = set()
        self._sent_flights = self._seen_changes = 0
        self._has_new_zones = True

    @cached_property
    def scene(self) -> PlayerScene:
        """The surroundings of the routes that are known when this is first read."""
        return PlayerScene(self._fleet)

    def add(self, step: Step) -> None:
        """Add the fleet's present step."""
        fleet, listed, now = self._fleet, step.state.rows, step.state.step
        self._series.add(fleet.present_rows())
        changes, self._seen_changes = fleet.changes[self._seen_changes :], len(fleet.changes)
        for change in changes:
            event = self.events.note(change_words(change), change.uav, severity=CHANGE)
            event.zone = zone_name(change) if change.uav == NOBODY else None
            self._has_new_zones |= change.uav == NOBODY and not change.timed
        if more := len(fleet.uavs) - len(self._revisions):
            self._revisions = np.pad(self._revisions, (0, more))
        rows, revisions = listed["uav"], listed["asked_revision"] + listed["route_revision"]
        for row in rows[revisions != self._revisions[rows]].tolist():
            self._note_route(row, changes)
        self._revisions[rows] = revisions
        for row in rows[listed["departed_step"] == now].tolist():
            self._departures.append((row, self._seconds(now)))
        for row in rows[listed["ended_step"] == now].tolist():
            self._note_ending(row, Phase(fleet.uavs["phase"][row]))
        self.events.add(step)

    def _seconds(self, step: int) -> float:
        return round(step * self._step_s, 6)

    def _note_route(self, row: int, changes: list[Change]) -> None:
        """Note which of this step's changes made a flight ask for a route, and when that came."""
        (episode, now), uav = self._fleet.tick, self._fleet.uavs[row]
        causes = [own for who in (row, NOBODY) for own in reversed(changes) if own.uav == who]
        self._causes.setdefault(
            (episode, row, int(uav["asked_revision"])), next(iter(causes), None)
        )
        key = (episode, row, int(uav["route_revision"]))
        if key[2] and key not in self._since_s:
            self._since_s[key] = self._seconds(now)
            if key[2] > 1 or (episode, row, 0) in self._fleet.routes.routes:
                self.events.note(rerouting_words(self._causes.get(key)), row, severity=CHANGE)

    def _note_ending(self, row: int, phase: Phase) -> None:
        self._endings.append((row, self._seconds(self._fleet.tick[1]), name_words(phase)))
        is_told = phase == Phase.ARRIVED or CRASHED[phase]  # a crash has its conflict
        if not (is_told or cancelled_on_request(self._fleet)[row]):
            self.events.note(name_words(phase), row, severity=FAILURE)

    def part(self, is_last: bool) -> dict[str, Any]:
        """Return what is new since the last call. Between two calls, clear the series."""
        fleet, series, episode = self._fleet, self._series, self._fleet.episodes[0]
        routes = {
            key: route
            for key, route in fleet.routes.routes.items()
            if key not in self._sent_routes and (not key[2] or key in self._since_s)
        }
        part = {
            "is_last": is_last,
            # Until the end, the tracks may lack their last sample.
            "end": self._seconds(max(fleet.tick[1] - (0 if is_last else series.stride), 0)),
            "flights": [
                {"id": own.id, "scheduled": own.depart_s, "start": own.start.point_m}
                for own in episode.flights[self._sent_flights :]
            ],
            "departures": self._departures,
            "endings": self._endings,
            "samples": self._samples(),
            "routes": [
                (key[1], self._since_s.get(key, 0.0), flat(whole_path_m(episode, key, route)))
                for key, route in sorted(routes.items())
            ],
            "times": np.round(series.times_s, 6),
            "separations": np.round(series.separations_m, 2),
            "intruder_distances": np.round(series.intruder_distances_m, 2),
            "airborne": series.airborne,
            "events": list(self._gravest(is_last)),
            "zones": self.scene.zones() if self._has_new_zones else None,
        }
        self._sent_routes.update(routes)
        self._sent_flights, self._has_new_zones = len(episode.flights), False
        self._departures, self._endings = [], []
        return part

    def _samples(self) -> list[tuple[int, Any]]:
        """Return each row that flew, with its times, heights above the ground, x, y and z."""
        samples = self._series.samples.thinned()
        rows, firsts = np.unique(samples[:, 0].astype(int), return_index=True)
        tracks = np.column_stack([samples[:, 1].round(6), samples[:, 2:].round(2)])
        parts = np.split(np.ascontiguousarray(tracks), firsts[1:])
        return [(row, own.ravel()) for row, own in zip(rows.tolist(), parts, strict=False)]

    def _gravest(self, is_last: bool) -> Iterator[dict[str, Any]]:
        room = _MOST_EVIDENCE_BYTES
        for event in map(self._event, self.events.take(is_last)):
            if (room := room - len(event["evidence"] or "")) < 0:
                return
            yield event

    def _event(self, event: Event) -> dict[str, Any]:
        is_forecast = event.severity == ConflictKind.PREDICTED
        return {
            "what": event.what,
            "uav": event.uav,
            "other": event.other,
            "zone": event.zone,
            "severity": float(event.severity),
            "time": self._seconds(event.worst_step),
            "lasted": self._seconds(event.last_step - event.first_step),
            "distance": None if is_forecast else round(event.distance_m, 2),
            "place": None if event.uav == NOBODY else flat(np.array(event.place_m)),
            "evidence": packed(event.evidence) if event.evidence else None,
        }
