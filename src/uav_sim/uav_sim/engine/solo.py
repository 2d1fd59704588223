"""A flight with the sky to itself: the yardstick for added time, and the timing of conflicts."""

from collections.abc import Hashable

import numpy as np

from uav_core.arrays import Floats
from uav_core.fleet.corridors import mark_corridors
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.fleet.scene import Scene
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import store, vec
from uav_core.vehicle.margins import calm_settings
from uav_core.vehicle.motion import spare_speed_mps
from uav_core.vehicle.phases import has_ended, is_airborne
from uav_core.vehicle.records import NEVER
from uav_core.vehicle.wind import note_wind
from uav_sim.world.dynamics import Physics
from uav_sim.world.stepping import fly_episode
from uav_sim.world.takeoff_landing import grant_clearances, make_scratch
from uav_sim.world.world import World
from uav_tracker.tracker import track

_MOST_REMEMBERED = 512


def in_calm(mission: Mission) -> Mission:
    """Return the mission with no disturbances and no outside vehicles."""
    calm = calm_settings(mission.settings)
    return mission if calm == mission.settings else mission.but(settings=calm)


def fly_alone(calm: Mission, flight: Flight, route: Route) -> Floats:
    """Fly one flight alone by its tracker, and return the (steps, 3) positions from take-off."""
    if route.code != Code.OK:
        return np.array([flight.start.point_m])
    at_once = flight.model_copy(update={"depart_s": 0.0, "slot_s": 0.0})
    fleet = Fleet(calm, [Episode(flights=(at_once,))])
    fleet.routes.routes[0, 0, 0] = route
    World(fleet).take_first_routes()
    rows = np.zeros(1, np.int64)
    return _fly(fleet.scene(rows), Perception(fleet, rows).scene, fleet.trails_m, Physics.of(calm))


class SoloFlights:
    """Flies a mission's flights alone, as their plans go. The last few routes are remembered."""

    def __init__(self, mission: Mission) -> None:
        self._calm, self._reserve_mps = in_calm(mission.onboard), mission.margins.speed_mps
        self._known: dict[Hashable, Floats] = {}

    def positions_m(self, flight: Flight, route: Route) -> Floats:
        """Return the (steps, 3) positions of a flight from its take-off."""
        trip = (flight.start, flight.goal, flight.vehicle, flight.max_speed_mps, flight.via_m)
        if (key := (*trip, route.points_m.tobytes())) not in self._known:
            if len(self._known) == _MOST_REMEMBERED:
                del self._known[next(iter(self._known))]
            speed_mps = spare_speed_mps(flight.max_speed_mps, self._reserve_mps)
            slower = flight.model_copy(update={"max_speed_mps": speed_mps})
            self._known[key] = fly_alone(self._calm, slower, route)
        return self._known[key]


@allocating_kernel
def _fly(scene: Scene, perceived: Scene, trails_m: Floats, physics: Physics) -> Floats:
    """Run the engine's own stages in one kernel: for one UAV, a Python loop would dominate."""
    uavs, commands, rows = scene.uavs, scene.commands, scene.rows
    track_m, scratch = np.empty((uavs[0].steps_left + 1, 3)), make_scratch(1)
    while not has_ended(uavs[0]) and uavs[0].arrived_step == NEVER:
        if is_airborne(uavs[0]):
            note_wind(uavs, rows, perceived.space, physics.onboard)
            mark_corridors(scene)
            track(perceived)
            store(commands[0].executed_action, vec(commands[0].reference_action))
        fly_episode(uavs, commands, trails_m, rows, physics)
        grant_clearances(uavs, commands, rows, physics, scratch)
        store(track_m[uavs[0].step], vec(uavs[0].position_m))
    return track_m[: uavs[0].step + 1].copy()
