"""The planner node: the fleet's routes, each UAV's path, and the /plan service."""

from typing import Any

from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message
from uav_msgs.srv import Plan

from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.codec import encode_routes
from uav_core.messages.headers import StateHeader
from uav_core.messages.standard import encode_path, whole_path_m
from uav_core.mission.routes import Code, RouteKey
from uav_core.ros.fleet_node import FleetNode
from uav_planner.planner import Planner
from uav_planner.requests import answer_requests, first_routes


class PlannerNode(FleetNode):
    """Plans every route. Publishes /fleet/routes and /<id>/path, and answers /plan."""

    shown_sections = ("planner",)
    needs_routes = True  # once restarted, those that it planned before
    role, can_lag = "planner", True

    def on_mission(self) -> None:
        """Make the planner, and offer /fleet/routes and /plan."""
        self._planner = Planner(self.mission)
        self._routes = self.advertise(topics.ROUTES)
        self._paths: dict[str, Any] = {}
        self.create_service(Plan, topics.PLAN_SERVICE, self._plan)

    def on_episode(self, fleet: Fleet) -> None:
        """Plan and publish the first route of each flight."""
        self._shown: set[RouteKey] = set()
        fleet.routes.add(first_routes(self._planner, fleet.episodes))
        self._publish(fleet)

    def on_state(self, fleet: Fleet, state: StateHeader) -> None:
        """Plan and publish the new routes that UAVs have asked for."""
        if answer_requests(self._planner, fleet):
            self._publish(fleet)

    def on_outdated_routes(self, fleet: Fleet) -> None:
        """Publish all routes again, after another sender's message that lacked some."""
        self._publish(fleet)  # that message may have pushed its own out of somebody's queue

    def _publish(self, fleet: Fleet) -> None:
        # All of the episode's routes each time, so that the one latched message is enough.
        self._routes.publish(encode_routes(fleet.tick[0], fleet.routes.routes))
        if len(self.ros_names) > topics.MOST_PATH_TOPICS:
            return
        for key, route in sorted(fleet.routes.routes.items()):
            if key not in self._shown and route.code == Code.OK and key[1] < len(self.ros_names):
                self._shown.add(key)
                name = self.ros_names[key[1]]
                if name not in self._paths:
                    self._paths[name] = self.advertise(topics.PATH.of(name))
                points_m = whole_path_m(fleet.episodes[0], key, route)
                self._paths[name].publish(encode_path(points_m, fleet.time_s))

    def _plan(self, request: Any, response: Any) -> Any:
        start, goal = request.start, request.goal
        zones = (self.fleet.mission if self.fleet else self.mission).spec.zones
        route = self._planner.with_zones(zones).plan(
            (start.x, start.y, start.z), (goal.x, goal.y, goal.z)
        )
        path = encode_path(route.points_m, self.fleet.time_s if self.fleet else 0.0)
        response.path = deserialize_message(path, Path)
        response.code, response.message = int(route.code), route.message
        return response
