"""The flights of one or many episodes, as the arrays that every stage works on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.fleet.active import ACTIVE_STEPS, ActiveRows, active_rows
from uav_core.fleet.corridors import forget_corridors
from uav_core.fleet.intruders import Intruders
from uav_core.fleet.radio import broadcast, empty_log
from uav_core.fleet.scene import Scene
from uav_core.mission.flights import Change, Episode, Flight, Zone
from uav_core.mission.model import Mission
from uav_core.mission.routes import RouteTable
from uav_core.numeric.kernels import allocating_kernel, kernel, unsigned
from uav_core.numeric.vectors import Vec
from uav_core.settings.flight import FlightOptions
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.motion import longest_reach_m
from uav_core.vehicle.phases import DUE, Phase, has_ended, is_airborne, is_present
from uav_core.vehicle.records import (
    COMMAND,
    FIRST_INTRUDER,
    NEVER,
    NOBODY,
    PERCEIVED,
    TRACKER_MEMORY,
    UAV,
    Hold,
    ShieldReason,
)
from uav_core.vehicle.separation import furthest_m
from uav_core.vehicle.wind import fastest_mps, note_wind

ANNOUNCING = -1  # the step before an episode's first


class Fleet:
    """The state of all flights: a row for each in the arrays `uavs` and `commands`.

    Rows are ordered by episode, then as the scenario lists them.

    An episode that changes in flight must be the fleet's only one, but any flight can divert.
    """

    def __init__(self, mission: Mission, episodes: Sequence[Episode]) -> None:
        self.initial_mission = mission
        self.mission = mission  # with the zones that are closed now
        self.episodes = sorted(episodes, key=lambda episode: episode.number)
        self.changes: list[Change] = []  # those that have happened
        self.closed_timed: dict[int, Zone] = {}  # of `timed_zones`, by index, those closed now
        self.routes = RouteTable()
        self._make_rows()

    def _make_rows(self) -> None:
        self.episode_starts = np.cumsum([0, *(len(episode.flights) for episode in self.episodes)])
        self.uavs = np.zeros(self.episode_starts[-1], UAV)
        self._make_views()
        self._fill()
        self.commands = np.zeros(len(self.uavs), COMMAND)
        self.commands["uav"] = self.uavs["uav"]
        self.commands["shield_neighbour"] = NOBODY
        self.intruders = Intruders(self.episodes, self.episode_starts, self.uavs)
        self.log = empty_log(len(self.uavs), self.mission.margins)
        # Each plan's last positions, whose average is flown.
        self.trails_m = np.zeros((len(self.uavs), self.mission.margins.smoothing.steps, 3))
        self.fit_sensing_range()
        self.reorder()

    def _make_views(self) -> None:
        self.perceived, self._steps = self.uavs.view(PERCEIVED), self.uavs["step"]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. A view would come back as a copy, so it is made again."""
        vars(self).update(state)
        self._make_views()

    def fit_sensing_range(self) -> None:
        """Set `top_speed_mps` and `sensing_m` from the rows. Call it when their limits change."""
        margins, onboard = self.mission.margins, self.mission.onboard
        rows = np.flatnonzero(self.uavs["phase"] != Phase.NOT_ADDED.value)
        steps = 3 * margins.oldest_steps + margins.smoothing.steps // 2
        reach_m = longest_reach_m(self.uavs, rows, steps, onboard.packed_settings)
        apart_m = furthest_m(onboard.settings.separation.hard_m, onboard.packed_settings)
        needed_m = 2.0 * (reach_m + margins.error_m) + apart_m + 1.0
        airspeed_mps = self.uavs["max_speed_mps"][rows].max()
        self.top_speed_mps = fastest_mps(airspeed_mps, onboard.packed_settings)
        self.sensing_m = max(onboard.settings.world.sensing_m, needed_m)

    def reorder(self) -> None:
        """Sort the departure queue again and activate all rows, after flights are replaced."""
        self._queue = np.lexsort((self.uavs["depart_step"], self.uavs["episode"]))
        self.activate_all()

    def activate_all(self) -> None:
        """Make every row active and up to date, before an operation that may touch any flight."""
        self.active = ActiveRows(np.arange(len(self.uavs)), self.episode_starts, self._queue)
        self.uavs["step"] = np.repeat(
            self._steps[self.episode_starts[:-1]], np.diff(self.episode_starts)
        )
        self._active_until = self._before_the_end(self.tick[1] + 1)

    def update_active(self) -> None:
        """Choose the active rows again, if they are out of date.

        Call it once the step has moved on, and before flights are cleared or listed.
        """
        if (step := self._steps.item(0)) > self._active_until:
            world = self.mission.settings.world
            # Other episodes keep their own time, and a change or the end touches any flight.
            is_changed = not all(own.timed or own.kind == "alternate" for own in self.changes)
            may_rest = len(self.episodes) == 1 and not (is_changed or 0 < world.max_steps <= step)
            ahead_steps = ACTIVE_STEPS + world.notice_s / world.step_s if may_rest else math.inf
            self.active = active_rows(self.uavs, self.episode_starts, self._queue, ahead_steps)
            self._active_until = self._before_the_end(step + ACTIVE_STEPS)

    def _before_the_end(self, step: int) -> int:
        last_step = self.mission.settings.world.max_steps
        return min(step, last_step - 1) if last_step else step

    def _fill(self) -> None:
        uavs, step_s = self.uavs, self.mission.settings.world.step_s
        flights = [flight for episode in self.episodes for flight in episode.flights]
        sizes, uavs["step"] = np.diff(self.episode_starts), ANNOUNCING
        uavs["episode"] = np.repeat([episode.number for episode in self.episodes], sizes)
        uavs["seed"] = np.repeat([episode.seed for episode in self.episodes], sizes)
        uavs["uav"] = np.arange(len(flights)) - np.repeat(self.episode_starts[:-1], sizes)
        uavs["start_m"] = [flight.start.point_m for flight in flights]
        uavs["position_m"] = uavs["planned_m"] = uavs["estimate_m"] = uavs["start_m"]
        uavs["measured_m"] = uavs["reported_m"] = np.nan
        uavs["goal_m"] = [flight.goal.point_m for flight in flights]
        uavs["start_column_m"] = [flight.start.column_m for flight in flights]
        uavs["goal_column_m"] = [flight.goal.column_m for flight in flights]
        uavs["vias_left"] = [len(flight.via_m) for flight in flights]
        uavs["limits"], uavs["airframe"] = self.mission.onboard.limits, self.mission.limits
        for row, flight in enumerate(flights if self.mission.spec.vehicles else ()):
            uavs["limits"][row] = self.mission.onboard.limits_of(flight)
            uavs["airframe"][row] = self.mission.limits_of(flight)
            uavs["power"][row] = self.mission.power_of(flight)
        for name in FlightOptions.model_fields:
            uavs[name] = np.array([getattr(flight, name) for flight in flights], float)
        lowest = np.minimum.reduceat(uavs["priority"], self.episode_starts[:-1])
        uavs["is_urgent"] = uavs["priority"] > np.repeat(lowest, sizes)
        uavs["depart_step"] = [steps_in(flight.depart_s, step_s) for flight in flights]
        uavs["slot_step"] = [steps_in(flight.slot_s, step_s) for flight in flights]
        if self.mission.settings.world.stay_at_goal:  # they hover from the first step on
            early = np.flatnonzero(uavs["start_column_m"] == 0)
            uavs["slot_step"][early] = np.maximum(uavs["slot_step"], uavs["depart_step"])[early]
            uavs["depart_step"][early] = 0
        uavs["group"], uavs["aircraft"], uavs["cleared_m"] = NOBODY, NOBODY, np.inf
        for name in (
            "departed_step",
            "arrived_step",
            "ended_step",
            "route_due_step",
            "loaded_revision",
        ):
            uavs[name] = NEVER
        for episode, first in zip(self.episodes, self.episode_starts, strict=False):
            for change in episode.changes:
                if change.flight:
                    uavs["phase"][first + change.uav] = Phase.NOT_ADDED.value
            uavs["follows_row"][first : first + len(episode.flights)] = [
                NOBODY if row is None else first + row for row in episode.rows_before(step_s)
            ]

    def apply(self, change: Change) -> None:
        """Write a change into the flights or the zones. The world handles its consequences."""
        self.activate_all()
        self.changes.append(change)
        if change not in self.episodes[0].changes[len(self.changes) - 1 : len(self.changes)]:
            self.episodes[0] = self.episodes[0].with_changes(self.changes)
        if change.flight:
            self._add(change.uav)
        if change.goal:
            self.move_ends(change.uav, change)
        if change.kind in ("close", "open"):
            self._change_zones(change)

    def move_ends(self, row: int, change: Change) -> None:
        """Give a row a change's goal, and any start. Unlike `apply`, this keeps no record."""
        uav = self.uavs[row]
        assert change.goal
        uav["goal_m"], uav["goal_column_m"] = change.goal.point_m, change.goal.column_m
        uav["is_diverted"] = change.kind == "alternate"
        uav["is_ferrying"] = change.kind == "ferry"
        uav["vias_left"] *= change.kind not in ("alternate", "cancel")
        if change.start:
            uav["start_m"], uav["start_column_m"] = change.start.point_m, change.start.column_m

    def flight_in(self, row: int) -> Flight:
        """Return a row's flight, as its episode lists it."""
        index = np.searchsorted(self.episode_starts, row, "right") - 1
        return self.episodes[index].flights[self.uavs["uav"][row]]

    def vias_ahead_m(self, row: int) -> tuple[Vec, ...]:
        """Return the via points that a row's route must pass, in order."""
        left = int(self.uavs["vias_left"][row]) * (not self.uavs["is_ferrying"][row])
        return self.flight_in(row).via_m[-left:] if left else ()

    def _change_zones(self, change: Change) -> None:
        zones, since = self.mission.spec.zones, {"since_step": change.step + 1}
        if not change.timed:
            kept = [zone for zone in zones if zone.name != change.name or zone.closed_s]
            closing = [zone.model_copy(update=since) for zone in change.zones]
        elif change.kind == "close":
            kept, timed = [*zones], self.mission.spec.timed_zones
            closing = [timed[index].model_copy(update=since) for index in change.timed]
            self.closed_timed.update(zip(change.timed, closing, strict=True))
        else:
            opening = {id(self.closed_timed.pop(index)) for index in change.timed}
            kept, closing = [zone for zone in zones if id(zone) not in opening], []
        self.mission = self.mission.but(zones=(*kept, *closing))
        forget_corridors(self.uavs)

    def _add(self, row: int) -> None:
        if row == len(self.uavs):
            uavs, commands, log, trails_m = self.uavs, self.commands, self.log, self.trails_m
            self._make_rows()
            self.uavs[:row], self.commands[:row], self.log[:row] = uavs, commands, log
            self.trails_m[:row] = trails_m
            self.reorder()
        self.uavs["phase"][row] = Phase.SCHEDULED.value
        self.fit_sensing_range()

    def note_step(self) -> None:
        """Note the wind, log the broadcasts and move the intruders, once `uavs` is a new state."""
        if self.mission.settings.wind.speed_mps:
            onboard = self.initial_mission.onboard
            note_wind(self.uavs, self.active.rows, onboard.space, onboard.packed_settings)
        if self.log.size:
            broadcast(self.uavs, self.active.rows, self.mission.onboard.packed_settings, self.log)
        if len(self.intruders.records):
            self.intruders.follow(self.uavs, self.mission.packed_settings)

    def brake(self, rows: Ints) -> None:
        """Command these UAVs to brake, as if they had no action. Their trackers' memory stays."""
        if not len(rows):
            return
        commands, memory = self.commands, [str(field[0]) for field in TRACKER_MEMORY]
        commands[memory][rows] = self.uavs[memory][rows]
        commands["wanted_action"][rows] = commands["executed_action"][rows] = np.nan
        commands["shield"][rows] = ShieldReason.NO_ACTION
        commands["shield_neighbour"][rows] = NOBODY
        commands["wants_route"][rows] = False

    @property
    def tick(self) -> tuple[int, int]:
        """The first episode's number, and its step."""
        return (self.episodes[0].number, self._steps.item(0))

    @property
    def time_s(self) -> float:
        """The time of the first episode, in seconds from its start."""
        return self.tick[1] * self.mission.settings.world.step_s

    @property
    def all_zones(self) -> list[Zone]:
        """The no-fly zones that have hours, or are closed at any time of the first episode."""
        closing = (zone for change in self.episodes[0].changes for zone in change.zones)
        spec = self.initial_mission.spec
        return [*spec.zones, *spec.timed_zones, *closing]

    def scene(self, rows: Ints) -> Scene:
        """Bundle the true state for a kernel that works on these rows."""
        space, settings = self.mission.space, self.mission.packed_settings
        return Scene(self.uavs, self.commands, rows, self.routes.waypoints, space, settings)

    def name_of(self, number: int) -> str:
        """Return the id of a flight or an intruder of its first episode."""
        episode = self.episodes[0]
        if number >= FIRST_INTRUDER:
            return episode.intruders[number - FIRST_INTRUDER].id
        return episode.flights[number].id

    def airborne_rows(self, remainder: int = 0, divisor: int = 1) -> Ints:
        """Return the airborne UAVs' rows; with a divisor, those that leave this remainder."""
        return _airborne_rows(self.uavs, self.active.rows, remainder, divisor)

    def present_rows(self) -> Ints:
        """Return the UAVs that were in the air in the step just flown."""
        return present_rows(self.uavs, self.active.rows)

    def listed_rows(self) -> Ints:
        """Return the UAVs that a state lists: due, hovering, awaiting a route, just ended."""
        return _listed_rows(self.uavs, self.active.rows)

    def asking_rows(self) -> list[int]:
        """Return the UAVs that have asked for a route which is not yet in force."""
        if not _is_any_asking(self.uavs, self.active.rows):
            return []
        return np.flatnonzero(self.uavs["route_due_step"] != NEVER).tolist()

    def load_routes(self, rows: Ints) -> bool:
        """Make these rows' routes ready for kernels. Return False if one has not come yet."""
        if _are_loaded(self.uavs, rows):
            return True
        is_stale = self.uavs["loaded_revision"][rows] != self.uavs["route_revision"][rows]
        return self.routes.load(self.uavs, rows[is_stale].tolist())

    def begin_state(self, step: int, changes: Sequence[Change]) -> None:
        """Begin to mirror a state from another process: apply its changes and take its step.

        The fleet must hold just that episode.

        Write the listed rows next, and then call `note_step`.
        """
        for change in changes[len(self.changes) :]:
            self.apply(change)
        if step > self._active_until:
            self._steps[0] = step
            self.update_active()
        _forget_unlisted(self.uavs, self.active.rows, step)


