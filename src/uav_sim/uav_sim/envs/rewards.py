"""An environment's reward, as named parts: those of either paper, and the user's own terms."""

from pathlib import Path

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.plugins.rewards import RewardTerms
from uav_core.support.errors import InputError
from uav_marl.field import step_terms
from uav_residual_policy.reward import ACTION_PARTS, STATE_PARTS, action_parts, state_parts

_PARTS = {
    "residual": (*ACTION_PARTS, *STATE_PARTS),
    "field": ("attraction", "repulsion", "arrival", "crash"),
}


class Reward:
    """One paper's reward, with any terms from a user's file. `names` are those of its parts."""

    def __init__(self, kind: str, terms_file: Path | str | None) -> None:
        if kind not in _PARTS:
            raise InputError(f"the reward '{kind}' is none of {', '.join(_PARTS)}")
        self._is_field = kind == "field"
        self._terms = RewardTerms.read(Path(terms_file)) if terms_file else None
        own = self._terms.names if self._terms else []
        if taken := [name for name in own if name in _PARTS[kind]]:
            raise InputError(f"{terms_file}: the reward already has a part '{taken[0]}'. Rename it")
        self.names = (*_PARTS[kind], *own)

    def of_action(self, fleet: Fleet, before: Records, rows: Ints) -> Floats:
        """Return the first of the rows' parts: those that are known before the step is flown."""
        return np.empty((len(rows), 0)) if self._is_field else action_parts(fleet, before, rows)

    def of_state(self, fleet: Fleet, flown: Records, rows: Ints) -> list[Floats]:
        """Return the columns of the other parts, once the commands `flown` have been."""
        usual = _field_parts(fleet, rows) if self._is_field else state_parts(fleet, flown, rows)
        return [usual, self._terms.parts(fleet, flown, rows)] if self._terms else [usual]


def _field_parts(fleet: Fleet, rows: Ints) -> Floats:
    present = np.union1d(fleet.present_rows(), rows)  # UAVs that no agent flies repel too
    terms = step_terms(fleet, present)[np.searchsorted(present, rows)]
    return np.column_stack([terms[name] for name in _PARTS["field"]])
