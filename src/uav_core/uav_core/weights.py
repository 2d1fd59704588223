"""Trained weights: a safetensors file, whose metadata is plain text. Nothing is unpickled."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from uav_core import limits
from uav_core.arrays import Singles
from uav_core.errors import InputError
from uav_core.files import check_size, naming, replace_file

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
_HEADER = "uav_weights"  # one key, since the library writes several in no fixed order


@dataclass(frozen=True)
class Weights:
    kind: str  # which controller flies them
    tensors: dict[str, Singles]
    about: dict[str, Any]
    source: str = "the weights"  # for messages

    def check_observation(self, version: int) -> None:
        if (own := self.about.get("observation_version")) != version:
            raise InputError(
                f"{self.source}: it was trained on observation version {own}, and this release "
                f"computes {version}. Train it again."
            )

    def save(self, path: Path) -> None:
        header = json.dumps({**self.about, "format_version": FORMAT_VERSION, "kind": self.kind})
        replace_file(path, safetensors.numpy.save(self.tensors, {_HEADER: header}))


def read_weights(path: Path, kinds: Collection[str]) -> Weights:
    check_size(path, limits.WEIGHTS_BYTES)
    try:
        with naming(path), safetensors.safe_open(path, "numpy") as file:
            about = dict(json.loads((file.metadata() or {}).get(_HEADER, "{}")))
            if not about:
                raise InputError(f"{path}: not a policy that 'uav train' wrote")
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise InputError(f"{path}: cannot be read as safetensors weights: {error}") from error
    version, kind = about.pop("format_version", None), str(about.pop("kind", None))
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: it has format {version}; this release reads {FORMAT_VERSION}")
    if kind not in kinds:
        raise InputError(f"{path}: this release has no controller for weights of kind '{kind}'")
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path}: some of its weights are not finite")
    return Weights(kind, tensors, about, str(path))
