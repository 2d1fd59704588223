"""The ROS nodes of the world, the monitor and the recorder."""
