"""Every topic's name, type and history, in one place."""

from dataclasses import dataclass, replace

# The world never runs further ahead of the recorder than this. Publishers keep twice as much,
# so a subscriber that is found late still receives every step.
MAX_UNRECORDED_STEPS = 64

# With more flights than this there are no /<id>/path topics; /fleet/routes holds the same routes.
MOST_PATH_TOPICS = 500

PLAN_SERVICE = "/plan"
PAUSE_SERVICE = "/pause"


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    depth: int = 1
    is_latched: bool = True

    def of(self, ros_name: str) -> "Topic":
        """Return one UAV's topic of this kind."""
        return replace(self, name=f"/{ros_name}/{self.name}")


_HISTORY = 2 * MAX_UNRECORDED_STEPS

MISSION = Topic("/mission", "uav_msgs/msg/Mission")
ROUTES = Topic("/fleet/routes", "uav_msgs/msg/Routes")
STATE = Topic("/fleet/state", "uav_msgs/msg/FleetState", _HISTORY)
COMMAND = Topic("/fleet/command", "uav_msgs/msg/FleetCommand", _HISTORY)
CONFLICTS = Topic("/conflicts", "uav_msgs/msg/Conflicts", _HISTORY)
RECORDED = Topic("/fleet/recorded", "uav_msgs/msg/Recorded")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", is_latched=False)

_MARKERS = "visualization_msgs/msg/MarkerArray"
CITY_MARKERS = Topic("/markers/city", _MARKERS)
ROUTE_MARKERS = Topic("/markers/routes", _MARKERS)
FLEET_MARKERS = Topic("/markers/fleet", _MARKERS, is_latched=False)
TRANSFORMS = Topic("/tf", "tf2_msgs/msg/TFMessage", 100, is_latched=False)

PATH = Topic("path", "nav_msgs/msg/Path")
REFERENCE = Topic("reference", "uav_msgs/msg/Reference")
ODOMETRY = Topic("odom", "nav_msgs/msg/Odometry", 10, is_latched=False)
