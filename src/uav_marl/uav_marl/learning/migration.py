"""Reading the joint steps in a checkpoint of format 1, whose poses were flat."""

import numpy as np

from uav_core.arrays import Records
from uav_core.settings import Settings

_POSE = [
    ("position_m", "f8", 2),
    ("velocity_mps", "f4", 2),
    ("heading", "f4", 2),
    ("speed_mps", "f4"),
    ("wait_s", "f4"),
]
_KEPT = [
    ("own", "f4", 31),
    ("action", "f4", 2),
    ("reward", "f4"),
    ("is_listed", "?"),
    ("acts", "?"),
    ("is_last", "?"),
]
_SLOT = np.dtype([("pose", np.dtype(_POSE)), *_KEPT], align=True)
_JOINT_STEP = np.dtype([("slots", _SLOT, 10), ("leads_on", "?")], align=True)


def steps_of_format_1(stored: Records, record: np.dtype[np.void], settings: Settings) -> Records:
    """Turn the stored bytes into joint steps of today's `record`."""
    old = stored.view(_JOINT_STEP)
    steps = np.zeros(len(old), record)
    steps["leads_on"], slots, poses = old["leads_on"], steps["slots"], steps["slots"]["pose"]
    for name, *_ in _KEPT:
        slots[name] = old["slots"][name]
    for name, *_ in _POSE:
        values = old["slots"]["pose"][name]
        poses[name][tuple(map(slice, values.shape))] = values
    poses["accel_mps2"] = settings.vehicle.max_accel_mps2
    slots["heard"] = poses
    return steps