@kernel
def _forget_unlisted(uavs: Records, active: Ints, step: int) -> None:
    """Mark the due flights as ended, before the state overwrites the rows that it lists.

    A UAV that is not listed is not yet due, or is gone; how it ended is not known here.
    """
    for row in active:
        uav = uavs[row]
        uav.step, uav.route_due_step, uav.is_hovering = step, NEVER, False
        if uav.depart_step <= step and not has_ended(uav):
            uav.phase, uav.hold = Phase.CANCELLED.value, Hold.NONE.value


# Each writes a row first and counts it after, since a branch could not be predicted.


@allocating_kernel
def _airborne_rows(uavs: Records, active: Ints, remainder: int, divisor: int) -> Ints:
    rows, count = np.empty(len(active), np.int64), 0
    for row in active:
        if divisor == 1 or row % divisor == remainder:
            rows[count], count = row, count + is_airborne(uavs[unsigned(row)])
    return rows[:count]


@allocating_kernel
def present_rows(uavs: Records, active: Ints) -> Ints:
    """Return those of the `active` rows whose UAVs were in the air in the step just flown."""
    rows, count = np.empty(len(active), np.int64), 0
    for row in active:
        rows[count], count = row, count + is_present(uavs[unsigned(row)])
    return rows[:count]


@allocating_kernel
def _listed_rows(uavs: Records, active: Ints) -> Ints:
    rows, count = np.empty(len(active), np.int64), 0
    for row in active:
        uav = uavs[row]
        has_just_ended = uav.ended_step == uav.step != NEVER
        is_listed = (
            DUE[uav.phase] or uav.route_due_step != NEVER or has_just_ended or uav.is_hovering
        )
        rows[count], count = row, count + is_listed
    return rows[:count]


@kernel
def _is_any_asking(uavs: Records, active: Ints) -> bool:
    is_any = False
    for row in active:
        is_any |= uavs[unsigned(row)].route_due_step != NEVER
    return is_any


@kernel
def _are_loaded(uavs: Records, rows: Ints) -> bool:
    are_all = True
    for row in rows:
        are_all &= uavs[unsigned(row)].loaded_revision == uavs[unsigned(row)].route_revision
    return are_all
