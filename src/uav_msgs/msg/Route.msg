# One planned route. It runs between the tops of any take-off and landing columns.

uint32 uav
uint32 revision       # 0 is planned before take-off
uint8 code            # as in Plan
string message
float64[] points_m    # x, y, z of each waypoint; empty unless the code is 0

# In a group: when it reaches and leaves each of the first waypoints. They only set who goes first.
float64[] times_s
