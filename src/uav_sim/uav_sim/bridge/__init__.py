"""Flying outside vehicles. It knows nothing of ROS, and is told the time."""
