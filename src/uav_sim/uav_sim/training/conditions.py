"""The conditions in which the residual policy flies its training tasks."""

from itertools import cycle
from typing import NamedTuple

from numpy.random import Generator

from uav_core.settings.learning import TrainingSettings
from uav_core.vehicle.types import VehicleType
from uav_sim.suites.catalogue import DISTURBED
from uav_sim.suites.tasks import Tasks

# Shares of the top speed, climb and acceleration in `vehicle`. The observation is in units of the
# separation, so a slow, agile vehicle also stands for a small drone with a small separation.
_UNLIKE = (
    (1, 1, 1),
    (0.6, 0.4, 1),
    (0.4, 1, 2),
    (0.75, 0.5, 0.5),
    (1, 1, 2),
    (0.4, 0.5, 0.6),
    (0.75, 1, 1),
)


class Conditions(NamedTuple):
    """Whether tasks are flown with the shield, under disturbance, and by unlike vehicles."""

    shield: bool = False
    is_disturbed: bool = False
    is_unlike: bool = False

    @classmethod
    def random(cls, training: TrainingSettings, rng: Generator) -> "Conditions":
        """Draw the conditions of one round of flights."""
        shares = (training.shielded_share, training.disturbed_share, training.unlike_share)
        shield, is_disturbed, is_unlike = (rng.random(3) < shares).tolist()
        return cls(shield, shield and is_disturbed, is_unlike)

    @property
    def name(self) -> str:
        """What a validation's figures call these conditions."""
        return "disturbed" if self.is_disturbed else "shielded" if self.shield else "unshielded"

    def imposed_on(self, tasks: Tasks) -> Tasks:
        """Return the same flights and routes, in these conditions."""
        if self.is_disturbed:
            tasks = tasks.but(settings=tasks.mission.settings.changed(DISTURBED))
        return (_with_unlike_vehicles(tasks) if self.is_unlike else tasks).but(shield=self.shield)


def calm_conditions(training: TrainingSettings) -> list[Conditions]:
    """Return calm air without the shield and, if the training uses it, with it."""
    return [Conditions(), *[Conditions(shield=True)] * bool(training.shielded_share)]


def validated_conditions(training: TrainingSettings) -> list[Conditions]:
    """Return the conditions in which a training's policy is validated."""
    is_disturbed = bool(training.shielded_share and training.disturbed_share)
    return calm_conditions(training) + [Conditions(shield=True, is_disturbed=True)] * is_disturbed


def _with_unlike_vehicles(tasks: Tasks) -> Tasks:
    usual, types = tasks.mission.settings.vehicle, {}
    for number, (speed, climb, accel) in enumerate(_UNLIKE):
        types[f"type {number}"] = VehicleType(
            max_speed_mps=speed * usual.max_speed_mps,
            max_climb_mps=climb * usual.max_climb_mps,
            max_accel_mps2=accel * usual.max_accel_mps2,
            max_vertical_accel_mps2=accel * usual.max_vertical_accel_mps2,
            max_jerk_mps3=accel * usual.max_jerk_mps3,
        )
    turns = cycle({"vehicle": n, "max_speed_mps": own.max_speed_mps} for n, own in types.items())
    episodes = tuple(
        own.model_copy(
            update={"flights": tuple(f.model_copy(update=next(turns)) for f in own.flights)}
        )
        for own in tasks.mission.spec.episodes
    )
    return tasks.but(vehicles=types, episodes=episodes)
