"""How a flight ended, as learners and scores see it: it arrived, crashed, or was cut short."""

from uav_core.arrays import Record
from uav_core.kernels import kernel
from uav_core.state import Phase, has_ended

# Plain numbers, so that both kernels and np.isin can read them.
COLLISIONS = (
    Phase.UAV_COLLISION.value,
    Phase.BUILDING_COLLISION.value,
    Phase.INTRUDER_COLLISION.value,
)
VIOLATIONS = (Phase.LEFT_AIRSPACE.value, Phase.ENTERED_NO_FLY.value)
CRASHES = (*COLLISIONS, *VIOLATIONS)


@kernel
def has_outcome(uav: Record) -> bool:
    """Tell whether a flight has arrived or crashed, which a controller answers for."""
    return bool(uav.phase == Phase.ARRIVED or uav.phase in CRASHES)


@kernel
def is_cut_short(uav: Record) -> bool:
    """Tell whether a flight has ended in any other way, such as a time-out or a cancellation."""
    return has_ended(uav) and not has_outcome(uav)
