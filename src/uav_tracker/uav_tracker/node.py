"""The tracker nodes: one for each airborne UAV, inside a host that receives the state for them."""

from typing import Any, ClassVar

from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.messages import topics
from uav_core.messages.codec import encode_references
from uav_core.messages.headers import StateHeader, Tick
from uav_core.ros.fleet_node import FleetNode
from uav_core.ros.node import SuiteNode
from uav_tracker.tracker import track


class TrackerNode(SuiteNode):
    """Publishes one UAV's references. Its memory travels in them, so it keeps none."""

    def __init__(self, ros_name: str) -> None:
        super().__init__(
            "tracker",
            # rclpy never frees that service: 110 kB for each flight, and more in every peer.
            {"start_type_description_service": False},
            namespace=f"/{ros_name}",
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._references = self.advertise(topics.REFERENCE.of(ros_name))

    def publish(self, reference: bytes) -> None:
        """Publish one serialised Reference message on /<id>/reference."""
        self._references.publish(reference)


class TrackerHost(FleetNode):
    """Tracks the routes. Each airborne UAV gets a node, which publishes its /<id>/reference."""

    shown_sections = ("tracker",)
    needs_routes = True
    role = "trackers"
    own_parameters: ClassVar = {
        "index": (0, "It tracks the flights whose number leaves this remainder"),
        "count": (1, "How many hosts share the fleet"),
    }

    def __init__(self, name: str, parameters: dict[str, Any] | None = None) -> None:
        super().__init__(name, parameters)
        self.share = (self.given["index"], self.given["count"])
        self._trackers: dict[int, TrackerNode] = {}
        self._answered: Tick | None = None

    def on_episode(self, fleet: Fleet) -> None:
        """Destroy the tracker nodes of the last episode."""
        self._keep_only([])

    def on_state(self, fleet: Fleet, state: StateHeader) -> None:
        """Answer a new state with references, if the routes for it have come."""
        self.on_routes(fleet)

    def on_routes(self, fleet: Fleet) -> None:
        """Track this host's UAVs and publish their references, once a step, given their routes."""
        rows, tick = fleet.airborne_rows(*self.share), fleet.tick
        if self._answered == tick or (len(rows) and not fleet.load_routes(rows)):
            return
        self._answered, own = tick, rows.tolist()
        if own != list(self._trackers):
            self._keep_only(own)
        if own:
            track(Perception(fleet, rows).scene)
            for row, reference in zip(own, encode_references(fleet, rows), strict=True):
                self._trackers[row].publish(reference)

    def close(self) -> None:
        """Stop the heartbeat, and destroy the tracker nodes."""
        super().close()
        self._keep_only([])

    def _keep_only(self, rows: list[int]) -> None:
        for row in self._trackers.keys() - rows:
            self._trackers.pop(row).destroy_node()
        known = self._trackers
        self._trackers = {row: known.get(row) or TrackerNode(self.ros_names[row]) for row in rows}
