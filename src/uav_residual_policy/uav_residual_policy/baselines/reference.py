"""The controller that avoids nothing."""

from uav_core.arrays import Floats
from uav_core.controller import Batch


class Reference:
    """The controller that flies the tracker's action as it is."""

    def act(self, batch: Batch) -> Floats:
        """Return the (n, 3) reference actions unchanged (eq. 29)."""
        return batch.reference_action
