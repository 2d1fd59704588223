"""Standard ROS messages, for viewers such as RViz and for outside vehicles. No stage reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uav_core.arrays import Floats, Record, Records
from uav_core.city.model import City
from uav_core.messages import cdr, topics
from uav_core.messages.topics import Topic
from uav_core.mission.flights import Episode
from uav_core.mission.routes import Route, RouteKey

# A UAV's rotation from its body frame to the map, as x, y, z and w, and its twist in that frame.
ATTITUDE = np.dtype([("orientation", "f8", 4), ("linear_mps", "f8", 3), ("angular_radps", "f8", 3)])

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_NO_COVARIANCE = np.zeros(36)
_STATUS_FIX = 0  # as in NavSatStatus.msg


def _geometry(name: str, **fields: Any) -> Any:
    return cdr.message(f"geometry_msgs/msg/{name}", **fields)


def xyz(name: str, values: Sequence[float]) -> Any:
    """Return the `geometry_msgs` message of this name, such as Point, for three numbers."""
    return _geometry(name, x=values[0], y=values[1], z=values[2])


def _quaternion(values: Sequence[float]) -> Any:
    return _geometry("Quaternion", x=values[0], y=values[1], z=values[2], w=values[3])


def _body_frame(ros_name: str) -> str:
    return f"{ros_name}/base_link"


def pose(position_m: Sequence[float], orientation: Sequence[float] = _UPRIGHT) -> Any:
    """Return a `geometry_msgs/Pose`. The orientation is a quaternion, with w last."""
    position = xyz("Point", position_m)
    return _geometry("Pose", position=position, orientation=_quaternion(orientation))


def origin_messages(city: City) -> dict[Topic, bytes]:
    """Serialise where the map frame's origin lies on the globe, and with terrain how high."""
    fix = cdr.encode(
        topics.ORIGIN,
        header=cdr.header(0.0),
        status=cdr.message("sensor_msgs/msg/NavSatStatus", status=_STATUS_FIX, service=0),
        latitude=city.frame.lat,
        longitude=city.frame.lon,
        altitude=np.nan,  # it is above the ellipsoid, which is up to 100 m from sea level
        position_covariance=np.zeros(9),
        position_covariance_type=0,
    )
    if city.origin_amsl_m is None:
        return {topics.ORIGIN: fix}
    height = cdr.encode(topics.ORIGIN_AMSL, data=city.origin_amsl_m)
    return {topics.ORIGIN: fix, topics.ORIGIN_AMSL: height}


def encode_path(points_m: Floats, time_s: float) -> bytes:
    """Serialise (n, 3) points in the map frame as a `nav_msgs/Path`."""
    header = cdr.header(time_s)
    poses = [_geometry("PoseStamped", header=header, pose=pose(point)) for point in points_m]
    return cdr.encode(topics.PATH, header=header, poses=poses)


def whole_path_m(episode: Episode, key: RouteKey, route: Route) -> Floats:
    """Return a route's waypoints, with the columns that it begins and ends at."""
    flight, points_m = episode.flights[key[1]], route.points_m
    if not len(points_m):
        return points_m
    goals = [flight.goal, *(c.goal for c in episode.changes if c.uav == key[1] and c.goal)]
    starts = [flight.start, *(c.start for c in episode.changes if c.uav == key[1] and c.start)]
    return route.with_columns(
        next((start for start in starts if start.top_m == tuple(points_m[0])), None),
        next((goal for goal in goals if goal.top_m == tuple(points_m[-1])), None),
    )


def encode_odometry(uav: Record, attitude: Record, ros_name: str, time_s: float) -> bytes:
    """Serialise a UAV and its ATTITUDE as a `nav_msgs/Odometry`, whose twist is the body's."""
    linear, angular = (xyz("Vector3", attitude[name]) for name in ("linear_mps", "angular_radps"))
    placed = pose(uav["position_m"], attitude["orientation"])
    twist = _geometry("Twist", linear=linear, angular=angular)
    return cdr.encode(
        topics.ODOMETRY,
        header=cdr.header(time_s),
        child_frame_id=_body_frame(ros_name),
        pose=_geometry("PoseWithCovariance", pose=placed, covariance=_NO_COVARIANCE),
        twist=_geometry("TwistWithCovariance", twist=twist, covariance=_NO_COVARIANCE),
    )


def encode_setpoint(velocity_mps: Floats, time_s: float) -> bytes:
    """Serialise a (3,) velocity setpoint in the map frame as a `geometry_msgs/TwistStamped`."""
    linear, angular = xyz("Vector3", velocity_mps.tolist()), xyz("Vector3", (0.0, 0.0, 0.0))
    twist = _geometry("Twist", linear=linear, angular=angular)
    return cdr.encode(topics.SETPOINT, header=cdr.header(time_s), twist=twist)


def encode_transforms(
    uavs: Records, attitudes: Records, ros_names: Sequence[str], time_s: float
) -> bytes:
    """Serialise the transform from the map to each UAV's `base_link`, for /tf."""
    transforms = [
        _geometry(
            "TransformStamped",
            header=cdr.header(time_s),
            child_frame_id=_body_frame(ros_names[uav["uav"]]),
            transform=_geometry(
                "Transform",
                translation=xyz("Vector3", uav["position_m"]),
                rotation=_quaternion(attitude["orientation"]),
            ),
        )
        for uav, attitude in zip(uavs, attitudes, strict=True)
    ]
    return cdr.encode(topics.TRANSFORMS, transforms=transforms)
