"""A flight with the sky to itself: the yardstick for added time, and the timing of conflicts."""

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.fleet import Fleet
from uav_core.kernels import allocating_kernel
from uav_core.mission import Episode, Flight, Mission
from uav_core.routes import Code, Route
from uav_core.settings import Settings
from uav_core.space import Space
from uav_core.state import copy_tracker_memory, is_airborne
from uav_core.vectors import store, vec
from uav_sim.world.clearances import grant_clearances
from uav_sim.world.outcomes import move
from uav_sim.world.world import World
from uav_tracker.tracker import track_rows


def fly_alone(mission: Mission, flight: Flight, route: Route) -> Floats:
    """Return the position at each step of the bare reference's flight, from its take-off."""
    if route.code != Code.OK:
        return np.array([flight.start.point_m])
    fleet = Fleet(mission, [Episode(flights=(flight.model_copy(update={"depart_s": 0.0}),))])
    fleet.routes.routes[0, 0, 0] = route
    World(fleet).take_first_routes()
    waypoints = fleet.routes.waypoints
    return _fly(fleet.uavs, fleet.commands, waypoints, mission.space, mission.packed_settings)


@allocating_kernel
def _fly(
    uavs: Records, commands: Records, waypoints: Floats, space: Space, settings: Settings
) -> Floats:
    uav, rows, scratch = uavs[0], np.zeros(1, np.int64), np.empty((2, 1), np.int64)
    track_m = np.empty((uav.steps_left + 1, 3))
    uav.step = 0
    while True:
        grant_clearances(uavs, commands, rows, False, settings, scratch)
        store(track_m[uav.step], vec(uav.position_m))
        if not is_airborne(uav):
            return track_m[: uav.step + 1].copy()
        track_rows(uavs, commands, rows, waypoints, space, settings)
        uav.step += 1
        copy_tracker_memory(commands[0], uav)
        move(uav, vec(commands[0].reference_action), space, settings)
