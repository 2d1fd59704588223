"""The steady wind, and the speed over the ground that it leaves a UAV. Top speeds are airspeeds."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Ints, Record, Records
from uav_core.clearance import with_height
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, unit, vec
from uav_core.settings import Settings

_MOST_OF_AIRSPEED = 0.95  # flights are grounded well before this, so only a stray one meets it


@kernel
def wind_at_mps(height_m: float, settings: Settings) -> float:
    """Return the wind's speed at a height above the ground, by the power law."""
    wind, height_m = settings.wind, min(max(height_m, 0.0), settings.airspace.ceiling_m)
    return float(wind.speed_mps * (height_m / wind.height_m) ** wind.shear)


@kernel
def fastest_mps(airspeed_mps: float, settings: Settings) -> float:
    """Return a bound on the speed over the ground, anywhere in the airspace."""
    if not settings.wind.speed_mps:
        return airspeed_mps
    return airspeed_mps + wind_at_mps(math.inf, settings)


@kernel
def ground_speed_mps(way: Vec, airspeed_mps: float, wind_mps: float, settings: Settings) -> float:
    """Return the top speed over the ground along a vector, by the wind triangle."""
    if not wind_mps:
        return airspeed_mps
    (x, y, _), wind_mps = unit(way), min(wind_mps, _MOST_OF_AIRSPEED * airspeed_mps)
    behind_mps = wind_mps * (x * settings.wind.eastward + y * settings.wind.northward)
    return behind_mps + math.sqrt(airspeed_mps**2 - wind_mps**2 + behind_mps**2)


@kernel
def top_speed_mps(uav: Record, way: Vec, settings: Settings) -> float:
    """Return a UAV's top speed over the ground along a vector, in the wind where it is."""
    return ground_speed_mps(way, uav.max_speed_mps, uav.limits.wind_mps, settings)


@kernel
def note_wind(uavs: Records, rows: Ints, space: Space, settings: Settings) -> None:
    """Write into these UAVs' limits the wind's speed where their plans are."""
    for row in rows:
        uav = uavs[row]
        uav.limits.wind_mps = wind_at_mps(with_height(space, vec(uav.planned_m))[2], settings)
