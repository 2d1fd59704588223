"""RVO2-3D, and RVO2 on the same fleet in one plane. Only their own step is timed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed


def _flown(given: dict[str, Any], axes: int, *calls: Callable[..., Any]) -> Lap:
    add, prefer, step, position = calls
    tracks_m, seconds = [given["starts_m"][:, :axes]], 0.0
    agents = [add(tuple(start_m)) for start_m in tracks_m[0].tolist()]
    for _ in range(work.SWARM_STEPS):
        ways_m = given["goals_m"][:, :axes] - tracks_m[-1]
        velocities_mps = given["speed_mps"] * ways_m / np.linalg.norm(ways_m, axis=1)[:, None]
        for agent, velocity_mps in zip(agents, velocities_mps.tolist(), strict=True):
            prefer(agent, tuple(velocity_mps))
        seconds += timed(step)[0]
        tracks_m.append(np.array([position(agent) for agent in agents]))
    return Lap(seconds, work.SWARM_STEPS, work.swarm_answer(given, np.array(tracks_m)))


def _defaults(given: dict[str, Any], setting: str, horizons: int) -> list[float]:
    step_s, sensing_m, horizon_s, *body = (
        float(given[name]) for name in ("step_s", "sensing_m", "horizon_s", "radius_m", "speed_mps")
    )
    return [step_s, sensing_m, int(setting.split()[0]), *[horizon_s] * horizons, *body]


def in_space(folder: Path, setting: str) -> Run:
    import rvo23d

    def run(lap: int) -> Lap:
        given = work.load(folder)
        own = rvo23d.PyRVOSimulator(*_defaults(given, setting, 1))
        return _flown(
            given, 3, own.addAgent, own.setAgentPrefVelocity, own.doStep, own.getAgentPosition
        )

    return run


def in_plane(folder: Path, setting: str) -> Run:
    import pyrvo

    def run(lap: int) -> Lap:
        given = work.load(folder)
        own = pyrvo.RVOSimulator(*_defaults(given, setting, 2))
        calls = own.add_agent, own.set_agent_pref_velocity, own.do_step
        return _flown(given, 2, *calls, lambda agent: own.get_agent_position(agent).to_tuple())

    return run
