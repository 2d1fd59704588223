"""A bag of standard topics, which viewers play without the suite's own messages."""

from pathlib import Path

import numpy as np

from uav_core.bag.chunks import TopicWriter
from uav_core.bag.reader import Step
from uav_core.fleet.model import Fleet
from uav_core.messages import cdr, topics
from uav_core.messages.standard import encode_odometry, origin_messages
from uav_core.vehicle.records import CONFLICT
from uav_sim.views.markers import Viewer

VIEWS_FOLDER = "views"


class ViewsWriter(TopicWriter):
    """Writes the origin, and a replayed fleet's clock, markers, transforms and odometry."""

    def __init__(self, path: Path, fleet: Fleet) -> None:
        super().__init__(path)
        self._fleet, self._viewer = fleet, Viewer(fleet)
        self._ros_names = fleet.episodes[0].ros_names()
        for topic, data in origin_messages(fleet.mission.city).items():
            self.write(topic, data, 0.0)

    def add(self, step: Step) -> None:
        """Write the messages of the fleet's present step."""
        fleet, time_s = self._fleet, self._fleet.time_s
        conflicts = step.conflicts.rows if step.conflicts else np.empty(0, CONFLICT)
        self.write(topics.CLOCK, cdr.encode(topics.CLOCK, clock=cdr.stamp(time_s)), time_s)
        for topic, data in self._viewer.messages(conflicts, lambda _: True):
            self.write(topic, data, time_s)
        if len(fleet.uavs) > topics.MOST_PATH_TOPICS:
            return
        rows = fleet.present_rows()
        for row, attitude in zip(rows, self._viewer.attitudes.of(rows), strict=True):
            name = self._ros_names[row]
            odometry = encode_odometry(fleet.uavs[row], attitude, name, time_s)
            self.write(topics.ODOMETRY.of(name), odometry, time_s)
