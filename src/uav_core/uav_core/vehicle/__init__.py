"""One UAV: its record, its phases, its motion and its safety margins."""
