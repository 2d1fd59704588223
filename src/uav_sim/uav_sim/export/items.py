"""An itinerary as MAVLink mission items, which both mission formats list."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uav_core.city.model import City
from uav_sim.export.itineraries import Itinerary

_ACCEPTANCE_M = 1.0  # a wider radius would cut corners
_GROUND_SPEED, _SAME_THROTTLE = 1.0, -1.0


class Command(IntEnum):
    """The values of MAV_CMD that are used."""

    WAYPOINT = 16
    LAND = 21
    TAKEOFF = 22
    CHANGE_SPEED = 178


class AltitudeFrame(IntEnum):
    """The values of MAV_FRAME that are used."""

    SEA_LEVEL = 0
    NO_POSITION = 2
    TERRAIN = 10


class Item(NamedTuple):
    """One mission item. A parameter of None is left to the autopilot."""

    command: Command
    frame: AltitudeFrame
    parameters: tuple[float | None, ...]  # four
    position: list[float]  # latitude, longitude and altitude in metres


def altitude_frame(city: City) -> AltitudeFrame:
    """Return what altitudes are above. A city without terrain does not know the sea level."""
    return AltitudeFrame.SEA_LEVEL if city.terrain else AltitudeFrame.TERRAIN


def positions(city: City, points_m: ArrayLike) -> list[list[float]]:
    """Turn (n, 3) points into latitude, longitude, and altitude in the city's `altitude_frame`."""
    points_m = np.array(points_m, float)
    lat_lon = city.frame.to_globe(points_m[:, :2])[:, ::-1].round(7)
    altitudes_m = points_m[:, 2] + (city.origin_amsl_m or 0.0)
    return np.column_stack([lat_lon, altitudes_m.round(2) + 0.0]).tolist()


def home(city: City, itinerary: Itinerary) -> list[float]:
    """Return the position of the pad, or of the ground below a start in the air.

    Its altitude is above sea level, and 0 where that is not known.
    """
    x, y, _ = first_m = itinerary.points_m[0]
    (position,) = positions(city, [itinerary.start_pad_m or (x, y, *city.ground_z_m(first_m))])
    return position if city.terrain else [*position[:2], 0.0]


def mission_items(city: City, itinerary: Itinerary) -> list[Item]:
    """Return the take-off, the waypoints with each change of speed, and the landing."""
    frame, (first, *others) = altitude_frame(city), positions(city, itinerary.points_m)
    passing, plain = (0.0, _ACCEPTANCE_M, 0.0, None), (0.0, 0.0, 0.0, None)
    items = [
        Item(Command.TAKEOFF, frame, plain, first)
        if itinerary.start_pad_m
        else Item(Command.WAYPOINT, frame, passing, first)
    ]
    last_mps = None
    for position, speed_mps in zip(others, itinerary.speeds_mps.round(2).tolist(), strict=True):
        if speed_mps != last_mps:
            speed = (_GROUND_SPEED, last_mps := speed_mps, _SAME_THROTTLE, 0.0)
            items.append(Item(Command.CHANGE_SPEED, AltitudeFrame.NO_POSITION, speed, [0.0] * 3))
        items.append(Item(Command.WAYPOINT, frame, passing, position))
    if itinerary.goal_pad_m:
        items.append(Item(Command.LAND, frame, plain, *positions(city, [itinerary.goal_pad_m])))
    return items
