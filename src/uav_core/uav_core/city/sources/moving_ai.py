"""Reading Moving AI's grid maps (.map) and voxel maps (.3dmap) as made-up cities.

The south-west corner is the origin. A grid's first row is its northern one.
"""

import math
import re
from pathlib import Path

import numpy as np
import shapely

from uav_core.arrays import Records
from uav_core.city.cells import EDGE, merged_prisms
from uav_core.city.frame import Frame
from uav_core.city.heights import TALLEST_M
from uav_core.city.survey import Footprint, Reading, Survey
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import read_text

_FREE, _FILLED = ".GS", "@OTW"  # swamp can be entered from land, and water cannot
_SIZE = r"([1-9]\d{0,8})"
_GRID_HEADER = re.compile(rf"\s*type\s+\w+\s+height\s+{_SIZE}\s+width\s+{_SIZE}\s+map\b")
_VOXEL_HEADER = re.compile(rf"\s*(rev_)?voxel\s+{_SIZE}\s+{_SIZE}\s+{_SIZE}\b")
_NOT_A_VOXEL = re.compile(r"^(?![ \t]*(\d{1,9}[ \t]+\d{1,9}[ \t]+\d{1,9}[ \t]*)?\r?$)", re.M)


def read_moving_ai(path: Path, reading: Reading) -> Survey:
    """Read a grid or voxel map, whose header tells which it is. Its edge becomes a wall."""
    text, cell_m = read_text(path, limits.JSON_BYTES), reading.cell_m or 1.0
    if header := _VOXEL_HEADER.match(text):
        is_filled, level_m = _voxels(text, header, path), cell_m
    elif header := _GRID_HEADER.match(text):
        is_filled, level_m = _grid(text, header, path), TALLEST_M
    else:
        raise InputError(
            f"{path}: not a Moving AI map. It should begin with the lines 'type octile', "
            "'height H', 'width W' and 'map', or with 'voxel W H D' or 'rev_voxel W H D'."
        )
    (east, north, levels), frame = is_filled.shape, Frame(0.0, 0.0)
    top_m, advice = levels * level_m, "Give a smaller --cell-m."
    limits.refuse_over(top_m, TALLEST_M, f"m of height. {advice}", path)
    limits.refuse_over(math.hypot(east, north) * cell_m, limits.EXTENT_M, f"m. {advice}", path)
    survey = Survey(str(path), frame=frame)

    def add(outline: object, base_m: float, height_m: float, kind: str = "building") -> None:
        tags = {"height_m": f"{height_m:.3f}", "min_height": f"{base_m:.3f}", "kind": kind}
        survey.add(Footprint(str(len(survey.footprints) + 1), outline, tags))

    inside = shapely.box(0, 0, east, north)
    if top_m < TALLEST_M:
        add(inside, top_m, min(top_m + cell_m, TALLEST_M), EDGE)
    for outline, base, top in merged_prisms(is_filled):
        add(outline, base * level_m, top * level_m)
    for west, south in ((-1, -1), (east, north)):
        add(shapely.box(west, -1, west + 1, north + 1), 0, TALLEST_M, EDGE)
        add(shapely.box(-1, south, east + 1, south + 1), 0, TALLEST_M, EDGE)
    shapes = [inside, *(own.shape for own in survey.footprints)]
    survey.ground, *shapes = shapely.transform(shapes, lambda cells: frame.to_globe(cells * cell_m))
    survey.footprints = [
        own._replace(shape=shape) for own, shape in zip(survey.footprints, shapes, strict=True)
    ]
    survey.notes.append(f"Cells      {east:,} by {north:,}, of {cell_m:g} m (--cell-m)")
    if level_m == cell_m:
        survey.notes.append(
            f"To fly all {levels:,} layers, set airspace.floor_m to 0 and airspace.ceiling_m to "
            f"{top_m:g}."
        )
    return survey


def _grid(text: str, header: re.Match[str], path: Path) -> Records:
    height, width = map(int, header.groups())
    rows = text[header.end() :].split()
    if len(rows) != height:
        raise InputError(f"{path}: it has {len(rows)} rows, but its header says {height}")
    for number, row in enumerate(rows):
        if len(row) != width:
            raise InputError(f"{path}, row {number}: it has {len(row)} cells, and not {width}")
        if unknown := row.strip(_FREE + _FILLED):
            raise InputError(f"{path}, row {number}: '{unknown[0]}' is none of {_FREE}{_FILLED}")
    cells = np.frombuffer("".join(reversed(rows)).encode(), np.uint8).reshape(height, width)
    return np.isin(cells, list(_FILLED.encode())).T[:, :, None]


def _voxels(text: str, header: re.Match[str], path: Path) -> Records:
    lists_free, *sizes = header.groups()
    shape, body = tuple(map(int, sizes)), text[header.end() :]
    limits.refuse_over(math.prod(shape), limits.MAP_CELLS, "voxels", path)
    if bad := _NOT_A_VOXEL.search(body):
        line = 1 + text.count("\n", 0, header.end() + bad.start())
        raise InputError(f"{path}, line {line}: it should be a voxel's three whole numbers")
    listed = np.fromstring(body.strip(), np.int64, sep=" ").reshape(-1, 3)
    if len(outside := listed[(listed >= shape).any(axis=1)]):
        raise InputError(f"{path}: the voxel {outside[0].tolist()} lies outside its size, {shape}")
    is_filled = np.full(shape, bool(lists_free))
    is_filled[tuple(listed.T)] = not lists_free
    return is_filled
