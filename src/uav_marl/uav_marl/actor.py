"""A trained policy in flight. It needs no torch, and its network reads no planned path.

`learning.networks` has the same network in torch, and explains it.
"""

import math

import numpy as np

from uav_core.arrays import Floats, Records, Singles
from uav_core.controller import Batch
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import at_most, store
from uav_core.plugins.weights import Weights
from uav_core.support.errors import InputError
from uav_learning.inference import OUTPUT, Architecture, Layers, evaluate
from uav_marl.barrier import filtered
from uav_marl.sensing.observer import VERSION, Observations, observe
from uav_marl.sensing.others import OTHER_WIDTH
from uav_marl.sensing.own import OWN_WIDTH
from uav_marl.sensing.poses import flat, out_of_frame
from uav_marl.traps import Traps

KIND = "pilot"

ARCHITECTURE = Architecture("other", OWN_WIDTH, OTHER_WIDTH, outputs=2)


class MarlActor:
    """The controller that flies the trained weights of APF-MADDPG or one of its baselines."""

    def __init__(self, weights: Weights) -> None:
        weights.check_observation(VERSION)
        self.is_ego = bool(weights.about.get("ego_centric"))
        self._has_barrier = bool(weights.about.get("barrier"))
        self._layers = Layers.of(weights, ARCHITECTURE)
        self.reset()

    def reset(self) -> None:
        """Forget which UAVs were trapped, before new episodes begin."""
        self._traps = Traps()

    def check(self, mission: Mission) -> None:
        """Raise InputError unless the mission's airspace is flat."""
        if not mission.settings.airspace.is_flat:
            raise InputError(
                "it flies at one height, so it needs airspace.floor_m and airspace.ceiling_m "
                "to be equal, as in examples/arena.yaml or the suite 'schedule'"
            )

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) wanted actions in the map frame.

        With the shield on, a trapped UAV flies the tracker's action. Weights that were trained with
        the barrier filter are flown with it.
        """
        seen = observe(batch.perception.scene, batch.perception.neighbours, self.is_ego)
        wanted = _in_map_frame(seen.poses, self._chosen(batch, seen))
        if batch.mission.spec.shield:  # which makes the tracker's blind flight safe
            is_trapped = self._traps.is_trapped(batch)
            wanted[is_trapped] = batch.reference_action[is_trapped]
        if self._has_barrier:
            return filtered(batch.perception.scene, batch.perception.neighbours, wanted)
        return wanted

    def _chosen(self, batch: Batch, seen: Observations) -> Singles:
        return self.actions(seen)

    def actions(self, seen: Observations) -> Singles:
        """Return the (n, 2) actions (APF eq. 3), each in its UAV's frame and unit disc."""
        return _forward(self._layers, seen, self._layers.scratch(len(seen.others)))


@allocating_kernel
def _forward(layers: Layers, seen: Observations, scratch: Singles) -> Singles:
    actions = np.empty((len(seen.own), 2), np.float32)
    for index, own in enumerate(seen.own):
        evaluate(layers, own, seen.others[seen.starts[index] : seen.starts[index + 1]], scratch)
        x, y, _ = flat(scratch[OUTPUT])
        length = math.sqrt(1.0 + x * x + y * y)
        actions[index, 0], actions[index, 1] = x / length, y / length
    return actions


@allocating_kernel
def _in_map_frame(poses: Records, actions: Singles) -> Floats:
    """Turn (n, 2) actions from their UAVs' frames into (n, 3) actions in the map frame.

    Each is cut to length 1, which is within the limits whichever way its frame points.
    """
    wanted = np.empty((len(poses), 3))
    for index in range(len(poses)):
        store(wanted[index], out_of_frame(poses[index], at_most(flat(actions[index]), 1.0)))
    return wanted
