"""A planner node of your own, in plain rclpy. It sends every flight straight to its goal.

ros2 launch uav_sim fleet.launch.py scenario:=open_air.yaml without:=planner
python examples/straight_planner.py
"""

import json
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from uav_msgs.msg import Mission, Route, Routes

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def column_top_m(place: dict[str, Any]) -> list[float]:
    """Return where a route meets a start or goal: above its take-off or landing column."""
    x, y, z = place["point_m"]
    return [x, y, z + place["column_m"]]


def straight_routes(mission: Mission) -> Routes:
    """Answer the mission with the first route of each flight."""
    (episode,) = json.loads(mission.json)["episodes"]
    routes = Routes(episode=episode["number"])
    for uav, flight in enumerate(episode["flights"]):
        points_m = column_top_m(flight["start"]) + column_top_m(flight["goal"])
        routes.routes.append(Route(uav=uav, message="Straight on.", points_m=points_m))
    return routes


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("straight_planner")
    publisher = node.create_publisher(Routes, "/fleet/routes", LATCHED)
    node.create_subscription(
        Mission, "/mission", lambda mission: publisher.publish(straight_routes(mission)), LATCHED
    )
    rclpy.spin(node)
