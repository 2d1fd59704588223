"""Intruders: aircraft outside the fleet, which follow fixed tracks and give way to nobody.

Where they are follows from the mission and the step, so no message carries it.
"""

from collections.abc import Sequence

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.mission.flights import Episode
from uav_core.mission.routes import point_at
from uav_core.numeric.kernels import kernel
from uav_core.numeric.randomness import keyed_direction
from uav_core.numeric.vectors import ZERO, add_scaled, scale, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.margins import Margins
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import FIRST_INTRUDER, PERCEIVED, UAV

_ERROR_DRAW = 3000
_ROUNDING_S = 1e-9


class Intruders:
    """The intruders of a fleet's episodes, as records like those of its UAVs."""

    def __init__(self, episodes: Sequence[Episode], episode_starts: Ints, uavs: Records) -> None:
        counts = np.array([len(episode.intruders) for episode in episodes])
        ends, sizes = np.cumsum(counts), np.diff(episode_starts)
        uavs["first_intruder"], uavs["end_intruder"] = np.repeat([ends - counts, ends], sizes, 1)
        self.records = np.zeros(ends[-1], UAV)
        if not len(self.records):
            return
        tracks = [np.array(own.track) for episode in episodes for own in episode.intruders]
        lengths, records = np.array([len(track) for track in tracks]), self.records
        # Laid out as routes are, with the time in the place of the distance along them.
        self._samples = np.ascontiguousarray(np.roll(np.vstack(tracks), -1, axis=1))
        records["first_waypoint"] = np.cumsum(lengths) - lengths
        records["last_waypoint"] = np.cumsum(lengths) - 1
        self._first_rows = np.repeat(episode_starts[:-1], counts)
        records["uav"] = FIRST_INTRUDER + np.arange(ends[-1]) - np.repeat(ends - counts, counts)
        records["episode"] = uavs["episode"][self._first_rows]
        records["seed"] = uavs["seed"][self._first_rows]
        records["limits"] = uavs["limits"][self._first_rows]  # a guess, for drawing their claims

    def __len__(self) -> int:
        return len(self.records)

    def follow(self, uavs: Records, settings: Settings) -> None:
        """Move each intruder to where its track has it at its episode's present step."""
        self.records["step"] = uavs["step"][self._first_rows]
        _place(self.records, self._samples, 0, 0.0, settings)

    @property
    def airborne(self) -> Records:
        """The records of the intruders that are flying at this step."""
        return self.records[self.records["phase"] == Phase.CRUISING]

    def as_reported(self, margins: Margins, error_m: float, settings: Settings) -> Records:
        """Return the records as UAVs perceive them: delayed, inexact, and carried forward.

        That is to the time at which a UAV will be where its plan is now.
        """
        reported = self.records.copy()
        if len(reported) and (margins.delay_steps or error_m):
            _place(reported, self._samples, margins.delay_steps, error_m, settings)
        ahead_m = reported["velocity_mps"] * margins.smoothing.lag_s
        reported["planned_m"] = reported["position_m"] + ahead_m
        reported["planned_mps"] = reported["velocity_mps"]
        return reported.view(PERCEIVED)


@kernel
def _is_flying(intruder: Record, samples: Floats, time_s: float) -> bool:
    first_s, last_s = samples[intruder.first_waypoint, 3], samples[intruder.last_waypoint, 3]
    return bool(first_s - _ROUNDING_S <= time_s <= last_s + _ROUNDING_S)


@kernel
def _place(
    intruders: Records, samples: Floats, delay_steps: int, error_m: float, settings: Settings
) -> None:
    step_s, steepest = settings.world.step_s, not settings.airspace.is_flat
    for own in intruders:
        time_s = (own.step - delay_steps) * step_s
        own.phase = (Phase.CRUISING if _is_flying(own, samples, time_s) else Phase.ARRIVED).value
        is_new = not _is_flying(own, samples, time_s - step_s)
        own.departed_step = own.step - (not is_new)
        position = point_at(own, samples, time_s)
        other = point_at(own, samples, time_s + (step_s if is_new else -step_s))
        store(own.velocity_mps, scale(sub(other, position), (1.0 if is_new else -1.0) / step_s))
        astray = keyed_direction(own.seed, own.uav, 0, _ERROR_DRAW, steepest) if error_m else ZERO
        position = add_scaled(position, vec(own.velocity_mps), delay_steps * step_s)
        store(own.position_m, add_scaled(position, astray, error_m))
