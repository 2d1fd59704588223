"""The world, monitor and recorder, both engines, suites, reports and the uav command."""

from pathlib import Path

DEFAULT_SCENARIO = Path(__file__).parent / "scenarios" / "five_uav.yaml"
RVIZ_LAYOUT = Path(__file__).parent / "fleet.rviz"
