"""Working out again what a brief bag leaves out: the tracker's course, progress and the like."""

import numpy as np

from uav_core.arrays import Ints
from uav_core.bag.brief import coarse_progress_m, coarse_stall_steps
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_tracker.tracker import track


def retrack(fleet: Fleet, rows: Ints) -> None:
    """Complete these rows' commands, in a fleet that mirrors a brief bag and has its routes loaded.

    Call it at every step, since the last step's commands hold the tracker's memory.
    """
    uavs, commands, settings = fleet.uavs, fleet.commands, fleet.mission.settings
    # That memory is finer than the bag's, and counts wherever the two agree.
    progress_m, stall_steps = commands["progress_m"][rows], commands["stall_steps"][rows]
    is_on_track = coarse_progress_m(progress_m, settings) == uavs["progress_m"][rows]
    uavs["progress_m"][rows[is_on_track]] = progress_m[is_on_track]
    uavs["stall_from_m"][rows] = np.minimum(
        commands["stall_from_m"][rows], uavs["progress_m"][rows]
    )
    is_alike = coarse_stall_steps(stall_steps) == uavs["stall_steps"][rows]
    uavs["stall_steps"][rows[is_alike]] = stall_steps[is_alike]
    recorded = commands["reference_action"][rows]
    track(Perception(fleet, rows).scene)
    commands["reference_action"][rows] = recorded
