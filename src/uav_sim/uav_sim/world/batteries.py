"""Energy in flight: draining each battery, and diverting a flight that runs short."""

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.endurance import final_reserve_wh, way_wh
from uav_core.numeric.kernels import allocating_kernel, unsigned
from uav_core.vehicle.energy import SECONDS_AN_HOUR, power_w
from uav_core.vehicle.phases import Phase, is_airborne, was_flying
from uav_core.vehicle.records import NEVER
from uav_sim.world.diversions import Diversions
from uav_sim.world.outcomes import end_flight

_RUNNING_OUT = "its battery was running out"
_SHORT = 2.0  # final reserves to spare, below which it lands first
_LEAST_BETWEEN_REVIEWS = 0.02  # final reserves


class Batteries:
    """Counts the energy of the flights that have a vehicle type, and watches their reach."""

    def __init__(self, fleet: Fleet, diversions: Diversions) -> None:
        self._fleet, self._diversions = fleet, diversions
        self._step_s = fleet.mission.settings.world.step_s

    def advance(self) -> None:
        """Take the energy of the step just flown, and review the flights that are due for it."""
        for row in _drain(self._fleet.uavs, self._fleet.active.rows, self._step_s).tolist():
            self._review(row)

    def _review(self, row: int) -> None:
        """Compare what a flight has left with what it needs. It lands first, or diverts."""
        fleet, mission, uav = self._fleet, self._fleet.initial_mission, self._fleet.uavs[row]
        flight, route = fleet.flight_in(row), fleet.routes.in_force(fleet.uavs, row)
        assert route
        way_m = np.vstack([uav["planned_m"], route.beyond_m(uav["progress_m"]), uav["goal_m"]])
        reserve_wh = final_reserve_wh(mission, flight)
        spare_wh = uav["charge_wh"] - uav["used_wh"] - way_wh(mission, flight, way_m) - reserve_wh
        uav["is_short"] = spare_wh < _SHORT * reserve_wh
        # Its need only falls as it flies on, so nothing is due until the spare energy is gone.
        until_wh = spare_wh if uav["is_short"] else spare_wh - _SHORT * reserve_wh
        uav["review_wh"] = uav["used_wh"] + max(until_wh, _LEAST_BETWEEN_REVIEWS * reserve_wh)
        is_nearly_down = uav["phase"] in (Phase.APPROACHING, Phase.LANDING)
        if spare_wh < 0 and not (is_nearly_down or uav["is_diverted"]):
            self._diversions.try_to_divert(row, _RUNNING_OUT)


@allocating_kernel
def _drain(uavs: Records, rows: Ints, step_s: float) -> Ints:
    """Add a step's energy, and end the flights that have none left. List those to review."""
    due, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        uav = uavs[unsigned(row)]
        if not was_flying(uav):
            continue
        uav.used_wh += power_w(uav.power, uav.velocity_mps[2]) * step_s / SECONDS_AN_HOUR
        if not (uav.charge_wh and is_airborne(uav)):
            continue
        if uav.used_wh >= uav.charge_wh:
            end_flight(uav, Phase.OUT_OF_ENERGY)
        elif uav.used_wh >= uav.review_wh and uav.route_due_step == NEVER:
            due[count], count = row, count + 1
    return due[:count]
