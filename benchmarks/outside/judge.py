"""Flying a swarm trial, and judging it from the positions alone, by the benchmark's own rules."""

import json
import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from benchmarks.outside.swarms import Swarm
from uav_core.arrays import Floats
from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_sim.engine.direct import DirectEngine

_SUBSTEPS = 4  # positions between two steps are tested too
_ROUNDING = 1e-4


class Verdict(NamedTuple):
    """One trial's figures. `faults` names each rule that was broken."""

    faults: list[str]
    arrived: int
    last_s: float  # when the last UAV came to its goal for good
    mean_travel_s: float
    mean_distance_m: float


def mission_of(swarm: Swarm, seed: int = 0) -> Mission:
    """Load a trial, for the default controller."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial.yaml")
        path.write_text(json.dumps(swarm.scenario(seed)), encoding="utf-8")
        return load_scenario(path).but(controller=DEFAULT_CONTROLLER)


def tracks_of(swarm: Swarm, seed: int = 0) -> Floats:
    """Fly a trial with the defaults, and return the (steps, n, 3) true positions."""
    mission = mission_of(swarm, seed)
    tracks_m: list[Floats] = []
    DirectEngine(mission).fly(
        mission.spec.episodes,
        watch=lambda world: tracks_m.append(world.fleet.uavs["position_m"].copy()),
    )
    return np.array(tracks_m)


def judged(swarm: Swarm, tracks_m: Floats) -> Verdict:
    """Judge (steps, n, 3) positions."""
    step_s, vehicle = swarm.step_s, swarm.vehicle
    shares = np.arange(_SUBSTEPS)[:, None, None] / _SUBSTEPS
    fine_m = tracks_m[:-1, None] + shares * np.diff(tracks_m, axis=0)[:, None]
    fine_m = fine_m.reshape(-1, *tracks_m.shape[1:])
    is_away = np.linalg.norm(tracks_m - swarm.goals_m, axis=2) > swarm.arrival_m
    arrivals_s = step_s * (len(tracks_m) - is_away[::-1].argmax(axis=0)) * is_away.any(axis=0)
    accel_mps2 = vehicle["max_accel_mps2"]
    accels_mps2 = [accel_mps2, accel_mps2, vehicle.get("max_vertical_accel_mps2", accel_mps2)]
    limits = vehicle["max_speed_mps"], accels_mps2, vehicle.get("max_jerk_mps3", math.inf)
    checks = {
        "not all arrived": is_away[-1].any(),
        "collision": _have_collided(swarm, fine_m),
        "obstacle": _least_room_m(swarm, fine_m.reshape(-1, 3))
        <= max(swarm.separation.get("wall_m", 0) - _ROUNDING, 0),
        "bounds": (
            (fine_m < swarm.bounds_m[0] - _ROUNDING) | (fine_m > swarm.bounds_m[1] + _ROUNDING)
        ).any(),
        **{
            name: (
                np.abs(np.diff(tracks_m, order, axis=0)) / step_s**order > np.add(limit, _ROUNDING)
            ).any()
            for order, (name, limit) in enumerate(
                zip(("speed", "acceleration", "jerk"), limits, strict=True), 1
            )
        },
    }
    travel_s = arrivals_s - (0 if swarm.departs_s is None else swarm.departs_s)
    distances_m = np.linalg.norm(np.diff(tracks_m, axis=0), axis=2).sum(axis=0)
    faults, arrived = [name for name, is_so in checks.items() if is_so], int((~is_away[-1]).sum())
    return Verdict(faults, arrived, arrivals_s.max(), travel_s.mean(), distances_m.mean())


def _have_collided(swarm: Swarm, fine_m: Floats) -> bool:
    """Test the sphere or the cylinder, which holds the benchmark's own shape."""
    across_m, up_m = swarm.separation["hard_m"], swarm.separation.get("vertical_m")
    for points_m in fine_m:
        pairs = KDTree(points_m).query_pairs(math.hypot(across_m, up_m or 0), output_type="ndarray")
        gaps_m = points_m[pairs[:, 0]] - points_m[pairs[:, 1]]
        is_level = np.abs(gaps_m[:, 2]) < (up_m or math.inf)
        if (is_level & (np.hypot(*gaps_m.T[:2]) < across_m)).any():
            return True
    return False


def _least_room_m(swarm: Swarm, points_m: Floats) -> float:
    least_m, tree = math.inf, KDTree(points_m)
    for low_m, high_m in swarm.boxes_m:
        reach_m = math.dist(low_m, high_m) / 2 + swarm.separation.get("wall_m", 0)
        near_m = points_m[tree.query_ball_point((low_m + high_m) / 2, reach_m)]
        gaps_m = np.linalg.norm(near_m - near_m.clip(low_m, high_m), axis=1)
        least_m = min(least_m, gaps_m.min(initial=math.inf))
    return least_m
