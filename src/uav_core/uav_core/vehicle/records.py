"""The records that the stages pass each other. The .msg files explain the shared fields."""

from enum import IntEnum

import numpy as np

from uav_core.arrays import Record
from uav_core.numeric.kernels import kernel
from uav_core.settings.flight import FlightOptions
from uav_core.vehicle.energy import POWER

NEVER = -1
NOBODY = -1
FIRST_INTRUDER = 1_000_000  # an intruder's number is this plus its index


class Hold(IntEnum):
    """Why a UAV may not take off or land yet. FleetState.msg explains each value."""

    NONE = 0
    AIRCRAFT = 1
    VERTIPORT = 2
    TRAFFIC = 3
    LANDING = 4
    PLANNED = 5
    NO_FLY = 6
    ROUTE = 7
    INTRUDER = 8
    VEHICLE = 9
    TURN = 10
    CHARGING = 11
    FLEET = 12
    STOP = 13


class Grounding(IntEnum):
    """Why a flight never left. FleetState.msg explains each value."""

    NONE = 0
    WIND = 1
    ENERGY = 2
    CHARGE = 3
    FLEET = 4
    OUTBOUND = 5


class Alarm(IntEnum):
    """Which disturbance a UAV has found to exceed its stated bound, so that it slows down."""

    NONE = 0
    WIND = 1
    POSITION = 2


class Fault(IntEnum):
    """What is wrong with an outside vehicle."""

    NONE = 0
    SILENT = 1
    LATE = 2
    WRONG_STAMP = 3
    FROZEN = 4
    JUMPED = 5
    INVALID = 6
    UNMOVED = 7
    ASTRAY = 8
    NO_WAY = 9


class ShieldReason(IntEnum):
    """Why the shield replaced an action; NONE if it did not. See FleetCommand.msg."""

    NONE = 0
    NO_ACTION = 1
    SEPARATION = 2
    BUILDING = 3
    NO_FLY = 4
    AIRSPACE = 5
    UNHEARD = 6
    TAKE_OFF = 7
    INTRUDER = 8


class ConflictKind(IntEnum):
    """What the monitor reports of a UAV or a pair. Conflicts.msg explains the values."""

    PREDICTED = 0
    SOFT = 1
    HARD = 2
    COLLISION = 3
    BUILDING = 4
    AIRSPACE = 5
    NO_FLY = 6
    UNHEARD = 7
    WIND = 8
    POSITION = 9
    OFF_PLAN = 10
    ODOMETRY_LOST = 11


TRACKER_MEMORY = [
    ("progress_m", "f8"),
    ("stall_from_m", "f8"),
    ("stall_steps", "u4"),
    ("lost_steps", "u4"),
]

# A UAV's limits of motion, under the names of the settings in `vehicle`, and the wind where it is.
VEHICLE_LIMITS = ("max_climb_mps", "max_accel_mps2", "max_vertical_accel_mps2")
LIMITS = np.dtype([(name, "f8") for name in (*VEHICLE_LIMITS, "wind_mps")])

