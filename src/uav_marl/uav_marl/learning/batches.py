"""From joint steps to tensors. The neighbours' features are worked out again from the poses."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uav_core.arrays import Ints, Records
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import Vec
from uav_core.settings import Settings
from uav_marl.experience import MOST_UAVS
from uav_marl.sensing.others import OTHER_WIDTH, describe_other, is_seen
from uav_marl.sensing.own import OWN_WIDTH
from uav_marl.sensing.poses import flat, into_frame, put

_REWARD_SCALE = 0.01  # so that values are a few units large


class Joint(NamedTuple):
    """The n UAVs that act in some joint steps, and the m neighbours that they see."""

    own: Tensor  # (n, features)
    actions: Tensor  # (n, 2), with their noise
    rewards: Tensor
    goes_on: Tensor  # 0 where the action ended the flight
    places: Tensor  # joint step times MOST_UAVS, plus slot
    others: Tensor  # (m, features)
    owners: Tensor  # which UAV sees each neighbour
    peers: Tensor  # which UAV that neighbour is; n for one that waits
    peer_headings: Tensor  # (m, 2): its frame's x axis, in its owner's frame


class Batcher:
    """Called with joint steps and the indices of some, it returns those as a `Joint` batch."""

    def __init__(self, settings: Settings, size_m: Vec, device: torch.device) -> None:
        self._settings, self._size_m, self._device = settings.packed(), size_m, device

    def __call__(self, steps: Records, indices: Ints) -> Joint:
        arrays = _gathered(steps, indices, self._size_m, self._settings)
        return Joint(*(torch.as_tensor(array, device=self._device) for array in arrays))


@allocating_kernel
def _gathered(
    steps: Records, indices: Ints, size_m: Vec, settings: Settings
) -> tuple[Records, ...]:
    numbers, count = np.full((len(indices), MOST_UAVS), -1), 0
    for step, index in enumerate(indices):
        for uav in range(MOST_UAVS):
            if steps[index].slots[uav].acts:
                numbers[step, uav], count = count, count + 1
    own, actions = np.empty((count, OWN_WIDTH), np.float32), np.empty((count, 2), np.float32)
    rewards, goes_on = np.empty(count, np.float32), np.empty(count, np.float32)
    places, most = np.flatnonzero(numbers >= 0), count * (MOST_UAVS - 1)
    others, headings = np.empty((most, OTHER_WIDTH), np.float32), np.empty((most, 2), np.float32)
    owners, peers, seen = np.empty(most, np.int64), np.empty(most, np.int64), 0
    is_ego = settings.marl.ego_centric
    for number, place in enumerate(places):
        step, uav = divmod(int(place), MOST_UAVS)
        slots = steps[indices[step]].slots
        slot = slots[uav]
        for column in range(OWN_WIDTH):
            own[number, column] = slot.own[column]
        put(actions[number], 0, flat(slot.action))
        rewards[number], goes_on[number] = _REWARD_SCALE * slot.reward, not slot.is_last
        for peer in range(MOST_UAVS):
            pose = slots[peer].pose
            if peer != uav and slots[peer].is_listed and is_seen(slot.pose, pose, is_ego, settings):
                describe_other(slot.pose, pose, is_ego, size_m, settings, others[seen])
                put(headings[seen], 0, into_frame(slot.pose, flat(pose.heading)))
                owners[seen] = number
                peers[seen] = numbers[step, peer] if slots[peer].acts else count
                seen += 1
    pairs = (others[:seen], owners[:seen], peers[:seen], headings[:seen])
    return (own, actions, rewards, goes_on, places) + pairs  # noqa: RUF005 - numba cannot unpack


def spread_out(values: Tensor, joint: Joint, steps: int) -> Tensor:
    """Scatter a value for each acting UAV into (steps * MOST_UAVS,), with 0 elsewhere."""
    return values.new_zeros(steps * MOST_UAVS).index_copy_(0, joint.places, values)
