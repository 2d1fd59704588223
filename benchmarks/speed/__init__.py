"""`./uav benchmark speed`: each part of the suite beside the tool that people would use instead."""
