"""An evaluation's scores in SQLite, so that memory does not grow and a stop loses none."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_core.support.errors import InputError
from uav_sim.analysis.scores import SCORE
from uav_sim.analysis.statistics import METRICS
from uav_sim.evaluation.seeds import Pass, Seeds

SCORES_FILE = "scores.sqlite"
FORMAT_VERSION = 2  # format 1 lacks the last metric, `in_time`

_TABLES = f"""
    PRAGMA cache_size = -512;
    BEGIN;
    CREATE TABLE IF NOT EXISTS request (json TEXT);
    CREATE TABLE IF NOT EXISTS chunks (
        case_name TEXT, variant TEXT, first INTEGER, scores BLOB,
        PRIMARY KEY (case_name, first, variant)
    );
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_UPGRADE = "BEGIN; UPDATE chunks SET scores = upgraded(scores); PRAGMA user_version = 2; COMMIT;"


class Variant(NamedTuple):
    """A controller, with or without the safety shield."""

    controller: str
    shield: bool

    def __str__(self) -> str:
        return f"{self.controller}{' + shield' if self.shield else ''}"

    def flown_in(self, own: Pass) -> "Variant":
        """Return the variant that flies one of this variant's passes."""
        return self._replace(controller=own.controller)


Key = tuple[str, Variant]  # a case's name, and a variant


def _stored_case(case: str, task_seed: int | None) -> str:
    return case if task_seed is None else f"{case}, seed {task_seed}"


class Scores:
    """The stored SCORE records of an evaluation, in one block for each chunk and variant."""

    def __init__(self, connection: sqlite3.Connection, keys: Sequence[Key], seeds: Seeds) -> None:
        self._connection, self.keys, self.seeds = connection, keys, seeds

    def has(self, case: str, first: int, task_seed: int | None = None) -> bool:
        """Tell whether the case's chunk that starts at episode `first` is stored."""
        query = "SELECT 1 FROM chunks WHERE case_name = ? AND first = ?"
        found = self._connection.execute(query, (_stored_case(case, task_seed), first))
        return bool(found.fetchone())

    def add(
        self, case: str, first: int, scores: Mapping[Variant, Records], task_seed: int | None = None
    ) -> None:
        """Store all variants' scores of the chunk that starts at episode `first`, atomically."""
        name = _stored_case(case, task_seed)
        rows = [(name, json.dumps(v), first, own.tobytes()) for v, own in scores.items()]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)", rows)

    def blocks(self, key: Key, passes: Sequence[Pass] = ()) -> Iterator[Records]:
        """Yield each chunk's scores in order of episode, for these passes or else all."""
        query = "SELECT scores FROM chunks WHERE case_name = ? AND variant = ? ORDER BY first"
        case, variant = key
        for own in passes or self.seeds.passes(variant.controller):
            names = _stored_case(case, own.task_seed), json.dumps(variant.flown_in(own))
            for (block,) in self._connection.execute(query, names):
                yield np.frombuffer(block, SCORE)


@contextmanager
def _opened(path: Path | str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"{path or 'the temporary scores'}: {error}") from error


def _with_unknown_last_metric(block: bytes) -> bytes:
    words = np.frombuffer(block).reshape(-1, len(METRICS))  # the episode, and all but one metric
    return np.column_stack([words, np.full(len(words), np.nan)]).tobytes()


@contextmanager
def scores_in(
    folder: Path | None, keys: Sequence[Key], request: Any = None, seeds: Seeds | None = None
) -> Iterator[Scores]:
    """Open a folder's scores, or temporary ones. A new store keeps `request`, for --resume."""
    with _opened(folder / SCORES_FILE if folder else "") as connection:
        if connection.execute("PRAGMA user_version").fetchone() == (1,):
            connection.create_function("upgraded", 1, _with_unknown_last_metric)
            connection.executescript(_UPGRADE)
        connection.executescript(_TABLES)
        with connection:
            query = "INSERT INTO request SELECT ? WHERE NOT EXISTS (SELECT 1 FROM request)"
            connection.execute(query, (json.dumps(request),))
        yield Scores(connection, keys, seeds or Seeds())


def stored_request(folder: Path) -> dict[str, Any] | None:
    """Return the request that a folder's scores were made for, or None if it has no scores."""
    if not (folder / SCORES_FILE).is_file():
        return None
    with _opened(folder / SCORES_FILE) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: its scores have format {version}; this release reads {FORMAT_VERSION}"
            )
        row = connection.execute("SELECT json FROM request").fetchone() if version else None
    return json.loads(row[0]) if row else None
