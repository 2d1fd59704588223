"""Following a bag while it is written, and turning it into the player's page and parts.

The bag is all that this reads, so it cannot touch the flight, whichever engine flies it.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from mcap.reader import NonSeekingReader

from uav_core.bag.reader import Step
from uav_core.bag.writer import BAG_FOLDER
from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.codec import decode_mission, decode_routes, decode_snapshot, merge_changes
from uav_core.mission.flights import Change
from uav_sim.analysis.playback import mirror_step
from uav_sim.live.feed import Feed
from uav_sim.report.history import Series
from uav_sim.report.pages import as_json, page_text
from uav_sim.report.replay_page import player_values
from uav_sim.report.timeline import Timeline

_POLL_S = 0.05
_PART_S = 1.0  # while it catches up, it still sends a part so often
_MOST_EVENTS = 25  # in one part


class _GrowingFile:
    """A file whose reads wait until their bytes have been written."""

    def __init__(self, file: BinaryIO, on_waiting: Callable[[], None]) -> None:
        self._file, self._on_waiting = file, on_waiting

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        while len(data) < size:
            self._on_waiting()
            time.sleep(_POLL_S)
            data += self._file.read(size - len(data))
        return data


class Follower:
    """Fills a feed from the bag of one episode in a run's folder."""

    def __init__(self, folder: Path, feed: Feed) -> None:
        self._path, self._feed = folder / BAG_FOLDER / f"{BAG_FOLDER}.mcap", feed
        self._has_news, self._sent_at = False, time.monotonic()

    def run(self) -> None:
        """Wait for the bag, and follow it until it is closed."""
        while not self._path.exists():
            time.sleep(_POLL_S)
        with self._path.open("rb") as file:
            reader = NonSeekingReader(cast(Any, _GrowingFile(file, self._send_news)))
            records = reader.iter_messages(log_time_order=False)
            messages = ((channel.topic, message.data) for _, channel, message in records)
            mission = decode_mission(next(d for name, d in messages if name == topics.MISSION.name))
            self._fleet = Fleet(mission, mission.spec.episodes[:1])
            self._series = Series(self._fleet)
            self._timeline = Timeline(self._fleet, self._series, _MOST_EVENTS)
            changes: dict[int, list[Change]] = {}
            for step in self._steps(messages, changes):
                mirror_step(self._fleet, step, changes.get(step.state.episode, ()))
                self._timeline.add(step)
                self._has_news = True
                if time.monotonic() > self._sent_at + _PART_S:
                    self._send_news()
        self._send(is_last=True)

    def _steps(
        self, messages: Iterator[tuple[str, bytes]], changes: dict[int, list[Change]]
    ) -> Iterator[Step]:
        """Yield each step once it is whole. A step's command is written last, if it has one."""
        step = None
        for name, data in messages:
            if name == topics.ROUTES.name:
                self._fleet.routes.routes.update(decode_routes(data))
            elif name == topics.CHANGES.name:
                merge_changes(data, changes)
            elif name == topics.STATE.name:
                yield from [step] if step else ()
                step = Step(decode_snapshot(topics.STATE, data), None, None)
            elif step and name == topics.CONFLICTS.name:
                step = step._replace(conflicts=decode_snapshot(topics.CONFLICTS, data))
            elif step and name == topics.COMMAND.name:
                yield step._replace(command=decode_snapshot(topics.COMMAND, data))
                step = None
        yield from [step] if step else ()

    def _send_news(self) -> None:
        if self._has_news:
            self._send(is_last=False)

    def _send(self, is_last: bool) -> None:
        if self._feed.page is None:
            values = player_values(self._fleet, self._timeline)
            self._feed.page = page_text("live.html", run=self._feed.run, **values).encode()
        self._feed.add(as_json(self._timeline.part(is_last)))
        self._series.clear()
        self._has_news, self._sent_at = False, time.monotonic()
