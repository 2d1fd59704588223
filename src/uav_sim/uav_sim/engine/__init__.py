"""Flying a mission: directly, or through the ROS nodes."""
