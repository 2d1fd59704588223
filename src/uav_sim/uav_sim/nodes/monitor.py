"""The monitor node."""

from uav_core import topics
from uav_core.codec import Snapshot, encode_conflicts
from uav_core.fleet import Fleet
from uav_core.node import FleetNode, run_as_process
from uav_sim.monitor import find_conflicts


class MonitorNode(FleetNode):
    shown_sections = ("separation",)

    def on_mission(self) -> None:
        self._conflicts = self.advertise(topics.CONFLICTS)

    def on_state(self, fleet: Fleet, state: Snapshot) -> None:
        self._conflicts.publish(encode_conflicts(fleet, find_conflicts(fleet)))


def main() -> None:
    run_as_process(lambda: MonitorNode("monitor"))
