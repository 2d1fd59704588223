"""Which steps go into the table of trajectories, and in which format."""

import math
from dataclasses import dataclass

from uav_core.arrays import Ints
from uav_core.fleet.model import Fleet
from uav_core.support import limits
from uav_core.support.errors import InputError

FORMATS = ("csv", "parquet", "none")

MOST_ROWS = 3_000_000  # unless the user asks for more; as CSV they take 300 MB
_PERIODS_S = (1, 2, 5, 10, 20, 30, 60)


@dataclass(frozen=True)
class Trajectories:
    """The user's choice of how a run's trajectories are written."""

    format: str = "csv"
    every_s: float | None = None  # 0 is every step; None is too, unless that gives too many rows

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"trajectories: '{self.format}' should be {', '.join(FORMATS)}")
        if self.every_s is not None and not 0 <= self.every_s <= limits.DURATION_S:
            raise InputError(f"every_s: {self.every_s} should be from 0 to {limits.DURATION_S:,}")

    def stride(self, fleet: Fleet) -> int:
        """Return the steps from one sample to the next, for a fleet that has its routes."""
        step_s, every_s = fleet.mission.settings.world.step_s, self.every_s
        if every_s is None:
            least_s = _expected_aloft_s(fleet) / MOST_ROWS
            periods_s = (own for own in (step_s, *_PERIODS_S) if own >= least_s)
            every_s = next(periods_s, 60 * math.ceil(least_s / 60))
        return max(round(every_s / step_s), 1)


def _expected_aloft_s(fleet: Fleet) -> float:
    """Return the time that all first routes take at top speed, within the episode's length."""
    world, speeds_mps = fleet.mission.settings.world, fleet.uavs["max_speed_mps"]
    longest_s = world.max_steps * world.step_s or math.inf
    firsts = ((key[1], route) for key, route in fleet.routes.routes.items() if not key[2])
    return sum(min(route.length_m / speeds_mps[row], longest_s) for row, route in firsts)


def sampled_rows(fleet: Fleet, stride: int) -> Ints:
    """Return the UAVs to sample at this step: all at each stride, and any that starts or ends."""
    rows, step, uavs = fleet.present_rows(), fleet.tick[1], fleet.uavs
    if step % stride == 0:
        return rows
    return rows[(uavs["departed_step"][rows] == step) | (uavs["ended_step"][rows] == step)]
