"""Planning an episode's departures, with the tracker's own timing of each flight."""

from collections.abc import Mapping

from uav_core.arrays import Floats
from uav_core.mission.endurance import needs_of
from uav_core.mission.flights import Episode
from uav_core.mission.hours import Trip
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route, RouteKey
from uav_planner.departures import plan_departures
from uav_planner.planner import Planner, RouteRequest
from uav_planner.requests import first_routes, on_its_level
from uav_planner.timed import TimedRouter
from uav_sim.engine.solo import SoloFlights, in_calm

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
    calm, flights = in_calm(mission.onboard), episode.flights
    keys, alone = [(episode.number, uav, 0) for uav in range(len(flights))], SoloFlights(mission)
    returns = {flight.returns_from: row for row, flight in enumerate(flights)}
    grounded: set[str] = set()

    def timed(row: int, route: Route) -> Floats | None:
        flight, back = flights[row], returns.get(flights[row].id)
        legs = [(flight, route)] + ([] if back is None else [(flights[back], routes[keys[back]])])
        is_routed = all(own.code == Code.OK for _, own in legs)
        if flight.returns_from in grounded or (is_routed and needs_of(mission, legs).grounding):
            grounded.add(flight.id)
        is_flown = route.code == Code.OK and flight.id not in grounded
        return alone.positions_m(flight, route) if is_flown else None

    def route_from(row: int, from_s: float) -> Route:
        if mission.spec.timed_zones and from_s > (flight := flights[row]).depart_s:
            request, trip = RouteRequest.of(calm, flight), Trip.of(calm, flight)
            routes[keys[row]] = router.before_take_off(request, trip, from_s)
        return routes[keys[row]]

    planned = plan_departures(calm, episode, route_from, timed)
    for key, flight in zip(keys, planned, strict=True):
        routes[key] = on_its_level(planner, flight, routes[key])
    return episode.model_copy(update={"flights": tuple(planned), "has_slots": True})
