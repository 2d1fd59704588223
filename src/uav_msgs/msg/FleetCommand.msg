# The actions for one step, on /fleet/command. Each array has an entry for every airborne UAV.
# Arrays marked xyz have three numbers for each UAV. Reference explains actions.
# A large fleet's bag is brief: docs/ros.md says which arrays it rounds or leaves empty.

uint8 SHIELD_NONE=0           # the wanted action was executed unchanged
uint8 SHIELD_NO_ACTION=1      # it was missing or not finite
uint8 SHIELD_SEPARATION=2
uint8 SHIELD_BUILDING=3
uint8 SHIELD_NO_FLY=4
uint8 SHIELD_AIRSPACE=5
uint8 SHIELD_UNHEARD=6        # the news of a neighbour are too old
uint8 SHIELD_TAKE_OFF=7       # it holds still until its neighbours have heard of it
uint8 SHIELD_INTRUDER=8

uint32 episode
int64 step

uint32[] uav
float64[] wanted_action       # xyz, the controller's
float64[] executed_action     # xyz, after the shield
uint8[] shield                # why the shield changed the action
int32[] shield_neighbour      # the UAV or intruder concerned; else -1

# Each tracker's Reference.
float64[] reference_action          # xyz
float64[] reference_velocity_mps    # xyz
float64[] course_mps                # xyz
float64[] deviation_m
float64[] remaining_m
bool[] wants_route
float64[] progress_m
float64[] stall_from_m
uint32[] stall_steps
uint32[] lost_steps
