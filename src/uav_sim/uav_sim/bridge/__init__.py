"""Flying outside vehicles by velocity setpoints. It has no ROS and no clock of its own."""
