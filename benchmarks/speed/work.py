"""What both sides of a row are given. It needs NumPy and SciPy alone."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

_CITY_FILE = "city.txt"  # holds its name or path
MAP_FILE = "map.osm"

FLEET = 5
SWARM_STEPS = 300
UPDATES = 200
NEAR_ENOUGH = 0.05  # a sampled path may be longer than ours by this share
TRAFFIC_BUILDS_S, TRAFFIC_LAP_S = 480, 15  # about as long as a flight; then the laps follow


def save(folder: Path, **arrays: Any) -> None:
    np.savez(folder / "work.npz", **arrays)


def load(folder: Path) -> dict[str, Any]:
    return dict(np.load(folder / "work.npz"))


def save_city(folder: Path, city: str) -> None:
    (folder / _CITY_FILE).write_text(city, encoding="utf-8")


def city_of(folder: Path) -> str:
    return (folder / _CITY_FILE).read_text(encoding="utf-8")


def grid_length_m(work: dict[str, Any], cells: Iterable[Any], lap: int) -> float:
    """Return a path's length; or -1 if it misses an end, jumps, or enters a blocked cell."""
    path = np.array(list(cells), np.int64).reshape(-1, 3)
    moves, ends = np.diff(path, axis=0), work["ends"][lap]
    is_sound = (
        len(path) > 1
        and np.array_equal(path[[0, -1]], ends)
        and np.abs(moves).max() == 1
        and work["free"][tuple(path.T)].all()
    )
    return float(np.linalg.norm(moves, axis=1).sum() * work["cell_m"]) if is_sound else -1.0


def swarm_answer(work: dict[str, Any], tracks_m: Any) -> dict[str, float]:
    """Judge (steps, UAVs, 2 or 3) positions: the nearest two came, and the mean way made good."""
    from scipy.spatial import KDTree

    goals_m = work["goals_m"][:, : tracks_m.shape[2]]
    before_m, after_m = np.linalg.norm(tracks_m[[0, -1]] - goals_m, axis=2)
    least_m = min(KDTree(points_m).query(points_m, [2])[0].min() for points_m in tracks_m)
    return {"least_m": float(least_m), "progress_m": float(np.mean(before_m - after_m))}


def way_fault(answers: list[Any]) -> str:
    """Judge VMAS's answers."""
    return "" if min(answer["way_made"] for answer in answers) > 0.25 else "its agents made no way"
