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
from uav_core.numeric.vectors import as_vec, store, vec
from uav_core.settings import Settings
from uav_core.vehicle.phases import has_ended
from uav_sim.report.samples import Samples
from uav_sim.views.scenery import kinds_of
from uav_sim.world.outcomes import nearest_intruder_m

ESTIMATE_RANGE_M = 100.0
SEPARATION_RANGE_SOFTS = 4  # the plot reaches this many times the soft separation

_MOST_POINTS = 100_000  # of each series over time; an even number
_LIKELY_GROWTH = 1.1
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
        self.samples = Samples(self._fleet.mission)
        self.times_s: list[float] = []  # of each step; in a very long run, of every few
        self.separations_m: list[float] = []  # the least from then on; infinite when far
        self.intruder_distances_m: list[float] = []  # likewise; empty if there are no intruders
        self.airborne: list[int] = []  # the most
        self._steps, self._steps_a_point = 0, 1

    def add(self, rows: Ints) -> None:
        """Sample the fleet's present step. `rows` are the UAVs that were in the air in it."""
        fleet, uavs, settings = self._fleet, self._fleet.uavs, self._fleet.mission.packed_settings
        last_m = self.separations_m[-1] if self.times_s else np.inf
        self.times_s.append(fleet.time_s)
        self.airborne.append(len(rows))
        self.separations_m.append(_least_separation_m(uavs, rows, last_m, settings))
        if len(fleet.intruders):
            intruders = fleet.intruders.records
            self.intruder_distances_m.append(_least_to_intruders_m(uavs, rows, intruders, settings))
        self._limit_points()
        if len(sampled := _samples(uavs, rows, self.stride, fleet.time_s)):
            self.samples.add(sampled)

    def _limit_points(self) -> None:
        """Give each point of the series so many steps that there are never too many points."""
        if self._steps % self._steps_a_point:
            self._join_pairs(-2)
        self._steps += 1
        if self._steps == _MOST_POINTS * self._steps_a_point:
            self._join_pairs(0)
            self._steps_a_point *= 2

    def _join_pairs(self, first: int) -> None:
        """Join the points from an index on in twos, and keep the worse values of each."""
        for least in (self.times_s, self.separations_m, self.intruder_distances_m):
            least[first:] = map(min, least[first::2], least[first + 1 :: 2])
        self.airborne[first:] = map(max, self.airborne[first::2], self.airborne[first + 1 :: 2])

    def tracks(self) -> list[Floats]:
        """Return each flight's track: (samples, 4), as time in s and x, y, z in m, map frame."""
        samples = self.samples.kept()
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
def _least_separation_m(uavs: Records, present: Ints, last_m: float, settings: Settings) -> float:
    """Return the least separation of a step. That of the step before only saves time."""
    range_m = SEPARATION_RANGE_SOFTS * settings.separation.soft_m
    likely_m = _LIKELY_GROWTH * last_m + settings.separation.collision_m
    if likely_m < range_m:
        least_m = _least_within_m(uavs, present, likely_m, settings)
        if least_m <= likely_m:
            return least_m
    return _least_within_m(uavs, present, range_m, settings)


@allocating_kernel
def _least_within_m(uavs: Records, present: Ints, range_m: float, settings: Settings) -> float:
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
def _samples(uavs: Records, rows: Ints, stride: int, time_s: float) -> Floats:
    samples, count = np.empty((len(rows), 5)), 0
    for row in rows:
        uav = uavs[row]
        if (uav.step - uav.departed_step) % stride == 0 or has_ended(uav):
            samples[count, 0], samples[count, 1] = row, time_s
            store(samples[count, 2:], vec(uav.position_m))
            count += 1
    return samples[:count].copy()
