"""A city's rush hour: many flights between vertiports on the ground and on roofs."""

import math

import numpy as np
from numpy.random import Generator

from uav_core.mission.flights import Flight, Place
from uav_core.mission.places import PlaceError, locate, surface_height_m
from uav_sim.suites.trips import TaskArea, Trip, first_found

HOUR_FLIGHTS, _HOUR_PORTS, _HOUR_LINKS = 5000, 300, 1500
_HOUR_TRIP_M = (1000.0, 5000.0)
WAVE_FLIGHTS, _WAVE_S = 1100, 30.0
_WAVE_TRIP_M = (2500.0, 4000.0)
_PORTS_APART = 3.0  # hard separations
_TRIES = 20_000


class _Network:
    """Vertiports at random places of a city, and the trips between them."""

    def __init__(self, area: TaskArea, rng: Generator, count: int) -> None:
        self._area, self._rng = area, rng
        # Places must also fit under the disturbance, which only the planner's mission knows.
        self._mission = area.planner.mission
        self.ports: list[Place] = []
        self._points_m = np.empty((0, 2))
        for _ in range(max(count, 3)):
            self.ports.append(first_found(self._port, _TRIES, "room for its vertiports"))
            self._points_m = np.vstack([self._points_m, self.ports[-1].point_m[:2]])

    def _port(self) -> Place | None:
        x, y, _ = self._area.spot(self._rng).tolist()
        apart_m = _PORTS_APART * self._area.mission.settings.separation.hard_m
        if (np.linalg.norm(self._points_m - (x, y), axis=1) < apart_m).any():
            return None
        point_m, name = (x, y, surface_height_m(self._mission, x, y)), f"port {len(self.ports) + 1}"
        try:
            port = locate(self._mission, point_m, name, show=None)
        except PlaceError:
            return None
        return port if self._area.is_free(np.array(port.top_m)) else None

    def link(self, trip_m: tuple[float, float], start: Place | None = None) -> Trip:
        """Draw a trip whose length is in a range, from `start` or else from a random vertiport."""
        return first_found(lambda: self._link(trip_m, start), 100, "routes between its vertiports")

    def _link(self, trip_m: tuple[float, float], start: Place | None) -> Trip | None:
        """Plan a trip to a goal in range. In a smaller city, take one of the furthest quarter."""
        start = start or self.ports[self._rng.integers(len(self.ports))]
        goals = [port for port in self.ports if port is not start]
        distances_m = np.array([math.dist(start.point_m, goal.point_m) for goal in goals])
        shortest_m = min(trip_m[0], float(np.quantile(distances_m, 0.75, method="lower")))
        fitting = np.flatnonzero((shortest_m <= distances_m) & (distances_m <= trip_m[1]))
        index = self._rng.choice(fitting) if len(fitting) else distances_m.argmin()
        speed_mps = self._mission.settings.vehicle.max_speed_mps
        flight = Flight(id="", start=start, goal=goals[index], max_speed_mps=speed_mps)
        return self._area.planned(flight)


def hour(area: TaskArea, rng: Generator, share: float = 1.0) -> list[Trip]:
    """Draw flights that leave at random times of an hour, on random links between vertiports.

    `share` scales the numbers of flights, links and vertiports.
    """
    network = _Network(area, rng, round(share * _HOUR_PORTS))
    links = [network.link(_HOUR_TRIP_M) for _ in range(math.ceil(share * _HOUR_LINKS))]
    times_s = np.sort(rng.uniform(0, 3600, math.ceil(share * HOUR_FLIGHTS)).round(1)).tolist()
    return [links[rng.integers(len(links))].delayed(time_s) for time_s in times_s]


def wave(area: TaskArea, rng: Generator, share: float = 1.0) -> list[Trip]:
    """Draw flights that leave within half a minute, each from a vertiport of its own.

    `share` scales the number of flights.
    """
    network = _Network(area, rng, round(share * WAVE_FLIGHTS))
    trips = (network.link(_WAVE_TRIP_M, start) for start in network.ports)
    return [trip.delayed(round(rng.uniform(0, _WAVE_S), 1)) for trip in trips]
