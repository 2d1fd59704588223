"""Markers and transforms for RViz and Foxglove, live or in a bag."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uav_core.arrays import Records
from uav_core.fleet.model import Fleet
from uav_core.messages import cdr, topics
from uav_core.messages.standard import encode_transforms, pose, whole_path_m, xyz
from uav_core.messages.topics import Topic
from uav_core.mission.flights import Zone
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.records import FIRST_INTRUDER, NOBODY, ConflictKind
from uav_sim.views.attitude import Attitudes
from uav_sim.views.colours import CAUTION, DANGER, GROUND, colour
from uav_sim.views.scenery import scenery

_LINE_LIST, _SPHERE_LIST, _TEXT, _TRIANGLE_LIST = 5, 7, 9, 11  # as in Marker.msg
_ADD, _DELETE_ALL = 0, 3
_MOST_NAMED = 50
# Each point of a marker is a message, and the monitor must not fall silent while it makes them.
_MOST_GROUND_CELLS, _MOST_CORNERS = 100, 30_000


class Viewer:
    """Turns a fleet of one episode into marker and transform messages."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._ros_names = fleet, fleet.episodes[0].ros_names()
        self._shown_zones: tuple[Zone, ...] | None = None
        self._shown_routes = 0
        self.attitudes = Attitudes(fleet)

    def messages(
        self, conflicts: Records, is_wanted: Callable[[Topic], bool]
    ) -> Iterator[tuple[Topic, bytes]]:
        """Yield each wanted topic with its CDR bytes; the city and routes only on a change."""
        fleet = self._fleet
        if len(self._ros_names) < len(fleet.uavs):
            self._ros_names = fleet.episodes[0].ros_names()
        if self._shown_zones is not fleet.mission.spec.zones and is_wanted(topics.CITY_MARKERS):
            zones = self._shown_zones = fleet.mission.spec.zones
            yield self._array(topics.CITY_MARKERS, list(self._scenery(zones)))
        if self._shown_routes != len(fleet.routes.routes) and is_wanted(topics.ROUTE_MARKERS):
            self._shown_routes = len(fleet.routes.routes)
            yield self._array(topics.ROUTE_MARKERS, [self._routes()])
        if is_wanted(topics.FLEET_MARKERS):
            markers = [*self._uavs(), *self._lost(), self._conflicts(conflicts)]
            yield self._array(topics.FLEET_MARKERS, markers)
        if is_wanted(topics.TRANSFORMS):
            rows = fleet.present_rows()
            shown = fleet.uavs[rows], self.attitudes.of(rows)
            yield topics.TRANSFORMS, encode_transforms(*shown, self._ros_names, fleet.time_s)

    def _array(self, topic: Topic, markers: list[Any]) -> tuple[Topic, bytes]:
        # RViz warns of a marker with no points, so what has gone is cleared instead.
        shown = [_marker("", 0, action=_DELETE_ALL), *(m for m in markers if m.points or m.text)]
        for marker in shown:
            marker.header = cdr.header(self._fleet.time_s)
        return topic, cdr.encode(topic, markers=shown)

    def _scenery(self, zones: Sequence[Zone]) -> Iterator[Any]:
        _, relief, layers = scenery(self._fleet, zones, _MOST_GROUND_CELLS, _MOST_CORNERS)
        if self._fleet.mission.city.terrain:
            yield _marker("ground", _TRIANGLE_LIST, 1.0, GROUND, 1.0, relief.triangles_m())
        for name, ink, opacity, prisms, triangles_m, lines_m in layers:
            corners_m = np.vstack([prisms.triangles_m(), triangles_m])
            yield _marker(name, _TRIANGLE_LIST, 1.0, ink, opacity, corners_m)
            yield _marker(f"{name} top", _LINE_LIST, 1.0, ink, 1.0, lines_m)

    def _routes(self) -> Any:
        fleet, ends_m, inks = self._fleet, [np.empty((0, 3))], []
        for key, route in fleet.routes.routes.items():
            if key[1] >= len(fleet.uavs):  # its flight is about to be added
                continue
            ends_m.append(whole_path_m(fleet.episodes[0], key, route).repeat(2, axis=0)[1:-1])
            inks += [colour(key[1])] * len(ends_m[-1])
        width_m = fleet.mission.settings.separation.collision_m / 5
        return _marker("routes", _LINE_LIST, width_m, points_m=np.vstack(ends_m), inks=inks)

    def _uavs(self) -> Iterator[Any]:
        fleet, separation = self._fleet, self._fleet.mission.settings.separation
        rows = fleet.present_rows()
        points_m, inks = fleet.uavs["position_m"][rows], [colour(row) for row in rows]
        yield _marker("uavs", _SPHERE_LIST, separation.collision_m, points_m=points_m, inks=inks)
        yield _marker("hard separation", _SPHERE_LIST, separation.hard_m, CAUTION, 0.25, points_m)
        intruders_m = fleet.intruders.airborne["position_m"]
        yield _marker("intruders", _SPHERE_LIST, separation.hard_m, DANGER, 1.0, intruders_m)
        for row, (x, y, z) in zip(rows, points_m, strict=True) if len(rows) <= _MOST_NAMED else ():
            name = _marker("names", _TEXT, separation.hard_m, colour(row))
            name.id, name.text = int(row), fleet.episodes[0].flights[row].id
            name.pose = pose((x, y, z + 1.5 * separation.hard_m))
            yield name

    def _lost(self) -> Iterator[Any]:
        """Draw the stretch within which each outside vehicle without odometry has stopped."""
        fleet, mission = self._fleet, self._fleet.mission
        if mission.settings.bridge.enabled:
            lost = fleet.uavs[fleet.uavs["is_hovering"] & (fleet.uavs["fault"] > 0)]
            ends_m = np.array([planned_claim(uav, mission.onboard.packed_settings) for uav in lost])
            width_m = mission.settings.separation.collision_m
            yield _marker("lost vehicles", _LINE_LIST, width_m, DANGER, 0.5, ends_m)

    def _conflicts(self, conflicts: Records) -> Any:
        fleet = self._fleet
        is_pair = (conflicts["other"] != NOBODY) & (conflicts["kind"] <= ConflictKind.COLLISION)
        pairs = conflicts[is_pair]
        rows = np.column_stack([pairs["uav"], pairs["other"]]).ravel()
        rows[rows >= FIRST_INTRUDER] -= FIRST_INTRUDER - len(fleet.uavs)  # they follow the UAVs
        ends_m = np.vstack([fleet.uavs["position_m"], fleet.intruders.records["position_m"]])[rows]
        inks = [
            DANGER if kind >= ConflictKind.HARD else CAUTION for kind in pairs["kind"].repeat(2)
        ]
        width_m = fleet.mission.settings.separation.collision_m / 3
        return _marker("conflicts", _LINE_LIST, width_m, points_m=ends_m, inks=inks)


