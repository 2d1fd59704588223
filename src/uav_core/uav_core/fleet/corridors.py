"""A tube of proven free air around the leg that each UAV flies.

Most segments that a step tests against walls lie inside it, and so need no search of the city.
It changes no answer, and a UAV that has none is only slower.
"""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Record, Records
from uav_core.clearance import NOTHING, as_met_by, blocker, height_stretch, is_clear
from uav_core.fleet.scene import Scene
from uav_core.mission.routes import leg_at, waypoint
from uav_core.numeric.kernels import kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import Vec, add_scaled, clamp, distance, dot, store, sub, unit, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import reach_m

# Tried in turn: radius, in planner clearances, and reach past the leg, in stopping distances.
_SHAPES = ((0.98, 1.0), (0.98, 0.4), (0.98, 0.0), (0.48, 0.0))
_ROUNDING_M = 1e-3


@kernel
def mark_corridors(scene: Scene) -> None:
    """Renew the corridor of each UAV that has come onto another leg. Routes must be loaded."""
    uavs, _, rows, waypoints, space, settings = scene
    for row in rows:
        uav = uavs[unsigned(row)]
        leg = leg_at(uav, waypoints, uav.progress_m)
        if leg != uav.leg:
            uav.leg, uav.leg_from_m, uav.leg_to_m = leg, waypoints[leg, 3], waypoints[leg + 1, 3]
            _renew(uav, waypoint(waypoints, leg), waypoint(waypoints, leg + 1), space, settings)


def forget_corridors(uavs: Records) -> None:
    """Discard every UAV's corridor, as is needed when the no-fly zones change."""
    uavs["leg"], uavs["leg_to_m"], uavs["corridor_radius_m"] = -1, -math.inf, 0.0


@outlined_kernel
def _renew(uav: Record, start: Vec, end: Vec, space: Space, settings: Settings) -> None:
    direction, uav.corridor_radius_m = unit(sub(end, start)), 0.0
    store(uav.corridor_from_m, start)
    store(uav.corridor_direction, direction)
    for clearances, reaches in _SHAPES:
        radius_m = clearances * settings.planner.clearance_m
        length_m = distance(start, end) + reaches * reach_m(uav.max_speed_mps, uav.limits, settings)
        margin_m = radius_m * height_stretch(space) + _ROUNDING_M  # some obstacles slope
        if is_clear(space, start, add_scaled(start, direction, length_m), margin_m):
            uav.corridor_length_m, uav.corridor_radius_m = length_m, radius_m
            return


@kernel
def _off_axis_m2(uav: Record, point: Vec) -> float:
    offset, direction = sub(point, vec(uav.corridor_from_m)), vec(uav.corridor_direction)
    gap = add_scaled(offset, direction, -clamp(dot(offset, direction), 0.0, uav.corridor_length_m))
    return dot(gap, gap)


@kernel
def in_corridor(uav: Record, a: Vec, b: Vec, margin_m: float) -> bool:
    """Tell whether the corridor holds a segment, with a margin around it."""
    spare_m = uav.corridor_radius_m - margin_m
    limit_m2 = spare_m * abs(spare_m)
    return bool((_off_axis_m2(uav, a) < limit_m2) & (_off_axis_m2(uav, b) < limit_m2))


@kernel
def own_blocker(uav: Record, space: Space, a: Vec, b: Vec, margin_m: float) -> int:
    """Return an obstacle within a margin of a UAV's segment, or NOTHING.

    It is `blocker`, without the zones that the UAV is leaving, and quick inside its corridor.
    """
    if in_corridor(uav, a, b, margin_m):
        return NOTHING
    return blocker(as_met_by(space, uav), a, b, margin_m)
