"""How long a route takes at top speed, in the wind."""

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import with_height
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import between, norm, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.wind import ground_speed_mps, wind_at_mps


@allocating_kernel
def leg_times_s(
    points_m: Floats, airspeed_mps: float, climb_mps: float, space: Space, settings: Settings
) -> Floats:
    """Return the least time for each leg between (n, 3) points, as (n - 1,)."""
    times_s = np.empty(len(points_m) - 1)
    for leg in range(len(times_s)):
        a, b = vec(points_m[leg]), vec(points_m[leg + 1])
        wind_mps = wind_at_mps(with_height(space, between(a, b, 0.5))[2], settings)
        speed_mps = ground_speed_mps(sub(b, a), airspeed_mps, wind_mps, settings)
        times_s[leg] = max(norm(sub(b, a)) / speed_mps, abs(b[2] - a[2]) / climb_mps)
    return times_s
