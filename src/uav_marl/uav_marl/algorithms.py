"""The seven learners, by how each differs from independent DDPG."""

from typing import NamedTuple


class Recipe(NamedTuple):
    """The switches that set a multi-agent learner apart from independent DDPG."""

    is_central: bool = False  # its critic also reads the neighbours' observations and actions
    has_field: bool = False  # banded attraction and repulsion, instead of plain progress
    has_per_and_rollback: bool = False  # prioritised replay, and rollback
    is_twin: bool = False  # two critics, a delayed actor, and smoothed target actions
    is_on_policy: bool = False  # PPO instead of a deterministic policy gradient
    has_barrier: bool = False  # a control barrier function filters its actions


RECIPES = {
    "apf-maddpg": Recipe(is_central=True, has_field=True, has_per_and_rollback=True),
    "iddpg": Recipe(),
    "apf-iddpg": Recipe(has_field=True),
    "maddpg": Recipe(is_central=True),
    "matd3": Recipe(is_central=True, is_twin=True),
    "mappo": Recipe(is_central=True, is_on_policy=True),
    "cbf-maddpg": Recipe(is_central=True, has_barrier=True),
}
