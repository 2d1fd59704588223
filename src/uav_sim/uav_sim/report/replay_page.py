"""The page of one episode, around its 3D replay."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from uav_core.bag.reader import Step
from uav_sim.analysis.playback import Playback
from uav_sim.report.events import Events
from uav_sim.report.history import History
from uav_sim.report.pages import write_page
from uav_sim.report.player import player
from uav_sim.report.results import Results


class ReplayPage:
    def __init__(
        self, playback: Playback, listeners: Sequence[Callable[[Step], None]] = ()
    ) -> None:
        """Go through the episode. The listeners hear each step too."""
        self._playback, self._history, self._events = playback, History(playback.fleet), Events()
        for step in playback:
            self._history.add(playback.fleet.present_rows())
            for listen in (self._events.add, *listeners):
                listen(step)
        self.tracks = self._history.tracks()
        self.results = Results(playback, self._history)

    def write(self, path: Path, template: str, title: str, **values: Any) -> None:
        fleet = self._playback.fleet
        write_page(
            path,
            template,
            title=title,
            spec=fleet.mission.spec,
            seed=self._playback.episode.seed,
            credit=fleet.mission.city.credit,
            results=self.results,
            player=player(fleet, self._history, self.tracks, self._events.finish()),
            event_counts=self._events.counts,
            **values,
        )
