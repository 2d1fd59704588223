"""Reward terms of your own: ./uav train td3 --reward examples/reward_terms.py"""

import numpy as np

from uav_core.arrays import Floats
from uav_core.plugins.reward_step import Step


def wide_berth(step: Step) -> Floats:
    """Costs up to 1 a second, inside the soft separation."""
    closeness = 1 - step.nearest_uav_m / step.settings.separation.soft_m
    return -np.maximum(closeness, 0) * step.step_s


def level_flight(step: Step) -> Floats:
    """Costs 0.05 for each metre climbed or sunk."""
    return -0.05 * np.abs(step.velocity_mps[:, 2]) * step.step_s
