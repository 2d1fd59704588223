"""Finding the UAVs that are in each other's way, and having them planned as a group."""

import math
from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.routes import Route
from uav_core.numeric.kernels import kernel, unsigned
from uav_core.numeric.vectors import norm, vec
from uav_core.settings import Settings
from uav_core.settings.flight import Ablation
from uav_core.vehicle.columns import NEAR_STOP, notice_m
from uav_core.vehicle.phases import IN_COLUMN, Phase, is_airborne
from uav_core.vehicle.records import NEVER, NOBODY, Hold
from uav_core.vehicle.separation import kept_separation_m, widest_kept_m
from uav_planner.coordination.groups import MOST_MEMBERS
from uav_planner.narrows import first_narrows_m
from uav_planner.paths import route_through
from uav_sim.world.stepping import ask_for_route
from uav_sim.world.turns import Turns, take_turns, turns_of

_LINK = 2.5  # kept separations, as are the next two; UAVs so near a member are in its group
_STAYING_LINK = 10.0  # those that stay at their goals will not clear the way by themselves
_SAME_LANE = 1.5
_MOST_DOUBLINGS = 6  # of a UAV's patience, if its stalls come one after another
_FORGOTTEN_STALLS = 10.0  # after so many stall times without one, it is as patient as at first
_MOVING = 0.1  # of the top speed
_DODGING_PATIENCE = 3.0  # stall times; it may also be going round in circles


