"""Seeded random tasks that have a solution: single-file lanes, shared pads and intruders."""

import json
import math
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.mission.flights import Episode, Flight, Intruder, Place
from uav_core.mission.model import Mission
from uav_core.mission.places import locate
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_core.vehicle.phases import Phase
from uav_sim.analysis.totals import Totals
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.catalogue import DISTURBED

TASKS_A_WORLD = 50

_HALF_M = 170.0  # of the square airspace
_CEILING_M = 50.0


def _world(rng: Generator, is_disturbed: bool) -> tuple[Mission, Floats]:
    """Return an airspace that a slanted wall with one or two lanes cuts in two, and its axes."""
    bearing, depth_m = rng.uniform(0, math.tau), rng.uniform(5, 50)
    axes = np.array(
        [[math.cos(bearing), math.sin(bearing)], [-math.sin(bearing), math.cos(bearing)]]
    )
    shape = rng.choice(["flat", "slot", "tunnel"])
    # Disturbance takes about 3 m more on each side.
    half_m = rng.uniform(3.5, 6) + 3 * is_disturbed
    middles_m = [[0.0], [-40.0, 40.0]][rng.integers(2)]
    edges_m = [
        -2 * _HALF_M,
        *(m + side * half_m for m in middles_m for side in (-1, 1)),
        2 * _HALF_M,
    ]

    def block(left_m: float, right_m: float, **heights_m: float) -> dict[str, Any]:
        corners_m = [[-depth_m, left_m], [depth_m, left_m], [depth_m, right_m], [-depth_m, right_m]]
        return {"polygon": (corners_m @ axes).tolist(), "height_m": 200, **heights_m}

    obstacles = [block(a, b) for a, b in zip(edges_m[::2], edges_m[1::2], strict=True)]
    if shape == "tunnel":
        obstacles += [
            block(m - half_m, m + half_m, min_height_m=12 + 2 * half_m) for m in middles_m
        ]
    heights_m = {"floor_m": 30, "ceiling_m": 30} if shape == "flat" else {"ceiling_m": _CEILING_M}
    sides_m = {"west_m": -_HALF_M, "east_m": _HALF_M, "south_m": -_HALF_M, "north_m": _HALF_M}
    ends_m = [[*(side * 100 * axes[0]).tolist(), 30] for side in (-1, 1)]
    scenario = {
        "airspace": sides_m | heights_m,
        "obstacles": obstacles,
        "flights": [{"id": "a", "start": ends_m[0], "goal": ends_m[1]}],
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "world.yaml")).write_text(json.dumps(scenario), encoding="utf-8")
        return load_scenario(path, Overrides.of(DISTURBED if is_disturbed else {})), axes


def _task(mission: Mission, axes: Floats, number: int, rng: Generator) -> Episode:
    is_flat = mission.settings.airspace.is_flat

    def place(side: int, is_pad: bool) -> Place:
        x, y = np.array([side * rng.uniform(70, 130), rng.uniform(-80, 80)]) @ axes
        return locate(mission, (x, y, 30.0 if is_flat else 0.0 if is_pad else rng.uniform(15, 45)))

    pads = {side: place(side, is_pad=True) for side in (-1, 1)}

    def end(side: int) -> Place:
        return pads[side] if rng.random() < 0.5 else place(side, is_pad=False)

    def intruder(name: str) -> Intruder:
        ends_m = np.array([[rng.choice([-1, 1]) * rng.uniform(70, 130), y] for y in (-400, 400)])
        ends_m[1, 0], z_m = ends_m[0, 0], 30.0 if is_flat else rng.uniform(15, 45)
        times_s = rng.uniform(0, 10) + np.array([0, 800 / rng.uniform(5, 15)])
        track = np.column_stack([times_s, ends_m @ axes, [z_m, z_m]])
        return Intruder(id=name, track=tuple(map(tuple, track.tolist())))

    flights = [
        Flight(
            id=f"u{n}",
            start=end(side),
            goal=end(-side),
            max_speed_mps=rng.uniform(8, 25),
            depart_s=rng.uniform(0, 12),
        )
        for n, side in enumerate(rng.choice([-1, 1], rng.integers(2, 9)).tolist())
    ]
    intruders = tuple(intruder(f"i{n}") for n in range(rng.integers(3)))
    return Episode(
        number=number, seed=int(rng.integers(2**31)), flights=tuple(flights), intruders=intruders
    )


def flown_world(seed: int, tasks: int = TASKS_A_WORLD) -> Totals:
    """Fly one world's tasks with the defaults. Every second world is disturbed."""
    rng = np.random.default_rng([17, seed])
    mission, axes = _world(rng, is_disturbed=bool(seed % 2))
    episodes = tuple(_task(mission, axes, number, rng) for number in range(tasks))
    return DirectEngine(mission.but(controller=DEFAULT_CONTROLLER, episodes=episodes)).fly(episodes)


def fly_worlds(seeds: range) -> int:
    """Print how the flights of these worlds ended, and return how many did not arrive."""
    outcomes, least_m = Counter[str](), math.inf
    for seed in seeds:
        totals = flown_world(seed)
        outcomes.update(Phase(phase).name.lower() for phase in totals.fleet.uavs["phase"])
        least_m = min(least_m, totals.least_separations_m.min())
        for uav in totals.fleet.uavs[totals.fleet.uavs["phase"] != Phase.ARRIVED]:
            outcome = Phase(uav["phase"]).name.lower()
            print(f"World {seed}, task {uav['episode']}, u{uav['uav']}: {outcome}", flush=True)
    counts = ", ".join(f"{count:,} {name}" for name, count in outcomes.most_common())
    print(f"{len(seeds) * TASKS_A_WORLD:,} tasks: {counts}. Least separation: {least_m:.2f} m.")
    return outcomes.total() - outcomes["arrived"]
