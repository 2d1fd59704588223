"""APF-MADDPG and its baselines: scheduled flights in a flat airspace, with no planned path."""
