"""What both papers' learners share: the set encoder, replay, target networks and checkpoints."""
