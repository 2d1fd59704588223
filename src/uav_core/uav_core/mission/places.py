"""Checking the two ends of a flight, and giving a column to those that need one."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import shapely

from uav_core.city.ground import BLOCK
from uav_core.city.heights import CORRECTING_A_HEIGHT
from uav_core.clearance import (
    NOTHING,
    blocker,
    ceiling_at_m,
    floor_at_m,
    footprint_distance_m,
    ground_at_m,
    has_roof,
    height_span_m,
    in_airspace,
    is_clear,
    moved_inside,
    obstacle_counts,
    obstacles_near,
    over_ground,
    room_m,
    with_height,
)
from uav_core.mission.flights import Place
from uav_core.mission.model import Mission
from uav_core.numeric.vectors import Vec

_HIGHEST_LIFT_M = 60.0  # this, the radii and the spare are times `world.length_scale`
_SEARCH_RADII_M = np.geomspace(0.5, 5000.0, 90)
_SEARCH_BEARINGS = np.linspace(0.0, math.tau, 32, endpoint=False).tolist()
_RIM = ((0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))  # of a column, in radii
_ROUNDED_M = 0.5  # a point so little below the terrain is on it
_SPARE_M = 0.5  # so that a suggested point is still free once it is rounded
_LEAST_SPARE_M = 0.08  # it is shown in decimetres

LEAVING_THE_MAP = "Import a larger area, or set airspace.margin_m to fly over unmapped ground"


class PlaceError(Exception):
    """A point cannot be a start or goal. The text continues a sentence: "The goal ..."."""


class OutsideError(PlaceError):
    """The point lies outside the airspace."""


class BlockedError(PlaceError):
    """The point is in or too near an obstacle, or has no room for a column."""


def as_metres(point_m: Vec) -> str:
    """Format a point for a message, as [x, y, z] in metres."""
    return "[{:.1f}, {:.1f}, {:.1f}]".format(*point_m)


def locate(
    mission: Mission,
    point_m: Vec,
    vertiport: str = "",
    show: Callable[[Vec], str] | None = as_metres,
) -> Place:
    """Check a point as a start or goal, and return its place, with a column if it needs one.

    Raise PlaceError if it cannot be one. `show` words a point as the user would type it; without
    it, the error for a blocked point comes quickly and gives no reason.
    """
    if mission.city.terrain and -_ROUNDED_M < with_height(mission.space, point_m)[2] < 0:
        point_m = (point_m[0], point_m[1], ground_at_m(mission.space, point_m))
    if not vertiport and in_airspace(mission.space, point_m, 0.0):
        point_m = moved_inside(mission.onboard.space, point_m)
    mission = mission.onboard
    _check_inside(mission, point_m)
    if _is_open_air(mission, point_m, 0.0) and not (vertiport and _has_columns(mission)):
        return Place(point_m=point_m, vertiport=vertiport)
    if _column_blocker(mission, point_m, 0.0) != NOTHING or not _fits_column(mission, point_m):
        raise BlockedError(
            _why_blocked(mission, point_m, vertiport, show) if show else "is blocked"
        )
    foot_m = (point_m[0], point_m[1], _lowest_top_m(mission, point_m))
    column_m = lifted(mission, foot_m, _column_reach_m(mission))[2] - point_m[2]
    return Place(point_m=point_m, column_m=column_m, vertiport=vertiport)


def surface_height_m(mission: Mission, x_m: float, y_m: float) -> float:
    """Return the z of the highest roof at a spot, or else of the ground."""
    space, ground_m = mission.space, (x_m, y_m, ground_at_m(mission.space, (x_m, y_m, 0.0)))
    roofs_m = [
        height_span_m(space, prism, ground_m)[1]
        for prism in obstacles_near(space, ground_m, (x_m, y_m, math.inf), 0.0).tolist()
        if has_roof(space, prism) and footprint_distance_m(space, prism, ground_m) == 0.0
    ]
    return max(roofs_m, default=ground_m[2])


def lifted(mission: Mission, point_m: Vec, margin_m: float) -> Vec:
    """Return the lowest point straight above that has the planner's clearance, or this one."""
    x, y, z = point_m
    clearance_m = mission.settings.planner.clearance_m
    highest_m = min(
        z + _HIGHEST_LIFT_M * mission.settings.world.length_scale,
        _column_band_m(mission, point_m)[1] - 2 * mission.settings.column.overlap_m,
    )
    for height_m in np.arange(z, highest_m, mission.settings.world.length_scale).tolist():
        if height_m > z and not is_clear(
            mission.space, point_m, (x, y, height_m + mission.settings.column.overlap_m), margin_m
        ):
            break
        if room_m(mission.space, (x, y, height_m), clearance_m) >= clearance_m:
            return (x, y, height_m)
    return point_m


