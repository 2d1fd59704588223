"""CSV and JSON result files. In CSV, users' text stays text when a spreadsheet opens it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.fleet.model import Fleet
from uav_core.support.disk import Writing, write_file
from uav_sim.analysis.paths import named_heights_m

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_HEADER = "t,uav,x,y,z,vx,vy,vz,lat,lon,agl_m,amsl_m\n"
_ROW = "%s,%s" + ",%.4f" * 6 + ",%.9f,%.9f"
_BLOCK_STEPS = 200


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


class _NamedFile(io.FileIO):
    """Names itself when the disk is full, whichever of several open files meets that first."""

    def write(self, data: Any) -> int:
        with Writing(Path(self.name)):
            return super().write(data)


def open_table(path: Path) -> TextIO:
    """Open a CSV file to write, such that the error of a full disk names it."""
    return io.TextIOWrapper(io.BufferedWriter(_NamedFile(path, "w")), "utf-8", newline="")


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows that all have the same keys as a CSV file, with those keys as its header."""
    with open_table(path) as file:
        writer = csv.writer(file)
        for index, row in enumerate(rows):
            if index == 0:
                writer.writerow(map(as_text, row))
            writer.writerow(map(as_text, row.values()))


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    """Write a document as indented UTF-8 JSON, which must hold no NaN."""
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    write_file(path, f"{text}\n".encode())


class TrajectoryWriter:
    """Writes trajectories.csv or intruders.csv in blocks, so a long run needs little memory."""

    def __init__(self, file: TextIO, fleet: Fleet) -> None:
        self._file, self._fleet = file, fleet
        self._id_of = cache(lambda number: _as_cell(fleet.name_of(number)))
        self._labels: list[tuple[float, str]] = []
        self._states: list[Floats] = []
        # Without terrain, the height above sea level is not known.
        self._row = _ROW + (",%.4f,%.4f\n" if fleet.mission.city.terrain else ",%.4f,\n")
        file.write(_HEADER)

    def add(self, uavs: Records) -> None:
        """Add a row for each of these UAV or intruder records, at the fleet's present time."""
        time_s = round(self._fleet.time_s, 6)
        self._labels += [(time_s, self._id_of(number)) for number in uavs["uav"].tolist()]
        self._states.append(np.hstack([uavs["position_m"], uavs["velocity_mps"]]))
        if len(self._states) >= _BLOCK_STEPS:
            self.flush()

    def flush(self) -> None:
        """Write the rows that are buffered."""
        if self._labels:
            states, city = np.vstack(self._states), self._fleet.mission.city
            lat_lon = city.frame.to_globe(states[:, :2])[:, ::-1]
            heights_m = np.column_stack([*named_heights_m(city, states[:, :3]).values()])
            # Adding 0.0 drops the sign of "-0".
            numbers = np.hstack([states.round(4) + 0.0, lat_lon, heights_m.round(4) + 0.0]).tolist()
            self._file.writelines(
                self._row % (*label, *row) for label, row in zip(self._labels, numbers, strict=True)
            )
        self._labels, self._states = [], []


def _as_cell(text: str) -> str:
    cell = io.StringIO()
    csv.writer(cell).writerow([as_text(text)])
    return cell.getvalue().removesuffix("\r\n")
