"""The same losses and gradients as `gradients` gives, in little more than half the time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from uav_core.arrays import Floats, Singles
from uav_residual_policy.learning import ends
from uav_residual_policy.learning.backprop import Body, Dense, Pass
from uav_residual_policy.learning.gradients import (
    SATURATION_WEIGHT,
    Gradients,
    Judged,
    Networks,
    Shown,
)
from uav_residual_policy.learning.networks import ActorNetwork, Sights
from uav_residual_policy.observation.layout import OWN, OWN_INPUTS


class _Seen:
    def __init__(self, *parts: Sights) -> None:
        """Several follow each other in one batch."""
        self.own, self.threats, self.owners = (tensor.numpy() for tensor in parts[0])
        for own, threats, owners in parts[1:]:
            self.owners = np.concatenate([self.owners, owners.numpy() + len(self.own)])
            self.own, self.threats = np.vstack([self.own, own]), np.vstack([self.threats, threats])
        self.named = self.own.view(OWN).reshape(-1)

    def critic_inputs(self, actions: Singles, shielded: Tensor) -> tuple[Singles, Singles, Any]:
        own = np.empty((len(self.own), ends.OWN_ACTED.stop + 1), np.float32)
        threats = np.empty((len(self.threats), ends.THREAT_ACTED.stop), np.float32)
        ends.fill_critic_inputs(
            self.named, self.own, self.threats, self.owners, actions, shielded.numpy(), own, threats
        )
        return own, threats, self.owners


class _Actor:
    def __init__(self, network: ActorNetwork) -> None:
        self._body, self._is_whole = Body(network), network.is_whole
        self._pushes, self._head = Dense(network.pushes), Dense(network.head)

    def forward(self, seen: _Seen) -> tuple[Singles, Floats, Pass]:
        """Return the actions, what can saturate, and the layers' outputs."""
        done = self._body.forward(seen.own[:, :OWN_INPUTS].copy(), seen.threats, seen.owners)
        last = self._pushes.linear(done.codes), self._head.linear(done.summary)
        drives, actions = np.empty((len(seen.own), 4)), np.empty((len(seen.own), 3), np.float32)
        ends.fill_actions(
            seen.named, seen.threats, seen.owners, *last, self._is_whole, drives, actions
        )
        return actions, drives, done

    def learn(
        self, seen: _Seen, drives: Floats, done: Pass, at_actions: Floats, at_drives: Floats
    ) -> None:
        at_strengths = np.empty((len(seen.threats), 2), np.float32)
        at_heads = np.empty((len(seen.own), 4), np.float32)
        ends.fill_actor_slopes(
            seen.named,
            seen.threats,
            seen.owners,
            drives,
            self._is_whole,
            at_actions,
            at_drives,
            at_strengths,
            at_heads,
        )
        self._pushes.learn(done.codes, at_strengths)
        self._head.learn(done.summary, at_heads)
        at_summary, at_codes = self._head.back(at_heads), self._pushes.back(at_strengths)
        self._body.learn(done, self._body.backward(done, at_summary, at_codes))


class _Critic:
    def __init__(self, network: Any) -> None:
        self._body, self._head = Body(network), Dense(network.head)

    def forward(self, inputs: tuple[Singles, Singles, Any]) -> tuple[Singles, Pass]:
        done = self._body.forward(*inputs)
        return self._head.linear(done.summary), done

    def learn(self, done: Pass, at_values: Singles) -> None:
        self._head.learn(done.summary, at_values)
        self._body.learn(done, self._body.backward(done, at_values * self._head.weight))

    def fill_action_slopes(self, seen: _Seen, done: Pass, at_value: float, slopes: Floats) -> None:
        body = self._body
        at = body.backward(done, np.tile(at_value * self._head.weight, (len(seen.own), 1)))
        at_own = body.context.back(at.context, ends.OWN_ACTED)
        at_own += body.trunk_in.back(at.trunk_in, ends.OWN_ACTED)
        at_threats = body.threat_in.back(at.threat_in, ends.THREAT_ACTED)
        ends.fill_action_slopes(
            seen.named, seen.own, seen.threats, seen.owners, at_own, at_threats, slopes
        )


class CpuGradients(Gradients):
    def __init__(self, networks: Networks) -> None:
        super().__init__(networks)
        self._actor, self._target_actor = _Actor(networks.actor), _Actor(networks.target_actor)
        self._critics = list(map(_Critic, networks.critics))
        self._target_critics = list(map(_Critic, networks.target_critics))

    def target_actions(self, seen: Sights) -> Tensor:
        return torch.from_numpy(self._target_actor.forward(_Seen(seen))[0])

    def target_values(self, seen: Sights, actions: Tensor, shielded: Tensor) -> Tensor:
        inputs = _Seen(seen).critic_inputs(actions.numpy(), shielded)
        return torch.from_numpy(np.hstack([c.forward(inputs)[0] for c in self._target_critics]).T)

    def fit_critics(self, seen: Sights, actions: Tensor, shielded: Tensor, target: Tensor) -> float:
        inputs, loss = _Seen(seen).critic_inputs(actions.numpy(), shielded), 0.0
        for critic in self._critics:
            values, done = critic.forward(inputs)
            errors = values - target.numpy()[:, None]
            critic.learn(done, errors * (2 / len(errors)))
            loss += float(np.vdot(errors, errors)) / len(errors)
        return loss

    def fit_actor(self, judged: Judged | None, shown: Shown | None) -> float:
        seen = _Seen(*(part.seen for part in (judged, shown) if part))
        actions, drives, done = self._actor.forward(seen)
        at_actions, weights = np.empty(actions.shape), np.empty((len(actions), 1))
        loss, count = 0.0, len(judged.shielded) if judged else 0
        if judged:
            own, critic = _Seen(judged.seen), self._critics[0]
            values, valued = critic.forward(own.critic_inputs(actions[:count], judged.shielded))
            critic.fill_action_slopes(own, valued, -1 / count, at_actions[:count])
            loss, weights[:count] = -float(values.mean()), 1 / count
        if shown:
            errors = actions[count:] - shown.actions.numpy()
            at_actions[count:] = errors * (2 * shown.weight / errors.size)
            loss += shown.weight * float(np.vdot(errors, errors)) / errors.size
            weights[count:] = shown.weight / len(errors)
        excess = ends.saturations(drives)
        weighted = excess * (SATURATION_WEIGHT / excess.shape[1] * weights)
        self._actor.learn(seen, drives, done, at_actions, 2 * weighted)
        return loss + float(np.vdot(weighted, excess))