def _has_columns(mission: Mission) -> bool:
    airspace = mission.settings.airspace
    return airspace.ceiling_m - airspace.floor_m >= 4 * mission.settings.column.overlap_m


def _check_inside(mission: Mission, point_m: Vec) -> None:
    airspace, (x, y, z) = mission.settings.airspace, point_m
    if not mission.is_fenced and in_airspace(mission.space, point_m, 0.0):
        return
    is_hilly = bool(mission.city.terrain)
    if not all(map(math.isfinite, point_m)):
        raise OutsideError("is not a finite point")
    if not is_over_airspace(mission, x, y):
        raise OutsideError(_why_outside(mission, x, y))
    if z > ceiling_at_m(mission.space, point_m):
        raise OutsideError(f"is outside the airspace, above its {airspace.ceiling_m:g} m ceiling")
    if z < ground_at_m(mission.space, point_m):
        hint = f", which is at z = {ground_at_m(mission.space, point_m):.2f} m there"
        raise OutsideError(f"is outside the airspace, below the ground{hint * is_hilly}")
    if z < floor_at_m(mission.space, point_m) and not _has_columns(mission):
        raise OutsideError(f"is outside the flat airspace, below its {airspace.floor_m:g} m floor")


def _why_outside(mission: Mission, x_m: float, y_m: float) -> str:
    west, south, east, north = mission.spec.bounds_m
    span = f"spans x from {west:.0f} to {east:.0f} m and y from {south:.0f} to {north:.0f} m"
    if not mission.is_fenced:
        return f"is outside the airspace, which {span} (airspace.margin_m widens it)"
    beyond_m = mission.city.ground_m.distance(shapely.Point(x_m, y_m))
    return (
        f"is outside the airspace: it lies {beyond_m:,.0f} m beyond the mapped ground, which "
        f"{span}. {LEAVING_THE_MAP}"
    )


def is_over_airspace(mission: Mission, x_m: float, y_m: float) -> bool:
    """Tell whether x and y lie within the airspace's sides, and on mapped ground if fenced."""
    floor_m = floor_at_m(mission.space, (x_m, y_m, 0.0))
    if not in_airspace(mission.space, (x_m, y_m, floor_m), 0.0):
        return False
    return not mission.is_fenced or bool(shapely.intersects_xy(mission.city.ground_m, x_m, y_m))


def _is_open_air(mission: Mission, point_m: Vec, spare_m: float) -> bool:
    margin_m = mission.settings.shield.wall_margin_m + spare_m
    is_high_enough = point_m[2] >= floor_at_m(mission.space, point_m)
    return is_high_enough and room_m(mission.space, point_m, margin_m) >= margin_m


def _column_reach_m(mission: Mission) -> float:
    return mission.settings.column.radius_m + mission.settings.shield.wall_margin_m


def _lowest_top_m(mission: Mission, pad_m: Vec) -> float:
    above_pad_m = pad_m[2] + _column_reach_m(mission)
    return (
        max(_column_band_m(mission, pad_m)[0], above_pad_m) + 2 * mission.settings.column.overlap_m
    )


