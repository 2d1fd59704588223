"""A city's rush hour: many flights between vertiports on the ground and on roofs."""

import math
from functools import partial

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
    def __init__(self, area: TaskArea, rng: Generator) -> None:
        self._area, self._rng = area, rng
        # Places must also fit under the disturbance, which only the planner's mission knows.
        self._mission = area.planner.mission
        self.ports: list[Place] = []
        self._points_m = np.empty((0, 2))

    def add_port(self) -> Place:
        port = first_found(self._port, _TRIES, "room for its vertiports")
        self.ports.append(port)
        self._points_m = np.vstack([self._points_m, port.point_m[:2]])
        return port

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

    def link(self, start: Place, goals: list[Place], trip_m: tuple[float, float]) -> Trip | None:
        """Plan a trip to a goal in range. In a smaller city, take one of the furthest quarter."""
        distances_m = np.array([math.dist(start.point_m, goal.point_m) for goal in goals])
        shortest_m = min(trip_m[0], float(np.quantile(distances_m, 0.75, method="lower")))
        fitting = np.flatnonzero((shortest_m <= distances_m) & (distances_m <= trip_m[1]))
        index = self._rng.choice(fitting) if len(fitting) else distances_m.argmin()
        speed_mps = self._mission.settings.vehicle.max_speed_mps
        flight = Flight(id="", start=start, goal=goals[index], max_speed_mps=speed_mps)
        return self._area.planned(flight)


def hour(area: TaskArea, rng: Generator, share: float = 1.0) -> list[Trip]:
    """Flights leave at random times of an hour, along random links between the vertiports."""
    network = _Network(area, rng)
    ports = [network.add_port() for _ in range(max(round(share * _HOUR_PORTS), 3))]

    def draw() -> Trip | None:
        start = ports[rng.integers(len(ports))]
        return network.link(start, [port for port in ports if port is not start], _HOUR_TRIP_M)

    links = [
        first_found(draw, 100, "routes between its vertiports")
        for _ in range(math.ceil(share * _HOUR_LINKS))
    ]
    times_s = np.sort(rng.uniform(0, 3600, math.ceil(share * HOUR_FLIGHTS)).round(1)).tolist()
    return [links[rng.integers(len(links))].delayed(time_s) for time_s in times_s]


def wave(area: TaskArea, rng: Generator, share: float = 1.0) -> list[Trip]:
    """Flights leave within half a minute, each from a vertiport of its own to another's."""
    network, count = _Network(area, rng), max(round(share * WAVE_FLIGHTS), 3)
    ports = [network.add_port() for _ in range(count)]
    trips: list[Trip] = []
    for start in ports:
        goals = [port for port in ports if port is not start]
        trip = first_found(
            partial(network.link, start, goals, _WAVE_TRIP_M), 100, "routes between its vertiports"
        )
        trips.append(trip.delayed(round(rng.uniform(0, _WAVE_S), 1)))
    return trips
