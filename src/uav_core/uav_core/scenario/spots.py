"""Converting a spot, a position as users write it in metres or degrees, to the map frame."""

import numpy as np

from uav_core.city.frame import Frame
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


def locate_spot(mission: Mission, spot: Spot, vertiport: str = "") -> Place:
    """Return a spot as a flight's start or goal, or raise PlaceError if it cannot be one.

    A vertiport with no height stands on the ground or roof below it. A message gives points in the
    spot's own form, metres or degrees.
    """
    frame = mission.city.frame
    x, y = spot_m(spot, frame)
    z = spot.alt_m if isinstance(spot, Geo) else next(iter(spot[2:]), None)
    if not is_over_airspace(mission, x, y) and isinstance(spot, Geo):
        if is_over_airspace(mission, *frame.to_map(np.array([[spot.lat, spot.lon]]))[0]):
            raise OutsideError("has its latitude and longitude swapped")
        x, y = np.nan_to_num((x, y)).tolist()
    elif z is None and vertiport:
        z = surface_height_m(mission, x, y)

    def as_degrees(point_m: Vec) -> str:
        lon, lat = frame.to_globe(np.array([point_m[:2]]))[0]
        return f"{{lat: {lat:.6f}, lon: {lon:.6f}, alt_m: {point_m[2]:g}}}"

    show = as_degrees if isinstance(spot, Geo) else as_metres
    return locate(mission, (x, y, z or 0.0), vertiport, show)