def _column_band_m(mission: Mission, pad_m: Vec) -> tuple[float, float]:
    """Return the highest z of the floor, and the lowest of the ceiling, across a column."""
    (x, y, z), radius_m, space = pad_m, mission.settings.column.radius_m, mission.space
    rim_m = [(x + east * radius_m, y + north * radius_m, z) for east, north in _RIM]
    return max(floor_at_m(space, p) for p in rim_m), min(ceiling_at_m(space, p) for p in rim_m)


def _fits_column(mission: Mission, pad_m: Vec) -> bool:
    highest_top_m = _column_band_m(mission, pad_m)[1] - mission.settings.column.overlap_m
    return _has_columns(mission) and _lowest_top_m(mission, pad_m) <= highest_top_m


def _column_blocker(mission: Mission, pad_m: Vec, spare_m: float) -> int:
    """Return a prism in the way of the shortest column. Roofs at or below the pad are not."""
    (x, y, z), reach_m = pad_m, _column_reach_m(mission) + spare_m
    top_m = (x, y, _lowest_top_m(mission, pad_m) + mission.settings.column.overlap_m)
    return blocker(mission.space, (x, y, z + reach_m), top_m, reach_m)


def _why_blocked(mission: Mission, point_m: Vec, vertiport: str, show: Callable[[Vec], str]) -> str:
    inside = blocker(mission.space, point_m, point_m, 0.0)
    prism = inside if inside != NOTHING else _column_blocker(mission, point_m, 0.0)
    if prism == NOTHING:
        return "is too near the ceiling for a take-off or landing column (see airspace.ceiling_m)"
    obstacle, advice = _described(mission, prism)
    reason = f"is {'inside' if inside != NOTHING else 'too near'} {obstacle}"
    candidates = _points_around(mission, point_m)
    free_m = next((p for p in candidates if _is_free(mission, p, bool(vertiport))), None)
    nearest = f"; the nearest free point is {show(free_m)}" if free_m else ""
    return reason + nearest + (advice and f". {advice}")


def _described(mission: Mission, prism: int) -> tuple[str, str]:
    """Return what a prism is, and what the user can do about it, if anything."""
    city, zones = mission.city, mission.spec.zones
    if (zone := prism - (obstacle_counts(mission.space)[0] - len(zones))) >= 0:
        return f"no-fly zone '{zones[zone].name}'", ""
    if prism >= len(city):
        return "the edge of the mapped ground", LEAVING_THE_MAP
    name = f"{city.kind(prism)} {city.ids[prism]} ({city.heights_m[prism]:g} m high"
    if city.kind(prism) == BLOCK:
        return f"{name})", "It stands for buildings that a crop removed. Import a larger area"
    if city.is_estimated[prism]:
        return f"{name}, estimated)", f"That height is a guess. {CORRECTING_A_HEIGHT}"
    return f"{name})", ""


def _is_free(mission: Mission, point_m: Vec, is_pad: bool) -> bool:
    if not is_over_airspace(mission, *point_m[:2]):
        return False
    spare_m = max(_SPARE_M * mission.settings.world.length_scale, _LEAST_SPARE_M)
    if not is_pad and _is_open_air(mission, point_m, spare_m):
        return point_m[2] <= ceiling_at_m(mission.space, point_m)
    return _fits_column(mission, point_m) and _column_blocker(mission, point_m, spare_m) == NOTHING


def _points_around(mission: Mission, point_m: Vec) -> Iterator[Vec]:
    """Yield points ever further away: at the same height, and on the roof above."""
    x, y, z = point_m
    height_m = with_height(mission.space, point_m)[2]
    roof_m = math.ceil(surface_height_m(mission, x, y) * 10) / 10
    for radius_m in (_SEARCH_RADII_M * mission.settings.world.length_scale).tolist():
        if z < roof_m <= z + radius_m:
            yield (x, y, roof_m)
        for bearing in _SEARCH_BEARINGS:
            spot_m = (x + radius_m * math.cos(bearing), y + radius_m * math.sin(bearing), height_m)
            yield over_ground(mission.space, spot_m)
