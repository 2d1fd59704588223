"""The damped path tracker and its ablations, with the tracker nodes."""
