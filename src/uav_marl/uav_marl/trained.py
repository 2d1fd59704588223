"""The trained policies that ship with the suite. docs/schedule.md has the commands behind them."""

from pathlib import Path
from typing import ClassVar

from uav_core.weights import SUFFIX, read_weights
from uav_marl.pilot import KIND, Pilot

FOLDER = Path(__file__).parent / "weights"


class _Shipped(Pilot):
    name: ClassVar[str]

    def __init__(self) -> None:
        super().__init__(read_weights(FOLDER / f"{self.name}{SUFFIX}", [KIND]))


class ApfMaddpg(_Shipped):
    name = "apf-maddpg"


class Iddpg(_Shipped):
    name = "iddpg"


class ApfIddpg(_Shipped):
    name = "apf-iddpg"


class Maddpg(_Shipped):
    name = "maddpg"


class Matd3(_Shipped):
    name = "matd3"


class Mappo(_Shipped):
    name = "mappo"


class CbfMaddpg(_Shipped):
    name = "cbf-maddpg"
