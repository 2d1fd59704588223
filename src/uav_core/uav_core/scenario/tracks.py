"""Intruders' tracks: scripted by waypoints, or replayed from a table."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from uav_core.arrays import Floats
from uav_core.city.model import City
from uav_core.mission.flights import Intruder
from uav_core.mission.places import PlaceError
from uav_core.scenario.degrees import DegreeCheck
from uav_core.scenario.entries import Scenario
from uav_core.scenario.numbers import plain_degrees, plain_number
from uav_core.scenario.schema import FASTEST_INTRUDER_MPS, IntruderEntry
from uav_core.scenario.sheets import column_name, read_table
from uav_core.scenario.spots import sea_z_m, spot_point_m, spot_z_m
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting

_ALIASES = {"uav": "id", "t_s": "t", "time": "t", "time_s": "t", "alt_m": "z", "alt": "z"}
_ALIASES |= {f"{axis}_m": axis for axis in "xyz"}
_LONG_NAMES = {"latitude": "lat", "longitude": "lon", "lng": "lon"}
_LONG_NAMES |= {"altitude": "z", "altitude_m": "z", "amsl_m": "z"}
_LAYOUTS = (("t", "lon", "lat", "z"), ("t", "x", "y", "z"))


def read_intruders(scenario: Scenario, city: City, degrees: DegreeCheck) -> tuple[Intruder, ...]:
    """Return a scenario's valid intruders, with tracks of (t, x, y, z) in s and map-frame m."""
    intruders: list[Intruder] = []
    problems = scenario.problems
    for index, entry in enumerate(scenario.entries.intruders):
        where = scenario.where("intruders", index)
        with collecting(problems), _placing(where):
            if isinstance(entry, str):
                intruders += _read_tracks(scenario.path_of(entry), city, degrees, problems)
            else:
                degrees.check(entry.waypoints, f"{where}: intruder {entry.id!r}")
                intruders.append(_scripted(entry, city, where))
        limits.refuse_over(len(intruders), limits.INTRUDERS, "intruders", where)
        samples = sum(len(intruder.track) for intruder in intruders)
        limits.refuse_over(samples, limits.TRACK_SAMPLES, "samples of intruders", where)
    return tuple(intruders)


@contextmanager
def _placing(where: str) -> Iterator[None]:
    try:
        yield
    except PlaceError as error:
        raise InputError(f"{where}: an intruder {error}") from error


def _intruder(name: str, track: Floats, where: object) -> Intruder:
    what = f"{where}: intruder {name!r}"
    if not (np.abs(track[:, 1:]) <= limits.EXTENT_M).all():
        raise InputError(f"{what} is far from the city. Are lat and lon swapped?")
    if len(track) < 2:
        raise InputError(f"{what} needs at least two different points")
    return Intruder(id=name, track=tuple(map(tuple, track.tolist())))


def _scripted(entry: IntruderEntry, city: City, where: str) -> Intruder:
    if any(spot_z_m(spot, city) is None for spot in entry.waypoints):
        raise InputError(f"{where}: each waypoint of intruder '{entry.id}' needs alt_m")
    points_m = np.array([spot_point_m(spot, city) for spot in entry.waypoints])
    legs_m = np.linalg.norm(np.diff(points_m, axis=0), axis=1)
    times_s = entry.depart_s + np.cumsum([0.0, *legs_m]) / entry.speed_mps
    has_moved = np.r_[True, legs_m != 0]
    return _intruder(entry.id, np.column_stack([times_s, points_m])[has_moved], where)


def _names(titles: Sequence[str]) -> list[str]:
    names = [_ALIASES.get(name, name) for name in map(column_name, titles)]
    return [name if _LONG_NAMES.get(name, name) in names else _LONG_NAMES[name] for name in names]


def _layout(titles: Sequence[str]) -> tuple[str, ...]:
    """Return the columns that give a sample's time and place, or none if this is no header."""
    names = _names(titles)
    return next((own for own in _LAYOUTS if all(names.count(n) == 1 for n in ("id", *own))), ())


def _read_tracks(
    path: Path, city: City, degrees: DegreeCheck, problems: list[str]
) -> list[Intruder]:
    table = read_table(
        path, lambda cells: bool(_layout(cells)), limits.TRACK_SAMPLES, "samples of intruders"
    )
    if not table:
        raise InputError(
            f"{path}: no header row. Tracks need the columns t, id, x, y and z; "
            "or t, id, lat, lon and alt_m"
        )
    names, layout = _names(table.header.cells), _layout(table.header.cells)
    marks = table.decimal_marks(cell for row in table.rows for cell in row.cells)

    def sample(cells: list[str]) -> list[float]:
        row = dict(zip(names, cells, strict=False))
        return [_number(name, row.get(name, ""), marks) for name in layout]

    def is_sample(cells: list[str]) -> bool:
        with suppress(ValueError):
            return bool(sample(cells))
        return False

    faults = table.lost_rows(is_sample)
    samples: dict[str, list[list[float]]] = defaultdict(list)
    id_column = names.index("id")
    for row in table.rows:
        name = unicodedata.normalize("NFC", "".join(row.cells[id_column : id_column + 1]))
        try:
            if cause := table.fault_of(row) or ("" if name else "its id is missing"):
                raise ValueError(cause)
            samples[name].append(sample(row.cells))
        except ValueError as error:
            faults.append(f"{table.where(row)}: {error}")
    if faults:
        raise InputError(*faults)
    intruders, heights = [], column_name(table.header.cells[names.index("z")])
    for name, own in samples.items():
        with collecting(problems):
            track = np.unique(own, axis=0)
            if "lat" in layout:
                track[:, 1:3] = city.frame.to_map(track[:, 1:3])
            else:
                _refuse_degrees(track, degrees, f"{path}: intruder {name!r}")
            if heights == "amsl_m":
                track[:, 3] += sea_z_m(city)
            elif heights.startswith("alt"):
                track[:, 3] += city.ground_z_m(track[:, 1:3])
            intruder = _intruder(name, track, path)
            _check_times(track, f"{path}: intruder {name!r}")
            intruders.append(intruder)
    return intruders


def _refuse_degrees(track: Floats, degrees: DegreeCheck, what: str) -> None:
    """Refuse a track whose x and y are degrees. Any one point could be a coincidence."""
    corners = [(x, y) for x, y in (track[:, 1:3].min(axis=0), track[:, 1:3].max(axis=0))]
    if degrees.lat_first(corners) is not None or all(map(degrees.is_suspect, corners)):
        raise InputError(
            f"{what}: its x and y look like degrees, but they are metres. "
            "Name those columns lat and lon"
        )


def _check_times(track: Floats, what: str) -> None:
    if any(a == b for a, b in pairwise(track[:, 0])):
        raise InputError(f"{what} is in two places at one time")
    # A spreadsheet's dates and times count days, which makes a track absurdly fast.
    is_too_fast = math.dist(*track[[0, -1], 1:]) > FASTEST_INTRUDER_MPS * np.ptp(track[:, 0])
    if track[0, 0] > limits.DURATION_S or is_too_fast:
        raise InputError(f"{what}: t must count seconds from the scenario's start")


def _number(name: str, cell: str, marks: set[str]) -> float:
    try:
        unit = "s" if name == "t" else "m"
        text = plain_degrees(cell) if name in ("lat", "lon") else plain_number(cell, marks, unit)
    except ValueError as error:
        raise ValueError(f"{name} is '{cell}': {error}") from error
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    advice = ". It counts seconds from the scenario's start" if name == "t" else ""
    raise ValueError(f"{name} is '{cell}', which is no finite number{advice}")
