"""Intruders' tracks: scripted by waypoints, or replayed from a table."""

import math
from collections import defaultdict
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from uav_core import limits
from uav_core.errors import InputError
from uav_core.frame import Frame
from uav_core.mission import Intruder
from uav_core.scenario.numbers import decimal_marks, plain_number
from uav_core.scenario.schema import Geo, IntruderEntry
from uav_core.scenario.shapes import spot_m
from uav_core.scenario.sheets import HEADER_WITHIN_ROWS, Sheet, column_name, read_sheets
from uav_core.scenario.yaml_file import YamlFile

_ALIASES = {"uav": "id", "t_s": "t", "time": "t", "time_s": "t", "alt_m": "z", "alt": "z"}
_ALIASES |= {f"{axis}_m": axis for axis in "xyz"}
_LAYOUTS = (("t", "lon", "lat", "z"), ("t", "x", "y", "z"))


def read_intruders(
    entries: list[IntruderEntry | str], file: YamlFile, frame: Frame
) -> tuple[Intruder, ...]:
    intruders: list[Intruder] = []
    for index, entry in enumerate(entries):
        where = file.where(("intruders", index))
        if isinstance(entry, str):
            intruders += _replayed(file.path.parent / entry, frame)
        else:
            intruders.append(_scripted(entry, frame, where))
        limits.refuse_over(len(intruders), limits.INTRUDERS, "intruders", where)
        samples = sum(len(intruder.track) for intruder in intruders)
        limits.refuse_over(samples, limits.TRACK_SAMPLES, "samples of intruders", where)
    return tuple(intruders)


def _checked(name: str, track: np.ndarray, where: object) -> Intruder:
    if not (np.abs(track[:, 1:]) <= limits.EXTENT_M).all():
        raise InputError(
            f"{where}: intruder {name!r} is far from the city. Are lat and lon swapped?"
        )
    if len(track) < 2:
        raise InputError(f"{where}: intruder {name!r} needs at least two different points")
    return Intruder(id=name, track=tuple(map(tuple, track.tolist())))


def _scripted(entry: IntruderEntry, frame: Frame, where: str) -> Intruder:
    heights_m = [spot.alt_m if isinstance(spot, Geo) else spot[2] for spot in entry.waypoints]
    if None in heights_m:
        raise InputError(f"{where}: each waypoint of intruder '{entry.id}' needs alt_m")
    points_m = np.column_stack(
        [[spot_m(spot, frame) for spot in entry.waypoints], np.array(heights_m)]
    )
    legs_m = np.linalg.norm(np.diff(points_m, axis=0), axis=1)
    times_s = entry.depart_s + np.cumsum([0.0, *legs_m]) / entry.speed_mps
    return _checked(entry.id, np.column_stack([times_s, points_m])[np.r_[True, legs_m != 0]], where)


def _find_header(path: Path) -> tuple[Sheet, list[str], tuple[str, ...]]:
    for sheet in read_sheets(path):
        for _, cells in islice(sheet.rows, HEADER_WITHIN_ROWS):
            names = [_ALIASES.get(name, name) for name in map(column_name, cells)]
            for layout in _LAYOUTS:
                if all(names.count(name) == 1 for name in ("id", *layout)):
                    return sheet, names, layout
    raise InputError(
        f"{path}: no header row. Tracks need the columns t, id, x, y and z; "
        "or t, id, lat, lon and alt_m"
    )


def _replayed(path: Path, frame: Frame) -> list[Intruder]:
    sheet, names, layout = _find_header(path)
    rows = list(islice(sheet.rows, limits.TRACK_SAMPLES + 1))
    limits.refuse_over(len(rows), limits.TRACK_SAMPLES, "samples of intruders", path)
    marks = decimal_marks(cell for _, cells in rows for cell in cells)
    marks = marks or {"," if sheet.name == ";" else "."}
    samples: dict[str, list[list[float]]] = defaultdict(list)
    for number, cells in rows:
        row, where = dict(zip(names, cells, strict=False)), f"{path}, row {number}"
        if any(cells[len(names) :]):
            raise InputError(f"{where}: it has more cells than the header")
        if not row.get("id"):
            raise InputError(f"{where}: its id is missing")
        samples[row["id"]].append([_number(row, n, marks, where) for n in layout])
    if not samples:
        raise InputError(f"{path}: there are no tracks below the header")
    intruders = []
    for name, own in samples.items():
        track = np.unique(own, axis=0)
        if any(a == b for a, b in pairwise(track[:, 0])):
            raise InputError(f"{path}: intruder {name!r} is in two places at one time")
        if track[0, 0] > limits.DURATION_S:
            raise InputError(f"{path}: t must count seconds from the scenario's start")
        if "lat" in layout:
            track[:, 1:3] = frame.to_map(track[:, 1:3])
        intruders.append(_checked(name, track, path))
    return intruders


def _number(row: dict[str, str], name: str, marks: set[str], where: str) -> float:
    cell = row.get(name, "")
    try:
        text = plain_number(cell, marks)
    except ValueError as error:
        raise InputError(f"{where}: {name} is '{cell}': {error}") from error
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise InputError(f"{where}: {name} is '{cell}', which is no finite number")
