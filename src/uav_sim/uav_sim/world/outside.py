"""The world's rules for outside vehicles, which exist before and after their flights too."""

from collections import Counter

import numpy as np

from uav_core.arrays import Record
from uav_core.clearance import ground_at_m
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Change, Flight, Place
from uav_core.mission.model import Mission
from uav_core.mission.places import PlaceError, locate, surface_height_m
from uav_core.numeric.geometry import closest_points
from uav_core.numeric.vectors import Vec, as_vec, distance
from uav_core.vehicle.columns import start_top
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.motion import planned_claim, velocity_after
from uav_core.vehicle.phases import PENDING, Phase, has_ended, is_airborne
from uav_core.vehicle.records import NEVER, Fault, Hold
from uav_core.vehicle.separation import kept_separation_m
from uav_core.vehicle.smoothing import averaged
from uav_sim.world.changes import carry_out
from uav_sim.world.outcomes import end_flight

BRAKE = (np.nan, np.nan, np.nan)  # an action that is not finite brakes


def ground_below_m(mission: Mission, flight: Flight, point_m: Vec) -> Vec:
    """Return the point of the flight's vertiport, the roof or the ground that is under a point."""
    (x, y, z), error_m = point_m, mission.margins.error_m
    ground_m = ground_at_m(mission.space, point_m)
    heights_m = [ground_m, surface_height_m(mission, x, y)]
    for place in (flight.start, flight.goal):
        reach_m = mission.settings.column.radius_m + error_m
        if place.vertiport and distance(place.point_m, (x, y, place.point_m[2])) <= reach_m:
            heights_m.append(place.point_m[2])
    return (x, y, max((own for own in heights_m if own <= z + error_m), default=ground_m))


