"""The sections of the settings that belong to the world, the vehicles and their control."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from uav_core.settings.fields import (
    CLEARANCE,
    DURATION,
    SPEED,
    Scaling,
    optional,
    scaled,
    setting,
    switch,
)
from uav_core.support.model import Model

OPEN_MARGIN_M = 100.0  # the margin where none is set, in a world with no edge to its map
_SLOWEST_MPS, _FASTEST_MPS = 0.1, 100.0  # the range of top speeds


class WorldSettings(Model):
    """The simulation's time step, when a flight ends, and how far controllers see."""

    step_s: float = setting(0.1, 0.01, 1, "Length of a step")
    arrival_m: float = scaled(5, 0.001, 100, "A flight arrives this near to a goal in the air")
    max_steps: int = setting(0, 0, 10**9, "An episode ends at this step; 0 for no such limit")
    patience_s: float = setting(
        300, 0, 10**6, "A flight times out after this plus three times its route at top speed"
    )
    longest_flight_s: float = setting(0, 0, 10**8, "It also times out after this; 0 for no limit")
    replan_delay_s: float = scaled(
        0.5, 0, 10, "From asking for a route until it takes effect", DURATION
    )
    sensing_m: float = scaled(150, 0, 10**4, "Controllers see at least the UAVs this near")
    notice_s: float = setting(60, 0, 10**8, "They see a UAV on its pad so long before it is due")
    deadline_s: float = setting(5, 1, 10**6, "In a launch, a node that is silent so long is lost")
    stay_at_goal: bool = switch(
        False, "A UAV that starts or ends in the air hovers there all along"
    )
    full_bag_flights: int = setting(
        64, 0, 10**6, "With more flights, the bag is brief; its motion and actions stay exact"
    )
    length_scale: float = scaled(
        1, 0.001, 1, "Of the scaled defaults: the hard separation over 8 m"
    )
    time_scale: float = scaled(
        1, 0.1, 1, "The same for times, from that and the acceleration", DURATION
    )


class AirspaceSettings(Model):
    """The geofence: the heights between which UAVs fly, and how far out they may go."""

    floor_m: float = setting(10, 0, 2000, "Lowest height outside a take-off or landing column")
    ceiling_m: float = setting(120, 0, 2000, "Greatest height; equal to the floor for flat flight")
    cruise_m: float = setting(60, 0, 2000, "A flight that takes off or lands climbs to this")
    margin_m: float | None = Field(
        default=None,
        ge=0,
        le=10**5,
        description="How far it reaches past the map and the outermost building; "
        f"auto is 0 on a map, else {OPEN_MARGIN_M:g}",
    )

    west_m: float | None = optional(
        -(10**7), 10**7, "Its least x; auto follows the map or the flights"
    )
    east_m: float | None = optional(-(10**7), 10**7, "Its greatest x")
    south_m: float | None = optional(-(10**7), 10**7, "Its least y")
    north_m: float | None = optional(-(10**7), 10**7, "Its greatest y")

    @field_validator("margin_m", "west_m", "east_m", "south_m", "north_m", mode="before")
    @classmethod
    def _auto_is_unset(cls, given: Any) -> Any:
        return None if given == "auto" else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.floor_m > self.ceiling_m:
            raise ValueError("floor_m is above ceiling_m")
        west_m, south_m, east_m, north_m = self.boxed((-math.inf, -math.inf, math.inf, math.inf))
        if west_m >= east_m or south_m >= north_m:
            raise ValueError("west_m must be below east_m, and south_m below north_m")
        return self

    def boxed(self, bounds_m: Sequence[float]) -> tuple[float, float, float, float]:
        """Return these west, south, east and north bounds, with the sides that the user has set."""
        sides_m = (self.west_m, self.south_m, self.east_m, self.north_m)
        west, south, east, north = (
            b if s is None else s for s, b in zip(sides_m, bounds_m, strict=True)
        )
        return west, south, east, north

    @property
    def is_flat(self) -> bool:
        """Whether all UAVs fly at one height."""
        return self.floor_m == self.ceiling_m


class VehicleSettings(Model):
    """The speed, acceleration and jerk limits of the UAVs."""

    max_speed_mps: float = setting(
        20, _SLOWEST_MPS, _FASTEST_MPS, "Top speed, for flights that give none"
    )
    max_climb_mps: float = setting(6, 0.1, 100, "Top speed up or down")
    max_accel_mps2: float = setting(5, 0.1, 100, "Limit on each horizontal axis")
    max_vertical_accel_mps2: float = setting(
        5, 0.1, 100, "Limit on the vertical axis; follows max_accel_mps2 unless set"
    )
    max_jerk_mps3: float = setting(20, 0, 10**4, "Limit on each axis; 0 for none")

    @model_validator(mode="before")
    @classmethod
    def _vertical_follows(cls, given: Any) -> Any:
        if isinstance(given, dict) and "max_accel_mps2" in given:
            return {"max_vertical_accel_mps2": given["max_accel_mps2"], **given}
        return given


