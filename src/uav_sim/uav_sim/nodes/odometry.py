"""Each airborne UAV's odometry, for whoever subscribes."""

from typing import Any

from uav_core import topics
from uav_core.fleet import Fleet
from uav_core.node import SuiteNode
from uav_core.views import encode_odometry


class Odometry:
    def __init__(self, node: SuiteNode) -> None:
        self._node = node
        self._publishers: dict[int, Any] = {}

    def publish(self, fleet: Fleet, ros_names: list[str]) -> None:
        rows, publishers = fleet.present_rows().tolist(), self._publishers
        for row in publishers.keys() - rows:
            self._node.destroy_publisher(publishers.pop(row))
        for row in rows:
            if row not in publishers:
                publishers[row] = self._node.advertise(topics.ODOMETRY.of(ros_names[row]))
            if publishers[row].get_subscription_count():
                publishers[row].publish(
                    encode_odometry(fleet.uavs[row], ros_names[row], fleet.time_s)
                )
