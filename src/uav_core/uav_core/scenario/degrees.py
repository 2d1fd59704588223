"""Detecting latitudes and longitudes that were typed as a bare [x, y] list, which means metres.

Read as metres, a whole city's degrees lie within a hand's width, so a zone bans nothing and a
flight has arrived before it leaves. There are two signs. Read as degrees, the numbers point at
the scenario's own city; or, read as metres, a shape or a flight is far too small to be meant.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from uav_core.city.frame import METRES_PER_DEGREE, Frame
from uav_core.mission.model import Mission
from uav_core.scenario.entries import Scenario
from uav_core.scenario.sheets import match_key
from uav_core.scenario.yaml_file import Keys
from uav_core.settings import Settings
from uav_core.support.errors import InputError

Pair = tuple[float, float]

SMALLEST_SHAPE_M = 0.1  # for UAVs of the default size; it shrinks with theirs
SMALLEST_FLIGHT_M = 0.5

_AROUND_AIRSPACE_M = 5000.0
_WIDEST_DEGREES = 2.0  # of one shape or track
_SAME_CITY_DEGREES = 0.5


class DegreeCheck:
    """Refuses positions in metres that look like degrees. Call `note_size` before `check`."""

    def __init__(self, settings: Settings, mission: Mission | None) -> None:
        """With no mission, as when the city cannot be read, only sizes can tell."""
        frame = mission.city.frame if mission else None
        self._scale = min(settings.separation.collision_m / Settings().separation.collision_m, 1.0)
        self._frame = frame if frame and _is_off_null_island((frame.lat, frame.lon)) else None
        self._bounds_m = mission.spec.bounds_m if mission else (0.0, 0.0, 0.0, 0.0)
        self._suspects: dict[Pair, Pair] = {}  # one in each square of a degree

    def note_size(self, spots: Iterable[Any], smallest_m: float) -> None:
        """Record a shape's corners or a flight's ends if they span less than `smallest_m`.

        They are then too close together to be metres, so all lists near them count as degrees.
        """
        pairs = _bare_pairs(spots)
        could_be_places = all(_could_be_degrees(p) and _is_off_null_island(p) for p in pairs)
        if len(pairs) < 2 or not could_be_places:
            return
        decimals = min(_decimals(axis) for axis in zip(*pairs, strict=True))
        limit_m = smallest_m * self._scale * {0: 0, 1: 0, 2: 1 / 3}.get(decimals, 1)
        if 1e-6 < _span(pairs) < limit_m:
            self._suspects[_square(pairs[0])] = pairs[0]

    def check(self, spots: Iterable[Any], what: str, radius_m: float = 0.0) -> None:
        """Raise InputError if a bare list among `spots` looks like degrees. Other forms pass."""
        lists = [spot for spot in spots if isinstance(spot, list | tuple)]
        pairs = _bare_pairs(lists)
        lat_first = self.lat_first(pairs, radius_m)
        for spot, pair in zip(lists, pairs, strict=True):
            order = self.lat_first([pair], radius_m) if lat_first is None else lat_first
            if order is not None or self.is_suspect(pair):
                lat, lon = ("...", "...") if order is None else pair[:: 1 if order else -1]
                height = f", alt_m: {spot[2]:g}" if len(spot) > 2 else ""
                raise InputError(
                    f"{what} has the numbers {pair[0]} and {pair[1]}, which look like degrees, but "
                    f"bare numbers are metres. Write {{lat: {lat}, lon: {lon}{height}}}; or, if "
                    "metres are meant, round them"
                )

    def lat_first(self, pairs: Sequence[Pair], radius_m: float = 0.0) -> bool | None:
        """Return True if the pairs lie at the airspace as (lat, lon), False as (lon, lat).

        Return None if they do in neither order.
        """
        if not (self._frame and pairs and all(map(_could_be_degrees, pairs))):
            return None
        if (span := _span(pairs)) > _WIDEST_DEGREES:
            return None
        first, second = zip(*pairs, strict=True)
        for order, lats, lons in ((True, first, second), (False, second, first)):
            if self._reaches_airspace(self._frame, lats, lons, radius_m):
                return order if _decimals(first + second) >= (1 if span else 2) else None
        return None

    def is_suspect(self, pair: Pair) -> bool:
        """Tell whether a pair lies, in either order, near one that `note_size` recorded."""
        if not self._suspects or not _decimals(pair):
            return False
        return any(
            (other := self._suspects.get(_square((a + da, b + db))))
            and _span([(a, b), other]) <= _SAME_CITY_DEGREES
            for a, b in (pair, pair[::-1])
            for da in (-_SAME_CITY_DEGREES, _SAME_CITY_DEGREES)
            for db in (-_SAME_CITY_DEGREES, _SAME_CITY_DEGREES)
        )

    def _reaches_airspace(
        self, frame: Frame, lats: Sequence[float], lons: Sequence[float], radius_m: float
    ) -> bool:
        across_m = METRES_PER_DEGREE * math.cos(math.radians(frame.lat))
        xs_m = [math.remainder(lon - frame.lon, 360) * across_m for lon in lons]
        ys_m = [(lat - frame.lat) * METRES_PER_DEGREE for lat in lats]
        west, south, east, north = self._bounds_m
        gap_m = max(west - max(xs_m), min(xs_m) - east, south - max(ys_m), min(ys_m) - north)
        return gap_m <= _AROUND_AIRSPACE_M + radius_m


def degree_check_of(scenario: Scenario, settings: Settings, mission: Mission | None) -> DegreeCheck:
    """Return a check that has noted the size of each of a scenario's flights and shapes."""
    degrees = DegreeCheck(settings, mission)
    vertiports = {match_key(name): spot for name, spot in scenario.entries.vertiports.items()}
    for request in scenario.requests:
        ends = (request.entry.start, request.entry.goal)
        spots = [vertiports.get(match_key(end)) if isinstance(end, str) else end for end in ends]
        degrees.note_size(spots, min(SMALLEST_FLIGHT_M, settings.world.arrival_m))
    for corners in [shape.spots for shape in scenario.shapes().values()] + scenario.routes():
        degrees.note_size(corners, SMALLEST_SHAPE_M)
    return degrees


