"""The planes that keep two UAVs' claims apart. docs/safety.md gives the argument."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.geometry import closest_points
from uav_core.kernels import kernel
from uav_core.motion import claim, kept_separation_m, reach_m
from uav_core.neighbours import offset_m
from uav_core.settings import Settings
from uav_core.state import NOBODY, is_airborne
from uav_core.vectors import Vec, dot, norm, scale, store, sub, unit, vec

# A claim's tip must satisfy normal . tip <= limit_m.
PLANE = np.dtype([("normal", "f8", 3), ("limit_m", "f8"), ("neighbour", "i8")])


@kernel
def fill_planes(
    uavs: Records, uav: Record, others: Ints, settings: Settings, planes: Records
) -> int:
    """Write a plane for each neighbour that could matter in this step, and count them."""
    own_reach_m, count = reach_m(norm(vec(uav.velocity_mps)), settings), 0
    for row in others:
        other = uavs[row]
        if not is_airborne(other):
            continue
        both_reach_m = own_reach_m + reach_m(norm(vec(other.velocity_mps)), settings)
        if norm(offset_m(uav, other)) > both_reach_m + kept_separation_m(settings):
            continue
        # Both UAVs work out the plane from the same side, so that they agree to the last bit.
        is_first = uav.uav < other.uav
        first, second = (uav, other) if is_first else (other, uav)
        normal, first_limit_m, second_limit_m = _divide(first, second, settings)
        normal = normal if is_first else scale(normal, -1.0)
        limit_m = first_limit_m if is_first else -second_limit_m
        if dot(normal, vec(uav.position_m)) + own_reach_m > limit_m:
            store(planes[count].normal, normal)
            planes[count].limit_m, planes[count].neighbour = limit_m, other.uav
            count += 1
    return count


@kernel
def _divide(first: Record, second: Record, settings: Settings) -> tuple[Vec, float, float]:
    """Return the direction from one claim to the other, and how far each may reach along it."""
    (a, b), (c, d) = claim(first, settings), claim(second, settings)
    on_first, on_second = closest_points(a, b, c, d)
    normal = unit(sub(on_second, on_first))
    # Measured from the claims' ends, the limits hold even if rounding has tilted the normal.
    front_m, back_m = max(dot(normal, a), dot(normal, b)), min(dot(normal, c), dot(normal, d))
    share_m = max(back_m - front_m - kept_separation_m(settings), 0.0) / 2.0
    return normal, front_m + share_m, back_m - share_m


@kernel
def crossed_neighbour(tip: Vec, planes: Records, count: int) -> int:
    """Return the neighbour whose plane a claim with this tip crosses, or NOBODY."""
    for index in range(count):
        if dot(vec(planes[index].normal), tip) > planes[index].limit_m:
            return int(planes[index].neighbour)
    return NOBODY
