"""What keeps a UAV from taking off or landing, other than the rest of the fleet."""

from uav_core.arrays import Record, Records
from uav_core.columns import goal_top, start_top
from uav_core.geometry import closest_points
from uav_core.kernels import kernel
from uav_core.settings import Settings
from uav_core.state import Hold, Phase, is_airborne
from uav_core.vectors import add_scaled, distance, vec
from uav_residual_policy.evasion import wanted_miss_m
from uav_sim.world.outcomes import is_column_closed
from uav_sim.world.vehicle import Physics


@kernel
def set_bars(uavs: Records, intruders: Records, is_shielded: bool, physics: Physics) -> None:
    for uav in uavs:
        if uav.phase <= Phase.WAITING and uav.depart_step <= uav.step:
            uav.barred = _bar(uav, intruders, is_shielded, physics).value
        elif uav.phase == Phase.CRUISING:
            is_closed = is_column_closed(vec(uav.goal_m), goal_top(uav), 1, physics)
            uav.barred = (Hold.NO_FLY if is_closed else Hold.NONE).value


@kernel
def _bar(uav: Record, intruders: Records, is_shielded: bool, physics: Physics) -> Hold:
    pad, onboard = vec(uav.start_m), physics.onboard
    if is_column_closed(pad, start_top(uav), 1, physics):
        return Hold.NO_FLY
    if uav.is_redirected:
        return Hold.ROUTE
    for index in range(uav.first_intruder, uav.end_intruder if is_shielded else 0):
        if _will_pass_column(intruders[index], uav, onboard):
            return Hold.INTRUDER
    return Hold.NONE


@kernel
def _will_pass_column(intruder: Record, uav: Record, settings: Settings) -> bool:
    position = vec(intruder.position_m)
    ahead = add_scaled(position, vec(intruder.velocity_mps), settings.evasion.horizon_s)
    on_track, on_column = closest_points(position, ahead, vec(uav.start_m), start_top(uav))
    return is_airborne(intruder) and distance(on_track, on_column) < wanted_miss_m(settings)
