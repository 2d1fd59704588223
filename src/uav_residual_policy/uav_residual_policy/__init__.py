"""The residual policy, its learners and its baselines, with the policy node."""
