"""The rows of the swarm benchmarks: ours beside the published figures."""

import multiprocessing
import statistics
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.cells import Row
from benchmarks.outside.judge import Verdict, judged, tracks_of
from benchmarks.outside.swarms import Swarm, dlsc, lsc, mapf, rmader
from uav_core.support.cores import usable_cores

_DLSC = {"forest": (19.1, 11.1), "sparse": (23.7, 12.6), "dense": (48.3, 16.5)}  # s and m
_LSC = {"forest": "100%; EGO-Swarm 50%", "office": "100%; EGO-Swarm none"}
_RMADER_S = {0.0: 7.28, 0.05: 7.95, 0.1: 10.35, 0.2: None, 0.3: None}  # by delay
_MAPF_AGENTS = 400


def _verdict(swarm: Swarm) -> Verdict:
    return judged(swarm, tracks_of(swarm))


def _verdicts(swarms: list[Swarm]) -> list[Verdict]:
    first = _verdict(swarms[0])  # it loads the kernels, for the workers to inherit
    with ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("fork")) as pool:
        return [first, *pool.map(_verdict, swarms[1:])]


def _solved(verdicts: list[Verdict]) -> str:
    faults = Counter(fault for verdict in verdicts for fault in verdict.faults)
    named = "".join(f"; {fault}: {count}" for fault, count in faults.items())
    return f"{sum(not verdict.faults for verdict in verdicts)} of {len(verdicts)}{named}"


def _mean(verdicts: list[Verdict], name: str) -> float:
    return statistics.fmean(getattr(verdict, name) for verdict in verdicts)


def dlsc_rows(data: Path, trials: int) -> Iterator[Row]:
    for case, (time_s, distance_m) in _DLSC.items():
        verdicts = _verdicts([dlsc(data, case, trial + 1) for trial in range(trials)])
        yield {
            "Case": case,
            "Solved": f"{_solved(verdicts)} (100%)",
            "Last arrival (s)": f"{_mean(verdicts, 'last_s'):.1f} ({time_s})",
            "Distance a UAV (m)": f"{_mean(verdicts, 'mean_distance_m'):.1f} ({distance_m})",
        }


def lsc_rows(data: Path, trials: int) -> Iterator[Row]:
    for case, published in _LSC.items():
        verdicts = _verdicts([lsc(data, case, trial + 1) for trial in range(trials)])
        yield {
            "Case": case,
            "Solved": f"{_solved(verdicts)} ({published})",
            "Last arrival (s)": f"{_mean(verdicts, 'last_s'):.1f}",
        }


def rmader_rows(_: Path | None, trials: int) -> Iterator[Row]:
    for delay_s, time_s in _RMADER_S.items():
        verdicts = _verdicts([rmader(delay_s, trial) for trial in range(trials)])
        ours_s = _mean(verdicts, "mean_travel_s")
        yield {
            "Delay (ms)": f"{1000 * delay_s:.0f}",
            "No collision, all arrive": f"{_solved(verdicts)} (100%)",
            "Mean travel time (s)": f"{ours_s:.2f}" + (f" ({time_s})" if time_s else ""),
            "Of RMADER's": f"{ours_s / time_s:.0%}" if time_s else "–",
        }


def mapf_rows(data: Path, _: int) -> Iterator[Row]:
    verdict = _verdict(mapf(data, _MAPF_AGENTS))
    yield {
        "Arrived": f"{verdict.arrived} of {_MAPF_AGENTS}",
        "Rules broken": ", ".join(verdict.faults) or "none",
        "Last arrival (s)": f"{verdict.last_s:.0f}",
        "Distance a UAV (m)": f"{verdict.mean_distance_m:.1f}",
    }
