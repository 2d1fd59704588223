"""The HTML page of one episode, with its player."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from uav_core.bag.reader import Step
from uav_core.fleet.model import Fleet
from uav_sim.analysis.playback import Playback
from uav_sim.report.history import History
from uav_sim.report.operations import warnings_of
from uav_sim.report.pages import packed, write_page
from uav_sim.report.results import Results
from uav_sim.report.timeline import Timeline

MOST_EVENTS = 2000


class ReplayPage:
    """An episode's results, tracks and events, from which its HTML page is written."""

    def __init__(
        self, playback: Playback, listeners: Sequence[Callable[[Step], None]] = ()
    ) -> None:
        """Replay the whole episode, and call each listener at every step."""
        self._fleet, history = playback.fleet, History(playback.fleet)
        self._timeline = Timeline(playback.fleet, history, MOST_EVENTS)
        for step in playback:
            for listen in (self._timeline.add, *listeners):
                listen(step)
        self.tracks = history.tracks()
        self.results = Results(playback, history)

    def write(self, path: Path, template: str, title: str, **values: Any) -> None:
        """Write the page from `replay.html`, or from a template that extends it with `values`."""
        part, counts = self._timeline.part(is_last=True), self._timeline.events.counts
        write_page(
            path,
            template,
            title=title,
            results=self.results,
            warnings=warnings_of(self.results.flights, counts),
            recording=packed(part),
            kept_events=len(part["events"]),
            event_counts=counts,
            **player_values(self._fleet, self._timeline),
            **values,
        )


def player_values(fleet: Fleet, timeline: Timeline) -> dict[str, Any]:
    """Return the values that every page with `player.html` needs."""
    return {
        "spec": fleet.mission.spec,
        "seed": fleet.episodes[0].seed,
        "credit": fleet.mission.city.credit,
        "scene": packed(timeline.scene.document()),
        "layers": timeline.scene.around.layers,
    }
