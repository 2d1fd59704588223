"""Flights that cannot reach their goals: they wait on the ground, or briefly in the air, or divert.

`Diversions.divert` is the one way to make a flight give up its goal.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.alternates import nearest_alternate
from uav_core.mission.flights import Change, Place
from uav_core.mission.hours import next_closure
from uav_core.mission.routes import Code, Route
from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import Vec, as_vec, is_finite, vec
from uav_core.settings import Settings
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.phases import ENDED, PENDING, Phase, has_ended, is_airborne
from uav_core.vehicle.records import NEVER, Hold
from uav_planner.keep_outs import as_zones, keep_outs_for
from uav_planner.leaving import CUT_OFF
from uav_planner.rerouting import OBSTRUCTED, zones_met_by
from uav_sim.world.changes import redirect
from uav_sim.world.dynamics import Physics

_CAUGHT = "no way led out of a closed zone"
_CUT_OFF = "no open way led to its goal"
_OBSTRUCTED = "an aircraft stayed in its way"
_OUT_OF_TIME = "it ran out of time"

_MOST_ALTERNATES = 8  # that one flight tries
_CLOSING_SOON_S = 300.0  # no alternate lies in a zone that closes sooner


class Diversions:
    """Notes which flights are barred from their goals, and diverts those in the air in time."""

    def __init__(self, fleet: Fleet) -> None:
        self.is_enabled = fleet.mission.settings.diversion.enabled
        self._fleet, self._settings = fleet, fleet.mission.settings
        self._onboard = fleet.mission.onboard.packed_settings
        self._barred: dict[int, int] = {}  # by row, the step since which it is
        self._caught: set[int] = set()  # those of them that have no way out of a zone
        self._given_up_m: dict[int, list[Vec]] = defaultdict(list)  # each row's earlier goals
        self._reasons: dict[int, str] = {}
        self._stranded: set[int] = set()  # no safe place was found for them

    def forget(self, first: int, end: int) -> None:
        """Forget the rows of an episode that is replaced."""
        for row in range(first, end):
            for known in (self._barred, self._given_up_m, self._reasons):
                known.pop(row, None)
            self._stranded.discard(row)

    def divert(self, row: int, reason: str) -> bool:
        """Send an airborne flight to the nearest safe place. Return False if there is none.

        `reason` continues "It diverted because". A flight that diverts again keeps its first one.
        """
        fleet, uav = self._fleet, self._fleet.uavs[row]
        if len(self._given_up_m[row]) >= _MOST_ALTERNATES or not (goal := self._alternate(row)):
            return False
        phase, old = (
            uav["phase"],
            Place(point_m=as_vec(uav["goal_m"]), column_m=uav["goal_column_m"]),
        )
        self._given_up_m[row].append(old.point_m)
        change = Change(
            step=uav["step"],
            kind="alternate",
            uav=uav["uav"],
            start=old if phase == Phase.LANDING else None,  # it climbs out of that column again
            goal=goal,
            name=self._reasons.setdefault(row, reason),
        )
        if len(fleet.episodes) == 1:
            fleet.apply(change)
        else:  # no bag records such a fleet
            fleet.move_ends(row, change)
        uav["phase"] = Phase.CLIMBING if phase == Phase.LANDING else phase
        redirect(fleet, [row], Physics.of(fleet.mission))
        uav["phase"] = Phase.LANDING if phase == Phase.CLIMBING else uav["phase"]
        uav["steps_left"] = max(uav["steps_left"], uav["route_due_step"] - uav["step"] + 2)
        self._release(row)
        return True

    def note_answer(self, row: int, route: Route) -> None:
        """Take note of the planner's answer to a row's request, as it takes effect."""
        uav, has_none = self._fleet.uavs[row], route.code != Code.OK
        is_pending = PENDING[uav["phase"]]
        self._caught.discard(row)
        if route.message in (CUT_OFF, OBSTRUCTED) or (
            has_none and (is_pending or uav["leaving_step"])
        ):
            cause = Hold.INTRUDER if route.message == OBSTRUCTED else Hold.NO_FLY
            if uav["barred_by"] != cause:
                uav["barred_by"], self._barred[row] = cause, int(uav["step"])
            if has_none and not is_pending:
                self._caught.add(row)
        elif not has_none:
            self._release(row)

    def advance(self, coming: Sequence[Change]) -> None:
        """Let barred flights wait, and divert those whose time is up. `coming` are scripted."""
        fleet, uavs = self._fleet, self._fleet.uavs
        for row in list(self._barred):
            uav = uavs[row]
            if has_ended(uav):
                self._release(row)
            elif PENDING[uav["phase"]]:
                uav["held_until_step"] = coming[0].step if coming else 0
            else:
                uav["stall_steps"] = uav["lost_steps"] = 0  # a new route would be the same
                if self._has_waited(row):
                    self.try_to_divert(row, _CAUGHT if row in self._caught else _CUT_OFF)
        if self.is_enabled and _is_any_out_of_time(
            uavs, fleet.commands, fleet.active.rows, self._onboard
        ):
            for row in fleet.airborne_rows().tolist():
                if _is_out_of_time(uavs, fleet.commands, row, self._onboard):
                    causes = {Hold.INTRUDER: _OBSTRUCTED, Hold.NO_FLY: _CUT_OFF}
                    self.try_to_divert(row, causes.get(uavs["barred_by"][row], _OUT_OF_TIME))

    def _has_waited(self, row: int) -> bool:
        uav = self._fleet.uavs[row]
        if uav["route_due_step"] != NEVER or uav["phase"] == Phase.LANDING:
            return False
        if row in self._caught or uav["is_diverted"]:
            return True
        wait_steps = steps_in(self._settings.diversion.wait_s, self._settings.world.step_s)
        is_over = uav["step"] >= self._barred[row] + wait_steps
        return bool(is_over and uav["barred_by"] == Hold.NO_FLY and not uav["leaving_step"])

    def try_to_divert(self, row: int, reason: str) -> None:
        """Divert a flight, unless diversions are off, or no safe place was found for it before."""
        if self.is_enabled and row not in self._stranded and not self.divert(row, reason):
            self._stranded.add(row)

    def _release(self, row: int) -> None:
        if self._barred.pop(row, None) is not None:
            uav = self._fleet.uavs[row]
            uav["barred_by"], uav["held_until_step"] = Hold.NONE, 0
        self._caught.discard(row)
        self._stranded.discard(row)

    def _alternate(self, row: int) -> Place | None:
        fleet, uav = self._fleet, self._fleet.uavs[row]
        if uav["phase"] == Phase.CLIMBING and not uav["is_diverted"]:
            return Place(point_m=as_vec(uav["start_m"]), column_m=uav["start_column_m"])
        onboard, start = fleet.initial_mission.onboard, fleet.flight_in(row).start
        closing = [
            zone
            for zone in (() if uav["leaving_step"] else onboard.spec.timed_zones)
            if next_closure(zone, fleet.time_s)[0] < fleet.time_s + _CLOSING_SOON_S
        ]
        zones = (*closing, *zones_met_by(fleet, row), *as_zones(keep_outs_for(fleet, row), onboard))
        index = np.searchsorted(fleet.episode_starts, row, "right") - 1
        ends = (end for own in fleet.episodes[index].flights for end in (own.start, own.goal))
        pads = {end for end in ends if end.column_m and (end.vertiport or end == start)}
        if uav["leaving_step"] or uav["is_short"]:  # to fly on to a pad is the greater harm
            settings = onboard.settings.changed({"diversion.pad_detour_m": 0})
            onboard = onboard.but(settings=settings)
        from_m = planned_claim(uav, self._onboard)[1]
        place = nearest_alternate(onboard.but(zones=zones), from_m, pads, self._taken_m(row))
        can_go_back = not uav["is_diverted"] and start.point_m != as_vec(uav["goal_m"])
        return place or (start if can_go_back else None)

    def _taken_m(self, row: int) -> Floats:
        """Return the starts and goals that are still needed, and those that a row gave up."""
        uavs = self._fleet.uavs
        is_with = uavs["episode"] == uavs["episode"][row]
        is_bound = is_with & (~ENDED[uavs["phase"]] | uavs["is_diverted"])
        is_leaving = is_with & (PENDING[uavs["phase"]] | (uavs["phase"] == Phase.CLIMBING))
        return np.vstack(
            [uavs["goal_m"][is_bound], uavs["start_m"][is_leaving], *self._given_up_m[row]]
        )


@kernel
def _is_out_of_time(uavs: Records, commands: Records, row: int, settings: Settings) -> bool:
    """Tell whether a flight would time out at the next step, though it still follows its route."""
    uav, command = uavs[unsigned(row)], commands[unsigned(row)]
    if uav.steps_left > 1 or not is_airborne(uav) or uav.is_diverted or uav.arrived_step != NEVER:
        return False
    return (
        is_finite(vec(command.wanted_action)) and command.deviation_m <= settings.tracker.replan_m
    )


@kernel
def _is_any_out_of_time(uavs: Records, commands: Records, rows: Ints, settings: Settings) -> bool:
    is_any = False
    for row in rows:
        is_any |= _is_out_of_time(uavs, commands, row, settings)
    return is_any
