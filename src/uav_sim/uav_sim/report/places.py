"""Names for places: the vertiports, and the streets, waters and towns of the map."""

import math
from functools import lru_cache

import numpy as np
import shapely

from uav_core.arrays import Records
from uav_core.city.model import City
from uav_core.mission.flights import Episode
from uav_core.numeric.vectors import Vec

_STREET_WITHIN_M, _NEAR_M = 250.0, 2000.0
_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


@lru_cache(maxsize=1)
def landmarks_m(city: City) -> tuple[Records, Records, Records]:
    """Return the shapes in the map frame, the kinds and the names of a city's landmarks."""
    shapes = np.array([shapely.geometry.shape(own["geometry"]) for own in city.landmarks], object)
    kinds, names = (
        np.array([own["properties"].get(key) or "" for own in city.landmarks], str)
        for key in ("kind", "name")
    )
    return shapely.make_valid(city.frame.shapes_to_map(shapes), method="structure"), kinds, names


def vertiports_m(episode: Episode) -> dict[str, Vec]:
    """Return the place of each vertiport that a flight uses, by its name."""
    ends = (end for flight in episode.flights for end in (flight.start, flight.goal))
    return {end.vertiport: end.point_m for end in ends if end.vertiport}


def place_name(city: City, episode: Episode, point_m: tuple[float, float], within_m: float) -> str:
    """Name a place by the vertiport within a distance and its street, or else by what is near."""
    shapes_m, kinds, names = landmarks_m(city)
    distances_m = shapely.distance(shapes_m, shapely.Point(point_m))

    def nearest(is_chosen: Records, most_m: float) -> str:
        found = np.flatnonzero(is_chosen & (names != "") & (distances_m <= most_m))
        return str(names[found[distances_m[found].argmin()]]) if len(found) else ""

    street = nearest(kinds == "street", max(within_m, _STREET_WITHIN_M))
    known_m = {name: own_m[:2] for name, own_m in vertiports_m(episode).items()}
    port = min(known_m, key=lambda name: math.dist(known_m[name], point_m), default="")
    if port and math.dist(known_m[port], point_m) <= within_m:
        return f"{port}, by {street}" if street else port
    if street:
        return street
    if landmark := nearest(kinds != "", _NEAR_M):
        return f"near {landmark}"
    east_m, north_m = np.subtract(point_m, known_m.get(port, (0.0, 0.0)))
    bearing = _POINTS[round(math.atan2(east_m, north_m) / math.tau * len(_POINTS))]
    return f"{math.hypot(east_m, north_m):,.0f} m {bearing} of {port or 'the origin'}"
