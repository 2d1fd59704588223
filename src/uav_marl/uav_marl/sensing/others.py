"""A UAV's view of one neighbour, in flight or still on its pad."""

from uav_core.arrays import Record, Singles
from uav_core.numeric.geometry import closest_time
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import (
    Vec,
    add_scaled,
    at_most,
    dot,
    norm,
    right_of,
    scale,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_marl.sensing.poses import (
    Senses,
    closeness,
    into_frame,
    length_unit_m,
    put,
    time_unit_s,
    triple,
)

OTHER_WIDTH = 16
OTHER_WIDTH_3D = OTHER_WIDTH + 5  # four vertical parts, and whether it is an intruder
DIRECTION = 2  # the first of the two columns that point at the neighbour
_SIGHT = 3.2  # in units of length
_NOTICE = 3.0  # a waiting UAV is seen so many units of time before it is due
_HORIZON = 2.5


@kernel
def is_seen(pose: Record, other: Record, senses: Senses) -> bool:
    """Tell whether a neighbour is observed: it is in sight, and flying or soon due.

    The paper's observation holds every neighbour.
    """
    if not senses.is_ego:
        return True
    is_near = norm(sub(vec(other.position_m), vec(pose.position_m))) < _SIGHT * length_unit_m(pose)
    return is_near and bool(other.wait_s <= _NOTICE * time_unit_s(pose))


@kernel
def describe_other(
    pose: Record, other: Record, senses: Senses, size_m: Vec, settings: Settings, row: Singles
) -> None:
    """Write a neighbour's features into `row`, in the frame of `pose`.

    The paper's only feature is the offset, over the airspace's `size_m`.
    """
    offset_m = into_frame(pose, sub(vec(other.position_m), vec(pose.position_m)))
    unit_m = length_unit_m(pose)
    offset, contact = scale(offset_m, 1.0 / unit_m), settings.separation.collision_m / unit_m
    for column in range(len(row)):
        row[column] = 0.0
    if senses.is_ego:
        _describe_encounter(pose, other, offset, contact, row)
    elif senses.is_encoded:
        row[10] = 2.0 * closeness(norm(offset) - contact, 0.3) ** 2
        put(row, 0, scale(at_most(offset, _SIGHT), 0.5 * row[10]))
        put(row, DIRECTION, scale(unit(offset), row[10]))
    else:
        row[0], row[1] = offset_m[0] / size_m[0], offset_m[1] / size_m[1]


@kernel
def _describe_encounter(
    pose: Record, other: Record, offset: Vec, contact: float, row: Singles
) -> None:
    velocity = scale(into_frame(pose, triple(other.velocity_mps)), 1.0 / pose.speed_mps)
    drift = add_scaled(velocity, into_frame(pose, triple(pose.velocity_mps)), -1.0 / pose.speed_mps)
    wait = other.wait_s / time_unit_s(pose)
    # Nothing can hit a UAV before it is due.
    soonest = max(closest_time(offset, drift, _HORIZON), wait)
    miss, direction = add_scaled(offset, drift, soonest), unit(offset)
    miss_side = at_most(scale(miss, 2.0), 1.0)
    put(row, 0, scale(offset, 0.5))
    put(row, DIRECTION, direction)
    put(row, 4, velocity)
    put(row, 6, (dot(drift, direction), dot(drift, right_of(direction)), 0.0))
    put(row, 8, miss_side)
    row[10] = 2.0 * closeness(norm(offset) - contact, 0.3)
    row[11] = 2.0 * closeness(norm(miss) - contact, 0.15)
    row[12], row[13] = soonest / _HORIZON, row[11] * closeness(soonest, 0.7)
    row[14], row[15] = wait > 0.0, wait / _NOTICE
    if len(row) == OTHER_WIDTH_3D:
        row[16], row[17], row[18], row[19] = offset[2], direction[2], drift[2], miss_side[2]
        row[20] = other.is_intruder
