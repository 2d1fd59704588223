"""A flight with the sky to itself: the yardstick for added time, and the timing of conflicts."""

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.corridors import mark_corridors
from uav_core.fleet import Fleet
from uav_core.kernels import allocating_kernel
from uav_core.margins import calm_settings
from uav_core.mission import Episode, Flight, Mission
from uav_core.routes import Code, Route
from uav_core.state import copy_tracker_memory, is_airborne
from uav_core.vectors import store, vec
from uav_sim.world.clearances import grant_clearances, make_scratch
from uav_sim.world.outcomes import move
from uav_sim.world.vehicle import Physics
from uav_sim.world.world import World
from uav_tracker.tracker import track_rows


def in_calm(mission: Mission) -> Mission:
    calm = calm_settings(mission.settings)
    return mission if calm == mission.settings else mission.but(settings=calm)


def fly_alone(calm: Mission, flight: Flight, route: Route) -> Floats:
    """Return the position at each step of the bare reference's flight, from its take-off."""
    if route.code != Code.OK:
        return np.array([flight.start.point_m])
    at_once = flight.model_copy(update={"depart_s": 0.0, "slot_s": 0.0})
    fleet = Fleet(calm, [Episode(flights=(at_once,))])
    fleet.routes.routes[0, 0, 0] = route
    World(fleet).take_first_routes()
    return _fly(fleet.uavs, fleet.commands, fleet.routes.waypoints, Physics.of(calm))


@allocating_kernel
def _fly(uavs: Records, commands: Records, waypoints: Floats, physics: Physics) -> Floats:
    uav, rows, scratch = uavs[0], np.zeros(1, np.int64), make_scratch(1)
    track_m = np.empty((uav.steps_left + 1, 3))
    uav.step = 0
    while True:
        grant_clearances(uavs, commands, rows, False, 0, physics.settings, scratch)
        store(track_m[uav.step], vec(uav.position_m))
        if not is_airborne(uav):
            return track_m[: uav.step + 1].copy()
        mark_corridors(uavs, rows, waypoints, physics.space, physics.settings)
        track_rows(uavs, commands, rows, waypoints, physics.space, physics.settings)
        uav.step += 1
        copy_tracker_memory(commands[0], uav)
        move(uav, vec(commands[0].reference_action), physics)
