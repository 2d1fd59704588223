"""The deterministic policy gradient, from replayed joint steps: every learner but MAPPO."""

import torch
from torch import Tensor, nn

from uav_core.arrays import Ints
from uav_core.settings import Settings
from uav_learning.training.checkpoints import State
from uav_learning.training.learner import SATURATION_WEIGHT, target_copy
from uav_learning.training.replay import Replay
from uav_marl.learning.batches import Joint, spread_out
from uav_marl.learning.learner import Environment, FleetLearner
from uav_marl.learning.networks import CriticNetwork, within_disc
from uav_marl.learning.priorities import Priorities
from uav_marl.learning.rollback import Rollback

_FIRST_ROUNDS = 5


class Ddpg(FleetLearner):
    """The off-policy learner: IDDPG, MADDPG, MATD3 or a variant, as the algorithm's recipe says."""

    def __init__(
        self, algorithm: str, settings: Settings, seed: int, environment: Environment
    ) -> None:
        super().__init__(algorithm, settings, seed, environment)
        marl, recipe = settings.marl, self._recipe
        count = 2 if recipe.is_twin else 1
        self.critics = nn.ModuleList(
            CriticNetwork(marl, self.senses, recipe.is_central) for _ in range(count)
        )
        self.target_actor, self.target_critics = target_copy(self.actor), target_copy(self.critics)
        self.prepare("actor", "critics")
        self._replay = Replay(marl.replay, self._record)
        self._priorities = Priorities(
            marl.replay, marl.priority if recipe.has_per_and_rollback else 0.0
        )
        self._rollback = Rollback(marl, self)

    def _update(self) -> dict[str, float]:
        settings = self._settings
        if self.updates % settings.round_updates == 0:
            for _ in range(1 if self.updates else _FIRST_ROUNDS):
                self._explore()
        beta = 1.0 - (1.0 - settings.importance) * self.cooling
        slots, weights = self._priorities.sample(settings.batch, beta, self.rng)
        now = self.batch_of(self._replay.held, slots)
        flown = within_disc(now.actions)
        weights_t = torch.as_tensor(weights, dtype=torch.float32, device=self.device)
        own_weights = weights_t[now.steps]

        targets = self._targets(now, slots)
        errors = torch.stack([critic(now, flown, flown) for critic in self.critics]) - targets
        loss = (own_weights * errors.square()).mean(1).sum()
        self.optimise("critics", loss, settings.critic_rate)
        worst = spread_out(errors[0].detach().abs(), now, self._shape(slots)).amax(1)
        self._priorities.update(slots, worst.cpu().numpy())
        if self._recipe.is_twin and self.updates % 2:
            return {"critic": loss.item()}
        return {"critic": loss.item(), "actor": self._improve_actor(now, flown)}

    def _explore(self) -> None:
        steps, successes = self._fly_round(self._settings.exploration * self.cooling)
        self._priorities.add(self._replay.add_newest(steps), steps["leads_on"])
        if self._recipe.has_per_and_rollback:
            self._rollback.judge(successes)

    @torch.no_grad()
    def _targets(self, now: Joint, slots: Ints) -> Tensor:
        """Return each acting UAV's TD target, which estimates the return of APF eq. 2."""
        after = self.batch_of(self._replay.held, (slots + 1) % self._settings.replay)
        actions = self.target_actor(after)[0]
        if self._recipe.is_twin:
            actions = within_disc(self.smoothed(actions, self._settings.smoothing))
        values = torch.stack([q(after, actions, actions) for q in self.target_critics]).amin(0)
        own_values = spread_out(values, after, self._shape(slots))[now.steps, now.slots]
        return now.rewards + self._settings.discount * now.goes_on * own_values

    def _improve_actor(self, now: Joint, flown: Tensor) -> float:
        """Update the actor and the target networks, and return the actor's loss.

        Each UAV changes its own action, while the others keep those that they flew.
        """
        actions, saturation = self.actor(now)
        loss = SATURATION_WEIGHT * saturation - self.critics[0](now, actions, flown).mean()
        self.optimise("actor", loss, self._settings.actor_rate)
        self.soft_update("target_actor", "actor", self._settings.target_rate)
        self.soft_update("target_critics", "critics", self._settings.target_rate)
        return loss.item()

    def counts(self) -> dict[str, float]:
        """Return the numbers of episodes flown and of rollbacks."""
        return super().counts() | {"rollbacks": self._rollback.count}

    def state(self) -> State:
        """Add the replay, its priorities and the rollback to the learner's checkpoint."""
        own = self._replay.state() | self._rollback.state() | {"priorities": self._priorities.tree}
        return super().state() | own

    def restore(self, state: State) -> None:
        """Load a checkpoint that `state` returned."""
        super().restore(state)
        self._replay.restore(state | {"replay": self._stored_steps(state, "replay")})
        self._priorities.tree[:] = state["priorities"]
        self._rollback.restore(state)
