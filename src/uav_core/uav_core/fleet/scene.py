"""The arrays of one step, bundled for kernels."""

from typing import NamedTuple

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.settings import Settings


class Scene(NamedTuple):
    """All that a stage's kernel reads of one step. The stage works on the UAVs in `rows`."""

    uavs: Records
    commands: Records
    rows: Ints
    waypoints: Floats
    space: Space
    settings: Settings