def _rgba(ink: str, opacity: float = 1.0) -> Any:
    red, green, blue = (byte / 255 for byte in bytes.fromhex(ink[1:]))
    return cdr.message("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=opacity)


def _marker(
    name: str,
    shape: int,
    size_m: float = 1.0,
    ink: str = "#000000",
    opacity: float = 1.0,
    points_m: ArrayLike = (),
    inks: Sequence[str] = (),
    action: int = _ADD,
) -> Any:
    header, nothing = cdr.header(0.0), np.empty(0, np.uint8)
    return cdr.message(
        "visualization_msgs/msg/Marker",
        header=header,
        ns=name,
        id=0,
        type=shape,
        action=action,
        pose=pose((0.0, 0.0, 0.0)),
        scale=xyz("Vector3", (size_m,) * 3),
        color=_rgba(ink, opacity),
        lifetime=cdr.message("builtin_interfaces/msg/Duration", sec=0, nanosec=0),
        frame_locked=False,
        points=[xyz("Point", point) for point in np.reshape(points_m, (-1, 3)).tolist()],
        colors=[_rgba(own) for own in inks],
        texture_resource="",
        texture=cdr.message(
            "sensor_msgs/msg/CompressedImage", header=header, format="", data=nothing
        ),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=cdr.message("visualization_msgs/msg/MeshFile", filename="", data=nothing),
        mesh_use_embedded_materials=False,
    )