UAV = np.dtype(
    [
        # What each step reads of every flight, even of those on the ground, shares a cache line.
        ("phase", "u1"),
        ("hold", "u1"),
        ("alarm", "u1"),
        ("is_hovering", "?"),
        ("episode", "u4"),
        ("step", "i8"),
        ("depart_step", "i8"),
        ("departed_step", "i8"),
        ("ended_step", "i8"),
        ("route_due_step", "i8"),
        # Next comes what each step needs of a UAV in flight.
        ("position_m", "f8", 3),
        ("velocity_mps", "f8", 3),
        ("planned_m", "f8", 3),
        ("planned_mps", "f8", 3),
        ("leaving_step", "i8"),
        ("uav", "u4"),
        ("route_revision", "u4"),
        *TRACKER_MEMORY,
        ("cleared_m", "f8"),
        ("arrived_step", "i8"),
        ("group", "i4"),
        ("alarm_steps", "u4"),  # until its alarm ends
        ("setpoint_m", "f8", 3),  # the smoothed plan, which the true state follows
        ("narrows_m", "f8"),  # how far along its route single file begins; infinite once seen to
        ("stalls", "u1"),  # in a row; each makes it more patient
        ("barred_by", "u1"),  # a Hold, while a zone or an intruder leaves it no way to its goal
        ("steps_left", "i8"),
        ("profile_mps", "f8"),  # the tracker's, within one step
        ("limits", LIMITS),  # what stages may use: the airframe's, less the autopilot's reserve
        ("max_speed_mps", "f8"),
        ("goal_m", "f8", 3),
        ("goal_column_m", "f8"),  # length of the landing column; 0 for none
        ("start_column_m", "f8"),
        ("slot_step", "i8"),
        ("vias_until_m", "f8"),  # it cannot arrive before it is this far along its route
        # Where this process keeps the route in force.
        ("loaded_revision", "i8"),
        ("first_waypoint", "i8"),
        ("last_waypoint", "i8"),
        # These only save time: see `corridors`.
        ("leg", "i8"),
        ("leg_from_m", "f8"),
        ("leg_to_m", "f8"),
        ("corridor_from_m", "f8", 3),
        ("corridor_direction", "f8", 3),
        ("corridor_length_m", "f8"),
        ("corridor_radius_m", "f8"),
        # From the mission.
        *((name, "f8") for name in FlightOptions.model_fields if name != "max_speed_mps"),
        ("is_urgent", "?"),  # some flight of its episode has a lower priority
        ("power", POWER),
        ("seed", "i8"),
        ("airframe", LIMITS),
        ("start_m", "f8", 3),
        ("first_intruder", "i4"),  # its episode's, among the fleet's
        ("end_intruder", "i4"),
        ("follows_row", "i8"),  # the same aircraft's flight before, or NOBODY
        # Its last request for a route.
        ("replan_from_m", "f8", 3),
        ("asked_revision", "u4"),
        ("vias_left", "u2"),
        ("is_untracked", "?"),
        ("fault", "u1"),
        # The world's own.
        ("outside_hold", "u1"),  # a Hold that comes from outside the fleet
        ("is_recalled", "?"),  # cancelled in flight
        ("is_redirected", "?"),  # a change has outdated its route
        ("is_diverted", "?"),  # it flies to another place than its goal
        ("stalled_step", "i8"),  # the last of those
        ("is_ferrying", "?"),  # its outside vehicle is on the way to the flight's start
        ("held_until_step", "i8"),  # it waits on the ground for a zone's hours to end
        ("review_step", "i8"),  # when its route is next checked against those hours
        ("is_dispatched", "?"),  # its route has been checked against the wind and its battery
        ("dispatch_hold", "u1"),  # a Hold for its aircraft or its charge, until `ready_step`
        ("ready_step", "i8"),
        ("way_s", "f8"),  # its route at top speed
        ("queued_steps", "u4"),  # waiting to land
        ("is_short", "?"),  # it has little energy to spare, and lands first
        ("review_wh", "f8"),  # its reach is checked again once it has used this much
        # Of its aircraft.
        ("grounding", "u1"),
        ("aircraft", "i4"),  # its number among the vertiports' fleets, or NOBODY
        ("charge_wh", "f8"),  # at take-off; 0 with no battery
        ("used_wh", "f8"),
        # From the bridge.
        ("reported_fault", "u1"),
        ("is_ready", "?"),
        ("is_braked", "?"),
        ("is_moving", "?"),
        ("measured_m", "f8", 3),
        ("reported_m", "f8", 3),
        # Of the disturbances.
        ("setpoint_mps", "f8", 3),
        ("off_plan_m", "f4"),
        ("estimate_m", "f8", 3),  # where its autopilot takes it to be
        ("to_hazard", "f8", 3),  # the direction in which aimed disturbances push it
    ],
    align=True,
)

# The same bytes as the UAVs' own stages read them: position and velocity are those of the plan.
_AS_PERCEIVED = {"planned_m": "position_m", "planned_mps": "velocity_mps"}
_AS_PERCEIVED |= {"position_m": "true_m", "velocity_mps": "true_mps"}
PERCEIVED = np.dtype([(_AS_PERCEIVED.get(n, n), UAV[n]) for n in UAV.names or ()], align=True)

COMMAND = np.dtype(
    [
        ("uav", "u4"),
        ("shield_neighbour", "i4"),
        ("reference_action", "f8", 3),
        ("reference_velocity_mps", "f8", 3),
        ("course_mps", "f8", 3),
        ("wanted_action", "f8", 3),
        ("executed_action", "f8", 3),
        ("deviation_m", "f8"),
        ("remaining_m", "f8"),
        *TRACKER_MEMORY,
        ("wants_route", "?"),
        ("shield", "u1"),
    ],
    align=True,
)

CONFLICT = np.dtype(
    [("kind", "u1"), ("uav", "u4"), ("other", "i4"), ("distance_m", "f8"), ("in_s", "f8")],
    align=True,
)


@kernel
def copy_tracker_memory(source: Record, target: Record) -> None:
    """Copy the TRACKER_MEMORY fields from a UAV's record to its command, or back."""
    target.progress_m, target.stall_from_m = source.progress_m, source.stall_from_m
    target.stall_steps, target.lost_steps = source.stall_steps, source.lost_steps


@kernel
def is_intruder(uav: Record) -> bool:
    """Tell whether a record is that of an intruder, and not of a flight."""
    return bool(uav.uav >= FIRST_INTRUDER)
