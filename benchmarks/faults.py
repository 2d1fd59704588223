"""Seeded schedules that kill and pause a launch's nodes at overlapping times.

Each node is a process on real DDS, and one that is killed starts again, as in a launch. A schedule
passes if the run ends by itself, every flight arrives safely, and the bag holds every step.
"""

import heapq
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.fault_flight import mission_in
from uav_core.bag.reader import Bag
from uav_core.vehicle.phases import Phase
from uav_sim.analysis.playback import playbacks
from uav_sim.ros.domain import claim_domain
from uav_sim.ros.node_table import WORLD, NodeSpec, node_table

# The moments of a flight that the world reports, and from which faults are timed.
MOMENTS = ("start", "cruise", "change", "approach", "end")
NEVER_S = np.inf

_RESTARTABLE = ("planner", "policy", "monitor", "trackers_0", "trackers_1")
_HANG_S = 120.0  # without a step or a signal
_EXIT_S = 2.0
_AT_ONCE = 4  # schedules spend most of their time waiting


class Fault(NamedTuple):
    node: str
    is_kill: bool  # else it is paused
    moment: str
    after_s: float
    lasts_s: float  # until the node is started again, or continued


class Schedule(NamedTuple):
    faults: Sequence[Fault]
    rate: float = 10.0


def drawn_schedule(seed: int) -> Schedule:
    """Draw two bursts of two to four faults. One burst is at the approach, or the last step."""
    rng, faults = np.random.default_rng(seed), []
    for moment in (str(rng.choice(MOMENTS[:3])), str(rng.choice(MOMENTS[3:]))):
        nodes = rng.permutation([*_RESTARTABLE, "recorder", WORLD])[: rng.integers(2, 5)]
        for node in nodes.tolist():
            is_kill = node in _RESTARTABLE and rng.random() < 0.6
            after_s = rng.choice([0, rng.uniform(0, 0.1), rng.uniform(0, 1.5)])
            # The flight can do without its monitor for good.
            is_for_good = node == "monitor" and moment in MOMENTS[3:] and rng.random() < 0.5
            lasts_s = NEVER_S if is_for_good else rng.uniform(0.1, 3)
            faults.append(Fault(node, is_kill, moment, float(after_s), lasts_s))
    return Schedule(faults, float(rng.choice([0, 10, 30])))


class _Launch:
    """Runs the node table, and carries out a schedule's signals."""

    def __init__(self, folder: Path, domain_id: int, schedule: Schedule) -> None:
        self._folder, self._domain_id, self._faults = folder, domain_id, schedule.faults
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["benchmarks.fault_nodes"])
        self._table = {s.name: s for s in node_table(folder, 2, schedule.rate, report=False)}
        self._moments, self._reporter = self._context.Pipe(duplex=False)
        self._running: dict[str, BaseProcess] = {}
        self._agenda: list[tuple[float, bool, Fault]] = []  # when, whether it ends, and what

    def fly(self) -> str:
        """Return what went wrong with the run itself, or nothing."""
        for spec in self._table.values():
            self._start(spec)
        self._reach("start")
        moved_s = time.monotonic()
        while self._running[WORLD].is_alive():
            if self._moments.poll(0.005):
                self._reach(self._moments.recv())
                moved_s = time.monotonic()
            while self._agenda and self._agenda[0][0] <= time.monotonic():
                self._act(*heapq.heappop(self._agenda)[1:])
                moved_s = time.monotonic()
            if crashed := [n for n, p in self._running.items() if (p.exitcode or 0) > 0]:
                return f"{crashed[0]} ended with {self._running[crashed[0]].exitcode}"
            if time.monotonic() - moved_s > _HANG_S:
                return "it hung"
        return f"the world ended with {code}" if (code := self._running[WORLD].exitcode) else ""

    def end(self) -> None:
        for process in self._running.values():
            process.terminate()  # it then frees its shared memory
        for process in self._running.values():
            process.join(_EXIT_S)
            process.kill()  # one that is paused

    def _start(self, spec: NodeSpec) -> None:
        arguments = (spec, self._domain_id, self._folder / f"{spec.name}.log", self._reporter)
        self._running[spec.name] = self._context.Process(target=_be_node, args=arguments)
        self._running[spec.name].start()

    def _reach(self, moment: str) -> None:
        for fault in self._faults:
            if fault.moment == moment:
                heapq.heappush(self._agenda, (time.monotonic() + fault.after_s, False, fault))

    def _act(self, is_over: bool, fault: Fault) -> None:
        process = self._running[fault.node]
        if not is_over:
            heapq.heappush(self._agenda, (time.monotonic() + fault.lasts_s, True, fault))
        if fault.is_kill and not is_over:
            process.kill()
            process.join()
        elif process.pid and process.is_alive():
            os.kill(process.pid, signal.SIGCONT if is_over else signal.SIGSTOP)
        elif fault.is_kill:
            self._start(self._table[fault.node])


def _be_node(spec: NodeSpec, domain_id: int, log: Path, reporter: Connection) -> None:
    from benchmarks.fault_nodes import run_node

    with log.open("a") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    run_node(spec, domain_id, reporter.send)


def _problem_in_bag(folder: Path) -> str:
    playback, steps = next(playbacks(Bag(folder))), []
    for step in playback:
        steps.append(step)
        if not (step.command or step.state.is_last):
            return f"step {step.state.step} has no command"
        if not playback.fleet.load_routes(playback.fleet.airborne_rows()):
            return f"step {step.state.step} lacks a route"
    if [step.state.step for step in steps] != list(range(len(steps))) or not playback.is_whole:
        return "the bag lacks steps"
    if (playback.fleet.uavs["phase"] != Phase.ARRIVED).any():
        return "a flight did not arrive"
    is_safe = (
        playback.totals.least_separations_m[0] >= playback.fleet.mission.settings.separation.hard_m
    )
    return "" if is_safe else "the separation was lost"


def problem_with(schedule: Schedule, folder: Path) -> str:
    """Fly a schedule into an empty folder. Return what went wrong, or nothing."""
    mission_in(folder)
    with ExitStack() as stack:
        launch = _Launch(folder, stack.enter_context(claim_domain(None)), schedule)
        stack.callback(launch.end)
        if problem := launch.fly():
            logs = (f"{log.name}: {log.read_text()}" for log in sorted(folder.glob("*.log")))
            return "\n".join([problem, *logs])
    return _problem_in_bag(folder)


def _fails(seed: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        if problem := problem_with(drawn_schedule(seed), Path(scratch)):
            print(f"Seed {seed}: {drawn_schedule(seed)}\n{problem}", flush=True)
    return bool(problem)


def fly_schedules(seeds: range) -> int:
    """Print each schedule that fails, and the total. Return how many failed."""
    # Not threads: multiprocessing lets one thread take the exit status that another waits for.
    with ProcessPoolExecutor(_AT_ONCE, multiprocessing.get_context("spawn")) as pool:
        failed = sum(pool.map(_fails, seeds))
    faults = [fault for seed in seeds for fault in drawn_schedule(seed).faults]
    kills = sum(fault.is_kill for fault in faults)
    print(
        f"{len(seeds) - failed} of {len(seeds)} schedules ended with every flight arrived and "
        f"every step in the bag. They hold {kills} kills and {len(faults) - kills} pauses."
    )
    return failed