def shapes_in_degrees(scenario: Scenario, degrees: DegreeCheck) -> dict[Keys, str]:
    """Return the problem of each zone and obstacle that is in degrees, by its keys."""
    problems = {}
    for keys, shape in scenario.shapes().items():
        kind = "obstacle" if keys[0] == "obstacles" else "zone"
        what = f"{kind} '{shape.name}'" if shape.name else f"the {kind}"
        try:
            degrees.check(shape.spots, f"{scenario.where(*keys)}: {what}", shape.radius_m or 0.0)
        except InputError as error:
            problems[keys] = str(error)
    return problems


def _bare_pairs(spots: Iterable[Any]) -> list[Pair]:
    return [(spot[0], spot[1]) for spot in spots if isinstance(spot, list | tuple)]


def _could_be_degrees(pair: Pair) -> bool:
    return all(abs(value) <= 180 for value in pair) and min(map(abs, pair)) <= 90


def _is_off_null_island(pair: Pair) -> bool:
    """Latitude and longitude 0 are open sea, and stand in where a scenario has no place."""
    return max(map(abs, pair)) > 1


def _span(pairs: Sequence[Pair]) -> float:
    return max(max(axis) - min(axis) for axis in zip(*pairs, strict=True))


def _square(pair: Pair) -> Pair:
    return (math.floor(pair[0]), math.floor(pair[1]))


def _decimals(values: Sequence[float]) -> int:
    """Return how many decimals it takes to write them all, up to 3."""
    return next((n for n in range(3) if all(abs(v - round(v, n)) < 1e-9 for v in values)), 3)
