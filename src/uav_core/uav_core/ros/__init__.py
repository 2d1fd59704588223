"""The base classes of all ROS nodes."""
