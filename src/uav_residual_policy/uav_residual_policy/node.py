"""The policy node: once every reference for a step has come, the controller and then the shield."""

from functools import partial
from typing import Any

from uav_core.fleet.model import ANNOUNCING, Fleet
from uav_core.fleet.perception import Perception
from uav_core.messages import topics
from uav_core.messages.codec import decode_into, encode_commands
from uav_core.messages.headers import StateHeader, Tick, read_tick
from uav_core.ros.fleet_node import FleetNode
from uav_residual_policy.policy import Policy

_STALL_S = 2.0


class PolicyNode(FleetNode):
    """Runs the controller and the shield on each /<id>/reference, and publishes /fleet/command."""

    shown_sections = ("residual", "teacher", "orca", "shield", "evasion", "barrier")
    needs_routes = True
    role = "policy"

    def on_mission(self) -> None:
        """Load the controller, and offer /fleet/command."""
        self._policy = Policy(self.mission)
        self._commands = self.advertise(topics.COMMAND)
        self._listeners: dict[int, Any] = {}
        self._references: dict[int, tuple[Tick, bytes]] = {}  # the latest of each UAV
        self._awaited: set[int] | None = None  # None when no state is unanswered
        self._tick: Tick = (0, ANNOUNCING)
        self._checked_tick = self._tick
        self.every(_STALL_S, self._renew_if_stalled)

    def _renew_if_stalled(self) -> None:
        """Subscribe again to the references that a stalled step still waits for.

        Very rarely, a new subscription never delivers its latched message. Another does.
        """
        if self._awaited and self._checked_tick == self._tick:
            rows = list(self._listeners)
            self._listen_to([row for row in rows if row not in self._awaited])
            self._listen_to(rows)
        self._checked_tick = self._tick

    def on_episode(self, fleet: Fleet) -> None:
        """Reset the controller, and drop the last episode's subscriptions."""
        self._policy.reset()
        self._listen_to([])

    def on_state(self, fleet: Fleet, state: StateHeader) -> None:
        """Subscribe to the airborne UAVs' references, and note which this step waits for."""
        self._tracked = airborne = fleet.airborne_rows()
        self._untracked = airborne[:0]
        if self._listeners.keys() != set(rows := airborne.tolist()):
            self._listen_to(rows)
        if state.lost_nodes:
            is_untracked = fleet.uavs["is_untracked"][airborne]
            self._tracked, self._untracked = airborne[~is_untracked], airborne[is_untracked]
        self._tick, self._awaited = state.tick, None
        if state.step != ANNOUNCING and not state.is_last:
            early = {row for row, known in self._references.items() if known[0] == self._tick}
            self._awaited = set(self._tracked.tolist()) - early
            self.on_routes(fleet)

    def on_routes(self, fleet: Fleet) -> None:
        """Decide and publish the step's command, once all its references and routes have come."""
        if self._awaited is None or self._awaited:
            return
        perception = Perception(fleet, self._tracked)
        if not fleet.load_routes(perception.rows):
            return
        for row in perception.rows.tolist():
            decode_into(topics.REFERENCE, self._references[row][1], fleet.commands)
        self._awaited = None
        self._policy.decide(perception)
        fleet.brake(self._untracked)
        self._commands.publish(encode_commands(fleet))

    def _receive_reference(self, row: int, data: bytes) -> None:
        tick = read_tick(data)
        self._references[row] = (tick, data)
        if self.fleet and self._awaited and tick == self._tick:
            self._awaited.discard(row)
            self.on_routes(self.fleet)

    def _listen_to(self, rows: list[int]) -> None:
        for row in self._listeners.keys() - rows:
            self.destroy_subscription(self._listeners.pop(row))
            self._references.pop(row, None)
        for row in rows:
            if row not in self._listeners:
                topic = topics.REFERENCE.of(self.ros_names[row])
                self._listeners[row] = self.listen(topic, partial(self._receive_reference, row))
