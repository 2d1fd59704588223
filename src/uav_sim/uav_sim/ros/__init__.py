"""The nodes of the world, monitor, recorder and bridge, and launching all nodes."""
