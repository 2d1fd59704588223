"""The PettingZoo environment, in which every UAV is an agent."""

from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from uav_core.arrays import Singles
from uav_sim.envs import agents
from uav_sim.envs.episodes import EpisodeBatch
from uav_sim.envs.features import FEATURE_NAMES

ByAgent = dict[str, Any]


class FleetEnv(ParallelEnv[str, Singles, Singles]):
    """A PettingZoo parallel environment in which each UAV's agent chooses its residual.

    It takes the arguments of `EpisodeBatch`. `max_cycles` is PettingZoo's `max_episode_steps`.
    """

    metadata = {"name": "uav_fleet_v0", "render_modes": []}  # noqa: RUF012 - as the base class has it
    render_mode = None
    feature_names = FEATURE_NAMES

    def __init__(self, *, max_cycles: int | None = None, **options: Any) -> None:
        options.setdefault("max_episode_steps", max_cycles)
        self._batch = EpisodeBatch(others="reference", **options)
        self._rng = np.random.default_rng()
        self.possible_agents = self._batch.ids
        self.agents: list[str] = []
        self._rows = {agent: row for row, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: agents.observation_space() for agent in self._rows}
        self.action_spaces = {agent: agents.action_space() for agent in self._rows}
        self.state_space = agents.state_space(len(self._rows))
        self.state_names = agents.state_names(self.possible_agents)

    def observation_space(self, agent: str) -> Space[Singles]:
        """Return an agent's observation space. All agents' are alike."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Singles]:
        """Return an agent's action space: a residual of three shares, from -1 to 1."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Begin a new episode, and return the observations and infos by agent."""
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self._batch.begin([self._rng], np.arange(len(self._rows)))
        self.agents = list(self.possible_agents)
        return self._by_agent(self._batch.observed), self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Fly one step; return observations, rewards, terminations, truncations and infos.

        An agent that is given no action flies the reference.
        """
        batch, residuals = self._batch, np.zeros((len(self._rows), 3))
        for agent, action in actions.items():
            residuals[self._rows[agent]] = action
        rewards = self._by_agent(batch.step(residuals).tolist())
        terminated, truncated = (self._by_agent(flags.tolist()) for flags in batch.endings())
        answer = self._by_agent(batch.observed), rewards, terminated, truncated, self._infos()
        self.agents = [
            agent for agent in self.agents if not (terminated[agent] or truncated[agent])
        ]
        return answer

    def state(self) -> Singles:
        """Return the global state, for a central critic: each UAV's true state and observation."""
        return self._batch.state

    def render(self) -> None:
        """Draw nothing, as the only render mode is None."""

    def _by_agent(self, values: Any) -> ByAgent:
        return {agent: values[self._rows[agent]] for agent in self.agents}

    def _infos(self) -> ByAgent:
        return {agent: self._batch.info(self._rows[agent]) for agent in self.agents}
