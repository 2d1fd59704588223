"""The suites and their cases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from numpy.random import Generator

from uav_core.mission.model import Mission
from uav_core.settings.flight import Ablation
from uav_sim.suites import arena, crowds, district, intrusions, stress, traffic
from uav_sim.suites.trips import TaskArea, Trip

PAPER_MAX_STEPS = 4000
SCHEDULE, SCHEDULE_3D = "schedule", "schedule-3d"

Draw = Callable[[TaskArea, Generator], list[Trip]]  # draws the trips of one episode


@dataclass(frozen=True)
class Family:
    """A kind of task, with the function that draws it. Its cases fly the very same episodes."""

    name: str
    draw: Draw | None  # None for a scenario's own flights
    size: int  # flights in an episode
    pictured: int  # how many of its first UAVs an overlay shows
    # Gives each episode obstacles of its own, so that no two fly side by side.
    build: Callable[[Mission, Generator], Mission] | None = None
    # A small draw that shows whether a city has a place, where a whole one takes minutes.
    probe: Draw | None = None


@dataclass(frozen=True)
class Case:
    """One row of a suite: a family of tasks, a number of episodes, and changed settings."""

    name: str
    family: Family
    episodes: int
    changes: Mapping[str, float] = field(default_factory=dict)  # to the settings


_SINGLE = Family("single", partial(TaskArea.random_trips, count=1), 1, 1)
_NOMINAL = Family("nominal", partial(TaskArea.random_trips, count=stress.FLEET), stress.FLEET, 1)
_SPEEDS_MPS = (10, 15, 20)
_MEETINGS = {"head-on": stress.head_on, "crossing": stress.crossing}


def _own_family(name: str, draw: Draw, size: int, pictured: int, count: int) -> Case:
    return Case(name, Family(name, draw, size, pictured), count)


def _speed(speed_mps: int, ablation: Ablation = Ablation.FULL) -> dict[str, float]:
    return {"vehicle.max_speed_mps": speed_mps, "tracker.ablation": ablation}


SUITES: dict[str, list[Case]] = {
    "tracking": [
        *(
            Case(ablation.name.lower(), _NOMINAL, 200, {"tracker.ablation": ablation})
            for ablation in reversed(Ablation)
        ),
        *(Case(f"single-{speed}", _SINGLE, 1000, _speed(speed)) for speed in _SPEEDS_MPS),
    ],
    "speed": [
        *(Case(f"{speed}", _NOMINAL, 200, _speed(speed)) for speed in _SPEEDS_MPS),
        *(Case(f"naive-{s}", _NOMINAL, 200, _speed(s, Ablation.NAIVE)) for s in _SPEEDS_MPS),
    ],
    "nominal": [Case("nominal", _NOMINAL, 1000)],
    "stress": [
        _own_family(name, partial(stress.among_others, draw), stress.FLEET, 2, 1000)
        for name, draw in _MEETINGS.items()
    ],
    "crowd": [
        _own_family("ring-16", partial(crowds.ring, 16), 16, 16, 100),
        _own_family("ring-32", partial(crowds.ring, 32), 32, 32, 100),
        _own_family("canyon", crowds.canyon, 8, 8, 100),
        _own_family("dense-200", crowds.dense, 200, 8, 25),
    ],
    SCHEDULE: [
        Case(
            f"{n}",
            Family(f"{n} UAVs", partial(arena.timetable, n), n, n, arena.with_discs),
            1000 if n in arena.PAPER_FLEETS else 4000 // n,
            arena.for_fleet(n),
        )
        for n in arena.FLEETS
    ],
    SCHEDULE_3D: [_own_family("10", district.timetable, district.FLEET, district.FLEET, 1000)],
}
SUITES["robustness"] = SUITES["stress"] + SUITES["crowd"]
SUITES["intruder"] = [
    _own_family("open-air", intrusions.in_open_air, 1, 1, 1000),
    _own_family("street", intrusions.in_canyon, 1, 1, 1000),
]
SUITES["traffic"] = [
    Case(name, Family(name, draw, size, 8, probe=partial(draw, share=0.01)), 1)
    for name, draw, size in (
        ("hour", traffic.hour, traffic.HOUR_FLIGHTS),
        ("wave", traffic.wave, traffic.WAVE_FLIGHTS),
    )
]

# For training: the stress tasks without the flight before and after the meeting, or other UAVs.
MEETINGS_ONLY = [
    _own_family(name, partial(stress.meeting_only, draw), 2, 2, 1000)
    for name, draw in _MEETINGS.items()
]

DISTURBED = {
    "disturbance.delay_s": 0.3,
    "disturbance.message_loss": 0.1,
    "disturbance.position_error_m": 1,
    "disturbance.wind_accel_mps2": 0.5,
}
# A suite's own defaults, which the user's settings override.
SUITE_SETTINGS: dict[str, Mapping[str, float]] = {
    SCHEDULE: arena.SETTINGS,
    SCHEDULE_3D: district.SETTINGS,
    "robustness": DISTURBED,
    "traffic": {"departures.enabled": True, "world.max_steps": 100_000},
}
