"""MAPPO: clipped policy steps on fresh flights, with a central value function."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from uav_core.arrays import Records, Singles
from uav_core.settings import Settings
from uav_learning.training.checkpoints import State
from uav_learning.training.learner import SATURATION_WEIGHT
from uav_marl.learning.batches import Joint, spread_out
from uav_marl.learning.learner import Environment, FleetLearner
from uav_marl.learning.networks import CriticNetwork

_CHUNK_STEPS = 512  # valued at once


class Mappo(FleetLearner):
    """The on-policy learner: PPO with a Gaussian policy that all UAVs share."""

    def __init__(
        self, algorithm: str, settings: Settings, seed: int, environment: Environment
    ) -> None:
        super().__init__(algorithm, settings, seed, environment)
        self.critic = CriticNetwork(
            settings.marl, self.senses, self._recipe.is_central, of_actions=False
        )
        self.log_spread = nn.ParameterList([torch.tensor(math.log(settings.marl.exploration))])
        self.policy = nn.ModuleList([self.actor, self.log_spread])
        self.prepare("policy", "critic")
        self._steps = np.zeros(0, self._record)
        # For each place: the action's log probability when flown, its advantage, and the return.
        self._judged = np.zeros((3, *self._shape(self._steps)), np.float32)
        self._queue = np.zeros(0, np.int64)  # the joint steps still to be learnt from

    def _update(self) -> dict[str, float]:
        settings = self._settings
        if not len(self._queue):
            self._collect()
        indices, self._queue = np.split(self._queue, [settings.ppo_batch])
        joint = self.batch_of(self._steps, indices)
        judged = torch.as_tensor(self._judged[:, indices], device=self.device)
        flown_log, advantages, returns = judged[:, joint.steps, joint.slots]

        log, saturation = self._log_probabilities(joint)
        ratios = (log - flown_log).exp()
        clipped = ratios.clamp(1 - settings.ppo_clip, 1 + settings.ppo_clip)
        gain = torch.minimum(ratios * advantages, clipped * advantages).mean()
        actor_loss = SATURATION_WEIGHT * saturation - gain
        self.optimise("policy", actor_loss, settings.ppo_rate)
        critic_loss = nn.functional.mse_loss(self.critic(joint), returns)
        self.optimise("critic", critic_loss, settings.critic_rate)
        return {"critic": critic_loss.item(), "actor": actor_loss.item()}

    def _log_probabilities(self, joint: Joint) -> tuple[Tensor, Tensor]:
        (means, saturation), log_spread = self.actor(joint), self.log_spread[0]
        deviations = (joint.actions - means) / log_spread.exp()
        return -0.5 * deviations.square().sum(1) - means.shape[1] * log_spread, saturation

    @torch.no_grad()
    def _collect(self) -> None:
        settings, spread = self._settings, self.log_spread[0].exp().item()
        rounds = [self._fly_round(spread).steps for _ in range(settings.ppo_rounds)]
        steps = self._steps = np.concatenate(rounds, dtype=self._record)
        parts = []
        for indices in np.array_split(np.arange(len(steps)), len(steps) // _CHUNK_STEPS + 1):
            joint = self.batch_of(steps, indices)
            columns = (self._log_probabilities(joint)[0], self.critic(joint), joint.rewards)
            parts.append(torch.stack([spread_out(c, joint, self._shape(indices)) for c in columns]))
        log, values, rewards = torch.cat(parts, 1).cpu().numpy()
        gains = advantages_of(steps, rewards, values, settings.discount, settings.ppo_trace)
        used = gains[steps["slots"]["acts"] & steps["leads_on"][:, None]]
        self._judged = np.stack([log, (gains - used.mean()) / (used.std() + 1e-8), gains + values])
        usable = np.flatnonzero(steps["leads_on"])
        passes = [self.rng.permutation(usable) for _ in range(settings.ppo_epochs)]
        self._queue = np.concatenate(passes)

    def state(self) -> State:
        """Add the present rollouts and their advantages to the learner's checkpoint."""
        own = {"steps": self._steps.view(np.uint8), "judged": self._judged, "queue": self._queue}
        return super().state() | own

    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned."""
        super().restore(state)
        self._steps = self._stored_steps(state, "steps")
        self._judged, self._queue = state["judged"], state["queue"]


def advantages_of(
    steps: Records, rewards: Singles, values: Singles, discount: float, trace: float
) -> Singles:
    """Return the (steps, slots) generalised advantage estimates. `trace` is GAE's lambda."""
    goes_on = discount * (steps["slots"]["acts"] & ~steps["slots"]["is_last"])
    surprises = rewards + goes_on * np.roll(values, -1, axis=0) - values
    gains = np.zeros_like(values)
    for step in np.flatnonzero(steps["leads_on"])[::-1]:
        gains[step] = surprises[step] + trace * goes_on[step] * gains[step + 1]
    return gains
