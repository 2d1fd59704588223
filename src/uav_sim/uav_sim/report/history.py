"""What a report draws: tracks, separations, nearness to estimated roofs, and unmapped ground."""

import numpy as np
import shapely

from uav_core.airspace.obstacles import Space, build_space
from uav_core.arrays import Floats, Ints, Records
from uav_core.city.model import BUILDING
from uav_core.clearance import bounds_m, meets_obstacle, obstacle_counts, room_m
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import neighbours_along_step, separation_in_step_m
from uav_core.mission.hours import next_closure
from uav_core.mission.model import city_obstacles
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import as_vec, vec
from uav_core.settings import Settings
from uav_core.vehicle.phases import has_ended
from uav_sim.views.scenery import kinds_of
from uav_sim.world.outcomes import nearest_intruder_m

ESTIMATE_RANGE_M = 100.0
SEPARATION_RANGE_SOFTS = 4  # the plot reaches this many times the soft separation

_SAMPLE_S = 0.5
_SAMPLE_HARDS = 1.25  # nor does a UAV fly more hard separations than this between two samples


class Series:
    """The tracks, separations and counts of a fleet of one episode, over time."""

    def __init__(self, fleet: Fleet) -> None:
        settings, self._fleet = fleet.mission.settings, fleet
        sample_s = min(_SAMPLE_S, _SAMPLE_HARDS * settings.separation.hard_m / fleet.top_speed_mps)
        self.stride = max(round(sample_s / settings.world.step_s), 1)  # steps between two samples
        self.clear()

    def clear(self) -> None:
        """Forget all steps so far."""
        self._samples: list[Floats] = [np.empty((0, 5))]
        self.times_s: list[float] = []
        self.separations_m: list[float] = []  # the least of each step; infinite when far
        self.intruder_distances_m: list[float] = []  # likewise; empty if there are no intruders
        self.airborne: list[int] = []

    def add(self, rows: Ints) -> None:
        """Sample the fleet's present step. `rows` are the UAVs that were in the air in it."""
        fleet, uavs, settings = self._fleet, self._fleet.uavs, self._fleet.mission.packed_settings
        self.times_s.append(fleet.time_s)
        self.airborne.append(len(rows))
        self.separations_m.append(_least_separation_m(uavs, rows, settings))
        if len(fleet.intruders):
            intruders = fleet.intruders.records
            self.intruder_distances_m.append(_least_to_intruders_m(uavs, rows, intruders, settings))
        if len(sampled := _sampled_rows(uavs, rows, self.stride)):
            times_s = np.full(len(sampled), fleet.time_s)
            self._samples.append(np.column_stack([sampled, times_s, uavs["position_m"][sampled]]))

    def samples(self) -> Floats:
        """Return (n, 5) samples of row, time in s and x, y, z in m, by row and then by time."""
        samples = np.vstack(self._samples)
        return samples[np.argsort(samples[:, 0], kind="stable")]

    def tracks(self) -> list[Floats]:
        """Return each flight's track: (samples, 4), as time in s and x, y, z in m, map frame."""
        samples = self.samples()
        ends = np.searchsorted(samples[:, 0], np.arange(1, len(self._fleet.uavs)))
        return np.split(samples[:, 1:], ends)


class History(Series):
    """The series of a whole episode, and what each flight met that the map is unsure of."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__(fleet)
        mission, city = fleet.mission, fleet.mission.city
        self.estimate_distances_m = np.full(len(fleet.uavs), ESTIMATE_RANGE_M)
        # Nearly every wire, mast and wood is an estimate, so they would drown out the buildings.
        is_guessed = city.is_estimated & (kinds_of(city) == BUILDING)
        estimated = city_obstacles(city.only(np.flatnonzero(is_guessed)))
        self._estimated = build_space([estimated], *bounds_m(mission.space), city.height_map)
        # The distance flown off the map. It is not known for a city that does not know its ground.
        self.unmapped_m = np.full(len(fleet.uavs), np.nan if city.ground is None else 0.0)
        self._ground_m = None if mission.is_fenced else city.ground_m
        shapely.prepare(self._ground_m)
        self.closed_zone_steps = np.zeros(len(fleet.uavs), np.int64)  # spent inside one

    def add(self, rows: Ints) -> None:
        """Sample the fleet's present step. `rows` are the UAVs that were in the air in it."""
        super().add(rows)
        fleet, uavs = self._fleet, self._fleet.uavs
        _note_estimates(uavs, rows, self._estimated, self.estimate_distances_m)
        if self._ground_m is not None:
            off = rows[~shapely.intersects_xy(self._ground_m, uavs["position_m"][rows, :2])]
            speeds_mps = np.linalg.norm(uavs["velocity_mps"][off], axis=1)
            self.unmapped_m[off] += speeds_mps * fleet.mission.settings.world.step_s
        for row in rows[uavs["leaving_step"][rows] > 0].tolist():  # any other has ended at the edge
            self.closed_zone_steps[row] += self._is_in_closed_zone(row)

    def _is_in_closed_zone(self, row: int) -> bool:
        fleet, point_m = self._fleet, as_vec(self._fleet.uavs["position_m"][row])
        space, zones = fleet.mission.space, fleet.mission.spec.zones
        return any(
            meets_obstacle(space, prism, point_m, point_m, 0.0)
            for prism, zone in enumerate(zones, obstacle_counts(space)[0] - len(zones))
            if not zone.closed_s or next_closure(zone, fleet.time_s)[0] <= fleet.time_s
        )


@kernel
def _least_to_intruders_m(
    uavs: Records, rows: Ints, intruders: Records, settings: Settings
) -> float:
    least_m = np.inf
    for row in rows:
        least_m = min(least_m, nearest_intruder_m(uavs[row], intruders, settings))
    return least_m


@allocating_kernel
def _least_separation_m(uavs: Records, present: Ints, settings: Settings) -> float:
    range_m = SEPARATION_RANGE_SOFTS * settings.separation.soft_m
    starts, rows = neighbours_along_step(uavs, present, range_m, settings)
    least_m = np.inf
    for index, row in enumerate(present):
        for near in range(starts[index], starts[index + 1]):
            least_m = min(least_m, separation_in_step_m(uavs[row], uavs[rows[near]], settings))
    return least_m


@kernel
def _note_estimates(uavs: Records, rows: Ints, estimated: Space, distances_m: Floats) -> None:
    for row in rows:
        distances_m[row] = room_m(estimated, vec(uavs[row].position_m), distances_m[row])


@allocating_kernel
def _sampled_rows(uavs: Records, rows: Ints, stride: int) -> Ints:
    sampled = [
        row
        for row in rows
        if (uavs[row].step - uavs[row].departed_step) % stride == 0 or has_ended(uavs[row])
    ]
    return np.array(sampled, np.int64)
