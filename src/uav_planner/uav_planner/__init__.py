"""Grid A* and smoothing, with the planner node."""