class SeparationSettings(Model):
    """The distances that count as a collision or a conflict, and how far ahead to predict."""

    collision_m: float = scaled(4, 0.001, 500, "Two UAVs nearer than this have collided")
    hard_m: float = setting(8, 0.01, 500, "The separation that the shield keeps")
    vertical_m: float = setting(
        0, 0, 500, "If set, no pair is within this in height and hard_m across"
    )
    soft_m: float = scaled(25, 0.01, 1000, "The monitor reports pairs nearer than this")
    wall_m: float = setting(0, 0, 40, "A UAV nearer than this to a wall or zone has hit it")
    prediction_s: float = setting(5, 0, 60, "How far ahead the monitor predicts conflicts")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.collision_m <= self.hard_m <= self.soft_m:
            raise ValueError("collision_m, hard_m and soft_m must rise in that order")
        if 0 < self.vertical_m < self.collision_m:
            raise ValueError("vertical_m must not be below collision_m")
        return self


class DisturbanceSettings(Model):
    """Bounds on latency, loss, error and wind. They are simulated in full, and set all margins."""

    delay_s: float = setting(0, 0, 4, "Of every message between UAVs")
    message_loss: float = setting(0, 0, 0.7, "Share of those messages that is lost")
    position_error_m: float = setting(0, 0, 50, "Greatest error of a measured position")
    wind_accel_mps2: float = setting(0, 0, 50, "Greatest push of steady wind and gusts together")


class WindSettings(Model):
    """A steady wind that grows with height, and its gusts. Top speeds are then airspeeds."""

    speed_mps: float = setting(0, 0, 100, "Steady speed at height_m")
    from_deg: float = setting(270, 0, 360, "Where it comes from: 0 is north, and 90 east")
    gust_mps: float = setting(0, 0, 50, "The most that a gust adds, in any direction")
    height_m: float = setting(60, 1, 2000, "Height above the ground at which speed_mps holds")
    shear: float = setting(0.25, 0, 1, "Its speed grows with this power of the height")
    drag_per_s: float = setting(0.25, 0, 5, "A gust of 1 m/s pushes a UAV by so many m/s^2")
    least_headway_mps: float = setting(
        1, 0, 100, "A flight with less than this against wind and gusts is grounded"
    )

    @property
    def eastward(self) -> float:
        """The east part of the unit vector along which it blows."""
        return -math.sin(math.radians(self.from_deg))

    @property
    def northward(self) -> float:
        """The north part of that vector."""
        return -math.cos(math.radians(self.from_deg))


class EnergySettings(Model):
    """The reserves of flights whose vehicle types have batteries."""

    reserve: float = setting(0.2, 0, 0.9, "Share of the battery to take along beyond the trip")
    final_reserve_s: float = setting(
        60, 0, 3600, "A flight that would land with less than so much flying diverts"
    )


class ActualSettings(Model):
    """The disturbances really simulated, as multiples of the bounds. The UAVs are not told."""

    delay: float = setting(1, 0, 10, "Times disturbance.delay_s")
    loss: float = setting(1, 0, 10, "Times disturbance.message_loss")
    position_error: float = setting(1, 0, 100, "Times disturbance.position_error_m")
    wind: float = setting(1, 0, 100, "Times disturbance.wind_accel_mps2 and the gusts")
    aimed: bool = switch(False, "Aim wind and error, in full, at the nearest hazard")


class EvasionSettings(Model):
    """How the shield dodges intruders: aircraft outside the fleet, which give way to nobody."""

    horizon_s: float = setting(8, 1, 60, "The shield dodges an intruder so long before they meet")
    buffer_m: float = scaled(4, 0, 500, "It aims to pass this far outside the hard separation")
    slow_mps: float = scaled(2, 0, 100, "Routes lead round an intruder that is no faster", SPEED)


class DiversionSettings(Model):
    """When a flight gives up its goal, and lands at the nearest safe place."""

    enabled: bool = switch(True, "Divert; otherwise such a flight times out in the air")
    wait_s: float = setting(90, 0, 10**6, "Cut off by a zone, it first hovers so long")
    pad_detour_m: float = scaled(200, 0, 10**6, "It flies this much further for a free pad")


