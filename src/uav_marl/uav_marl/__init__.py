"""APF-MADDPG and its baselines: scheduled flights that learn to share the airspace."""
