"""Cities, scenarios, settings, the motion model and the bag format."""

__version__ = "0.1.0"
