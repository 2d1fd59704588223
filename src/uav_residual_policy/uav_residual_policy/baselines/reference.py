"""The controller that avoids nothing."""

from uav_core.arrays import Floats
from uav_core.controller import Batch


class Reference:
    """Flies the tracker's action as it is (eq. 29)."""

    def act(self, batch: Batch) -> Floats:
        return batch.reference_action
