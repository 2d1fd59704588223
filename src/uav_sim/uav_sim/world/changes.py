"""What follows from a change for the flights that it touches. The others fly on."""

from collections.abc import Iterable

import numpy as np

from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Change
from uav_core.mission.routes import route_key
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.columns import goal_top, is_column_closed, start_top
from uav_core.vehicle.phases import PENDING, REDIRECTABLE, Phase, has_ended, is_airborne
from uav_core.vehicle.records import NEVER, Hold
from uav_planner.rerouting import crosses_late_zone
from uav_sim.world.dynamics import Physics
from uav_sim.world.outcomes import end_flight, is_caught
from uav_sim.world.stepping import ask_for_route


def carry_out(fleet: Fleet, change: Change) -> None:
    """Apply a change to the fleet, and ask for new routes for the flights that it touches.

    A change to a flight that is landing, or over, comes too late and is dropped.
    """
    if change.kind in ("goal", "cancel"):
        uav = fleet.uavs[change.uav]
        if not REDIRECTABLE[uav["phase"]]:
            return
        if change.kind == "cancel":
            start = fleet.episodes[0].flights[change.uav].start
            change = change.model_copy(update={"goal": start if is_airborne(uav) else None})
            uav["is_recalled"] = True
    fleet.apply(change)
    physics = Physics.of(fleet.mission)
    if change.kind == "cancel" and not change.goal:
        end_flight(fleet.uavs[change.uav], Phase.CANCELLED)
        return
    if change.kind == "close":
        rows = shut_out(fleet, range(len(fleet.uavs)), change.step + 1, physics)
    elif change.kind == "open":
        rows = np.flatnonzero(fleet.uavs["asked_revision"]).tolist()  # those that were rerouted
    else:
        rows = [change.uav]
    redirect(fleet, rows, physics)


def redirect(fleet: Fleet, rows: Iterable[int], physics: Physics) -> None:
    """Ask for new routes for these rows, except for UAVs that are landing or have ended."""
    for uav in (fleet.uavs[row] for row in rows if REDIRECTABLE[fleet.uavs["phase"][row]]):
        if uav["phase"] in (Phase.CRUISING, Phase.APPROACHING):
            uav["phase"], uav["hold"] = Phase.CRUISING, Hold.NONE
        uav["is_redirected"], uav["arrived_step"] = True, NEVER
        ask_for_route(uav, physics.onboard)


def shut_out(fleet: Fleet, among: Iterable[int], since_step: int, physics: Physics) -> list[int]:
    """Mark the UAVs that the new zones have caught, and return the rows that need a new route."""
    rows, late = [], (since_step, physics.space, physics.onboard)
    for row in among:
        uav = fleet.uavs[row]
        if has_ended(uav):
            continue
        if is_airborne(uav) and is_caught(uav, since_step, physics):
            uav["leaving_step"] = uav["leaving_step"] or since_step
        route = fleet.routes.routes.get(route_key(uav, "route_revision"))
        is_turned_away = is_column_closed(as_vec(uav["goal_m"]), goal_top(uav), *late)
        if PENDING[uav["phase"]]:
            is_turned_away |= is_column_closed(as_vec(uav["start_m"]), start_top(uav), *late)
        if (
            uav["leaving_step"]
            or uav["route_due_step"] >= 0
            or is_turned_away
            or not route
            or crosses_late_zone(fleet, route.beyond_m(float(uav["progress_m"])), since_step)
        ):
            rows.append(row)
    return rows
