"""Avoidance controllers and the safety shield, with the policy node."""
