"""The policy stage: the controller, then the shield."""

import math
import statistics
import time
from collections import deque

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.controller import Batch, Controller
from uav_core.fleet.perception import Perception
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import store, vec
from uav_core.plugins.loader import check_fit, load_controller, user_code_errors
from uav_core.support.errors import InputError
from uav_shield.shield import shield

_TIMED_STEPS = 1000


class Policy:
    """The stage that asks the controller for actions, and shields them if the shield is on."""

    def __init__(self, mission: Mission, controller: Controller | None = None) -> None:
        self._name, self._is_shielded = mission.spec.controller, mission.spec.shield
        self._controller = controller or load_controller(self._name)
        check_fit(self._controller, self._name, mission)
        self._durations_s: deque[float] = deque(maxlen=_TIMED_STEPS)

    @property
    def inference_s(self) -> float:
        """The median time of the controller's recent steps, in seconds; NaN before the first."""
        return statistics.median(self._durations_s) if self._durations_s else math.nan

    def reset(self) -> None:
        """Call the controller's own `reset`, if it has one, before new episodes begin."""
        if reset := getattr(self._controller, "reset", None):
            with user_code_errors():
                reset()

    def decide(self, perception: Perception) -> None:
        """Write the wanted and executed actions of each UAV's command."""
        if not len(perception.rows):
            return
        began_s = time.perf_counter()
        try:
            answer, shape = self._controller.act(Batch(perception)), (len(perception.rows), 3)
        except Exception:
            with user_code_errors():  # entered only now, which spares every other step
                raise
        self._durations_s.append(time.perf_counter() - began_s)
        try:
            wanted = np.full(shape, np.nan) if answer is None else np.asarray(answer, float, "C")
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"controller '{self._name}' returned no array of numbers: {error}"
            ) from error
        if wanted.shape != shape:
            raise InputError(f"controller '{self._name}' returned {wanted.shape}, not {shape}")
        if self._is_shielded:
            shield(perception, wanted)
        else:
            _write_actions(perception.fleet.commands, perception.rows, wanted)


@kernel
def _write_actions(commands: Records, rows: Ints, wanted: Floats) -> None:
    for index, row in enumerate(rows):
        store(commands[row].wanted_action, vec(wanted[index]))
        store(commands[row].executed_action, vec(wanted[index]))