class Coordination:
    """The world's part in getting UAVs past each other. The planner finds their routes."""

    def __init__(self, fleet: Fleet) -> None:
        self.is_paused = False
        self._fleet, self._onboard = fleet, fleet.mission.onboard.packed_settings
        settings = fleet.mission.settings
        # The paper's trackers know no turns.
        self._is_on = settings.coordination.enabled and settings.tracker.ablation == Ablation.FULL
        self._looks_ahead = (
            self._is_on and settings.coordination.ahead and fleet.mission.spec.shield
        )
        self._turns: list[Turns] = []
        self._in_narrows: set[int] = set()  # rows that have come near a single-file passage
        self._needy = np.empty(len(fleet.uavs), np.int64)

    def forget(self, first: int, end: int) -> None:
        """Forget the rows of an episode that is replaced."""
        self._turns = [own for own in self._turns if not first <= own.members["row"][0] < end]
        self._in_narrows -= set(range(first, end))

    def take_routes(self, rows: list[int]) -> None:
        """Let these rows, whose requests were answered at this step, take turns as those say."""
        uavs, groups = self._fleet.uavs, defaultdict[tuple[int, int], dict[int, Route]](dict)
        for row in rows:
            uav, route = uavs[row], self._fleet.routes.in_force(uavs, row)
            if route and len(route.times_s) and uav["route_revision"] == uav["asked_revision"]:
                groups[uav["episode"], uav["group"]][row] = route
            else:
                uav["group"] = NOBODY
        self._turns += [turns_of(uavs, routes, self._onboard) for routes in groups.values()]

    def advance(self) -> None:
        """Clear the members of groups for as far as their turns have come, and form new groups."""
        if self.is_paused:
            return
        fleet, uavs = self._fleet, self._fleet.uavs
        if self._turns:
            self._turns = [own for own in self._turns if take_turns(own, uavs, self._onboard)]
        if len(self._needy) < len(uavs):
            self._needy = np.empty(len(uavs), np.int64)
        if fleet.tick[1] == 0 and self._looks_ahead and fleet.mission.settings.world.stay_at_goal:
            self._plan_a_crowd()
        count = _review(uavs, fleet.active.rows, self._onboard, self._needy)
        for row in self._needy[:count].tolist() if count and self._is_on else ():
            if uavs["route_due_step"][row] != NEVER:
                continue  # it has just joined another's group
            if _has_stalled(uavs[row], self._onboard):
                self._after_stall(row)
            else:
                self._look_ahead(row)

    def _airborne_with(self, row: int) -> Ints:
        rows, episodes = self._fleet.airborne_rows(), self._fleet.uavs["episode"]
        return rows[episodes[rows] == episodes[row]]

    def _after_stall(self, row: int) -> None:
        uavs, uav = self._fleet.uavs, self._fleet.uavs[row]
        if self._is_next_to_land(row):
            uav["stall_steps"] = 0
            return
        rows = self._group_around([row], _LINK * (1 + int(uav["stalls"]) / 2))
        self._ask(rows)
        stalled = [own for own in {row, *rows} if 2 * uavs["stall_steps"][own] > uav["stall_steps"]]
        uavs["stalls"][stalled] = np.minimum(uavs["stalls"][stalled] + 1, _MOST_DOUBLINGS)
        uavs["stalled_step"][stalled], uavs["stall_steps"][stalled] = uav["step"], 0

    def _is_next_to_land(self, row: int) -> bool:
        """Tell whether a UAV only waits behind another that is ahead of it for the same pad."""
        uav, others = self._fleet.uavs[row], self._fleet.uavs[self._airborne_with(row)]
        is_ahead = (others["phase"] == Phase.LANDING) & (
            others["planned_m"][:, 2] < uav["planned_m"][2]
        )
        is_ahead |= (
            (others["hold"] == Hold.LANDING)
            & (uav["phase"] == Phase.CRUISING)
            & (uav["group"] == NOBODY)
        )
        is_ahead &= (others["goal_m"] == uav["goal_m"]).all(axis=1) & (others["uav"] != uav["uav"])
        gaps_m = np.linalg.norm(others["planned_m"][is_ahead] - uav["planned_m"], axis=1)
        return bool((gaps_m < _SAME_LANE * widest_kept_m(self._onboard)).any())

    def _look_ahead(self, row: int) -> None:
        """Group a UAV that nears a single-file passage with those that come the other way."""
        uavs = self._fleet.uavs
        uavs["narrows_m"][row] = math.inf
        if not self._looks_ahead:
            return
        rows = self._airborne_with(row).tolist()
        self._in_narrows = {own for own in self._in_narrows if is_airborne(uavs[own])} | {row}
        own_m, near = self._narrows_m(row), self._in_narrows - {row}
        if others := [other for other in rows if other in near and self._meet(own_m, other)]:
            self._ask(self._group_around([row, *others], _LINK))

    def _plan_a_crowd(self) -> None:
        """Plan UAVs that stay at their goals together from the start, if those are packed."""
        airborne = self._fleet.airborne_rows()
        for rows in np.split(airborne, np.searchsorted(airborne, self._fleet.episode_starts)):
            goals_m = self._fleet.uavs["goal_m"][rows]
            if len(rows) > MOST_MEMBERS:
                gaps_m = KDTree(goals_m).query(goals_m, [2])[0]
                if np.median(gaps_m) < _LINK * kept_separation_m(self._onboard):
                    self._ask(self._group_around(rows.tolist(), _LINK))

    def _meet(self, own_m: Floats, other: int) -> bool:
        """Tell whether a UAV has yet to fly this single-file passage, the opposite way."""
        if len(own_m) < 2 or len(other_m := self._narrows_m(other)) < 2:
            return False
        gaps_m, nearest = KDTree(other_m).query(own_m)
        along = (np.gradient(own_m, axis=0) * np.gradient(other_m, axis=0)[nearest]).sum(axis=1)
        return bool((along[gaps_m < _SAME_LANE * kept_separation_m(self._onboard)] < 0).any())

    def _narrows_m(self, row: int) -> Floats:
        """Return (n, 3) points along what is left of a UAV's next single-file passage."""
        fleet, apart_m = self._fleet, kept_separation_m(self._onboard)
        route = fleet.routes.in_force(fleet.uavs, row)
        assert route
        rest = route_through(route.beyond_m(fleet.uavs["progress_m"][row]))
        from_m, to_m = first_narrows_m(fleet.mission.onboard.space, rest.points_m, self._onboard)
        return rest.points_at_m(
            np.arange(from_m, to_m + apart_m, apart_m / 2) if from_m < math.inf else []
        )

    def _group_around(self, first_rows: list[int], link: float) -> list[int]:
        """Return these rows, then all that a chain of near UAVs or of groups joins to them."""
        rows, is_staying = (
            self._airborne_with(first_rows[0]),
            self._fleet.mission.settings.world.stay_at_goal,
        )
        uavs = self._fleet.uavs[rows]
        link_m = max(link, _STAYING_LINK * is_staying) * widest_kept_m(self._onboard)
        is_free = (uavs["route_due_step"] == NEVER) | (uavs["group"] != NOBODY)
        is_free &= ~IN_COLUMN[uavs["phase"]] & (uavs["leaving_step"] == 0)
        places = np.searchsorted(rows, first_rows).tolist()
        is_left = is_free.copy()
        is_left[places] = False
        for place in places:
            gaps_m = np.linalg.norm(uavs["planned_m"] - uavs["planned_m"][place], axis=1)
            is_with = (uavs["group"] == uavs["group"][place]) & (uavs["group"] != NOBODY)
            near = np.flatnonzero(is_left & ((gaps_m < link_m) | is_with))
            near = near[np.argsort(gaps_m[near], kind="stable")]
            places += near[: None if is_staying else max(MOST_MEMBERS - len(places), 0)].tolist()
            is_left[near] = False
        return [int(rows[place]) for place in places if is_free[place]]

    def _ask(self, rows: list[int]) -> None:
        uavs = self._fleet.uavs
        for row in rows:
            ask_for_route(uavs[row], self._onboard, int(uavs["uav"][rows[0]]))


