"""The row that steps a vector environment."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import work
from benchmarks.speed.contest import Row, Side
from benchmarks.speed.flights import VMAS
from benchmarks.speed.side import Lap, Run, timed

_ENVIRONMENTS = 512
_STEPS = 25  # in a lap; all laps end before the first episode does
_WITH_RESETS, _AGENTS_ONLY = "with resets", "agents only"
_UNTIL_SPREAD = 1000  # steps, after which episodes end at an even rate


def steps(folder: Path, setting: str) -> Run:
    from uav_sim.envs import AvoidanceVectorEnv

    environment = AvoidanceVectorEnv(_ENVIRONMENTS, city=work.city_of(folder))
    environment.reset(seed=0)
    step = partial(environment.step, np.zeros((_ENVIRONMENTS, 3), np.float32))
    for _ in range(_UNTIL_SPREAD if setting == _WITH_RESETS else 0):
        step()

    def airborne() -> int:
        return len(environment._batch._perception.rows)

    def run(lap: int) -> Lap:
        seconds, amount, ends = 0.0, 0, 0
        for _ in range(_STEPS):
            step_s, (observed, _, terminated, truncated, _) = timed(step)
            seconds, ends = seconds + step_s, ends + int((terminated | truncated).sum())
            agents = int(observed.any(axis=1).sum())
            amount += agents if setting == _AGENTS_ONLY else airborne()
        return Lap(seconds, amount, {"ends": ends, "is_finite": bool(np.isfinite(observed).all())})

    return run


def _fault(ours: list[Any], theirs: list[Any]) -> str:
    if not all(answer["is_finite"] for answer in ours):
        return "an observation of ours is not finite"
    return work.way_fault(theirs)


_OURS, *_ALSO = (
    Side("vector environment", "stepping:steps", setting)
    for setting in (f"{_ENVIRONMENTS} episodes", _AGENTS_ONLY, _WITH_RESETS)
)
ROW = Row("env-step", 3, "UAV-steps", work.save_city, _OURS, VMAS, _fault, also=_ALSO)
