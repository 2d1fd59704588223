"""The monitor node: conflicts at every step, and markers for whoever watches."""

import importlib.util

from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.codec import encode_conflicts
from uav_core.messages.headers import StateHeader
from uav_core.messages.topics import Topic
from uav_core.ros.fleet_node import FleetNode
from uav_sim.views.markers import Viewer
from uav_sim.world.monitor import find_conflicts

_VIEWS = (topics.CITY_MARKERS, topics.ROUTE_MARKERS, topics.FLEET_MARKERS, topics.TRANSFORMS)
_REFRESH_S = 0.25  # how soon a viewer is noticed; asking at each step would slow the flight


class MonitorNode(FleetNode):
    """Publishes /conflicts for each /fleet/state, and markers and /tf for whoever watches."""

    shown_sections = ("separation",)
    needs_routes = True
    role, can_lag = "monitor", True

    def on_mission(self) -> None:
        """Offer /conflicts and the viewers' topics, and start looking for subscribers."""
        self._conflicts = self.advertise(topics.CONFLICTS)
        known = (t for t in _VIEWS if importlib.util.find_spec(t.type.partition("/")[0]))
        self._views = {topic: self.advertise(topic) for topic in known}
        self._has_viewer = False
        self.every(_REFRESH_S, self._look_for_viewers)

    def on_episode(self, fleet: Fleet) -> None:
        """Set up the markers of a new episode."""
        self._viewer, self._found = Viewer(fleet), find_conflicts(fleet)
        self._has_viewer = any(map(self._is_watched, self._views))

    def on_state(self, fleet: Fleet, state: StateHeader) -> None:
        """Publish the step's conflicts, and the markers if anybody subscribes to them."""
        self._found = find_conflicts(fleet)
        self._conflicts.publish(encode_conflicts(fleet, self._found))
        if self._has_viewer:
            self._show()

    def _look_for_viewers(self) -> None:
        self._has_viewer = any(map(self._is_watched, self._views))
        self._show()

    def _is_watched(self, topic: Topic) -> bool:
        return topic in self._views and self._views[topic].get_subscription_count() > 0

    def _show(self) -> None:
        if self.fleet:
            for topic, data in self._viewer.messages(self._found, self._is_watched):
                self._views[topic].publish(data)
