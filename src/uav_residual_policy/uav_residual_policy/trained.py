"""The trained policies that ship with the suite. docs/training.md has the commands behind them."""

from pathlib import Path
from typing import ClassVar

from uav_core.weights import SUFFIX, read_weights
from uav_residual_policy.actor import KIND, Actor


class _Shipped(Actor):
    name: ClassVar[str]

    def __init__(self) -> None:
        path = Path(__file__).parent / "weights" / f"{self.name}{SUFFIX}"
        super().__init__(read_weights(path, [KIND]))


class Td3(_Shipped):
    name = "td3"


class Td3NoWalls(_Shipped):
    name = "td3-no-walls"


class Td3Paper(_Shipped):
    name = "td3-paper"


class Ddpg(_Shipped):
    name = "ddpg"


class Bc(_Shipped):
    name = "bc"
