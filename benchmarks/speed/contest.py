"""Running two sides in turn on the same laps, and judging their answers."""

import json
import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed import environment
from benchmarks.speed.side import Lap
from scripts.workspace import ROOT

_LONGEST_ANSWER = 200  # characters; a longer one is judged, and not kept
_LONGEST_LAP_S = 900
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class NotMeasuredError(Exception):
    """Its text says why."""


class Side(NamedTuple):
    name: str  # one of `environment.PEERS` runs in their environment
    target: str  # module:function, below benchmarks.speed
    setting: str = ""
    cores: int = 1

    def __str__(self) -> str:
        return self.name + (self.setting and f" ({self.setting})")


class Row(NamedTuple):
    name: str
    target: float | None
    unit: str
    prepare: Callable[[Path, str], None]  # writes the work for a city into a folder
    ours: Side
    rivals: Sequence[Side]  # the fastest of those that answer rightly is the one compared
    fault: Callable[[list[Any], list[Any]], str]  # in our answers or in the rival's, if any
    laps: int = 7
    also: Sequence[Side] = ()  # more of ours, with no target
    trial_laps: int = 2  # on which the rivals are tried; a random one needs many


class Runner:
    def __init__(self, side: Side, process: subprocess.Popen[str], log: Path) -> None:
        self.side, self._process, self._log = side, process, log
        self.peak_mb = 0.0

    def lap(self, number: int) -> Lap:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):  # its last words say more
            os.write(self._process.stdin.fileno(), b"%d\n" % number)
        if not select.select([self._process.stdout], [], [], _LONGEST_LAP_S)[0]:
            raise NotMeasuredError(f"{self.side} took over {_LONGEST_LAP_S} s for a lap")
        if not (line := self._process.stdout.readline()):
            self._process.wait(_LONGEST_LAP_S)
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise NotMeasuredError(f"{self.side} failed: {last_words}")
        lap, self.peak_mb = json.loads(line)
        return Lap(*lap)


@contextmanager
def started(side: Side, work: Path) -> Iterator[Runner]:
    """Start a side, and warm it with a lap."""
    if side.cores > len(os.sched_getaffinity(0)):
        raise NotMeasuredError(f"it needs {side.cores} cores")
    python, paths = Path(sys.executable), [str(ROOT), os.environ.get("PYTHONPATH", "")]
    if side.name in environment.PEERS:
        if obstacle := environment.obstacle_to(side.name):
            raise NotMeasuredError(obstacle)
        python, paths = environment.PYTHON, [str(ROOT), *map(str, ROOT.glob("src/uav_*"))]
    words = [f"benchmarks.speed.{side.target}", str(work), side.setting, str(side.cores)]
    variables = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            [python, "-P", "-m", "benchmarks.speed.side", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=variables,
            text=True,
            start_new_session=True,  # so that its own processes can be ended with it
        ) as process,
    ):
        try:
            runner = Runner(side, process, Path(log.name))
            runner.lap(0)
            yield runner
            process.communicate(timeout=_LONGEST_LAP_S)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def _rate(lap: Lap) -> float:
    return lap.amount / lap.seconds


def _answers(laps: Sequence[Lap]) -> list[Any]:
    return [lap.answer for lap in laps]


def _trials(row: Row, work: Path, ours: Runner) -> dict[Side, float | str]:
    """Return each rival's rate on the first laps, or what rules it out."""
    own, trials = [ours.lap(number) for number in range(row.trial_laps)], dict[Side, float | str]()
    for rival in row.rivals:
        try:
            with started(rival, work) as runner:
                laps = [runner.lap(number) for number in range(row.trial_laps)]
            rate = statistics.median_high(map(_rate, laps))
            trials[rival] = row.fault(_answers(own), _answers(laps)) or rate
        except NotMeasuredError as error:
            trials[rival] = str(error)
    return trials


def _figures(runner: Runner, laps: list[Lap], rival_laps: list[Lap]) -> dict[str, Any]:
    ratios = [_rate(own) / _rate(other) for own, other in zip(laps, rival_laps, strict=True)]
    low, median, high = statistics.quantiles(ratios, method="inclusive")
    own, other = (
        sum(lap.amount for lap in each) / sum(lap.seconds for lap in each)
        for each in (laps, rival_laps)
    )
    return {
        "side": str(runner.side),
        "ratio": median,
        "ratio_low": low,
        "ratio_high": high,
        "ratio_in_all": own / other,
        "rate": statistics.median(map(_rate, laps)),
        "peak_mb": runner.peak_mb,
        "answers": [lap.answer for lap in laps if len(str(lap.answer)) < _LONGEST_ANSWER],
    }


def _contest(row: Row, work: Path) -> dict[str, Any]:
    with ExitStack() as stack:
        ours = stack.enter_context(started(row.ours, work))
        trials = _trials(row, work, ours) if len(row.rivals) > 1 else {row.rivals[0]: 1.0}
        rates = {side: rate for side, rate in trials.items() if not isinstance(rate, str)}
        if not rates:
            raise NotMeasuredError("; ".join(dict.fromkeys(map(str, trials.values()))))
        others = (max(rates, key=rates.__getitem__), *row.also)
        rival, *also = (stack.enter_context(started(side, work)) for side in others)
        laps: dict[Runner, list[Lap]] = {runner: [] for runner in (ours, rival, *also)}
        for number in range(row.laps):
            for runner in list(laps)[:: -1 if number % 2 else 1]:
                laps[runner].append(runner.lap(number))
    if fault := row.fault(_answers(laps[ours]), _answers(laps[rival])):
        raise NotMeasuredError(f"a wrong answer: {fault}")
    peer = _figures(rival, laps[rival], laps[rival])
    return _figures(ours, laps[ours], laps[rival]) | {
        "peer": {key: value for key, value in peer.items() if not key.startswith("ratio")},
        "peers_tried": {str(side): trial for side, trial in trials.items() if len(trials) > 1},
        "also": [_figures(runner, laps[runner], laps[rival]) for runner in also],
    }


def measure(row: Row, city: str) -> dict[str, Any]:
    """Return a row of result.json."""
    about = {"name": row.name, "target": row.target, "unit": row.unit}
    try:
        with tempfile.TemporaryDirectory() as work:
            row.prepare(Path(work), city)
            return about | _contest(row, Path(work))
    except NotMeasuredError as error:
        return about | {"ratio": None, "not_measured": str(error)}
