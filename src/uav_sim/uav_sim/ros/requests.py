"""The world's services and goal topics, by which flights and zones change in flight."""

from collections.abc import Callable
from functools import partial
from typing import Any

from uav_msgs.srv import AddFlight, CloseZone, Name

from uav_core.city.frame import FRAME_ID
from uav_core.messages import cdr, topics
from uav_core.numeric.vectors import Vec
from uav_core.ros.node import SuiteNode
from uav_core.support.errors import InputError
from uav_core.vehicle.phases import DUE, ENDED
from uav_sim.world.requests import ChangeRequests
from uav_sim.world.world import World


def _point(message: Any) -> Vec:
    return (message.x, message.y, message.z)


class Requests:
    """Passes service calls and /<id>/goal_pose messages to the world's `ChangeRequests`."""

    def __init__(self, node: SuiteNode) -> None:
        self._node = node
        self._goals: dict[int, Any] = {}
        for kind, name, ask in (
            (AddFlight, topics.ADD_SERVICE, self._add),
            (Name, topics.CANCEL_SERVICE, lambda request: self._changes.cancel(request.name)),
            (CloseZone, topics.CLOSE_SERVICE, self._close),
            (Name, topics.OPEN_SERVICE, lambda request: self._changes.open(request.name)),
        ):
            node.create_service(kind, name, partial(self._answer, ask))

    def serve(self, world: World) -> None:
        """Direct all requests to the world of a new episode."""
        self._world, self._changes = world, ChangeRequests(world)
        self._followed = b""
        self._listen_to(set(), [])

    def follow(self, ros_names: list[str]) -> None:
        """Listen for the goals of all flights that are not over; of a large fleet, those due."""
        phases = self._world.fleet.uavs["phase"]
        if phases.tobytes() == self._followed:
            return
        self._followed = phases.tobytes()
        is_open = ~ENDED[phases] if len(phases) <= topics.MOST_PATH_TOPICS else DUE[phases]
        self._listen_to(set(is_open.nonzero()[0].tolist()), ros_names)

    def _listen_to(self, rows: set[int], ros_names: list[str]) -> None:
        for row in self._goals.keys() - rows:
            self._node.destroy_subscription(self._goals.pop(row))
        for row in rows - self._goals.keys():
            topic = topics.GOAL.of(ros_names[row])
            self._goals[row] = self._node.listen(
                topic, partial(self._receive_goal, row, topic.name)
            )

    def _receive_goal(self, row: int, name: str, data: bytes) -> None:
        message = cdr.decode(topics.GOAL, data)
        try:
            if message.header.frame_id not in ("", FRAME_ID):
                raise InputError(f"its frame must be '{FRAME_ID}'")
            self._changes.new_goal(row, _point(message.pose.position))
            self._node.get_logger().info(f"{name} is taken, from step {self._world.step + 1}")
        except InputError as error:
            self._node.get_logger().warning(f"{name} is refused: {error}")

    def _answer(self, ask: Callable[[Any], str], request: Any, response: Any) -> Any:
        try:
            response.message, response.success = ask(request), True
            response.step = self._world.step + 1
        except InputError as error:
            response.message = str(error)
        return response

    def _add(self, request: Any) -> str:
        ends_m = (_point(request.start), _point(request.goal))
        return self._changes.add(request.id, ends_m, request.depart_s, request.max_speed_mps)

    def _close(self, request: Any) -> str:
        fields = {"name": request.name, "floor_m": request.floor_m}
        if request.radius_m:
            fields |= {"center": [request.center.x, request.center.y], "radius_m": request.radius_m}
        if request.polygon:
            fields |= {"polygon": [[corner.x, corner.y] for corner in request.polygon]}
        return self._changes.close(
            fields | ({"ceiling_m": request.ceiling_m} if request.ceiling_m else {})
        )
