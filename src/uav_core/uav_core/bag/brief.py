"""The brief form in which a large fleet's steps are recorded, at a third of the size.

Digits that change at every step do not compress. So true positions, velocities and the three
actions stay exact, what the tracker can work out again is left out, and the rest is rounded.
"""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.messages import topics
from uav_core.messages.codec import column_views
from uav_core.messages.columns import LEFT_OUT, PLAN_OFFSETS, STAND_INS
from uav_core.messages.headers import TICK_BYTES, read_state_header
from uav_core.messages.packing import aligned
from uav_core.messages.topics import Topic
from uav_core.mission.model import Mission
from uav_core.settings import Settings

_GRID = 1 / 32  # in m and m/s, times the length scale
_STALL_GRID = 8
_ALL_FLIGHTS = 10**6
_COUNT = struct.Struct("<I")


def is_brief(mission: Mission) -> bool:
    """Tell whether a mission has so many flights that its bag is brief."""
    most = max((len(episode.flights) for episode in mission.spec.episodes), default=0)
    return most > mission.settings.world.full_bag_flights


def recorded_in_full(mission: Mission) -> Mission:
    """Return the mission with a bag that leaves nothing out, however many its flights."""
    if not is_brief(mission):
        return mission
    return mission.but(settings=mission.settings.changed({"world.full_bag_flights": _ALL_FLIGHTS}))


def brief_state(data: bytes, settings: Settings) -> bytes:
    """Return a /fleet/state message with its plan and its tracker's memory rounded."""
    place = read_state_header(data)[1]
    columns = column_views(topics.STATE, data, place)
    for name, offset in PLAN_OFFSETS.items():
        planned, true = columns[name], columns[STAND_INS[name]]
        columns[offset] = _rounded((planned if len(planned) else true) - true, settings)
        columns[name] = planned[:0]
    columns["off_plan_m"] = _rounded(columns["off_plan_m"], settings)
    columns["progress_m"] = coarse_progress_m(columns["progress_m"], settings)
    columns["stall_steps"] = coarse_stall_steps(columns["stall_steps"])
    return _joined(topics.STATE, data[:place], columns)


def brief_command(data: bytes) -> bytes:
    """Return a /fleet/command message with no more of the tracker's than its reference action."""
    return _joined(
        topics.COMMAND, data[:TICK_BYTES], column_views(topics.COMMAND, data, TICK_BYTES)
    )


def coarse_stall_steps(steps: Ints) -> Ints:
    """Round the counts of steps without headway down, so that those of usual flight are 0."""
    return steps - steps % _STALL_GRID


def coarse_progress_m(progress_m: Floats, settings: Settings) -> Floats:
    """Round progress down, by so little that the tracker still finds the UAV ahead of it."""
    grid_m = _power_of_two(settings.tracker.window_m / 2)
    return np.floor(progress_m / grid_m) * grid_m


def _power_of_two(at_most: float) -> float:
    """Return a grid whose multiples end in zero bits."""
    return 2.0 ** math.floor(math.log2(at_most))


def _rounded(values: Floats, settings: Settings) -> Singles:
    grid = _power_of_two(_GRID * settings.world.length_scale)
    return np.rint(values.astype(np.float32) / grid) * grid + 0.0  # which drops the sign of -0


def _joined(topic: Topic, head: bytes, columns: Mapping[str, Records]) -> bytes:
    parts: list[Any] = [head]
    place, left_out = len(head), LEFT_OUT[topic.type]
    for name, values in columns.items():
        count = 0 if name in left_out else len(values)
        parts.append(bytes(aligned(place, 4) - place) + _COUNT.pack(count))
        place = aligned(place, 4) + _COUNT.size
        if count:
            parts += bytes(aligned(place, values.itemsize) - place), values
            place = aligned(place, values.itemsize) + values.nbytes
    return b"".join(parts)
