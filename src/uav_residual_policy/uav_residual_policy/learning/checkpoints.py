"""A training's whole state in one safetensors file, which a kill cannot leave half written."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
import torch

from uav_core.arrays import Records
from uav_core.errors import InputError
from uav_core.files import naming, replace_file

FORMAT_VERSION = 1
_HEADER = "uav_checkpoint"


class State(NamedTuple):
    arrays: dict[str, Records]
    values: dict[str, Any]  # whatever JSON holds


def save_state(path: Path, state: State) -> None:
    header = json.dumps({**state.values, "format_version": FORMAT_VERSION})
    replace_file(path, safetensors.numpy.save(state.arrays, {_HEADER: header}))


def load_state(path: Path) -> State:
    try:
        with naming(path), safetensors.safe_open(path, "numpy") as file:
            values = json.loads((file.metadata() or {}).get(_HEADER, "{}"))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a checkpoint: {error}") from error
    if values.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path}: not a checkpoint of format {FORMAT_VERSION}")
    return State(arrays, values)


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Records]:
    return {name: np.array(tensor.detach().cpu().numpy()) for name, tensor in tensors.items()}


def torch_arrays(
    module: torch.nn.Module, optimisers: Mapping[str, torch.optim.Optimizer]
) -> dict[str, Records]:
    moments = {
        f"optimiser/{name}/{index}/{key}": tensor
        for name, optimiser in optimisers.items()
        for index, own in optimiser.state_dict()["state"].items()
        for key, tensor in own.items()
    }
    return as_arrays(module.state_dict() | moments)


def restore_torch(
    module: torch.nn.Module,
    optimisers: Mapping[str, torch.optim.Optimizer],
    arrays: Mapping[str, Records],
) -> None:
    module.load_state_dict({name: torch.tensor(arrays[name]) for name in module.state_dict()})
    for name, optimiser in optimisers.items():
        stored = optimiser.state_dict()
        for path in (path for path in arrays if path.startswith(f"optimiser/{name}/")):
            index, key = path.split("/")[2:]
            stored["state"].setdefault(int(index), {})[key] = torch.tensor(arrays[path])
        optimiser.load_state_dict(stored)
