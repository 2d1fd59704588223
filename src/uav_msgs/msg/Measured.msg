# Where the outside vehicles are after the command for a step, on /fleet/measured.

uint32 episode
int64 step

uint32[] uav
float64[] measured_m   # xyz