class OutsideVehicles:
    """Applies the bridge's measurements of outside vehicles to the fleet.

    The world calls its methods at each step, in the order in which they stand here.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, settings = fleet, fleet.mission.settings
        self._step_s, self._error_m = settings.world.step_s, fleet.mission.margins.error_m
        self._onboard = fleet.mission.onboard.packed_settings
        self._wait_steps = steps_in(settings.bridge.wait_s, self._step_s)
        self._drifted_steps: Counter[int] = Counter()
        self._goals: dict[int, Place] = {}  # of the flights that are being ferried to their starts

    def _uavs(self) -> list[tuple[int, Record]]:
        return [(row, self._fleet.uavs[row]) for row in self._fleet.active.rows.tolist()]

    def before_step(self) -> None:
        """Brake the plans that the bridge braked, and move the vehicles that fly no flight."""
        for row, uav in self._uavs():
            if not is_airborne(uav):
                self._move_idle(row, uav)
            elif uav["is_braked"]:
                self._fleet.commands["executed_action"][row] = BRAKE

    def _move_idle(self, row: int, uav: Record) -> None:
        if np.isnan(uav["measured_m"][0]) or (has_ended(uav) and not uav["is_hovering"]):
            return
        moved_m = uav["measured_m"] - uav["position_m"]
        uav["velocity_mps"] = moved_m / self._step_s if uav["is_hovering"] else 0.0
        uav["position_m"] = uav["measured_m"]
        if uav["departed_step"] == NEVER:
            uav["planned_m"] = uav["start_m"] if self._is_at_start(uav) else uav["measured_m"]
            uav["setpoint_m"] = uav["planned_m"]
            return
        if uav["reported_fault"] == Fault.ASTRAY and not uav["is_moving"]:
            uav["planned_m"], uav["planned_mps"] = uav["measured_m"], 0.0
        elif not uav["fault"] and not uav["reported_fault"]:
            before_mps, limits = as_vec(uav["planned_mps"]), uav["limits"]
            uav["planned_mps"] = velocity_after(before_mps, np.inf, BRAKE, limits, self._onboard)
            uav["planned_m"] += uav["planned_mps"] * self._step_s
        # Otherwise nobody knows where along its claim it has stopped, so it keeps all of it.
        trail_m, planned_m = self._fleet.trails_m[row], as_vec(uav["planned_m"])
        if uav["step"] == uav["departed_step"]:  # the flight ended before it flew a step
            trail_m[:] = planned_m
        smoothed = averaged(trail_m, int(uav["step"]) + 1, planned_m, self._step_s)
        uav["setpoint_m"], uav["setpoint_mps"] = smoothed

    def _is_at_start(self, uav: Record) -> bool:
        return distance(as_vec(uav["measured_m"]), as_vec(uav["start_m"])) <= self._error_m / 2

    def after_step(self) -> None:
        """End the flights whose vehicles have failed, and ferry vehicles to their starts."""
        for row, uav in self._uavs():
            if has_ended(uav):
                continue
            if uav["reported_fault"]:
                _fail(uav, Fault(uav["reported_fault"]))
            elif uav["phase"] == Phase.WAITING and uav["is_ready"]:
                self._ferry_if_away(row, uav)
            elif uav["phase"] == Phase.CRUISING and uav["is_ferrying"] and self._is_at_goal(uav):
                self._change(row, kind="resume", goal=self._goals[row])

    def _is_at_goal(self, uav: Record) -> bool:
        arrival_m = self._fleet.mission.settings.world.arrival_m
        return distance(as_vec(uav["reported_m"]), as_vec(uav["goal_m"])) <= arrival_m

    def _ferry_if_away(self, row: int, uav: Record) -> None:
        """Let the flight begin where its vehicle is, with the start as its first goal."""
        has_asked = uav["route_due_step"] != NEVER
        if uav["is_ferrying"] and not has_asked and uav["route_revision"] != uav["asked_revision"]:
            _fail(uav, Fault.NO_WAY)
        elif not self._is_at_start(uav):
            self._drifted_steps[row] += 1
            if self._drifted_steps[row] > self._wait_steps:
                _fail(uav, Fault.ASTRAY)
            elif not has_asked:
                self._ferry(row, uav)

    def _ferry(self, row: int, uav: Record) -> None:
        mission, flight = self._fleet.mission, self._fleet.episodes[0].flights[row]
        x, y, z = as_vec(uav["measured_m"])
        lowest_m = ground_below_m(mission, flight, (x, y, z))[2]
        try:
            here = locate(mission.onboard, (x, y, max(z, lowest_m)), show=None)
        except PlaceError:
            _fail(uav, Fault.NO_WAY)
            return
        if not uav["is_ferrying"]:
            self._goals[row] = Place(point_m=as_vec(uav["goal_m"]), column_m=uav["goal_column_m"])
        self._change(row, kind="ferry", start=here, goal=Place(point_m=flight.start.top_m))

    def _change(self, row: int, **fields: object) -> None:
        step = self._fleet.tick[1]
        carry_out(self._fleet, Change.model_validate({"step": step, "uav": row, **fields}))

    def hold_take_offs(self) -> None:
        """Hold the flights whose vehicles are not ready, or would leave too near a hovering one."""
        self.mark_hovering()
        hovering = [uav for _, uav in self._uavs() if uav["is_hovering"]]
        for _, uav in self._uavs():
            if not PENDING[uav["phase"]] or uav["depart_step"] > uav["step"] or uav["outside_hold"]:
                continue
            if not (uav["is_ready"] and self._is_at_start(uav)):
                uav["outside_hold"] = Hold.VEHICLE
            elif self._fleet.mission.spec.shield and self._is_hemmed_in(uav, hovering):
                uav["outside_hold"] = Hold.TRAFFIC
                uav["steps_left"] -= 1  # the other may never leave
                if uav["steps_left"] <= 1:
                    end_flight(uav, Phase.TIMED_OUT)

    def _is_hemmed_in(self, uav: Record, hovering: list[Record]) -> bool:
        column = as_vec(uav["start_m"]), start_top(uav)
        return any(
            distance(*closest_points(*column, *way)) < kept_separation_m(self._onboard)
            for other in hovering
            if other["uav"] != uav["uav"]
            for way in self._ways_left(other)
        )

    def _ways_left(self, uav: Record) -> list[tuple[Vec, Vec]]:
        """Return the stretches that a hovering vehicle may yet fly: up to its claim, and that."""
        claim = planned_claim(uav, self._onboard)
        return [(as_vec(uav["setpoint_m"]), claim[0]), claim]

    def mark_hovering(self) -> None:
        """Note which vehicles are in the air without a flight, so that the others avoid them."""
        for row, uav in self._uavs():
            if is_airborne(uav):
                uav["is_hovering"] = False
            elif uav["departed_step"] == NEVER:
                if uav["is_hovering"] or not has_ended(uav):
                    is_heard = not np.isnan(uav["measured_m"][0])
                    uav["is_hovering"] = is_heard and self._is_off_the_ground(row, uav)
            elif uav["ended_step"] == uav["step"]:
                is_at_goal = uav["phase"] in (Phase.ARRIVED, Phase.CANCELLED, Phase.DIVERTED)
                uav["is_hovering"] = not is_at_goal or self._is_off_the_ground(row, uav)

    def _is_off_the_ground(self, row: int, uav: Record) -> bool:
        flight, point_m = self._fleet.episodes[0].flights[row], as_vec(uav["position_m"])
        return point_m[2] > ground_below_m(self._fleet.mission, flight, point_m)[2] + self._error_m

    def have_stopped(self) -> bool:
        """Tell whether the run can end without leaving a vehicle on a setpoint that moves it."""
        return not any(
            uav["is_moving"] or (uav["ended_step"] == uav["step"] and uav["departed_step"] != NEVER)
            for _, uav in self._uavs()
            if uav["is_hovering"] or uav["ended_step"] == uav["step"]
        )


def _fail(uav: Record, fault: Fault) -> None:
    in_flight = Phase.OFF_PLAN if fault == Fault.ASTRAY else Phase.ODOMETRY_LOST
    end_flight(uav, in_flight if is_airborne(uav) else Phase.VEHICLE_NOT_READY)
    uav["fault"] = fault
