"""The updates: behaviour cloning (eq. 31), and TD3 on the fused action (eq. 34 to 39).

With one critic, no delay and no smoothing, this is DDPG.
"""

import torch
from numpy.random import Generator
from torch import Tensor, nn

from uav_core.arrays import Records
from uav_core.learning_settings import TrainingSettings
from uav_residual_policy.learning.cpu_gradients import CpuGradients
from uav_residual_policy.learning.descent import Descent, follower_of, smoothed
from uav_residual_policy.learning.gradients import Gradients, Judged, Networks, Shown
from uav_residual_policy.learning.networks import ActorNetwork, CriticNetwork, Sights


class Td3(Descent):
    def __init__(self, settings: TrainingSettings, is_whole: bool, device: torch.device) -> None:
        super().__init__()
        self._settings = settings
        self.actor = ActorNetwork(settings, is_whole)
        self.critics = nn.ModuleList(CriticNetwork(settings) for _ in range(settings.critics))
        self.target_actor, self.target_critics = follower_of(self.actor), follower_of(self.critics)
        self.averaged_actor = follower_of(self.actor)
        self._prepare(device, "actor", "critics")
        networks = Networks(self.actor, self.critics, self.target_actor, self.target_critics)
        self._gradients = (CpuGradients if device.type == "cpu" else Gradients)(networks)

    def clone(self, demonstrations: Records, cooling: float) -> dict[str, float]:
        loss = self._gradients.fit_actor(None, self._shown(demonstrations, 1.0))
        self._step("actor", loss, self._settings.critic_rate * cooling)
        self._follow("target_actor", "actor", self._settings.target_rate)
        self._follow("averaged_actor", "actor", self._settings.target_rate)
        return {"cloning": loss}

    def update_critics(self, batch: Records, cooling: float, chance: Generator) -> dict[str, float]:
        reward, discount, shielded, action = (
            self._column(batch, name) for name in ("reward", "discount", "shielded", "action")
        )
        gradients, after = self._gradients, Sights.of(batch["next_sight"], self._device)
        next_action = smoothed(gradients.target_actions(after), self._settings.smoothing, chance)
        value = gradients.target_values(after, after.limited(next_action), shielded).amin(0)
        self._judged = Judged(Sights.of(batch["sight"], self._device), shielded)
        loss = gradients.fit_critics(self._judged.seen, action, shielded, reward + discount * value)
        self._step("critics", loss, self._settings.critic_rate * cooling)
        return {"critic": loss}

    def update_actor(
        self, demonstrations: Records | None, cloning_weight: float, cooling: float
    ) -> dict[str, float]:
        """Climb the first critic, in the states of its last update."""
        shown = None if demonstrations is None else self._shown(demonstrations, cloning_weight)
        loss = self._gradients.fit_actor(self._judged, shown)
        self._step("actor", loss, self._settings.actor_rate * cooling)
        self._follow("target_actor", "actor", self._settings.target_rate)
        self._follow("target_critics", "critics", self._settings.target_rate)
        self._follow("averaged_actor", "actor", self._settings.averaging_rate)
        return {"actor": loss}

    def _shown(self, demonstrations: Records, weight: float) -> Shown:
        seen = Sights.of(demonstrations["sight"], self._device)
        return Shown(seen, self._column(demonstrations, "flown_action"), weight)

    def _column(self, batch: Records, name: str) -> Tensor:
        return torch.as_tensor(batch[name].copy(), device=self._device)
