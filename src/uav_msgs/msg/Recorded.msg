# The last step that is whole in the bag, on /fleet/recorded. The world never runs far past it.

uint32 episode
int64 step
