"""A controller of your own: ./uav run --controller examples/keep_right.py"""

import numpy as np

from uav_core.arrays import Floats
from uav_core.controller import Batch


class KeepRight:
    """Veers to the right while another UAV is near and ahead."""

    def __init__(self, alert_m: float = 90.0, turn: float = 0.07) -> None:
        self.alert_m, self.turn = alert_m, turn

    def act(self, batch: Batch) -> Floats:
        residual = np.zeros((len(batch), 3))
        states = zip(batch.position_m, batch.velocity_mps, strict=True)
        for index, (position_m, velocity_mps) in enumerate(states):
            near = batch.nearby(index)
            gaps_m = near.position_m[~near.is_waiting] - position_m
            if any((np.linalg.norm(gaps_m, axis=1) < self.alert_m) & (gaps_m @ velocity_mps > 0)):
                residual[index, :2] = self.turn * velocity_mps[1], -self.turn * velocity_mps[0]
        return batch.fuse(residual)
