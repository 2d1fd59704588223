# A node's heartbeat, on /fleet/alive. Only nodes that are processes of their own send it.

string role      # planner, policy, monitor or trackers
uint32 index     # a tracker host has the flights that leave this remainder
uint32 count     # when divided by this
uint64 process   # another one when the node has started again