class DepartureSettings(Model):
    """Departure planning, which gives each flight a take-off time and level free of conflicts."""

    enabled: bool = switch(False, "Plan departures; a scenario's plan_departures sets it")
    spacing: float = setting(2, 1, 20, "Reserved around a flight, in hard separations")
    slack_s: float = setting(3, 0, 600, "That is reserved so long before and after it passes")
    levels: int = setting(4, 0, 50, "Higher flight levels to try, each one such spacing up")
    wait_s: float = setting(10, 0, 86_400, "The longest wait that spares a conflict in the air")
    queue_s: float = setting(30, 0, 3600, "A flight may queue so long for a pad, to keep it busy")
    longest_delay_s: float = setting(900, 1, 86_400, "With no slot so soon, a flight gets none")


class BridgeSettings(Model):
    """Flying outside vehicles, such as another simulator's, in place of the point masses."""

    enabled: bool = switch(False, "Fly outside vehicles; it needs ROS")
    tracking_error_m: float = scaled(1.5, 0.001, 50, "How far a vehicle may be off its setpoint")
    reserve: float = setting(0.3, 0, 0.8, "Share of the acceleration left for its corrections")
    position_gain: float = setting(1.5, 0, 100, "Velocity asked for each metre of error, in 1/s")
    lead_s: float = setting(0.25, 0, 5, "How long a vehicle lags a velocity setpoint")
    lockstep: bool = switch(False, "Wait for odometry stamped a step after each setpoint")
    local_origin: bool = switch(False, "Odometry counts from the ground below the start")
    stale_s: float = scaled(
        0.5, 0.05, 60, "With no sound odometry for so long, a flight fails", DURATION
    )
    wait_s: float = setting(120, 1, 10**6, "A flight that is due waits so long for its vehicle")


class ColumnSettings(Model):
    """The vertical columns above pads, in which one UAV at a time takes off or lands."""

    radius_m: float = scaled(1, 0.001, 20, "Radius of a take-off or landing column")
    touchdown_m: float = scaled(0.05, 0.001, 1, "A landing ends this near above the pad")
    sink_m: float = setting(0, 0, 100, "A landing aims this far below the pad")
    overlap_m: float = scaled(1, 0.001, 20, "It reaches this far above and below its top")
    landing_mps: float = setting(2, 0.1, 100, "Top speed at the end of a landing")
    landing_m: float = scaled(10, 0, 1000, "That holds this near to the pad")
    queue_m: float = scaled(35, 0, 1000, "A UAV waits this far before a column that is taken")
    notice_s: float = setting(
        60, 0, 3600, "A flight of higher priority books its pad and aircraft so long ahead"
    )


class PlannerSettings(Model):
    """The A* route planner: its grid, its clearance from obstacles and its edge costs."""

    cell_m: float = scaled(5, 0.01, 100, "Spacing of the grid")
    clearance_m: float = scaled(
        5,
        0.001,
        100,
        "Kept from walls, roofs and zones; halved where no such route exists",
        CLEARANCE,
    )
    gap_s: float = scaled(
        0.5, 0, 10, "A cruising flight keeps so many seconds from walls", DURATION
    )
    round_corners: bool = switch(True, "Round a route's corners, so that they can be flown faster")
    longest_detour: float = setting(
        0.12, 0, 100, "Among walls or voxels, a route longer by this share yields to a tighter one"
    )
    altitude_weight: float = setting(1, 0, 100, "Cost of a metre up or down, in metres flown")
    turn_weight: float = setting(0.5, 0, 100, "Cost of a turn of one radian, in cells flown")
    proximity_weight: float = setting(0.3, 0, 100, "Extra cost of a metre right at the clearance")
    proximity_m: float = scaled(5, 0.001, 100, "That cost fades to nothing this much further out")
    euclidean: bool = switch(False, "Use the straight line as the heuristic, as the paper does")
    heuristic_weight: float = setting(1.3, 1, 10, "1 finds the cheapest grid path; more is faster")
    max_expansions: int = setting(4_000_000, 1, 10**8, "The search limit")


class Ablation(IntEnum):
    """The trackers of the residual-TD3 paper's Table 2. Each lacks a part of the one before."""

    FULL = 0
    PAPER = 1  # as RECAPTURE, with damping and a fixed look-ahead
    RECAPTURE = 2  # as MONOTONIC, and heads straight back when far off the path
    MONOTONIC = 3  # projects in a window ahead of its progress
    GLOBAL = 4  # projects onto the whole path
    NAIVE = 5  # chases one waypoint after another


def _named_ablation(given: Any) -> Any:
    if isinstance(given, str) and given.upper() in Ablation.__members__:
        return Ablation[given.upper()]
    if str(given) not in map(str, Ablation):
        raise ValueError(f"it should be one of {', '.join(Ablation.__members__).lower()}")
    return given


