"""Cities, scenarios, settings, the motion model and the bag format."""

__version__ = "0.1.0"

PACKAGES: tuple[str, ...] = ("uav_core", "uav_planner", "uav_tracker", "uav_shield", "uav_learning")
PACKAGES += ("uav_residual_policy", "uav_marl", "uav_sim")