@kernel
def _has_stalled(uav: Record, settings: Settings) -> bool:
    """Tell whether a UAV has been without headway for so long that it needs a group.

    One that is still on the move is given longer. It is most likely dodging, and a group would
    stop all those around it.
    """
    is_dodging = uav.group == NOBODY and norm(vec(uav.planned_mps)) > _MOVING * uav.max_speed_mps
    patience = (1 << uav.stalls) * (_DODGING_PATIENCE if is_dodging else 1.0)
    return bool(uav.stall_steps * settings.world.step_s > settings.tracker.stall_s * patience)


@kernel
def _review(uavs: Records, rows: Ints, settings: Settings, needy: Ints) -> int:
    """Note who waits its turn, and let those go that need not. List the rows that need a group."""
    count, near_m = 0, 2.0 * NEAR_STOP * settings.separation.hard_m
    for row in rows:
        uav = uavs[unsigned(row)]
        if not is_airborne(uav):
            continue
        if uav.group == NOBODY and uav.step >= uav.slot_step and uav.hold != Hold.LANDING:
            uav.cleared_m = np.inf
        if uav.hold == Hold.NONE or uav.hold == Hold.TURN:
            is_held = uav.group != NOBODY and uav.progress_m > uav.cleared_m - near_m
            is_due = uav.arrived_step == NEVER and uav.step >= uav.slot_step
            uav.hold = (Hold.TURN if is_held and is_due else Hold.NONE).value
        if uav.stalls and not uav.stall_steps and uav.route_due_step == NEVER:
            calm_s = (uav.step - uav.stalled_step) * settings.world.step_s
            uav.stalls *= calm_s < _FORGOTTEN_STALLS * settings.tracker.stall_s
        is_near = uav.narrows_m < math.inf and uav.narrows_m - uav.progress_m < notice_m(
            uav, settings
        )
        is_near &= uav.group == NOBODY and not IN_COLUMN[uav.phase]
        if is_near or _has_stalled(uav, settings):
            needy[count], count = row, count + 1
    return count
