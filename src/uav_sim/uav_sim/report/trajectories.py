"""The tables of trajectories and intruders, as CSV or Parquet, written a block at a time."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import Fleet
from uav_sim.analysis.paths import named_heights_m
from uav_sim.report.tables import as_cell, open_binary, open_table

_NUMBERS = ("x", "y", "z", "vx", "vy", "vz", "lat", "lon", "agl_m", "amsl_m")
_BLOCK_ROWS = 50_000


class TrajectoryWriter(ABC):
    """Writes a row for each aircraft that it is given at a step. It is a context manager."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._count = fleet, 0
        self._steps: list[tuple[float, Ints, Floats]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._flush()
        finally:
            self._close()

    def add(self, records: Records, rows: Ints) -> None:
        """Add these rows of the UAVs' or intruders' records, at the fleet's present time."""
        if not len(rows):
            return
        states = np.hstack([records["position_m"][rows], records["velocity_mps"][rows]])
        self._steps.append((round(self._fleet.time_s, 6), records["uav"][rows], states))
        self._count += len(rows)
        if self._count >= _BLOCK_ROWS:
            self._flush()

    def _flush(self) -> None:
        steps, self._steps, self._count = self._steps, [], 0
        if not steps:
            return
        times_s, numbers, parts = zip(*steps, strict=True)
        states, city = np.vstack(parts), self._fleet.mission.city
        lon, lat = city.frame.to_globe(states[:, :2]).T
        columns = dict(zip(_NUMBERS, [*states.T, lat, lon], strict=False))
        distinct, which = np.unique(np.concatenate(numbers), return_inverse=True)
        self._write(
            np.repeat(times_s, list(map(len, numbers))),
            list(map(self._fleet.name_of, distinct.tolist())),
            which,
            columns | named_heights_m(city, states[:, :3]),
        )

    @abstractmethod
    def _write(
        self, times_s: Floats, ids: list[str], which: Ints, numbers: dict[str, Floats]
    ) -> None:
        """Write a block. `which` indexes `ids`, and without terrain `numbers` lacks `amsl_m`."""

    @abstractmethod
    def _close(self) -> None: ...


class CsvWriter(TrajectoryWriter):
    """Writes CSV, to a tenth of a millimetre."""

    def __init__(self, path: Path, fleet: Fleet) -> None:
        super().__init__(fleet)
        self._file = open_table(path)
        self._file.write(",".join(("t", "uav", *_NUMBERS)) + "\n")

    def _write(
        self, times_s: Floats, ids: list[str], which: Ints, numbers: dict[str, Floats]
    ) -> None:
        row = "%s,%s" + ",%.4f" * 6 + ",%.9f,%.9f,%.4f," + "%.4f" * ("amsl_m" in numbers) + "\n"
        cells = np.array(list(map(as_cell, ids)), object)[which]
        # Adding 0.0 drops the sign of "-0".
        rounded = (own if n in ("lat", "lon") else own.round(4) + 0.0 for n, own in numbers.items())
        columns = (own.tolist() for own in (times_s, cells, *rounded))
        self._file.write("".join(map(row.__mod__, zip(*columns, strict=True))))

    def _close(self) -> None:
        self._file.close()


class ParquetWriter(TrajectoryWriter):
    """Writes Parquet, with every number exact."""

    def __init__(self, path: Path, fleet: Fleet) -> None:
        import pyarrow
        import pyarrow.parquet

        super().__init__(fleet)
        self._file = open_binary(path)
        self._schema = pyarrow.schema(
            [("t", "float64"), ("uav", "string"), *((name, "float64") for name in _NUMBERS)]
        )
        self._writer = pyarrow.parquet.ParquetWriter(
            self._file,
            self._schema,
            compression="zstd",
            use_dictionary=["t", "uav"],
            use_byte_stream_split=list(_NUMBERS),
        )

    def _write(
        self, times_s: Floats, ids: list[str], which: Ints, numbers: dict[str, Floats]
    ) -> None:
        import pyarrow

        columns = {"t": times_s, "uav": pyarrow.array(ids).take(which)}
        columns |= {"amsl_m": pyarrow.nulls(len(which)), **numbers}
        self._writer.write_table(pyarrow.table(columns, self._schema))

    def _close(self) -> None:
        with self._file:
            self._writer.close()


WRITERS: dict[str, type[CsvWriter | ParquetWriter]] = {"csv": CsvWriter, "parquet": ParquetWriter}
