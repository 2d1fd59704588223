"""The flight that the fault schedules disturb, and the moments of it at which they strike."""

from pathlib import Path

import numpy as np

from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_sim.world.world import World

# A head-on pair with late messages, a later take-off, and two changes that need new routes.
_SCENARIO = """
city: none
world: {deadline_s: 1}
disturbance: {delay_s: 0.2, message_loss: 0.05, position_error_m: 0.5, wind_accel_mps2: 0.3}
flights:
  - {id: east, start: [0, 0, 50], goal: [330, 0, 50]}
  - {id: west, start: [330, 0, 50], goal: [0, 0, 50]}
  - {id: late, start: [150, 90, 50], goal: [150, -30, 50], depart_s: 9}
changes:
  - {at_s: 6, close: {name: fire, center: [260, -15], radius_m: 5}}
  - {at_s: 6.2, flight: west, goal: [0, 40, 50]}
"""
_MOMENT_AT_STEP = {20: "cruise", 60: "change"}
_APPROACH_M = 8.0  # a few steps before the last


def mission_in(folder: Path) -> Mission:
    """Save the mission in a folder, and return it."""
    (folder / "faults.yaml").write_text(_SCENARIO, encoding="utf-8")
    mission = load_scenario(folder / "faults.yaml").but(controller=DEFAULT_CONTROLLER)
    mission.but(engine="ros").save(folder)
    return mission


def moments_reached(world: World) -> list[str]:
    """Return those that hold at the world's present step."""
    uavs = world.fleet.uavs
    flying = uavs[uavs["ended_step"] < 0]
    is_near = np.linalg.norm(flying["goal_m"] - flying["position_m"], axis=1) < _APPROACH_M
    holds = {"approach": is_near.all(), "end": world.is_finished}
    return [_MOMENT_AT_STEP.get(world.step, "step"), *(name for name in holds if holds[name])]
