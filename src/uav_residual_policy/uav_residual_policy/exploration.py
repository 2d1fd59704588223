"""An actor with noise on its actions, for collecting experience."""

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.controller import Batch
from uav_core.plugins.weights import Weights
from uav_residual_policy.actor import Actor
from uav_residual_policy.observation.layout import OWN, Observations, columns
from uav_residual_policy.transitions import hold_steps


class Explorer(Actor):
    """An actor with Gaussian exploration noise on its actions.

    The noise is held for a whole transition, since the tracker would damp out one step of it.
    """

    def __init__(self, weights: Weights, spread: float, rng: Generator) -> None:
        super().__init__(weights)
        self._spread, self._rng = spread, rng
        self._noise = np.empty((0, 3))

    def _chosen(self, batch: Batch, seen: Observations) -> Floats:
        uavs, rows = batch.perception.uavs, batch.perception.rows[seen.indices]
        if len(self._noise) != len(uavs):
            self._noise = np.zeros((len(uavs), 3))
        due = rows[uavs["step"][rows] % hold_steps(batch.mission.settings) == 0]
        self._noise[due] = self._rng.normal(0.0, self._spread, (len(due), 3))
        actions = self.actions(seen) + self._noise[rows]
        actions[:, 2] = np.clip(actions[:, 2], *seen.own[:, columns(OWN, "climb_limits")].T)
        return actions
