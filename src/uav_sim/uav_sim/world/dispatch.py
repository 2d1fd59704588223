"""Dispatch: grounding a flight that wind or battery forbid, and readying its aircraft."""

import math

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.endurance import Needs, hovering_wh, needs_of
from uav_core.mission.routes import Code
from uav_core.numeric.kernels import allocating_kernel, unsigned
from uav_core.settings import Settings
from uav_core.vehicle.energy import SECONDS_AN_HOUR
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.phases import PENDING, Phase, has_ended
from uav_core.vehicle.records import NEVER, NOBODY, Grounding, Hold
from uav_sim.world.fleets import Aircraft, Fleets, aircraft_after
from uav_sim.world.outcomes import end_flight

_NOT_YET = np.iinfo(np.int64).max


def return_rows(fleet: Fleet) -> dict[int, int]:
    """Return the row of each round trip's return leg, by the row of its outbound flight."""
    before = fleet.uavs["follows_row"]
    is_return = (before != NOBODY) & ~np.isnan(fleet.uavs["return_after_s"][before])
    return dict(zip(before[is_return].tolist(), np.flatnonzero(is_return).tolist(), strict=True))


def trip_needs(fleet: Fleet, row: int, returns: dict[int, int]) -> Needs:
    """Return the needs of a flight and any return leg, on their routes in force."""
    rows = (row, returns[row]) if row in returns else (row,)
    legs = [(fleet.flight_in(own), fleet.routes.in_force(fleet.uavs, own)) for own in rows]
    flyable = [(flight, route) for flight, route in legs if route and route.code == Code.OK]
    return needs_of(fleet.initial_mission, flyable)


class Dispatch:
    """Checks each flight once it is otherwise free to leave, and again after a new route."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._settings = fleet, fleet.mission.packed_settings
        self._step_s = fleet.mission.settings.world.step_s
        self._fleets, self._returns = Fleets(fleet), return_rows(fleet)
        self._aircraft: dict[int, Aircraft] = {}  # by row, those that a fleet has lent

    def forget(self, first: int, end: int) -> None:
        """Forget the rows of an episode that has been replaced."""
        self._aircraft = {row: own for row, own in self._aircraft.items() if not first <= row < end}
        self._fleets.begin(int(self._fleet.uavs["episode"][first]))
        self._returns = return_rows(self._fleet)

    def advance(self) -> None:
        """Dispatch the flights whose time has come, and hand out the aircraft that are free."""
        fleet = self._fleet
        for row in _rows_to_dispatch(fleet.uavs, fleet.active.queue, self._settings).tolist():
            self._dispatch(row)
        for row, aircraft in self._fleets.advance(self._returns):
            if aircraft:
                self._aircraft[row] = aircraft
                self._dispatch(row)
            else:
                self._ground(row, Grounding.FLEET)

    def _dispatch(self, row: int) -> None:
        fleet, uav, flight = self._fleet, self._fleet.uavs[row], self._fleet.flight_in(row)
        needs, uav["is_dispatched"] = trip_needs(fleet, row, self._returns), True
        if needs.grounding:
            self._ground(row, needs.grounding)
        elif uav["follows_row"] != NOBODY:
            aircraft = aircraft_after(fleet, uav["follows_row"])
            hovered_wh = hovering_wh(fleet.mission, fleet.flight_in(uav["follows_row"]))
            self._ready(row, aircraft._replace(charge_wh=aircraft.charge_wh - hovered_wh), needs)
        elif row in self._aircraft or not self._fleets.serves(flight):
            self._ready(row, self._aircraft.get(row, Aircraft(NEVER, NOBODY)), needs)
        elif uav["ready_step"] != _NOT_YET:
            uav["dispatch_hold"], uav["ready_step"] = Hold.FLEET, _NOT_YET
            self._fleets.ask(row)

    def _ready(self, row: int, aircraft: Aircraft, needs: Needs) -> None:
        """Give a flight its aircraft, which is charged or gets a new battery if it needs to."""
        uav, flight = self._fleet.uavs[row], self._fleet.flight_in(row)
        vehicle, step_s = self._fleet.mission.vehicle_of(flight), self._step_s
        uav["aircraft"], uav["dispatch_hold"], uav["ready_step"] = aircraft.number, Hold.CHARGING, 0
        if not (full_wh := vehicle.battery_wh):
            return
        charge_wh = full_wh if aircraft.landed_step == NEVER else aircraft.charge_wh
        lacking_wh = max(needs.energy_wh - charge_wh, 0.0)
        if flight.returns_from or not flight.start.column_m:
            if lacking_wh:
                self._ground(row, Grounding.CHARGE)
        elif vehicle.charge_w:
            step_wh = vehicle.charge_w * step_s / SECONDS_AN_HOUR
            uav["ready_step"] = aircraft.landed_step + math.ceil(lacking_wh / step_wh)
            leaves_step = max(uav["ready_step"], uav["step"], uav["depart_step"], uav["slot_step"])
            charge_wh = min(charge_wh + step_wh * (leaves_step - aircraft.landed_step), full_wh)
        elif lacking_wh:
            uav["ready_step"] = aircraft.landed_step + steps_in(vehicle.swap_s, step_s)
            charge_wh = full_wh
        uav["charge_wh"] = charge_wh

    def _ground(self, row: int, why: Grounding) -> None:
        """End a flight on the ground. Its aircraft stays, for a later flight from there."""
        fleet, uavs, last = self._fleet, self._fleet.uavs, self._returns.get(row, row)
        if has_ended(uavs[row]):
            return
        uavs["grounding"][row] = why
        end_flight(uavs[row], Phase.GROUNDED)
        start = fleet.flight_in(row).start
        for later in np.flatnonzero(uavs["follows_row"] == last).tolist():
            place = fleet.flight_in(later).start
            is_there = (place.vertiport or place.point_m) == (start.vertiport or start.point_m)
            if is_there and not fleet.flight_in(row).returns_from:
                uavs["follows_row"][later] = uavs["follows_row"][row]


@allocating_kernel
def _rows_to_dispatch(uavs: Records, queue: Ints, settings: Settings) -> Ints:
    """List the flights that nothing else keeps from leaving. An urgent one is listed early."""
    rows, count = np.empty(len(queue), np.int64), 0
    notice_steps = settings.column.notice_s / settings.world.step_s
    for row in queue:
        uav = uavs[unsigned(row)]
        if uav.is_dispatched or not PENDING[uav.phase]:
            continue
        due_step = max(uav.depart_step, uav.slot_step * (not settings.world.stay_at_goal))
        is_due = uav.step >= max(due_step - notice_steps * uav.is_urgent, uav.held_until_step)
        has_route = uav.route_due_step == NEVER and uav.steps_left > 0 and not uav.barred_by
        has_landed = uav.follows_row == NOBODY or uavs[uav.follows_row].phase == Phase.ARRIVED
        if is_due and has_route and has_landed:
            rows[count], count = row, count + 1
        elif uav.ready_step <= uav.step + 1:
            uav.dispatch_hold, uav.ready_step = Hold.ROUTE.value, uav.step + 1
    return rows[:count]
