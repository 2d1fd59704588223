"""The planes that keep claims apart when a neighbour's broadcasts are late or lost.

Two UAVs cannot know which of their messages the other has heard. So each keeps the plane of every
pair of claims that the other may be using. docs/safety.md gives the argument.
"""

from typing import NamedTuple

from uav_core.arrays import Ints, Record, Records
from uav_core.fleet.neighbours import Neighbours
from uav_core.fleet.radio import was_airborne
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, add_scaled, distance, dot, norm, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import later_reach_m, reach_m
from uav_core.vehicle.phases import DUE
from uav_core.vehicle.records import NOBODY, ShieldReason
from uav_core.vehicle.separation import widest_kept_m
from uav_shield.separation import add_plane, own_side

_ROUNDING_M = 1e-4  # well within what `kept_separation_m` adds
_FORESIGHTS = (1.0, 0.5, 0.0)  # shares of the predicted motion, tried in turn


class Broadcasts(NamedTuple):
    """What the UAVs have heard: the broadcast log, and each neighbour's last message's age."""

    senders: Records  # the fleet's own records; only their ids, limits and timetable are read
    near: Neighbours
    ages: Ints
    log: Records
    oldest_steps: int


@kernel
def _could_matter(
    uav: Record, own_reach_m: float, row: int, age: int, broadcasts: Broadcasts, settings: Settings
) -> bool:
    """Tell whether a neighbour could come near before it is sure to have heard of this step."""
    other, step, log = broadcasts.senders[row], uav.step - age, broadcasts.log
    if age >= log.shape[1]:
        return True
    position, speed_mps = vec(other.start_m), 0.0
    if was_airborne(log, row, step):
        entry = log[row, step % log.shape[1]]
        position, speed_mps = vec(entry.position_m), norm(vec(entry.velocity_mps))
    elif age <= broadcasts.oldest_steps:
        return False  # should it take off, it holds still until all have heard
    other_m = later_reach_m(other, speed_mps, age + broadcasts.oldest_steps, settings)
    return distance(position, vec(uav.position_m)) <= (
        own_reach_m + other_m + widest_kept_m(settings)
    )


@kernel
def fill_late_planes(
    uav: Record,
    own_row: int,
    index: int,
    broadcasts: Broadcasts,
    settings: Settings,
    planes: Records,
) -> tuple[int, ShieldReason, int]:
    """Write a UAV's separating planes against the claims that it has heard, and count them.

    Also return why the UAV can only brake, and for which neighbour; or Shield.NONE and NOBODY.
    """
    log, oldest, flown_steps = broadcasts.log, broadcasts.oldest_steps, uav.step - uav.departed_step
    if flown_steps < oldest:
        return 0, ShieldReason.TAKE_OFF, NOBODY
    count, own_reach_m = 0, reach_m(norm(vec(uav.velocity_mps)), uav.limits, settings)
    for pair in range(broadcasts.near.starts[index], broadcasts.near.starts[index + 1]):
        row, age = broadcasts.near.rows[pair], broadcasts.ages[pair]
        other = broadcasts.senders[row]
        is_about = DUE[other.phase] or other.is_hovering
        if not is_about or not _could_matter(uav, own_reach_m, row, age, broadcasts, settings):
            continue
        if age > oldest:
            return 0, ShieldReason.UNHEARD, int(other.uav)
        # One that was flying before may have moved without knowing of this one.
        if flown_steps < 2 * oldest and other.departed_step < uav.departed_step:
            return 0, ShieldReason.TAKE_OFF, NOBODY
        heard = log[row, (uav.step - age) % log.shape[1]]
        for step in range(max(heard.step - oldest, uav.departed_step), uav.step + 1):
            own = log[own_row, step % log.shape[1]]
            if own.step != step:  # this node has missed states
                return 0, ShieldReason.UNHEARD, int(other.uav)
            normal, limit_m = _roomiest_side(own, heard, uav.uav < other.uav, oldest, settings)
            if normal == ZERO or dot(normal, vec(uav.position_m)) > limit_m + _ROUNDING_M:
                return 0, ShieldReason.SEPARATION, int(other.uav)
            count += add_plane(uav, own_reach_m, normal, limit_m, other.uav, planes[count])
    return count, ShieldReason.NONE, NOBODY


@kernel
def _predicted(entry: Record, steps: int, oldest: int, step_s: float) -> tuple[Vec, Vec]:
    """Return the ends of all that a claim covers in the last few of `steps` of straight flight."""
    velocity_mps, fewest = vec(entry.velocity_mps), max(steps - 1.0 - oldest / 2.0, 0.0)
    tail_m = add_scaled(vec(entry.position_m), velocity_mps, fewest * step_s)
    return tail_m, add_scaled(vec(entry.tip_m), velocity_mps, steps * step_s)


@kernel
def _roomiest_side(
    own: Record, heard: Record, is_first: bool, oldest: int, settings: Settings
) -> tuple[Vec, float]:
    """Return the separating plane, as normal and limit, between an own and a heard claim.

    A UAV uses this plane only while the other's claim is the latest that it has heard. So each
    claim is moved on to where it will be by then. The one that is moved further is less sure to
    be there, and gets more of the room to spare.
    """
    steps, other_steps = oldest + 1 + heard.step - own.step, oldest + 1 + own.step - heard.step
    for share in _FORESIGHTS:
        step_s = share * settings.world.step_s
        claims = (
            _predicted(own, steps, oldest, step_s),
            _predicted(heard, other_steps, oldest, step_s),
        )
        portion = steps / (steps + other_steps)
        normal, limit_m, shortfall_m = own_side(claims[0], claims[1], is_first, portion, settings)
        if shortfall_m == 0.0:
            break
    return normal, limit_m - shortfall_m
