"""A training's whole state in one safetensors file, which a kill cannot leave half written."""

from pathlib import Path
from typing import Any

import numpy as np

from uav_core.plugins.weights import read_safetensors, write_safetensors
from uav_core.support.errors import InputError

FORMAT_VERSION = 2  # format 1 differs in the joint steps of the multi-agent learners
_HEADER = "uav_checkpoint"

State = dict[str, Any]  # NumPy arrays, and whatever JSON holds


def save_state(path: Path, state: State) -> None:
    """Write a state: its arrays as tensors, and the rest as metadata."""
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in state.items() if name not in arrays}
    write_safetensors(path, arrays, _HEADER, values | {"format_version": FORMAT_VERSION})


def load_state(path: Path) -> State:
    """Read what `save_state` wrote."""
    arrays, values = read_safetensors(path, _HEADER, "a checkpoint")
    if values.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path}: not a checkpoint of format 1 to {FORMAT_VERSION}")
    return arrays | values