class TrackerSettings(Model):
    """The path tracker: its gains, its speed profile, and how it recovers when stuck or lost."""

    ablation: Annotated[
        Ablation, BeforeValidator(_named_ablation), PlainSerializer(lambda own: own.name.lower())
    ] = Field(
        default=Ablation.FULL, description="Ours in full, the paper's, or one of its undamped ones"
    )
    fixed_look_ahead_m: float = scaled(10, 0.1, 1000, "The look-ahead of the paper's tracker")
    position_gain: float = scaled(4, 0.01, 1000, "Kp, in 1/s^2", Scaling(0, -2))
    damping_gain: float = scaled(
        4, 0.01, 100, "Kd, in 1/s. The look-ahead is Kd / Kp seconds", Scaling(0, -1)
    )
    window_m: float = scaled(20, 0.01, 1000, "How far ahead of its progress a UAV is looked for")
    recapture_m: float = scaled(20, 0.01, 1000, "Further off its path, a UAV heads straight back")
    braking_share: float = setting(0.7, 0.05, 1, "Share of the acceleration planned for slowing")
    turning_share: float = setting(0.6, 0.05, 1, "Share of the acceleration planned for corners")
    sight_margin_m: float = scaled(
        2, 0, 50, "The line to the aim point keeps this from walls", CLEARANCE
    )
    stall_s: float = scaled(3, 0.1, 600, "So long without headway is a deadlock", Scaling(0, 0.5))
    replan_m: float = scaled(25, 0.01, 10**4, "Further off its path, a UAV is lost")
    replan_after_s: float = setting(1, 0.01, 600, "A UAV lost for so long asks for a new route")

    @model_validator(mode="before")
    @classmethod
    def _without_escapes(cls, given: Any) -> Any:
        """Drop two settings that runs, scenarios and checkpoints of release 0.1.0 hold."""
        if isinstance(given, dict):
            return {key: own for key, own in given.items() if key not in ("escape_s", "escape_m")}
        return given


class CoordinationSettings(Model):
    """Who goes first where UAVs are in each other's way, and where the others wait."""

    enabled: bool = switch(True, "Plan UAVs that have stalled as a group")
    ahead: bool = switch(True, "Also those about to meet in single file, and packed crowds")


class ResidualSettings(Model):
    """The residual: the correction that a controller adds to the tracker's action."""

    bound: float = setting(2, 0, 2, "Largest correction to the reference action, on each axis")


class TeacherSettings(Model):
    """The rule-based controller `teacher`, which sidesteps conflicts and is cloned in training."""

    horizon_s: float = scaled(10, 0.1, 60, "It reacts to closest approaches this soon", DURATION)
    buffer_m: float = scaled(
        2.8, 0.001, 100, "It wants to pass this far outside the hard separation"
    )
    sidestep_mps: float = scaled(
        5, 0, 100, "Change to the reference velocity for one conflict", SPEED
    )
    largest_mps: float = scaled(14, 0, 100, "Largest change for all conflicts together", SPEED)
    right_m: float = scaled(5.6, 0, 100, "Bias towards passing on the right")
    vertical_m: float = scaled(3, 0, 100, "Bias towards passing above or below, by priority")


class OrcaSettings(Model):
    """The baseline controller `orca`: optimal reciprocal collision avoidance."""

    horizon_s: float = scaled(
        5, 0.1, 60, "Velocities stay clear of other UAVs for so long", DURATION
    )
    buffer_m: float = scaled(3, 0, 100, "Added to the hard separation")
    wall_horizon_s: float = scaled(
        1.5, 0.1, 60, "Velocities stay clear of walls for so long", DURATION
    )
    wall_margin_m: float = scaled(4, 0, 100, "Kept from walls", CLEARANCE)
    max_neighbours: int = setting(30, 1, 1000, "How many of the nearest UAVs count")
    keep_right_mps: float = scaled(0.5, 0, 10, "Bias that breaks symmetric encounters", SPEED)


class ShieldSettings(Model):
    """The safety shield, which replaces any action after which a UAV could not stop safely."""

    wall_margin_m: float = scaled(1, 0.001, 50, "Kept from walls, roofs and no-fly zones")


class FlightOptions(Model):
    """The numbers that a user may set for each flight.

    A field that is added here becomes a key of a scenario's flights, a column of timetables, part
    of the mission in the bag, a column of `Fleet.uavs` (NaN if unset) and an attribute of `Batch`.
    """

    max_speed_mps: float | None = Field(default=None, ge=_SLOWEST_MPS, le=_FASTEST_MPS)
    max_flight_s: float | None = Field(default=None, gt=0)
    priority: float = Field(default=0, ge=-(10**6), le=10**6)  # a higher one goes first
    payload_kg: float = Field(default=0, ge=0, le=10_000)
    return_after_s: float | None = Field(default=None, ge=0, le=86_400)  # the stop of a round trip
