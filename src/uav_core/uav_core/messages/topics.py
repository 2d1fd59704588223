"""Every topic's name, type and history, in one place."""

from typing import NamedTuple

# The world never runs further ahead of the recorder than this. Publishers keep twice as much,
# so a subscriber that is found late still receives every step.
MAX_UNRECORDED_STEPS = 64
REPORT_EVERY_STEPS = MAX_UNRECORDED_STEPS // 4

# With more flights than this there are no /<id>/path topics; /fleet/routes holds the same routes.
MOST_PATH_TOPICS = 500

PLAN_SERVICE = "/plan"
PAUSE_SERVICE = "/pause"
STEP_SERVICE = "/step"
ADD_SERVICE = "/add_flight"
CANCEL_SERVICE = "/cancel_flight"
CLOSE_SERVICE = "/close_zone"
OPEN_SERVICE = "/open_zone"

HEARTBEAT_S = 0.5


class Topic(NamedTuple):
    """A ROS topic's name, type and QoS. A latched one has transient-local durability."""

    name: str
    type: str
    depth: int = 1
    is_latched: bool = True
    is_reliable: bool = True

    def of(self, ros_name: str) -> "Topic":
        """Return this topic in one UAV's namespace, as in /<id>/path."""
        return self._replace(name=f"/{ros_name}/{self.name}")


_HISTORY = 2 * MAX_UNRECORDED_STEPS

MISSION = Topic("/mission", "uav_msgs/msg/Mission")
ROUTES = Topic("/fleet/routes", "uav_msgs/msg/Routes")
STATE = Topic("/fleet/state", "uav_msgs/msg/FleetState", _HISTORY)
COMMAND = Topic("/fleet/command", "uav_msgs/msg/FleetCommand", _HISTORY)
# The commands that the world flew. It repeats them for the recorder, since a policy can die
# before all have heard it, and can send another for a step at which the world had to brake.
EXECUTED = Topic("/fleet/executed", COMMAND.type, _HISTORY)
CONFLICTS = Topic("/conflicts", "uav_msgs/msg/Conflicts", _HISTORY)
RECORDED = Topic("/fleet/recorded", "uav_msgs/msg/Recorded")
CHANGES = Topic("/fleet/changes", "uav_msgs/msg/Changes")
ALIVE = Topic("/fleet/alive", "uav_msgs/msg/Alive", 100, is_latched=False)
MEASURED = Topic("/fleet/measured", "uav_msgs/msg/Measured")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", is_latched=False)
ORIGIN = Topic("/origin", "sensor_msgs/msg/NavSatFix")
ORIGIN_AMSL = Topic("/origin/amsl_m", "std_msgs/msg/Float64")

_MARKERS = "visualization_msgs/msg/MarkerArray"
CITY_MARKERS = Topic("/markers/city", _MARKERS)
ROUTE_MARKERS = Topic("/markers/routes", _MARKERS)
FLEET_MARKERS = Topic("/markers/fleet", _MARKERS, is_latched=False)
TRANSFORMS = Topic("/tf", "tf2_msgs/msg/TFMessage", 100, is_latched=False)

PATH = Topic("path", "nav_msgs/msg/Path")
REFERENCE = Topic("reference", "uav_msgs/msg/Reference")
ODOMETRY = Topic("odom", "nav_msgs/msg/Odometry", 10, is_latched=False)
GOAL = Topic("goal_pose", "geometry_msgs/msg/PoseStamped", 10, is_latched=False)

# An outside vehicle's, as MAVROS names them. Its sensor-data QoS is best effort.
VEHICLE_ODOMETRY = Topic("mavros/local_position/odom", "nav_msgs/msg/Odometry", 5, False, False)
SETPOINT = Topic(
    "mavros/setpoint_velocity/cmd_vel", "geometry_msgs/msg/TwistStamped", 5, False, False
)
