"""A group's members as its solvers take them, and the timed paths that they return."""

from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import ROUNDING_M, is_clear, stays_in_airspace
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec

SPACING = 1.25  # planned between members, in kept separations; the rest is for tracking errors


class Member(NamedTuple):
    """One UAV of a group. It is at rest at the first point of its way."""

    way_m: Floats  # (n, 3), the part of its route to get through; one point if it only gives way
    stays: bool  # where its path ends; else it flies on, and is in nobody's way from there
    speed_mps: float
    climb_mps: float
    wait_s: float  # until it may set out
    priority: float = 0.0

    @property
    def gives_way(self) -> bool:
        """Whether it has nowhere to get to, and may end anywhere."""
        return len(self.way_m) == 1


class TimedPath(NamedTuple):
    """A member's planned path. Its times only set the order in which members pass any one place."""

    points_m: Floats  # (n, 3)
    times_s: Floats  # (n, 2): it reaches each point, and leaves it; never, if it stays there

    def after(self, start_m: Floats) -> "TimedPath":
        """Return the path from another start, with a first leg that waits for nobody."""
        if (start_m == self.points_m[0]).all():
            return self
        return TimedPath(np.vstack([start_m, self.points_m]), np.vstack([[0, 0], self.times_s]))


@kernel
def is_flyable(space: Space, a: Vec, b: Vec, margin_m: float) -> bool:
    """Tell whether a leg keeps within the airspace, and a margin from all obstacles."""
    return stays_in_airspace(space, a, b, ROUNDING_M) and is_clear(space, a, b, margin_m)
