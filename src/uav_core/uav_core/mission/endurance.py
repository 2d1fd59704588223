"""Whether the wind and its battery let a flight fly a route. `mission` is the onboard one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record
from uav_core.clearance import heights_along_m
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route
from uav_core.mission.timing import leg_times_s
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import TINY, vec
from uav_core.vehicle.energy import SECONDS_AN_HOUR, power_w
from uav_core.vehicle.motion import spare_speed_mps, weakest_accel_mps2
from uav_core.vehicle.records import Grounding
from uav_core.vehicle.wind import wind_at_mps

Legs = Sequence[tuple[Flight, Route]]  # a flight, and then its return leg if it has one

_CORNERS = 1.05  # a route takes this much longer than its legs do at top speed
_LEAST_RESERVE = 1.5  # final reserves, so that a flight does not divert as soon as it is up


class Needs(NamedTuple):
    """What a trip asks of its vehicle, and what that has."""

    wind_mps: float  # at the highest point of the route, with the gusts
    most_wind_mps: float
    energy_wh: float  # with the reserve
    battery_wh: float  # infinite for no limit

    @property
    def grounding(self) -> Grounding:
        """Why the trip cannot be flown even on a full battery; NONE if it can."""
        if self.wind_mps > self.most_wind_mps:
            return Grounding.WIND
        return Grounding.ENERGY if self.energy_wh > self.battery_wh else Grounding.NONE


def needs_of(true: Mission, legs: Legs) -> Needs:
    """Return a trip's needs. `true` is the mission itself, since only that knows the gusts."""
    mission, first, settings = true.onboard, legs[0][0], true.settings
    airspeed_mps = spare_speed_mps(first.max_speed_mps, true.margins.speed_mps)
    wind_mps, most_mps = 0.0, max(airspeed_mps - settings.wind.least_headway_mps, 0.0)
    if settings.wind.speed_mps:
        highest_m = max(_highest_m(route.points_m, mission.space) for _, route in legs)
        wind_mps = wind_at_mps(highest_m, true.packed_settings) + settings.wind.gust_mps
    if not (battery_wh := mission.vehicle_of(first).battery_wh):
        return Needs(wind_mps, most_mps, 0.0, np.inf)
    # A return leg may use the reserve that was taken along for it.
    share = 0.0 if first.returns_from else settings.energy.reserve
    needed_wh = max(share * battery_wh, _LEAST_RESERVE * final_reserve_wh(mission, first))
    for flight, route in legs:
        needed_wh += way_wh(true, flight, route.with_columns(flight.start, flight.goal))
        needed_wh += hovering_wh(mission, flight)
    return Needs(wind_mps, most_mps, needed_wh, battery_wh)


def final_reserve_wh(mission: Mission, flight: Flight) -> float:
    """Return the energy that a flight must still have as it lands."""
    return _cruising_wh(mission, flight, mission.settings.energy.final_reserve_s)


def hovering_wh(mission: Mission, flight: Flight) -> float:
    """Return the energy of a round trip's stop, which it spends hovering at a goal in the air."""
    return _cruising_wh(
        mission, flight, (flight.return_after_s or 0.0) * (not flight.goal.column_m)
    )


def _cruising_wh(mission: Mission, flight: Flight, duration_s: float) -> float:
    return float(mission.power_of(flight)["cruise_w"]) * duration_s / SECONDS_AN_HOUR


def way_wh(true: Mission, flight: Flight, points_m: Floats) -> float:
    """Estimate the energy to fly through (n, 3) points, from rest to a landing."""
    mission, column = true.onboard, true.settings.column
    limits, points_m = mission.limits_of(flight), np.array(points_m, float)
    speed_mps = spare_speed_mps(flight.max_speed_mps, true.margins.speed_mps)
    times_s = leg_times_s(
        points_m, speed_mps, limits["max_climb_mps"], mission.space, mission.packed_settings
    )
    lost_s = 2.0 * speed_mps / weakest_accel_mps2(limits) + column.landing_m / column.landing_mps
    legs_wh = _legs_wh(points_m, times_s, mission.power_of(flight))
    return _CORNERS * legs_wh + _cruising_wh(mission, flight, lost_s)


@kernel
def _legs_wh(points_m: Floats, times_s: Floats, power: Record) -> float:
    total_j = 0.0
    for leg, time_s in enumerate(times_s):
        climb_mps = (points_m[leg + 1, 2] - points_m[leg, 2]) / max(time_s, TINY)
        total_j += time_s * power_w(power, climb_mps)
    return total_j / SECONDS_AN_HOUR


@kernel
def _highest_m(points_m: Floats, space: Space) -> float:
    highest_m = 0.0
    for leg in range(len(points_m)):
        a, b = vec(points_m[max(leg - 1, 0)]), vec(points_m[leg])
        highest_m = max(highest_m, heights_along_m(space, a, b)[1])
    return highest_m
