"""The truth: time, motion, crashes and clearances."""
