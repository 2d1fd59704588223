"""A trained policy in flight. It needs no torch.

`learning.networks` has the same network in torch, and explains it.
"""

import math

import numpy as np

from uav_core.arrays import Floats, Records, Singles
from uav_core.controller import Batch
from uav_core.fleet.scene import Scene
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import add_scaled, at_most, dot, scale, store, sub, vec
from uav_core.plugins.loader import shipped_weights
from uav_core.plugins.weights import Weights, read_weights
from uav_core.support.errors import InputError
from uav_core.vehicle.columns import has_right_of_way, stays_at_goal
from uav_learning.inference import Architecture, Layers, evaluate
from uav_marl.barrier import filtered
from uav_marl.sensing.observer import VERSION, Observations, observe, widths
from uav_marl.sensing.poses import Senses, flat, length_unit_m, out_of_frame, triple
from uav_marl.traps import Traps

KIND = "pilot"
SENSES_ABOUT = ("ego_centric", "encoded", "3d")  # what weights call the fields of `Senses`
_ONLY_FLAT = (
    "it flies at one height, so it needs airspace.floor_m and airspace.ceiling_m to be equal, "
    "as in examples/arena.yaml or the suite 'schedule'. Trained with --city, a learner flies in 3D"
)
_ONLY_3D = "it was trained in 3D, so it needs airspace.floor_m below airspace.ceiling_m"


def architecture(senses: Senses) -> Architecture:
    """Return the inputs and outputs of an actor."""
    return Architecture("other", *widths(senses))


class MarlActor:
    """The controller that flies the trained weights of APF-MADDPG or one of its baselines."""

    def __init__(self, weights: Weights) -> None:
        weights.check_observation(VERSION)
        self.senses = Senses(*(bool(weights.about.get(n)) for n in SENSES_ABOUT))
        self._has_barrier = bool(weights.about.get("barrier"))
        self._layers = Layers.of(weights, architecture(self.senses))
        self.reset()

    def reset(self) -> None:
        """Forget which UAVs were trapped, before new episodes begin."""
        self._traps = Traps()

    def check(self, mission: Mission) -> None:
        """Raise InputError unless the airspace is of the kind that the weights were trained in."""
        if mission.settings.airspace.is_flat == self.senses.is_3d:
            raise InputError(_ONLY_3D if self.senses.is_3d else _ONLY_FLAT)

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) wanted actions in the map frame.

        With the shield on, a trapped UAV flies the tracker's action. Weights that were trained with
        the barrier filter are flown with it.
        """
        scene, neighbours = batch.perception.scene, batch.perception.neighbours
        seen = observe(scene, neighbours, self.senses)
        wanted = _in_map_frame(seen.poses, self._chosen(batch, seen))
        if self.senses.is_3d:
            _fit_to_city(scene, seen.poses, wanted)
        if batch.mission.spec.shield:  # which makes the tracker's blind flight safe
            is_trapped = self._traps.is_trapped(batch, seen.goals_m)
            wanted[is_trapped] = batch.reference_action[is_trapped]
        return filtered(scene, neighbours, wanted) if self._has_barrier else wanted

    def _chosen(self, batch: Batch, seen: Observations) -> Singles:
        return self.actions(seen)

    def actions(self, seen: Observations) -> Singles:
        """Return the (n, axes) actions (APF eq. 3), in their UAVs' frames, and shorter than 1."""
        return _forward(self._layers, seen, architecture(self.senses).outputs)


class FlatOr3d:
    """The built-in `apf-maddpg`: its flat weights in a flat airspace, and else those for 3D."""

    def __init__(self) -> None:
        self._flat, self._in_3d = (
            MarlActor(read_weights(shipped_weights(name), [KIND]))
            for name in ("apf-maddpg", "apf-maddpg-3d")
        )

    def reset(self) -> None:
        """Forget which UAVs were trapped, before new episodes begin."""
        self._flat.reset()
        self._in_3d.reset()

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) wanted actions in the map frame."""
        return (self._flat if batch.mission.settings.airspace.is_flat else self._in_3d).act(batch)


@allocating_kernel
def _forward(layers: Layers, seen: Observations, axes: int) -> Singles:
    actions = np.empty((len(seen.own), axes), np.float32)
    for index, head in enumerate(evaluate(layers, seen.own, seen.others, seen.starts)[1]):
        drive = triple(head) if axes == 3 else flat(head)
        for axis in range(axes):
            actions[index, axis] = drive[axis] / math.sqrt(1.0 + dot(drive, drive))
    return actions


@allocating_kernel
def _in_map_frame(poses: Records, actions: Singles) -> Floats:
    """Turn actions from their UAVs' frames into (n, 3) actions in the map frame.

    Each is cut to length 1, which is within the limits whichever way its frame points.
    """
    wanted = np.empty((len(poses), 3))
    for index, own in enumerate(actions):
        action = at_most(triple(own) if len(own) == 3 else flat(own), 1.0)
        store(wanted[index], out_of_frame(poses[index], action))
    return wanted


@kernel
def _fit_to_city(scene: Scene, poses: Records, wanted: Floats) -> None:
    """Keep each UAV to its cruise speed. Leave it to the tracker where it must stop or queue."""
    for index, row in enumerate(scene.rows):
        uav, command, pose = scene.uavs[row], scene.commands[row], poses[index]
        is_near = command.remaining_m < scene.settings.column.queue_m + length_unit_m(pose)
        stops = uav.goal_column_m > 0.0 or stays_at_goal(uav, scene.settings)
        if has_right_of_way(uav, scene.settings) or (stops and is_near):
            store(wanted[index], vec(command.reference_action))
        elif pose.speed_mps < 0.999 * uav.max_speed_mps:
            velocity_mps, gain_mps = (
                vec(uav.velocity_mps),
                pose.accel_mps2 * scene.settings.world.step_s,
            )
            next_mps = at_most(
                add_scaled(velocity_mps, vec(wanted[index]), gain_mps), pose.speed_mps
            )
            store(wanted[index], at_most(scale(sub(next_mps, velocity_mps), 1.0 / gain_mps), 1.0))
