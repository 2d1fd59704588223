# What the monitor found over the step that led to one state, on /conflicts.
# It is published for every step. A pair appears once, with its gravest kind.

uint8 KIND_PREDICTED=0   # at their present velocities they will break the hard separation
uint8 KIND_SOFT=1
uint8 KIND_HARD=2
uint8 KIND_COLLISION=3
uint8 KIND_BUILDING=4
uint8 KIND_AIRSPACE=5
uint8 KIND_NO_FLY=6
uint8 KIND_UNHEARD=7     # its news of the other are older than the stated delay and loss allow
uint8 KIND_WIND=8        # the wind exceeds its stated bound
uint8 KIND_POSITION=9    # the UAV has noticed a position error beyond its stated bound
uint8 KIND_OFF_PLAN=10   # it is further off its plan than the margins allow
uint8 KIND_ODOMETRY_LOST=11   # its outside vehicle is being stopped, for want of sound odometry

uint32 episode
int64 step

uint8[] kind
uint32[] uav
int32[] other            # -1 where only one UAV is involved; from 1000000 on, an intruder
float64[] distance_m     # the least over the step, or the predicted least
float64[] in_s           # time until the predicted closest approach; else 0
