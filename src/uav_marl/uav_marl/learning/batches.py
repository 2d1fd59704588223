"""From joint steps to tensors. The neighbours' features are worked out again from the poses."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uav_core.arrays import Ints, Records
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import Vec
from uav_core.settings import Settings
from uav_marl.sensing.observer import widths
from uav_marl.sensing.others import describe_other, is_seen
from uav_marl.sensing.poses import Senses, flat, into_frame, put

_REWARD_SCALE = 0.01  # so that values are a few units large


class Joint(NamedTuple):
    """The n UAVs that act in some joint steps, and the m neighbours that they see."""

    own: Tensor  # (n, features)
    actions: Tensor  # (n, axes), with their noise
    rewards: Tensor
    goes_on: Tensor  # 0 where the action ended the flight
    steps: Tensor  # which of the joint steps it acts in
    slots: Tensor
    others: Tensor  # (m, features)
    owners: Tensor  # which UAV sees each neighbour
    peers: Tensor  # which UAV that neighbour is; n for one that waits
    peer_headings: Tensor  # (m, 2): its frame's x axis, in its owner's frame


class Batcher:
    """Called with joint steps and the indices of some, it returns those as a `Joint` batch."""

    def __init__(
        self, settings: Settings, senses: Senses, size_m: Vec, device: torch.device
    ) -> None:
        self._senses = senses
        self._settings, self._size_m, self._device = settings.packed(), size_m, device

    def __call__(self, steps: Records, indices: Ints) -> Joint:
        arrays = _gathered(steps, indices, self._senses, self._size_m, self._settings)
        return Joint(*(torch.as_tensor(array, device=self._device) for array in arrays))


@allocating_kernel
def _gathered(
    steps: Records, indices: Ints, senses: Senses, size_m: Vec, settings: Settings
) -> tuple[Records, ...]:
    (own_width, other_width, axes), size = widths(senses), len(steps[0].slots)
    numbers, count = np.full((len(indices), size), -1), 0
    for step, index in enumerate(indices):
        for uav in range(size):
            if steps[index].slots[uav].acts:
                numbers[step, uav], count = count, count + 1
    own, actions = np.empty((count, own_width), np.float32), np.empty((count, axes), np.float32)
    rewards, goes_on = np.empty(count, np.float32), np.empty(count, np.float32)
    (acting_steps, acting_slots), most = np.nonzero(numbers >= 0), count * (size - 1)
    others, headings = np.empty((most, other_width), np.float32), np.empty((most, 2), np.float32)
    owners, peers, seen = np.empty(most, np.int64), np.empty(most, np.int64), 0
    for number in range(count):
        step, uav = acting_steps[number], acting_slots[number]
        slots = steps[indices[step]].slots
        slot = slots[uav]
        for column in range(own_width):
            own[number, column] = slot.own[column]
        for axis in range(axes):
            actions[number, axis] = slot.action[axis]
        rewards[number], goes_on[number] = _REWARD_SCALE * slot.reward, not slot.is_last
        for peer in range(size):
            pose = slots[peer].heard
            if peer != uav and slots[peer].is_listed and is_seen(slot.pose, pose, senses):
                describe_other(slot.pose, pose, senses, size_m, settings, others[seen])
                put(headings[seen], 0, into_frame(slot.pose, flat(slots[peer].pose.heading)))
                owners[seen] = number
                peers[seen] = numbers[step, peer] if slots[peer].acts else count
                seen += 1
    pairs = (others[:seen], owners[:seen], peers[:seen], headings[:seen])
    places = (acting_steps.copy(), acting_slots.copy())
    return (own, actions, rewards, goes_on) + places + pairs  # noqa: RUF005 - numba cannot unpack


def spread_out(values: Tensor, joint: Joint, shape: tuple[int, ...]) -> Tensor:
    """Scatter a value for each acting UAV into the (steps, slots) `shape`, with 0 elsewhere."""
    return values.new_zeros(shape).index_put_((joint.steps, joint.slots), values)
