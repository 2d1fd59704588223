"""Gymnasium and PettingZoo environments over the direct engine. See docs/python.md."""

from uav_sim.support.extras import missing_extra

if _problem := missing_extra("envs", "gymnasium", "pettingzoo"):
    raise ImportError(_problem)

import gymnasium

from uav_sim.envs.agents import observations, wanted_actions
from uav_sim.envs.features import FEATURE_NAMES, feature
from uav_sim.envs.parallel import FleetEnv
from uav_sim.envs.single import AvoidanceEnv, AvoidanceVectorEnv

__all__ = [
    "FEATURE_NAMES",
    "AvoidanceEnv",
    "AvoidanceVectorEnv",
    "FleetEnv",
    "feature",
    "observations",
    "wanted_actions",
]

gymnasium.register(
    "uav/Avoidance-v0",
    f"{__name__}:AvoidanceEnv",
    vector_entry_point=f"{__name__}:AvoidanceVectorEnv",
)
