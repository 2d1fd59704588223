"""Topics, and their messages as CDR bytes. None of it needs ROS to be installed."""
