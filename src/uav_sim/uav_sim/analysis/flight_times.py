"""When each flight was due, set out and ended, apart from any hovering before and after it."""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints
from uav_core.fleet.model import Fleet
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER
from uav_sim.world.dispatch import return_rows


class FlightSteps(NamedTuple):
    """Steps for each flight, (flights,). One that has not come is NEVER."""

    due: Ints
    departed: Ints
    ended: Ints
    hovered: Ints  # how many it spent in the air before and after, by `world.stay_at_goal`


def flight_steps(fleet: Fleet) -> FlightSteps:
    """Return each flight's own steps. One that stays at its goal ends as it last arrives there."""
    uavs, world = fleet.uavs, fleet.mission.settings.world
    departed, ended = uavs["departed_step"], uavs["ended_step"]
    if not world.stay_at_goal:
        due = _after_stops(fleet, uavs["depart_step"])
        return FlightSteps(due, departed, ended, np.zeros(len(uavs), np.int64))
    flights = (flight for episode in fleet.episodes for flight in episode.flights)
    due = np.array([steps_in(flight.depart_s, world.step_s) for flight in flights])
    last = np.where(ended == NEVER, uavs["step"], ended)
    set_out = np.maximum(departed, np.minimum(uavs["slot_step"], last))
    set_out = np.where(departed == NEVER, NEVER, set_out)
    has_stayed = (uavs["phase"] == Phase.ARRIVED) & (uavs["arrived_step"] != NEVER)
    arrived = np.where(has_stayed, np.maximum(uavs["arrived_step"], set_out), ended)
    return FlightSteps(
        _after_stops(fleet, due), set_out, arrived, set_out - departed + ended - arrived
    )


def _after_stops(fleet: Fleet, due: Ints) -> Ints:
    """Return these steps, with each return leg due at the end of its stop."""
    uavs, due, step_s = fleet.uavs, due.copy(), fleet.mission.settings.world.step_s
    for outbound, row in return_rows(fleet).items():
        if uavs["phase"][outbound] == Phase.ARRIVED:
            stop_steps = max(steps_in(uavs["return_after_s"][outbound], step_s), 1)
            due[row] = max(due[row], uavs["ended_step"][outbound] + stop_steps)
    return due
