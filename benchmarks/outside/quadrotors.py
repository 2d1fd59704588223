"""RotorPy's quadrotors as the outside vehicles: the default flight, and one of DLSC's forests."""

import math
import runpy
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.outside.bridged import BridgedFlight
from benchmarks.outside.judge import judged, mission_of
from benchmarks.outside.swarms import Swarm, dlsc
from uav_core.arrays import Floats
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER
from uav_sim import DEFAULT_SCENARIO
from uav_sim.bridge.odometry import Fix

_BRIDGE = {"enabled": True, "lockstep": True}
_EXAMPLE = Path(__file__).parents[2] / "examples/rotorpy_quadrotor.py"
_LONGEST_S = 3600.0


class _Autopilot:
    """The example's quadrotor, as the bridge's vehicle."""

    def __init__(self, quadrotor: Any) -> None:
        self._quadrotor, self._wanted_mps, self.at_m = quadrotor, np.zeros(3), quadrotor.state["x"]

    def command(self, velocity_mps: Floats, now_s: float) -> None:
        self._wanted_mps = velocity_mps

    def fly(self, elapsed_s: float, now_s: float) -> None:
        self._quadrotor.fly(self._wanted_mps, elapsed_s)
        self.at_m = self._quadrotor.state["x"]

    def fix(self, stamp_s: float) -> Fix:
        return Fix(self.at_m, self._quadrotor.state["v"], stamp_s)


class QuadrotorFlight(BridgedFlight):
    """A mission flown by one kind of RotorPy's airframes, and measured on their true positions."""

    def __init__(self, mission: Mission, airframe: str) -> None:
        quadrotor, flights = (
            runpy.run_path(str(_EXAMPLE))["Quadrotor"],
            mission.spec.episodes[0].flights,
        )
        autopilots = [_Autopilot(quadrotor(airframe, own.start.point_m)) for own in flights]
        super().__init__(mission, dict(enumerate(autopilots)))
        self.tracks_m = [list(self.where().values())]
        self.off_plan_m = 0.0  # the most, in flight or hovering afterwards

    def watch(self, places_m: dict[int, Vec]) -> None:
        """Note the positions, and how far they are from the smoothed plans."""
        self.tracks_m.append(list(places_m.values()))
        for uav, at_m in zip(self.fleet.uavs, places_m.values(), strict=True):
            if uav["departed_step"] != NEVER:
                self.off_plan_m = max(self.off_plan_m, math.dist(at_m, uav["setpoint_m"]))

    def figures(self) -> dict[str, Any]:
        """Fly the mission, and return its figures."""
        self.run(_LONGEST_S)
        uavs, mission = self.fleet.uavs, self.fleet.mission
        return {
            "flights": len(uavs),
            "arrived": int((uavs["phase"] == Phase.ARRIVED).sum()),
            "off_plan_m": self.off_plan_m,
            "tracking_error_m": mission.settings.bridge.tracking_error_m,
            "least_separation_m": float(self.totals.least_separations_m[0]),
        }


def hummingbirds() -> dict[str, Any]:
    """Fly the default scenario with Hummingbirds."""
    mission = load_scenario(
        DEFAULT_SCENARIO, Overrides.of({f"bridge.{name}": on for name, on in _BRIDGE.items()})
    ).but(controller=DEFAULT_CONTROLLER)
    return {"case": "Hummingbirds, default flight"} | QuadrotorFlight(
        mission, "hummingbird"
    ).figures()


def crazyflies(swarm: Swarm) -> dict[str, Any]:
    """Fly a swarm trial with Crazyflies. `faults` names the rules that their true tracks broke."""
    flight = QuadrotorFlight(
        mission_of(replace(swarm, more=swarm.more | {"bridge": _BRIDGE})), "crazyflie"
    )
    figures, tracks_m = flight.figures(), np.array(flight.tracks_m)
    if swarm.bounds_m[0, 2] == swarm.bounds_m[1, 2]:  # a flat trial's rules know no height
        tracks_m[..., 2] = swarm.bounds_m[0, 2]
    verdict = judged(swarm, tracks_m)
    top_mps = float(np.linalg.norm(np.diff(tracks_m, axis=0), axis=2).max()) / swarm.step_s
    return figures | {"last_s": float(verdict.last_s), "top_mps": top_mps, "faults": verdict.faults}


def quadrotor_rows(data: Path) -> list[dict[str, Any]]:
    """Return a row of figures for each of the two flights; none without RotorPy."""
    if not find_spec("rotorpy"):
        return []
    forest = {"case": "Crazyflies, DLSC forest 1"} | crazyflies(dlsc(data, "forest", 1))
    return [hummingbirds(), forest]
