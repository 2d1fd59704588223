"""Points along routes and tracks: their heights, and more of them on long legs."""

import numpy as np

from uav_core.arrays import Floats
from uav_core.city.model import City
from uav_core.mission.flights import Intruder

_OVER_TERRAIN_M = 30.0  # between an intruder's samples, so that its height follows the ground


def agl_m(city: City, points_m: Floats) -> Floats:
    """Return the (n,) heights above the ground of (n, 3) points in the map frame."""
    return points_m[:, 2] - city.ground_z_m(points_m)


def named_heights_m(city: City, points_m: Floats) -> dict[str, Floats]:
    """Return the `agl_m` of (n, 3) points and, if the city has terrain, their `amsl_m`."""
    heights_m = {"agl_m": agl_m(city, points_m)}
    if city.origin_amsl_m is not None:
        heights_m["amsl_m"] = points_m[:, 2] + city.origin_amsl_m
    return heights_m


def with_agl(city: City, track: Floats) -> Floats:
    """Turn (n, 4) samples of t, x, y and z into (n, 5), with the height above ground after t."""
    return np.insert(track, 1, agl_m(city, track[:, 1:]), axis=1)


def intruder_samples(city: City, intruder: Intruder) -> Floats:
    """Return an intruder's track `with_agl`."""
    track = np.array(intruder.track)
    return with_agl(city, subdivided(track, _OVER_TERRAIN_M) if city.terrain else track)


def subdivided(rows: Floats, longest_m: float) -> Floats:
    """Cut each leg that is too long into equal parts. The last three columns are x, y and z."""
    legs_m = np.linalg.norm(np.diff(rows[:, -3:], axis=0), axis=1)
    ends = np.cumsum([0, *np.ceil(legs_m / longest_m).clip(1)])
    return np.column_stack([np.interp(np.arange(ends[-1] + 1), ends, own) for own in rows.T])
