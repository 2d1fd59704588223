"""Planning an episode's departures, with the tracker's own timing of each flight."""

from collections.abc import Mapping

from uav_core.arrays import Floats
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.hours import Trip
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route, RouteKey
from uav_core.vehicle.motion import spare_speed_mps
from uav_planner.departures import plan_departures
from uav_planner.planner import Planner
from uav_planner.requests import first_routes, on_its_level, request_for
from uav_planner.timed import TimedRouter
from uav_sim.engine.solo import fly_alone, in_calm

Routes = Mapping[RouteKey, Route]


def with_slots(
    mission: Mission, planner: Planner | None = None, routes: Routes | None = None
) -> tuple[Mission, Routes | None]:
    """Plan the departures if the settings ask for it, and return the mission and its routes.

    With nothing to plan, both come back as they were given.
    """
    episodes = mission.spec.episodes
    if not mission.settings.departures.enabled or all(episode.has_slots for episode in episodes):
        return mission, routes
    planner = planner or Planner(mission)
    routes = dict(routes or first_routes(planner, episodes))
    return mission.but(
        episodes=tuple(_planned(mission, planner, e, routes) for e in episodes)
    ), routes


def _planned(
    mission: Mission, planner: Planner, episode: Episode, routes: dict[RouteKey, Route]
) -> Episode:
    router = TimedRouter(planner, planner.mission.spec.zones)
    calm, reserve_mps = in_calm(mission.onboard), mission.margins.speed_mps

    def timed(flight: Flight, route: Route) -> Floats:
        speed_mps = spare_speed_mps(flight.max_speed_mps, reserve_mps)
        return fly_alone(calm, flight.model_copy(update={"max_speed_mps": speed_mps}), route)

    keys = [(episode.number, uav, 0) for uav in range(len(episode.flights))]

    def route_from(row: int, from_s: float) -> Route:
        flight = episode.flights[row]
        if mission.spec.timed_zones and from_s > flight.depart_s:
            routes[keys[row]] = router.before_take_off(request_for(flight), Trip.of(flight), from_s)
        return routes[keys[row]]

    flights = plan_departures(calm, episode.flights, route_from, timed)
    for key, flight in zip(keys, flights, strict=True):
        routes[key] = on_its_level(planner, flight, routes[key])
    return episode.model_copy(update={"flights": tuple(flights), "has_slots": True})
