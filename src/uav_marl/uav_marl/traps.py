"""Noticing the UAVs that a pocket, or a gap that two want at once, has trapped."""

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.controller import Batch

_WATCH = np.dtype(
    [("goal_m", "f8", 3), ("nearest_m", "f8"), ("since_s", "f8"), ("is_trapped", "?")]
)
_PATIENCE = 1.5  # times the tracker's, since the way round a disc also gains nothing for a while
_HEADWAY_S = 0.2  # of flight at top speed


class Traps:
    """Detects UAVs that have come no nearer to their goals for too long."""

    def __init__(self) -> None:
        self._watches = np.zeros(0, _WATCH)

    def is_trapped(self, batch: Batch, straight_m: Floats) -> Records:
        """Return (n,) flags for the trapped UAVs of a batch. Call it at every step.

        `straight_m` are the observations' `goals_m`. A UAV stays trapped until its goal changes.
        """
        rows, goals_m, times_s = batch.perception.rows, batch.goal_m, batch.time_s
        if (missing := len(batch.perception.fleet.uavs) - len(self._watches)) > 0:
            self._watches = np.append(self._watches, np.zeros(missing, _WATCH))
            self._watches["goal_m"][-missing:] = np.nan
        own, to_goal_m = self._watches[rows], np.linalg.norm(straight_m - batch.position_m, axis=1)
        is_new = (own["goal_m"] != goals_m).any(axis=1)
        gains = is_new | (to_goal_m < own["nearest_m"] - _HEADWAY_S * batch.max_speed_mps)
        own["goal_m"] = goals_m
        own["nearest_m"][gains] = to_goal_m[gains]
        own["since_s"][gains] = times_s[gains]
        is_stalled = times_s - own["since_s"] > _PATIENCE * batch.mission.settings.tracker.stall_s
        own["is_trapped"] = (own["is_trapped"] & ~is_new) | is_stalled
        self._watches[rows] = own
        return own["is_trapped"]
