"""What the UAVs know of the fleet. Trackers, controllers and the shield read it only here."""

from functools import cached_property

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import Neighbours, find_neighbours, neighbours_of, offset_m
from uav_core.fleet.radio import message_age, was_airborne
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import ZERO, add_scaled, norm, store, vec
from uav_core.settings import Settings
from uav_core.vehicle.margins import Margins
from uav_core.vehicle.motion import planned_top_speed_mps
from uav_core.vehicle.phases import Phase, has_ended, is_airborne
from uav_core.vehicle.records import PERCEIVED


class Perception:
    """The view of the UAVs in `rows` at one step.

    `uavs` holds each of those at its own row, as its plan has it. The rows that `neighbours`
    names hold what it has heard of the others, carried on to the present.
    """

    def __init__(self, fleet: Fleet, rows: Ints) -> None:
        self.fleet, self.rows, self.mission = fleet, rows, fleet.mission.onboard
        margins = fleet.mission.margins
        self._is_exact = not (margins.error_m or margins.oldest_steps or len(fleet.intruders))
        if self._is_exact:
            self.uavs = fleet.perceived

    @cached_property
    def uavs(self) -> Records:
        """The UAV records as perceived. Load the routes before this is first read."""
        fleet, margins = self.fleet, self.fleet.mission.margins
        # For each flight: its own view, then how it looks with each age of its last broadcast.
        ages = 1 + max(margins.oldest_steps - margins.delay_steps, 0) + bool(fleet.log.size)
        views = np.empty((1 + ages) * len(fleet.uavs) + len(fleet.intruders), PERCEIVED)
        _view_plans(fleet.perceived, self.rows, margins.speed_mps, views)
        return views

    @cached_property
    def scene(self) -> Scene:
        """The perceived state, bundled for kernels. Load the routes before it is first read."""
        fleet, space, settings = self.fleet, self.mission.space, self.mission.packed_settings
        return Scene(self.uavs, fleet.commands, self.rows, fleet.routes.waypoints, space, settings)

    @cached_property
    def in_range(self) -> Neighbours:
        """Each UAV's neighbours as rows of `fleet.uavs`, with those soon due on their pads."""
        world, uavs = self.mission.settings.world, self.fleet.uavs
        others = _noticed_rows(uavs, self.fleet.active.rows, world.notice_s / world.step_s)
        return find_neighbours(uavs, self.rows, others, self.fleet.sensing_m)

    @cached_property
    def ages(self) -> Ints:
        """For each pair of `in_range`, the age in steps of the last broadcast heard."""
        fleet, mission = self.fleet, self.fleet.mission
        settings = mission.packed_settings
        return _ages(fleet.uavs, self.rows, self.in_range, fleet.log, mission.margins, settings)

    @cached_property
    def intruders(self) -> Records:
        """The intruders' records as the UAVs perceive them, with latency and position error."""
        mission = self.fleet.mission
        error_m = mission.settings.disturbance.position_error_m
        return self.fleet.intruders.as_reported(
            mission.margins,
            error_m * mission.settings.actual.position_error,
            mission.packed_settings,
        )

    @cached_property
    def neighbours(self) -> Neighbours:
        """The rows of `uavs` that each sees: the UAVs in range, and then the intruders."""
        if self._is_exact:
            return self.in_range
        fleet, first_intruder = self.fleet, len(self.uavs) - len(self.fleet.intruders)
        heard = _view_broadcasts(
            fleet.perceived,
            self.in_range.rows,
            self.ages,
            fleet.log,
            fleet.mission.margins.delay_steps,
            self.mission.settings.world.step_s,
            self.uavs[:first_intruder],
        )
        near = Neighbours(self.in_range.starts, heard)
        if not len(fleet.intruders):
            return near
        self.uavs[first_intruder:] = self.intruders
        return _with_intruders(self.uavs, self.rows, near, first_intruder, self.fleet.sensing_m)


@allocating_kernel
def _noticed_rows(uavs: Records, active: Ints, notice_steps: float) -> Ints:
    rows, count = np.empty(len(active), np.int64), 0
    for row in active:
        uav = uavs[row]
        is_noticed = (not has_ended(uav)) & (uav.depart_step - uav.step <= notice_steps)
        rows[count], count = row, count + (is_noticed | uav.is_hovering)
    return rows[:count]


@kernel
def _view_plans(uavs: Records, rows: Ints, reserve_mps: float, views: Records) -> None:
    for row in rows:
        views[row] = uavs[row]
        views[row].max_speed_mps = planned_top_speed_mps(uavs[row], reserve_mps)


@allocating_kernel
def _ages(
    uavs: Records, rows: Ints, near: Neighbours, log: Records, margins: Margins, settings: Settings
) -> Ints:
    ages = np.zeros(len(near.rows), np.int64)
    for index, row in enumerate(rows[: len(rows) * (log.size > 0)]):
        for pair in range(near.starts[index], near.starts[index + 1]):
            ages[pair] = message_age(uavs[row], uavs[near.rows[pair]], log, margins, settings)
    return ages


@allocating_kernel
def _view_broadcasts(
    uavs: Records, rows: Ints, ages: Ints, log: Records, delay: int, step_s: float, views: Records
) -> Ints:
    """Fill a view for each neighbour and broadcast age, and return each pair's row of `views`.

    All very old broadcasts of a neighbour share one view.
    """
    places, is_filled = np.empty(len(rows), np.int64), np.zeros(len(views), np.bool_)
    for pair, row in enumerate(rows):
        lateness = min(max(ages[pair] - delay, 0), len(views) // len(uavs) - 2)
        place = places[pair] = (1 + lateness) * len(uavs) + row
        if is_filled[place]:
            continue
        is_filled[place], views[place] = True, uavs[row]
        uav, view, age = uavs[row], views[place], min(delay + lateness, log.shape[1] - 1)
        if uav.is_hovering:  # to the others, it is one more UAV in flight
            view.phase = Phase.CRUISING.value
        if log.size and was_airborne(log, row, uav.step - age):
            broadcasts = log[row, (uav.step - age) % log.shape[1]]
            position_m = add_scaled(
                vec(broadcasts.position_m), vec(broadcasts.velocity_mps), age * step_s
            )
            store(view.position_m, position_m)
            store(view.velocity_mps, vec(broadcasts.velocity_mps))
        elif log.size and is_airborne(uav):
            view.phase = Phase.WAITING.value
            store(view.position_m, vec(uav.start_m))
            store(view.velocity_mps, ZERO)
    return places


@allocating_kernel
def _with_intruders(
    views: Records, rows: Ints, near: Neighbours, first_intruder: int, range_m: float
) -> Neighbours:
    starts, joined = np.zeros_like(near.starts), [np.int64(0) for _ in range(0)]
    for index, row in enumerate(rows):
        uav = views[row]
        for other in neighbours_of(near, index):
            joined.append(other)
        for place in range(first_intruder + uav.first_intruder, first_intruder + uav.end_intruder):
            if is_airborne(views[place]) and norm(offset_m(uav, views[place])) <= range_m:
                joined.append(np.int64(place))
        starts[index + 1] = len(joined)
    return Neighbours(starts, np.array(joined, np.int64))
