"""Temporary keep-outs around slow intruders and hovering outside vehicles.

Only routes avoid them. The shield knows these aircraft as they are.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from uav_core.arrays import Floats, Records
from uav_core.clearance import ground_at_m
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Zone
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.phases import AIRBORNE
from uav_core.vehicle.separation import height_ratio
from uav_planner.leaving import NOT_YET_STEP


class KeepOut(NamedTuple):
    """The upright cylinder around an aircraft, drawn out along its way over the next seconds."""

    aircraft: int  # a flight's index in its episode, or an intruder's number
    from_m: Vec
    to_m: Vec
    radius_m: float
    height_m: float  # above and below

    @property
    def outline(self) -> shapely.Polygon:
        """Its footprint, in metres in the map frame."""
        way = shapely.LineString([self.from_m[:2], self.to_m[:2]])
        return way.buffer(self.radius_m, quad_segs=4)

    @property
    def span_m(self) -> tuple[float, float]:
        """The z of its bottom and its top."""
        low_m, high_m = sorted((self.from_m[2], self.to_m[2]))
        return low_m - self.height_m, high_m + self.height_m

    def meets(self, points_m: Floats) -> bool:
        """Tell whether the way through (n, 3) points enters it."""
        (low_m, high_m), a_m, legs_m = self.span_m, points_m[:-1], np.diff(points_m, axis=0)
        rises_m = np.where(legs_m[:, 2], legs_m[:, 2], 1e-12)
        shares = np.sort([(low_m - a_m[:, 2]) / rises_m, (high_m - a_m[:, 2]) / rises_m], axis=0)
        level_m = (a_m + shares.clip(0, 1)[..., None] * legs_m)[
            :, (shares[0] < 1) & (shares[1] > 0)
        ]
        parts = shapely.linestrings(level_m.transpose(1, 0, 2)[..., :2])
        way = shapely.LineString([self.from_m[:2], self.to_m[:2]])
        return bool((shapely.distance(parts, way) < self.radius_m).any())


def is_slow(intruders: Records, mission: Mission) -> Records:
    """Tell for each intruder's record whether it is in the air, and slow enough to plan round."""
    speeds_mps = np.linalg.norm(intruders["velocity_mps"], axis=1)
    return AIRBORNE[intruders["phase"]] & (speeds_mps <= mission.settings.evasion.slow_mps)


def keep_outs_for(fleet: Fleet, row: int, *, is_tight: bool = False) -> list[KeepOut]:
    """Return the keep-outs of a row's episode at the present step; none without the shield.

    Each holds the hard separation, and unless it `is_tight` the shield's buffer too.
    """
    mission, uav = fleet.initial_mission.onboard, fleet.uavs[row]
    if not fleet.mission.spec.shield:
        return []
    settings = mission.settings
    intruders = fleet.intruders.records[uav["first_intruder"] : uav["end_intruder"]]
    ways = [
        (
            own,
            own["position_m"],
            own["position_m"] + own["velocity_mps"] * settings.evasion.horizon_s,
        )
        for own in intruders[is_slow(intruders, mission)]
    ]
    if fleet.mission.settings.bridge.enabled:
        hovering = fleet.uavs[fleet.uavs["is_hovering"] & (fleet.uavs["uav"] != uav["uav"])]
        for own in hovering:
            from_m, to_m = planned_claim(own, mission.packed_settings)
            ways.append((own, np.array(from_m), np.array(to_m)))
    hard_m, buffer_m = settings.separation.hard_m, 0.0 if is_tight else settings.evasion.buffer_m
    sizes_m = hard_m + buffer_m, hard_m * height_ratio(mission.packed_settings) + buffer_m
    return [KeepOut(int(own["uav"]), as_vec(a), as_vec(b), *sizes_m) for own, a, b in ways]


def as_zones(keep_outs: Iterable[KeepOut], mission: Mission) -> tuple[Zone, ...]:
    """Return keep-outs as no-fly zones for the planner, which a UAV that is inside may leave."""
    zones = []
    for own in keep_outs:
        ground_m = ground_at_m(mission.space, own.from_m)
        zones.append(
            Zone(
                name="keep-out",
                rings_m=(tuple(own.outline.exterior.coords),),
                floor_m=own.span_m[0] - ground_m,
                ceiling_m=own.span_m[1] - ground_m,
                since_step=NOT_YET_STEP,
            )
        )
    return tuple(zones)
