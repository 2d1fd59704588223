# Routes of one episode, latched on /fleet/routes. Add them to those already received.

uint32 episode
Route[] routes
