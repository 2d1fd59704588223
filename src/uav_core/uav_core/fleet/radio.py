"""What UAVs broadcast at each step, and how late each hears another."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.numeric.kernels import kernel
from uav_core.numeric.randomness import keyed_uniform
from uav_core.numeric.vectors import store, vec
from uav_core.settings import Settings
from uav_core.vehicle.margins import Margins
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.phases import is_airborne

# A log holds one of these for each flight and each of the last steps, in a ring.
BROADCAST = np.dtype(
    [("step", "i8"), ("position_m", "f8", 3), ("tip_m", "f8", 3), ("velocity_mps", "f8", 3)]
)
_FIRST_LOSS_DRAW = 10_000  # one for each listener


def empty_log(flights: int, margins: Margins) -> Records:
    """Return an empty (flights, remembered steps) ring buffer of BROADCAST records."""
    log = np.zeros((flights, margins.remembered_steps), BROADCAST)
    log["step"] = np.iinfo(np.int64).min
    return log


@kernel
def broadcast(uavs: Records, rows: Ints, onboard: Settings, log: Records) -> None:
    """Log the planned position, velocity and stopping point of each of these UAVs in the air."""
    for row in rows:
        uav = uavs[row]
        if is_airborne(uav) or uav.is_hovering:
            entry, (position, tip) = log[row, uav.step % log.shape[1]], planned_claim(uav, onboard)
            entry.step = uav.step
            store(entry.position_m, position)
            store(entry.tip_m, tip)
            store(entry.velocity_mps, vec(uav.planned_mps))


@kernel
def was_airborne(log: Records, row: int, step: int) -> bool:
    """Tell whether the log holds a flight's broadcast of a step, and so it was in the air."""
    return bool(log[row, step % log.shape[1]].step == step)


@kernel
def message_age(
    listener: Record, speaker: Record, log: Records, margins: Margins, settings: Settings
) -> int:
    """Return the age in steps of the last broadcast that `listener` has heard from `speaker`.

    It follows from the latency and seeded losses. If none was heard, it is the log's length.
    """
    loss, draw = settings.disturbance.message_loss * settings.actual.loss, _FIRST_LOSS_DRAW
    for age in range(margins.delay_steps, log.shape[1]):
        if (
            keyed_uniform(speaker.seed, speaker.uav, speaker.step - age, draw + listener.uav)
            >= loss
        ):
            return age
    return int(log.shape[1])
