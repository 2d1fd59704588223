"""The simulated world: time, true motion, crashes, and take-off and landing clearances."""
