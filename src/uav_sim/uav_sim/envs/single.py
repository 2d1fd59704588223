"""The Gymnasium environments, in which the agent flies the first UAV of an episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uav_core.arrays import Floats, Records, Singles
from uav_sim.envs import agents
from uav_sim.envs.episodes import EpisodeBatch
from uav_sim.envs.features import FEATURE_NAMES

Info = dict[str, Any]


class AvoidanceEnv(Env[Singles, Singles]):
    """A Gymnasium environment in which the agent chooses the residual of one UAV among others.

    It takes the arguments of `EpisodeBatch`.
    """

    feature_names = FEATURE_NAMES

    def __init__(self, **options: Any) -> None:
        self._batch = EpisodeBatch(**options)
        self.observation_space = agents.observation_space()
        self.action_space = agents.action_space()

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Singles, Info]:
        """Begin a new episode, and return the first observation and the info."""
        super().reset(seed=seed)
        self._batch.begin([self.np_random], np.zeros(1, int))
        return self._batch.observed[0], self._batch.info(0)

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, Info]:
        """Fly one step; return the observation, reward, terminated, truncated and info."""
        batch = self._batch
        reward = float(batch.step(np.array([action], float))[0])
        (terminated,), (truncated,) = batch.endings()
        return batch.observed[0], reward, bool(terminated), bool(truncated), batch.info(0)

    def render(self) -> None:
        """Draw nothing, as the only render mode is None."""


class AvoidanceVectorEnv(VectorEnv[Singles, Singles, Any]):
    """`num_envs` copies of `AvoidanceEnv`, flown as one batch. It behaves as `SyncVectorEnv`."""

    feature_names = FEATURE_NAMES

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.num_envs, self._batch = num_envs, EpisodeBatch(**options)
        self._rngs = [np.random.default_rng() for _ in range(num_envs)]
        self._has_ended = np.zeros(num_envs, bool)
        self.single_observation_space = agents.observation_space()
        self.single_action_space = agents.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Singles, Info]:
        """Reset the episodes that `options["reset_mask"]` marks, or else all."""
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, not all False: {mask}")
        for slot, own in enumerate(self._seeds(seed)):
            if mask[slot] and own is not None:
                self._rngs[slot] = np.random.default_rng(own)
        if mask.all():
            self._batch.begin(self._rngs, np.arange(self.num_envs) * len(self._batch.ids))
        else:
            self._restart(mask)
        self._has_ended &= ~mask
        return self._batch.observed, self._infos(mask)

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            return range(seed, seed + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"{len(seed)} seeds were given for {self.num_envs} environments")
        return seed

    def _restart(self, mask: Records) -> None:
        self._batch.restart({slot: self._rngs[slot] for slot in np.flatnonzero(mask).tolist()})

    def step(self, actions: Singles) -> tuple[Singles, Floats, Records, Records, Info]:
        """Fly one step of every episode with (num_envs, 3) residuals.

        An episode that ended at the step before begins anew, and its action is ignored.
        """
        rewards = self._batch.step(np.asarray(actions, float))
        if self._has_ended.any():
            self._restart(self._has_ended)
            rewards[self._has_ended] = 0.0
        terminated, truncated = self._batch.endings()
        self._has_ended = terminated | truncated
        infos = self._infos(np.ones(self.num_envs, bool))
        return self._batch.observed, rewards, terminated, truncated, infos

    def render(self) -> None:
        """Draw nothing, as the only render mode is None."""

    def _infos(self, mask: Records) -> Info:
        batch = self._batch
        phases = batch.phases()
        phases[~mask] = None
        columns = np.where(mask, batch.reward_parts.T, 0.0)
        parts = dict(zip(batch.reward.names, columns, strict=True))
        parts |= {f"_{name}": mask for name in parts}
        infos = {"phase": phases, "reward_parts": parts}
        return infos | {f"_{name}": mask for name in infos}
