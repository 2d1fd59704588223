"""trajectories.csv and intruders.csv, written in blocks so that a long run needs little memory."""

import csv
import io
from functools import cache
from typing import TextIO

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.fleet.model import Fleet
from uav_sim.report.tables import as_text

_HEADER = "t,uav,x,y,z,vx,vy,vz,lat,lon\n"
_ROW = "%s,%s" + ",%.4f" * 6 + ",%.9f,%.9f\n"
_BLOCK_STEPS = 200


class TrajectoryWriter:
    def __init__(self, file: TextIO, fleet: Fleet) -> None:
        self._file, self._fleet = file, fleet
        self._id_of = cache(lambda number: _as_cell(fleet.name_of(number)))
        self._labels: list[tuple[float, str]] = []
        self._states: list[Floats] = []
        file.write(_HEADER)

    def add(self, uavs: Records) -> None:
        time_s = round(self._fleet.time_s, 6)
        self._labels += [(time_s, self._id_of(number)) for number in uavs["uav"].tolist()]
        self._states.append(np.hstack([uavs["position_m"], uavs["velocity_mps"]]))
        if len(self._states) >= _BLOCK_STEPS:
            self.flush()

    def flush(self) -> None:
        if self._labels:
            states = np.vstack(self._states)
            lat_lon = self._fleet.mission.city.frame.to_globe(states[:, :2])[:, ::-1]
            numbers = np.hstack([states.round(4) + 0.0, lat_lon]).tolist()  # + 0.0 drops "-0"
            self._file.writelines(
                _ROW % (*label, *row) for label, row in zip(self._labels, numbers, strict=True)
            )
        self._labels, self._states = [], []


def _as_cell(text: str) -> str:
    cell = io.StringIO()
    csv.writer(cell).writerow([as_text(text)])
    return cell.getvalue().removesuffix("\r\n")
