"""What keeps a UAV from taking off or landing, other than the rest of the fleet."""

from uav_core.arrays import Ints, Record, Records
from uav_core.numeric.geometry import closest_points
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import add_scaled, distance, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import goal_top, is_column_closed, start_top
from uav_core.vehicle.phases import PENDING, Phase, is_airborne
from uav_core.vehicle.records import Hold
from uav_shield.evasion import wanted_miss_m
from uav_sim.world.dynamics import Physics


@kernel
def set_outside_holds(uavs: Records, rows: Ints, intruders: Records, physics: Physics) -> None:
    """Set each UAV's `outside_hold`, for a closed zone, a pending route or a passing intruder."""
    for row in rows:
        uav = uavs[row]
        if PENDING[uav.phase] and uav.depart_step <= uav.step:
            uav.outside_hold = _take_off_hold(uav, intruders, physics).value
        elif uav.phase == Phase.CRUISING:
            pad, top = vec(uav.goal_m), goal_top(uav)
            is_closed = is_column_closed(pad, top, 1, physics.space, physics.onboard)
            is_closed &= not (uav.is_diverted and uav.leaving_step)  # it may land inside
            uav.outside_hold = Hold.NO_FLY.value if is_closed else uav.barred_by


@kernel
def _take_off_hold(uav: Record, intruders: Records, physics: Physics) -> Hold:
    pad, onboard = vec(uav.start_m), physics.onboard
    is_barred = uav.barred_by and not uav.is_redirected
    if is_barred or is_column_closed(pad, start_top(uav), 1, physics.space, onboard):
        return Hold.NO_FLY
    if uav.is_redirected:
        return Hold.ROUTE
    for index in range(uav.first_intruder, uav.end_intruder if physics.is_shielded else 0):
        if _will_pass_column(intruders[index], uav, onboard):
            return Hold.INTRUDER
    return Hold.NONE


@kernel
def _will_pass_column(intruder: Record, uav: Record, settings: Settings) -> bool:
    position = vec(intruder.position_m)
    ahead = add_scaled(position, vec(intruder.velocity_mps), settings.evasion.horizon_s)
    on_track, on_column = closest_points(position, ahead, vec(uav.start_m), start_top(uav))
    return is_airborne(intruder) and distance(on_track, on_column) < wanted_miss_m(settings)
