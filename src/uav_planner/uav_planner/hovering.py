"""Routing round the outside vehicles that hover without a flight, and so will never give way."""

import shapely

from uav_core.clearance import ground_at_m
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Zone
from uav_core.vehicle.motion import planned_claim


def hovering_zones(fleet: Fleet) -> tuple[Zone, ...]:
    """Return a zone round each one's claim, which only the planner sees.

    It is half a separation wide, so that a UAV which has stopped in front of it is outside.
    """
    onboard, zones = fleet.mission.onboard, []
    separation = onboard.settings.separation
    across_m, up_m = separation.hard_m / 2, (separation.vertical_m or separation.hard_m) / 2
    for uav in fleet.uavs[fleet.uavs["is_hovering"]]:
        ends_m = planned_claim(uav, onboard.packed_settings)
        outline = shapely.LineString([end[:2] for end in ends_m]).buffer(across_m, quad_segs=3)
        heights_m = [end[2] - ground_at_m(onboard.space, end) for end in ends_m]
        zones.append(
            Zone(
                name=fleet.name_of(int(uav["uav"])),
                rings_m=(tuple(outline.exterior.coords),),
                floor_m=max(min(heights_m) - up_m, 0.0),
                ceiling_m=max(heights_m) + up_m,
            )
        )
    return tuple(zones)
