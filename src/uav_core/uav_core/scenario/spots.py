"""Converting a spot, a position as users write it in metres or degrees, to the map frame."""

import numpy as np

from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.clearance import with_height
from uav_core.mission.flights import Place
from uav_core.mission.model import Mission
from uav_core.mission.places import (
    OutsideError,
    as_metres,
    is_over_airspace,
    locate,
    surface_height_m,
)
from uav_core.numeric.vectors import Vec
from uav_core.scenario.schema import Geo, Spot


def spot_m(spot: Spot, frame: Frame) -> tuple[float, float]:
    """Return a spot's metres east and north in the map frame."""
    x, y = frame.to_map(np.array([[spot.lon, spot.lat]]))[0] if isinstance(spot, Geo) else spot[:2]
    return float(x), float(y)


def spot_z_m(spot: Spot, city: City) -> float | None:
    """Return a spot's z, or None if it gives no height. Raise PlaceError if it cannot be known."""
    if not isinstance(spot, Geo):
        return next(iter(spot[2:]), None)
    if spot.amsl_m is not None:
        return spot.amsl_m + sea_z_m(city)
    return None if spot.alt_m is None else spot.alt_m + _ground_z_m(spot, city)


def spot_point_m(spot: Spot, city: City) -> Vec:
    """Return a spot in the map frame. One that gives no height is on the ground."""
    z_m = spot_z_m(spot, city)
    return (*spot_m(spot, city.frame), _ground_z_m(spot, city) if z_m is None else z_m)


def sea_z_m(city: City) -> float:
    """Return the z of sea level. Raise PlaceError in a city without terrain."""
    if city.origin_amsl_m is None:
        raise OutsideError(
            "has a height above sea level, but the city has no terrain. Give alt_m, the height "
            "above the ground, or import the city with --terrain"
        )
    return -city.origin_amsl_m


def _ground_z_m(spot: Spot, city: City) -> float:
    return float(city.ground_z_m(spot_m(spot, city.frame))[0]) if city.terrain else 0.0


def locate_spot(mission: Mission, spot: Spot, vertiport: str = "") -> Place:
    """Return a spot as a flight's start or goal, or raise PlaceError if it cannot be one.

    A vertiport or an [x, y] with no height stands on the ground or roof below it. A message gives
    points in the spot's own form, metres or degrees.
    """
    frame = mission.city.frame
    x, y, z = spot_point_m(spot, mission.city)
    if not is_over_airspace(mission, x, y) and isinstance(spot, Geo):
        if is_over_airspace(mission, *frame.to_map(np.array([[spot.lat, spot.lon]]))[0]):
            raise OutsideError("has its latitude and longitude swapped")
        x, y = np.nan_to_num((x, y)).tolist()
    elif (vertiport or not isinstance(spot, Geo)) and spot_z_m(spot, mission.city) is None:
        z = surface_height_m(mission, x, y)

    def as_degrees(point_m: Vec) -> str:
        lon, lat = frame.to_globe(np.array([point_m[:2]]))[0]
        alt_m = with_height(mission.space, point_m)[2]
        return f"{{lat: {lat:.6f}, lon: {lon:.6f}, alt_m: {round(alt_m, 2) + 0.0:g}}}"

    show = as_degrees if isinstance(spot, Geo) else as_metres
    return locate(mission, (x, y, z), vertiport, show)
