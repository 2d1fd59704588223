# One tracker's answer to one state, on /<id>/reference.
# An action is an acceleration along x, y and z, as a share (-1 to 1) of that axis's limit.

uint32 episode
int64 step
uint32 uav

float64[3] reference_action
float64[3] reference_velocity_mps   # what that action steers towards
float64[3] course_mps               # the same speed along the path, without the pull back onto it
float64 deviation_m                 # from the path
float64 remaining_m                 # along the path
bool wants_route

# The tracker's memory. It returns in the next FleetState, so the node itself keeps none.
float64 progress_m                  # along the path
float64 stall_from_m                # the progress, less the deviation, when stall_steps last restarted
uint32 stall_steps                  # steps without headway
uint32 lost_steps                   # steps far from the path, or out of sight of it
