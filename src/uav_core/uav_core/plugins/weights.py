"""Trained weights: a safetensors file, whose metadata is plain text. Nothing is unpickled."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from uav_core.arrays import Records, Singles
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size, file_errors, replace_file

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
_HEADER = "uav_weights"  # one key, since the library writes several in no fixed order


@dataclass(frozen=True)
class Weights:
    """A trained policy: its tensors by name, and its metadata in `about`."""

    kind: str  # which controller flies them
    tensors: dict[str, Singles]
    about: dict[str, Any]
    source: str = "the weights"  # for messages

    def check_observation(self, version: int) -> None:
        """Raise InputError unless the policy was trained on this version of the observation."""
        if (own := self.about.get("observation_version")) != version:
            raise InputError(
                f"{self.source}: it was trained on observation version {own}, and this release "
                f"computes {version}. Train it again."
            )

    def save(self, path: Path) -> None:
        """Write the weights to a safetensors file, which a kill cannot leave half written."""
        about = {**self.about, "format_version": FORMAT_VERSION, "kind": self.kind}
        write_safetensors(path, self.tensors, _HEADER, about)


def write_safetensors(path: Path, arrays: dict[str, Records], header: str, about: Any) -> None:
    """Write arrays, with `about` as JSON under the metadata's key `header`."""
    replace_file(path, safetensors.numpy.save(arrays, {header: json.dumps(about)}))


def read_safetensors(path: Path, header: str, what: str) -> tuple[dict[str, Records], Any]:
    """Read the arrays and `about` that `write_safetensors` wrote. `what` names it in errors."""
    try:
        with file_errors(path), safetensors.safe_open(path, "numpy") as file:
            about = dict(json.loads((file.metadata() or {}).get(header, "{}")))
            return {name: file.get_tensor(name) for name in (file.keys() if about else ())}, about
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise InputError(f"{path}: cannot be read as {what}: {error}") from error


def read_weights(path: Path, kinds: Collection[str]) -> Weights:
    """Read and check a weights file, which must be of one of these kinds."""
    check_size(path, limits.WEIGHTS_BYTES)
    arrays, about = read_safetensors(path, _HEADER, "safetensors weights")
    if not about:
        raise InputError(f"{path}: not a policy that 'uav train' wrote")
    tensors = {name: array.astype(np.float32) for name, array in arrays.items()}
    version, kind = about.pop("format_version", None), str(about.pop("kind", None))
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: it has format {version}; this release reads {FORMAT_VERSION}")
    if kind not in kinds:
        raise InputError(f"{path}: this release has no controller for weights of kind '{kind}'")
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path}: some of its weights are not finite")
    return Weights(kind, tensors, about, str(path))
