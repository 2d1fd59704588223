"""Each airborne UAV's odometry, for whoever subscribes."""

import math
import time
from typing import Any

import numpy as np

from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.standard import encode_odometry
from uav_core.ros.node import SuiteNode
from uav_sim.views.attitude import Attitudes

_LOOK_S = 0.02  # how soon a subscriber is noticed; asking at each step would slow a flat-out flight


class Odometry:
    """The world node's publishers of /<id>/odom, one for each UAV in the air."""

    def __init__(self, node: SuiteNode) -> None:
        self._node = node
        self._publishers: dict[int, Any] = {}
        self._watched: list[int] = []
        self._looked_s = -math.inf
        self._attitudes: Attitudes | None = None

    def publish(self, fleet: Fleet, ros_names: list[str]) -> None:
        """Publish this step's odometry of each UAV whose topic has a subscriber."""
        rows, publishers = fleet.present_rows().tolist(), self._publishers
        if publishers.keys() != set(rows) or time.monotonic() - self._looked_s > _LOOK_S:
            for row in publishers.keys() - rows:
                self._node.destroy_publisher(publishers.pop(row))
            for row in set(rows) - publishers.keys():
                publishers[row] = self._node.advertise(topics.ODOMETRY.of(ros_names[row]))
            self._watched = [row for row in rows if publishers[row].get_subscription_count()]
            self._looked_s = time.monotonic()
        if not self._watched:
            return
        if not self._attitudes or self._attitudes.fleet is not fleet:
            self._attitudes = Attitudes(fleet)
        attitudes = self._attitudes.of(np.array(self._watched))
        for row, attitude in zip(self._watched, attitudes, strict=True):
            odometry = encode_odometry(fleet.uavs[row], attitude, ros_names[row], fleet.time_s)
            publishers[row].publish(odometry)
