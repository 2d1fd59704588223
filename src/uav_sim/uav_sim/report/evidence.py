"""What each UAV knew and did in the seconds around an event, for `templates/why.js`."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.bag.reader import Step
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import Neighbours, offset_m
from uav_core.fleet.perception import Perception
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import norm, store, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import claim, planned_claim
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.records import FIRST_INTRUDER, NOBODY, is_intruder

STEPS_AFTER = 10

_BEFORE_S, _FEWEST_BEFORE, _MOST_BEFORE = 4.0, 10, 100
_NEIGHBOURS = 4  # the nearest, and always the one that the shield names
_ACTIONS = ("reference_action", "wanted_action", "executed_action")
_FINE_BELOW_M = 2.0  # with a lesser hard separation, lengths are in centimetres and not decimetres

# One UAV at one step. The first of `uav`, `from_m`, `tip_m` and `age_steps` is its own, and the
# others are its neighbours', as it perceived them.
FRAME = np.dtype(
    [
        ("step", "f8"),
        ("shield", "f8"),
        ("shield_neighbour", "f8"),
        *((name, "f8", 3) for name in _ACTIONS),
        ("uav", "f8", 1 + _NEIGHBOURS),
        ("age_steps", "f8", 1 + _NEIGHBOURS),
        ("from_m", "f8", (1 + _NEIGHBOURS, 3)),
        ("tip_m", "f8", (1 + _NEIGHBOURS, 3)),
    ]
)

Window = Sequence[tuple[Ints, Records]]  # for each step, the airborne rows and their FRAMEs


class Evidence:
    """Keeps the last seconds of every airborne UAV's perception, claim and actions."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        steps = round(_BEFORE_S / fleet.mission.settings.world.step_s)
        self._before = min(max(steps, _FEWEST_BEFORE), _MOST_BEFORE)
        self._recent: deque[tuple[Ints, Records]] = deque(maxlen=self._before + STEPS_AFTER + 1)

    def add(self, step: Step) -> None:
        """Note the fleet's present step, unless no command answered it."""
        fleet, mission = self._fleet, self._fleet.mission
        if not (step.command and len(rows := fleet.airborne_rows())):
            return
        perception = Perception(fleet, rows)
        near, in_range = perception.neighbours, perception.in_range
        ages = perception.ages if fleet.log.size else np.zeros(len(in_range.rows), np.int64)
        frames = _frames(
            fleet.uavs,
            perception.uavs,
            perception.intruders if len(fleet.intruders) else perception.uavs[:0],
            fleet.commands,
            rows,
            near,
            in_range.starts,
            ages,
            mission.margins.delay_steps,
            mission.onboard.packed_settings,
        )
        self._recent.append((rows, frames))

    def window(self) -> Window:
        """Return the last steps. This copies nothing, so it is cheap until `of` is called."""
        return tuple(self._recent)

    def of(self, window: Window, row: int, step: int) -> dict[str, Any] | None:
        """Return a UAV's frames around a step, or None if it did not fly then.

        Each field has a scale, and for each of its numbers the scaled rises from frame to frame.
        """
        found = ((rows, frames, rows.searchsorted(row)) for rows, frames in window)
        own = b"".join(
            frames[at].tobytes() for rows, frames, at in found if at < len(rows) and rows[at] == row
        )
        frames = np.frombuffer(own, FRAME)
        frames = frames[np.abs(frames["step"] - step) <= self._before]
        if not len(frames):
            return None
        per_m = 100 if self._fleet.mission.settings.separation.hard_m < _FINE_BELOW_M else 10
        scales = dict.fromkeys(FRAME.names or (), 1) | dict.fromkeys(_ACTIONS, 100)
        scales |= {"from_m": per_m, "tip_m": per_m}
        return {name: (scale, _rises(scale * frames[name])) for name, scale in scales.items()}


def _rises(values: Floats) -> Ints:
    """An action that is not a number counts as 0: the shield's reason tells of it."""
    finite = np.where(np.abs(values) < 1e12, values, 0.0).reshape(len(values), -1)
    whole = np.rint(finite).astype(np.int64)
    whole[1:] -= whole[:-1].copy()
    return np.ascontiguousarray(whole.T)


@allocating_kernel
def _frames(
    uavs: Records,
    views: Records,
    intruders: Records,
    commands: Records,
    rows: Ints,
    near: Neighbours,
    age_starts: Ints,
    ages: Ints,
    intruder_age: int,
    onboard: Settings,
) -> Records:
    frames, ranks = np.zeros(len(rows), FRAME), np.empty(len(near.rows))
    for index, row in enumerate(rows):
        uav, command, frame = views[row], commands[row], frames[index]
        _note_own(uavs[row], command, onboard, frame)
        first, end, named = near.starts[index], near.starts[index + 1], command.shield_neighbour
        frame.uav[1:], first_slot = NOBODY, 1
        if named >= FIRST_INTRUDER:  # the shield sees these from beyond the range of the sensors
            _note_other(intruders[named - FIRST_INTRUDER], intruder_age, onboard, frame, 1)
            first_slot = 2
        for pair in range(first, end):
            other = views[near.rows[pair]]
            is_flying = is_airborne(other) or other.is_hovering
            ranks[pair] = norm(offset_m(uav, other)) if is_flying else np.inf
            if other.uav == named:
                ranks[pair] = np.inf if is_intruder(other) else -1.0
        for slot in range(first_slot, 1 + _NEIGHBOURS):
            nearest, least = NOBODY, np.inf
            for pair in range(first, end):
                if ranks[pair] < least:
                    nearest, least = pair, ranks[pair]
            if nearest != NOBODY:
                other, ranks[nearest] = views[near.rows[nearest]], np.inf
                heard = age_starts[index] + nearest - first
                age = intruder_age if is_intruder(other) else ages[heard]
                _note_other(other, age, onboard, frame, slot)
    return frames


@kernel
def _note_other(other: Record, age: int, onboard: Settings, frame: Record, slot: int) -> None:
    frame.uav[slot], frame.age_steps[slot] = other.uav, age
    from_m, tip_m = claim(other, onboard)
    store(frame.from_m[slot], from_m)
    store(frame.tip_m[slot], tip_m)


@kernel
def _note_own(uav: Record, command: Record, onboard: Settings, frame: Record) -> None:
    frame.step, frame.uav[0] = uav.step, uav.uav
    frame.shield, frame.shield_neighbour = command.shield, command.shield_neighbour
    store(frame.reference_action, vec(command.reference_action))
    store(frame.wanted_action, vec(command.wanted_action))
    store(frame.executed_action, vec(command.executed_action))
    from_m, tip_m = planned_claim(uav, onboard)
    store(frame.from_m[0], from_m)
    store(frame.tip_m[0], tip_m)
