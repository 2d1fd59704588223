"""A UAV's view of one neighbour, in flight or still on its pad."""

from uav_core.arrays import Record, Singles
from uav_core.numeric.geometry import closest_time
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, add_scaled, at_most, dot, norm, right_of, scale, sub, unit
from uav_core.settings import Settings
from uav_marl.sensing.poses import closeness, flat, into_frame, length_unit_m, put, time_unit_s

OTHER_WIDTH = 16
DIRECTION = 2  # the first of the two columns that point at the neighbour
_SIGHT = 3.2  # in units of length
_NOTICE = 3.0  # a waiting UAV is seen so many units of time before it is due
_HORIZON = 2.5


@kernel
def sight_m(pose: Record, settings: Settings) -> float:
    """Return the range within which a UAV observes its neighbours, in metres."""
    return _SIGHT * length_unit_m(pose, settings)


@kernel
def is_seen(pose: Record, other: Record, is_ego: bool, settings: Settings) -> bool:
    """Tell whether a neighbour is observed: it is in sight, and flying or soon due.

    The paper's observation, without `is_ego`, holds every neighbour.
    """
    if not is_ego:
        return True
    is_near = norm(sub(flat(other.position_m), flat(pose.position_m))) < sight_m(pose, settings)
    return is_near and bool(other.wait_s <= _NOTICE * time_unit_s(pose, settings))


@kernel
def describe_other(
    pose: Record, other: Record, is_ego: bool, size_m: Vec, settings: Settings, row: Singles
) -> None:
    """Write a neighbour's OTHER_WIDTH features into `row`, in the frame of `pose`.

    Without `is_ego` the only feature is the paper's: the offset, over the airspace's `size_m`.
    """
    offset_m = into_frame(pose, sub(flat(other.position_m), flat(pose.position_m)))
    if not is_ego:
        for column in range(OTHER_WIDTH):
            row[column] = offset_m[column] / size_m[column] if column < 2 else 0.0
        return
    unit_m = length_unit_m(pose, settings)
    offset, contact = scale(offset_m, 1.0 / unit_m), settings.separation.collision_m / unit_m
    velocity = scale(into_frame(pose, flat(other.velocity_mps)), 1.0 / pose.speed_mps)
    drift = add_scaled(velocity, into_frame(pose, flat(pose.velocity_mps)), -1.0 / pose.speed_mps)
    wait = other.wait_s / time_unit_s(pose, settings)
    # Nothing can hit a UAV before it is due.
    soonest = max(closest_time(offset, drift, _HORIZON), wait)
    miss, direction = add_scaled(offset, drift, soonest), unit(offset)
    put(row, 0, scale(offset, 0.5))
    put(row, DIRECTION, direction)
    put(row, 4, velocity)
    put(row, 6, (dot(drift, direction), dot(drift, right_of(direction)), 0.0))
    put(row, 8, at_most(scale(miss, 2.0), 1.0))
    row[10] = 2.0 * closeness(norm(offset) - contact, 0.3)
    row[11] = 2.0 * closeness(norm(miss) - contact, 0.15)
    row[12], row[13] = soonest / _HORIZON, row[11] * closeness(soonest, 0.7)
    row[14], row[15] = wait > 0.0, wait / _NOTICE
