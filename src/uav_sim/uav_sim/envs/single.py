"""The Gymnasium environments, in which the agent flies the first UAV of an episode."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uav_core.arrays import Floats, Records, Singles
from uav_sim.envs import agents
from uav_sim.envs.skies import Skies

Info = dict[str, Any]


class AvoidanceEnv(Env[Singles, Singles]):
    """It takes the arguments of `Skies`."""

    def __init__(self, **options: Any) -> None:
        self._skies = Skies(**options)
        self.observation_space, self.action_space = (
            agents.observation_space(),
            agents.action_space(),
        )

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Singles, Info]:
        super().reset(seed=seed)
        self._skies.begin([self.np_random], np.zeros(1, int))
        return self._skies.sights[0], self._skies.info(0)

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, Info]:
        skies = self._skies
        reward = float(skies.step(np.array([action], float))[0])
        return (
            skies.sights[0],
            reward,
            bool(skies.terminated[0]),
            bool(skies.truncated[0]),
            skies.info(0),
        )


class AvoidanceVectorEnv(VectorEnv[Singles, Singles, Any]):
    """So many of `AvoidanceEnv`, flown as one batch."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012 - as the base class has it

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self.num_envs, self._skies = num_envs, Skies(**options)
        self._chances = [np.random.default_rng() for _ in range(num_envs)]
        self.single_observation_space = agents.observation_space()
        self.single_action_space = agents.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Singles, Info]:
        if seed is not None:
            seeds = seed if isinstance(seed, Sequence) else range(seed, seed + self.num_envs)
            self._chances = [np.random.default_rng(own) for own in seeds]
        self._skies.begin(self._chances, np.arange(self.num_envs) * len(self._skies.ids))
        self._has_ended = np.zeros(self.num_envs, bool)
        return self._skies.sights, self._infos()

    def step(self, actions: Singles) -> tuple[Singles, Floats, Records, Records, Info]:
        skies = self._skies
        restarts = {slot: self._chances[slot] for slot in np.flatnonzero(self._has_ended).tolist()}
        rewards = skies.step(np.asarray(actions, float), restarts)
        self._has_ended = skies.terminated | skies.truncated
        return skies.sights, rewards, skies.terminated, skies.truncated, self._infos()

    def _infos(self) -> Info:
        phases = np.array(
            [self._skies.info(slot)["phase"] for slot in range(self.num_envs)], object
        )
        return {"phase": phases, "_phase": np.ones(self.num_envs, bool)}
