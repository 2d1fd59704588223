# Changes in flight, latched on /fleet/changes. Each names the step whose state first shows it.

uint32 episode
uint32 first     # how many came before these
string json      # a list
