"""Where a training's folder keeps its policies, so that the folder can name a controller."""

from pathlib import Path

from uav_core.plugins.weights import SUFFIX
from uav_core.support.errors import InputError

POLICY_FILE = f"policy{SUFFIX}"
SEED_PREFIX = "seed-"  # of each seed's folder, in a training of several


def policy_in(folder: Path) -> Path:
    """Return the weights that a training left in its folder; of several seeds, the best one's."""
    if not (folder / POLICY_FILE).is_file():
        raise InputError(
            f"{folder}: this folder has no {POLICY_FILE}. Name one that 'uav train' wrote, and "
            "if that training was stopped, finish it with --resume"
        )
    return folder / POLICY_FILE


def policies_by_seed(folder: Path) -> dict[int, Path]:
    """Return each seed's weights in a folder of `uav train --seeds`; for any other, nothing."""
    named = {own.name.removeprefix(SEED_PREFIX): own for own in folder.glob(f"{SEED_PREFIX}*/")}
    seeds = sorted(filter(str.isdecimal, named), key=int)
    return {int(seed): policy_in(named[seed]) for seed in seeds}
