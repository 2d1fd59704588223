# The true state at one step, on /fleet/state.
# Each array has an entry for every UAV that is due, is in the air, awaits a route, or ended at this step.
# Arrays marked xyz have three numbers for each UAV, in the east-north-up frame "map".
# A large fleet's bag is brief: docs/ros.md says which arrays it rounds or leaves empty.

uint8 PHASE_SCHEDULED=0       # not yet due
uint8 PHASE_WAITING=1         # due, but held; see hold
uint8 PHASE_CLIMBING=2        # in its take-off column
uint8 PHASE_CRUISING=3
uint8 PHASE_APPROACHING=4     # cleared to land
uint8 PHASE_LANDING=5         # in its landing column
uint8 PHASE_ARRIVED=6
uint8 PHASE_UAV_COLLISION=7
uint8 PHASE_BUILDING_COLLISION=8
uint8 PHASE_LEFT_AIRSPACE=9
uint8 PHASE_ENTERED_NO_FLY=10
uint8 PHASE_TIMED_OUT=11
uint8 PHASE_NO_PATH=12
uint8 PHASE_CANCELLED=13      # on request, or since its aircraft did not arrive before
uint8 PHASE_INTRUDER_COLLISION=14
uint8 PHASE_NOT_ADDED=15      # in a replay, before the change that adds it
uint8 PHASE_VEHICLE_NOT_READY=16   # its outside vehicle could not take off; see fault
uint8 PHASE_ODOMETRY_LOST=17       # its outside vehicle was stopped in flight; see fault
uint8 PHASE_OFF_PLAN=18            # the same, since it did not follow its setpoints
uint8 PHASE_DIVERTED=19            # it could not reach its goal, and went back or landed elsewhere
uint8 PHASE_GROUNDED=20            # it never left; see grounding
uint8 PHASE_OUT_OF_ENERGY=21       # its battery ran out in the air

uint8 HOLD_NONE=0
uint8 HOLD_AIRCRAFT=1         # its aircraft is still on the flight before
uint8 HOLD_VERTIPORT=2        # its take-off column is taken
uint8 HOLD_TRAFFIC=3          # taking off would break the hard separation
uint8 HOLD_LANDING=4          # its landing column is taken
uint8 HOLD_PLANNED=5          # its slot has not come
uint8 HOLD_NO_FLY=6           # a zone has closed over its start, its goal or every way between
uint8 HOLD_ROUTE=7            # its new route has not come
uint8 HOLD_INTRUDER=8         # an intruder is about to pass its start, or stays in its way
uint8 HOLD_VEHICLE=9          # its outside vehicle is not ready
uint8 HOLD_TURN=10            # it waits in the air until others of its group have passed
uint8 HOLD_CHARGING=11        # its battery is being charged or swapped
uint8 HOLD_FLEET=12           # no aircraft of its vertiport's fleet is free
uint8 HOLD_STOP=13            # a return leg, until its outbound flight and the stop are over

uint8 GROUNDING_NONE=0
uint8 GROUNDING_WIND=1        # it could make no headway
uint8 GROUNDING_ENERGY=2      # a full battery is not enough for its trip and a reserve
uint8 GROUNDING_CHARGE=3      # what is left is not enough, and it cannot be charged where it is
uint8 GROUNDING_FLEET=4       # no aircraft is left at its vertiport, or will come
uint8 GROUNDING_OUTBOUND=5    # a return leg, whose outbound flight is grounded

uint8 ALARM_NONE=0
uint8 ALARM_WIND=1            # it has slowed, since that exceeds its stated bound
uint8 ALARM_POSITION=2        # the same for its position error

uint8 FAULT_NONE=0
uint8 FAULT_SILENT=1          # no odometry came
uint8 FAULT_LATE=2
uint8 FAULT_WRONG_STAMP=3
uint8 FAULT_FROZEN=4          # its position stayed the same while it was told to move
uint8 FAULT_JUMPED=5
uint8 FAULT_INVALID=6         # a number was not finite, or the orientation was all zeros
uint8 FAULT_UNMOVED=7         # it never answered a setpoint
uint8 FAULT_ASTRAY=8          # it was too far off its plan
uint8 FAULT_NO_WAY=9          # no way leads from where it stands to its start

std_msgs/Header header        # the stamp is the episode's time
uint32 episode
int64 step                    # -1 announces an episode, so that its routes get planned
bool finished                 # the episode's last state; no command follows it
uint32 changes                # so many of /fleet/changes have happened
string[] lost_nodes           # nobody waits for these until they return

uint32[] uav                  # index into the episode's flights
uint8[] phase
uint8[] hold
uint8[] alarm
bool[] is_untracked           # its tracker is lost, so it brakes
bool[] is_hovering            # its outside vehicle is in the air before or after the flight
uint8[] fault                 # what was wrong with its outside vehicle, if that ended the flight
float64[] position_m          # xyz
float64[] velocity_mps        # xyz
float64[] planned_m           # xyz, the plan that it steers, and follows; empty if that is the true state
float64[] planned_mps         # xyz
float32[] plan_offset_m       # xyz, the plan less the true state; a brief bag has these two in their place
float32[] plan_offset_mps     # xyz
float32[] off_plan_m          # how far it is from the smoothed plan
int64[] leaving_step          # it is leaving the zones closed since this step; else 0
int64[] departed_step         # -1 before take-off
int64[] ended_step            # -1 before the flight ends
int64[] arrived_step          # with world.stay_at_goal, since when it is there; else -1

uint8[] grounding
int32[] aircraft              # its number among the vertiports' fleets; else -1
float64[] charge_wh           # at take-off; 0 with no battery
float64[] used_wh             # since take-off; 0 with no vehicle type

int32[] group                 # those that take turns share the index of one of them; else -1
float64[] cleared_m           # how far along its route it may fly; infinite for all the way
uint32[] route_revision       # the route in force
uint32[] asked_revision       # the last route asked of the planner
int64[] route_due_step        # when that route takes effect; -1 if none is pending
float64[] replan_from_m       # xyz, where that route starts
uint16[] vias_left            # how many of its via points it has yet to pass

# The tracker's memory, as in Reference.
float64[] progress_m
float64[] stall_from_m
uint32[] stall_steps
uint32[] lost_steps
