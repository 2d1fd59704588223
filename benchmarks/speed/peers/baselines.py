"""Stable-Baselines3's TD3, on our very actor and critics."""

from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import TD3
from stable_baselines3.common.logger import Logger
from stable_baselines3.td3.policies import TD3Policy
from torch import Tensor, nn

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed
from uav_core.settings.learning import TrainingSettings
from uav_learning.training.set_encoder import SetEncoder
from uav_residual_policy.learning.networks import (
    CRITIC,
    ActorNetwork,
    ObservationBatch,
    critic_values,
)
from uav_residual_policy.observation.layout import MOST_THREATS, OWN_WIDTH, THREAT_WIDTH

_SETTINGS = TrainingSettings()
_WIDTH = OWN_WIDTH + MOST_THREATS * THREAT_WIDTH + 2  # the last two: the count, and the shield


def _flat(observed: Any, shielded: Any) -> Any:
    threats = observed["threats"].reshape(len(observed), -1)
    return np.column_stack([observed["own"], threats, observed["count"], shielded]).astype(
        np.float32
    )


def _seen(flat: Tensor) -> ObservationBatch:
    owners, places = (torch.arange(MOST_THREATS) < flat[:, -2:-1]).nonzero(as_tuple=True)
    threats = flat[:, OWN_WIDTH:-2].reshape(-1, THREAT_WIDTH)
    return ObservationBatch(
        flat[:, :OWN_WIDTH], threats.index_select(0, owners * MOST_THREATS + places), owners
    )


class _Part(nn.Module):
    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class _Actor(_Part):
    def __init__(self) -> None:
        super().__init__()
        self.network = ActorNetwork(_SETTINGS, replaces_tracker=False)

    def forward(self, flat: Tensor) -> Any:
        return self.network(_seen(flat))[0]


class _Critics(_Part):
    def __init__(self) -> None:
        super().__init__()
        self.networks = nn.ModuleList(
            SetEncoder(CRITIC, _SETTINGS) for _ in range(_SETTINGS.critics)
        )

    def forward(self, flat: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        return critic_values(self.networks, _seen(flat), actions, flat[:, -1])[:, :, None].unbind()

    def q1_forward(self, flat: Tensor, actions: Tensor) -> Any:
        return critic_values([self.networks[0]], _seen(flat), actions, flat[:, -1])[0]


class _Policy(TD3Policy):
    def make_actor(self, features_extractor: Any = None) -> Any:
        return _Actor()

    def make_critic(self, features_extractor: Any = None) -> Any:
        return _Critics()


class _Spaces(gymnasium.Env[Any, Any]):
    observation_space, action_space = Box(-np.inf, np.inf, (_WIDTH,)), Box(-1, 1, (3,))


def td3(folder: Path, adam: str) -> Run:
    torch.set_num_threads(1)
    flown = work.load(folder)["transitions"]
    model: Any = TD3(
        _Policy,
        _Spaces(),
        _SETTINGS.critic_rate,
        buffer_size=len(flown),
        tau=_SETTINGS.target_rate,
        gamma=float(np.median(flown["discount"])),
        policy_delay=_SETTINGS.actor_delay,
        target_policy_noise=_SETTINGS.smoothing,
        policy_kwargs={"optimizer_kwargs": {adam.split()[0]: True}},
        seed=0,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    before, after = (
        _flat(flown[name], flown["shielded"]) for name in ("observation", "next_observation")
    )
    for row in zip(
        before, after, flown["action"], flown["reward"], flown["discount"] == 0, strict=True
    ):
        model.replay_buffer.add(*row, [{}])

    def run(lap: int) -> Lap:
        seconds = timed(partial(model.train, work.UPDATES, _SETTINGS.batch))[0]
        return Lap(seconds, work.UPDATES, float(model.logger.name_to_value["train/critic_loss"]))

    return run
