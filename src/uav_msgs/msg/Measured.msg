# The outside vehicles at the end of a step, on /fleet/measured.
# Arrays marked xyz have three numbers for each vehicle, which are NaN until it has been heard.

uint32 episode
int64 step

uint32[] uav
float64[] measured_m     # xyz, its odometry carried on to the end of the step
float64[] reported_m     # xyz, its last believed odometry as it came; only this counts for arrival
uint8[] reported_fault   # a FleetState FAULT, once the bridge has given the vehicle up
bool[] is_ready          # it has answered its setpoints, and can take off
bool[] is_braked         # the step's command came too late, so it braked instead
bool[] is_moving         # it is still being told to move, so the run must go on
