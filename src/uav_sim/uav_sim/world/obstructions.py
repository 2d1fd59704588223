"""Asking for a new route, in good time, for each UAV that a keep-out lies ahead of."""

import math

import numpy as np

from uav_core.fleet.model import Fleet
from uav_core.numeric.vectors import Vec
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.phases import REDIRECTABLE
from uav_core.vehicle.records import NEVER, Hold
from uav_planner.keep_outs import KeepOut, is_slow, keep_outs_for
from uav_sim.world.changes import redirect
from uav_sim.world.dynamics import Physics

_REVIEW_S = 1.0
_HORIZONS_AHEAD = 3.0  # of the shield's; so far ahead at top speed, a route is checked
_MOVED = 0.5  # of its radius; a keep-out that has moved less is as good as the same


class Obstructions:
    """Checks the routes against the keep-outs of slow intruders and hovering outside vehicles."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._settings = fleet, fleet.mission.settings
        world = self._settings.world
        self._period = max(steps_in(_REVIEW_S * world.time_scale, world.step_s), 1)
        self._known_m: dict[int, dict[int, Vec]] = {}  # by row, where each was at its last request

    def forget(self, first: int, end: int) -> None:
        """Forget the rows of an episode that is replaced."""
        self._known_m = {row: own for row, own in self._known_m.items() if not first <= row < end}

    def review(self, physics: Physics) -> None:
        """Redirect the UAVs that have a new keep-out ahead, or wait for one that has moved."""
        fleet, uavs = self._fleet, self._fleet.uavs
        rows = fleet.airborne_rows()
        if not len(rows := rows[uavs["step"][rows] % self._period == 0]):
            return
        if not self._settings.bridge.enabled:
            intruders = fleet.intruders.records
            episodes = intruders["episode"][is_slow(intruders, fleet.mission)]
            is_barred = uavs["barred_by"][rows] == Hold.INTRUDER
            rows = rows[is_barred | np.isin(uavs["episode"][rows], episodes)]
        rows = rows[REDIRECTABLE[uavs["phase"][rows]] & (uavs["route_due_step"][rows] == NEVER)]
        keep_outs: dict[int, list[KeepOut]] = {}
        for row, episode in zip(rows.tolist(), uavs["episode"][rows].tolist(), strict=True):
            if episode not in keep_outs:
                keep_outs[episode] = keep_outs_for(fleet, row)
            if self._needs_route(row, keep_outs[episode]):
                self._known_m[row] = {own.aircraft: own.from_m for own in keep_outs[episode]}
                redirect(fleet, [row], physics)

    def _needs_route(self, row: int, keep_outs: list[KeepOut]) -> bool:
        uav, known_m = self._fleet.uavs[row], self._known_m.get(row, {})
        moved = [
            own
            for own in keep_outs
            if own.aircraft not in known_m
            or math.dist(known_m[own.aircraft], own.from_m) > _MOVED * own.radius_m
        ]
        if uav["barred_by"] == Hold.INTRUDER:
            return bool(moved) or len(keep_outs) != len(known_m) or not keep_outs
        route = self._fleet.routes.in_force(self._fleet.uavs, row)
        if uav["barred_by"] or not (route and moved):
            return False
        from_m = float(uav["progress_m"])
        to_m = from_m + _HORIZONS_AHEAD * self._settings.evasion.horizon_s * uav["max_speed_mps"]
        ahead_m = route.beyond_m(from_m)[
            : 1 + ((route.arcs_m > from_m) & (route.arcs_m < to_m)).sum()
        ]
        end_m = route.points_at_m([to_m]) if to_m < route.length_m else uav["goal_m"]
        ahead_m = np.vstack([ahead_m, end_m])
        return any(own.meets(ahead_m) for own in moved)
