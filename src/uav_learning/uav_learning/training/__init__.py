"""The shared parts of training. They need torch, which flying does not."""
