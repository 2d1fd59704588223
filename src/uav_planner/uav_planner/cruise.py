"""The climb to the cruising height and the descent from it, for flights that take off or land.

Points here hold their height above the ground, until `cut_near_walls`. The fixed lengths are
multiplied by `world.length_scale`.
"""

import math
from itertools import pairwise

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import is_clear, is_clear_over_ground, kept_margin_m, over_ground
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.settings import Settings

_UNDER_CEILING_M = 2.5
_CLIMB_STEP_M = 5.0
_RAMP_SHARES = (1.0, 0.5)  # of the rise, tried in turn as the ramp's length over the ground
_PIECE_M = 30.0


def cruise_height_m(settings: Settings, start: Vec, goal: Vec) -> float:
    """Return the height to climb to. On a short hop, it is where climb and descent would meet."""
    airspace, under_m = settings.airspace, _UNDER_CEILING_M * settings.world.length_scale
    highest_m = max(airspace.ceiling_m - under_m, airspace.floor_m)
    apex_m = (start[2] + goal[2] + math.dist(start[:2], goal[:2])) / 2
    return min(airspace.cruise_m, highest_m, apex_m)


def climbed(space: Space, point: Vec, height_m: float, clearance_m: float, scale: float) -> Vec:
    """Return the highest point straight above that can be reached, up to this height."""
    margin_m = kept_margin_m(space, over_ground(space, point), clearance_m)
    for top_m in np.arange(height_m, point[2], -_CLIMB_STEP_M * scale).tolist():
        if is_clear_over_ground(space, point, top := (point[0], point[1], top_m), margin_m):
            return top
    return point


def with_ramps(space: Space, start: Vec, path_m: Floats, goal: Vec, clearance_m: float) -> Floats:
    """Join a path to the two ends below its own, at 45 degrees if there is room, or steeper."""
    longest_m = np.linalg.norm(np.diff(path_m[:, :2], axis=0), axis=1).sum() / 2.5
    for end in (start, goal):
        path_m = _from_below(space, end, path_m, longest_m, clearance_m)[::-1]
    return path_m


def _from_below(
    space: Space, end: Vec, path_m: Floats, longest_m: float, clearance_m: float
) -> Floats:
    rise_m, path = path_m[0, 2] - end[2], Route(Code.OK, "", path_m)
    if not rise_m:
        return path_m
    margin_m = kept_margin_m(space, over_ground(space, end), clearance_m)
    for share in _RAMP_SHARES:
        rest_m = path.beyond_m(min(share * rise_m, longest_m))
        if is_clear_over_ground(space, end, as_vec(rest_m[0]), margin_m):
            return np.vstack([end, rest_m])
    return np.vstack([end, path_m])


def cut_near_walls(space: Space, points_m: Floats, gap_m: float, scale: float) -> Floats:
    """Cut legs where they come within a gap of an obstacle. The tracker slows for whole legs."""
    kept = [points_m[0]]
    for a, b in pairwise(points_m):
        if not is_clear(space, as_vec(a), as_vec(b), gap_m):
            cuts_m = np.linspace(a, b, math.ceil(math.dist(a, b) / (_PIECE_M * scale)) + 1)
            are_near = [not is_clear(space, c, d, gap_m) for c, d in pairwise(map(as_vec, cuts_m))]
            kept.extend(cuts_m[1:-1][np.logical_or(are_near[:-1], are_near[1:]).astype(bool)])
        kept.append(b)
    return np.array(kept)
