"""The swarm benchmarks as scenarios: DLSC, LSC, RMADER's circle and Moving AI's MAPF.

A scenario holds only a benchmark's physical figures. Everything else is left to the defaults.
"""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.outside.octomap import read_boxes_m
from uav_core.arrays import Floats

TRIALS = 30
_NO_BOXES = np.empty((0, 2, 3))


@dataclass(frozen=True)
class Swarm:
    """One trial. Every UAV is there from t = 0, and stays at its goal."""

    starts_m: Floats  # (n, 3)
    goals_m: Floats
    bounds_m: Floats  # (2, 3), for the UAVs' centres
    boxes_m: Floats  # (m, 2, 3)
    vehicle: dict[str, float]
    separation: dict[str, float]
    arrival_m: float
    longest_s: float
    step_s: float = 0.1
    departs_s: Floats | None = None
    more: dict[str, Any] = field(default_factory=dict)

    def scenario(self, seed: int) -> dict[str, Any]:
        """Return the content of its scenario file."""
        (west, south, floor), (east, north, ceiling) = self.bounds_m.tolist()
        departs_s = np.zeros(len(self.starts_m)) if self.departs_s is None else self.departs_s
        ends = zip(self.starts_m.tolist(), self.goals_m.tolist(), departs_s.tolist(), strict=True)
        world = {"stay_at_goal": True, "arrival_m": self.arrival_m, "step_s": self.step_s}
        sides = {"west_m": west, "east_m": east, "south_m": south, "north_m": north}
        return {
            "city": "none",
            "seed": seed,
            "world": world | {"max_steps": round(self.longest_s / self.step_s)},
            "airspace": sides | {"floor_m": floor, "ceiling_m": ceiling},
            "vehicle": self.vehicle,
            "separation": self.separation,
            "obstacles": [
                {
                    "polygon": [[w, s], [e, s], [e, n], [w, n]],
                    "min_height_m": max(low, 0),
                    "height_m": high,
                }
                for (w, s, low), (e, n, high) in self.boxes_m.round(6).tolist()
                if high > 0
            ],
            "flights": [
                {"id": f"u{n}", "start": start, "goal": goal, "depart_s": depart_s}
                for n, (start, goal, depart_s) in enumerate(ends)
            ],
            **self.more,
        }


def _park(mission: Path, boxes_m: Floats, is_flat: bool) -> Swarm:
    """Read a mission of LSC or DLSC. Their speed limit is on each axis, and ours on the norm."""
    given = json.loads(mission.read_text(encoding="utf-8"))
    agents, uav = given["agents"], given["quadrotors"][given["agents"][0]["type"]]
    starts_m, goals_m = (np.array([own[end] for own in agents], float) for end in ("start", "goal"))
    radius_m = uav["radius"]
    bounds_m = np.reshape(given["world"][0]["dimension"], (2, 3)) + np.array(
        [[radius_m], [-radius_m]]
    )
    separation = {"hard_m": 2 * radius_m, "wall_m": radius_m}
    if is_flat:
        bounds_m[:, 2] = starts_m[0, 2]
    else:  # this cylinder holds their ellipsoid
        separation["vertical_m"] = 2 * radius_m * uav["downwash"]
    vehicle = {
        "max_speed_mps": uav["max_vel"][0],
        "max_climb_mps": uav["max_vel"][2],
        "max_accel_mps2": uav["max_acc"][0],
        "max_vertical_accel_mps2": uav["max_acc"][2],
    }
    return Swarm(starts_m, goals_m, bounds_m, boxes_m, vehicle, separation, 0.1, 60)


def dlsc(data: Path, case: str, trial: int) -> Swarm:
    """Return trial 1 to 30 of DLSC's forest, sparse or dense."""
    mission, world = f"maze10_{case}/maze10_{trial}", f"maze/{case}/maze{trial}"
    if case == "forest":
        mission, world = f"forest10/forest10_{trial}", f"forest/forest{trial}"
    rows = np.loadtxt(data / f"dlsc/world/{world}.csv", delimiter=",", ndmin=2)
    edges_m = rows[:, None, :3] + np.array([[-0.5], [0.5]]) * rows[:, None, 3:]
    boxes_m = np.trunc(10 * edges_m + np.copysign(0.5, edges_m)) / 10  # halves away from 0, as in C
    return _park(data / f"dlsc/missions/{mission}.json", boxes_m, is_flat=True)


def lsc(data: Path, case: str, trial: int) -> Swarm:
    """Return trial 1 to 30 of LSC's forest or office."""
    world = f"forest/forest{trial}.bt" if case == "forest" else "office.bt"
    mission = data / f"lsc/missions/{case}/20agents/multi_random_20agents_{trial}.json"
    return _park(mission, read_boxes_m(data / "lsc/world" / world), is_flat=False)


def rmader(delay_s: float, trial: int) -> Swarm:
    """Return RMADER's circle. Our flights are deterministic, so each trial turns it a little."""
    bearings = math.tau * (np.arange(10) + trial / TRIALS) / 10
    starts_m = np.column_stack([10 * np.cos(bearings), 10 * np.sin(bearings), np.full(10, 2.0)])
    vehicle = {
        "max_speed_mps": 10.0,
        "max_climb_mps": 10,
        "max_accel_mps2": 20,
        "max_jerk_mps3": 30,
    }
    separation = {"hard_m": 0.354, "vertical_m": 0.25}  # it holds their boxes of 0.25 m
    return Swarm(
        starts_m,
        starts_m * (-1, -1, 1),
        np.array([[-15, -15, 0.5], [15, 15, 4.5]]),
        _NO_BOXES,
        vehicle,
        separation,
        arrival_m=0.15,
        longest_s=60,
        step_s=0.05,
        departs_s=np.arange(10.0, dtype=float) * 0.25,
        more={"disturbance": {"delay_s": delay_s}},
    )


def mapf(data: Path, count: int) -> Swarm:
    """Return the first agents of random-32-32-10, as Crazyflies over cells of 1 m."""
    folder = data / "movingai-mapf"
    rows = (folder / "random-32-32-10.map").read_text(encoding="utf-8").splitlines()[4:]
    cells = np.argwhere(np.array([list(row) for row in rows]) != ".")[:, ::-1]
    boxes_m = np.column_stack([cells, np.zeros(len(cells))])[:, None] + [[0, 0, 0], [1, 1, 3]]
    ends = np.loadtxt(folder / "random-32-32-10-random-1.scen", skiprows=1, usecols=range(4, 8))
    starts_m, goals_m = (np.insert(ends[:count, k : k + 2] + 0.5, 2, 1, axis=1) for k in (0, 2))
    bounds_m = np.array([[0, 0, 1], [len(rows[0]), len(rows), 1]], float)
    vehicle = {"max_speed_mps": 1.0, "max_accel_mps2": 2.0}
    return Swarm(starts_m, goals_m, bounds_m, boxes_m, vehicle, {"hard_m": 0.7}, 0.1, 1800)
