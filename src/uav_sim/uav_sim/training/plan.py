"""What a training was asked to do. Its folder keeps this, so that it can be resumed."""

import math
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError, model_validator

from uav_core import __version__
from uav_core.city.catalogue import BUNDLED, FLAT_CITIES
from uav_core.plugins.loader import from_any_folder
from uav_core.plugins.rewards import RewardTerms
from uav_core.scenario.overrides import Overrides
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_core.support.files import file_errors, replace_file
from uav_core.support.model import Model
from uav_marl.algorithms import RECIPES
from uav_residual_policy.observation.layout import FeatureSet
from uav_sim.suites import arena, district
from uav_sim.suites.presets import MARL_PRESETS, PRESETS

PLAN_FILE = "training.json"
DEFAULT_UPDATES = 42_000

_UPDATES_PER_MINUTE = 4000  # roughly, on one core
_STAGES = ("training.cloning_updates", "training.offline_updates")
_ALGORITHM_SETTINGS: dict[str, dict[str, float]] = {
    "td3": {},
    "ddpg": {"training.critics": 1, "training.actor_delay": 1, "training.smoothing": 0},
    "bc": {},
}
# Groups would undo the jams that a policy must learn to avoid, and take most of a training's time.
_UNAIDED = {"coordination.enabled": False}
# A trained policy needs no cloning and less noise, and must be held still while its critic learns.
_FINE_TUNING = {
    "training.cloning_updates": 0,
    "training.cloning_half_life": 1500,
    "training.demonstration_share": 0.03,
    "training.exploration": 0.2,
    "training.actor_rate": 1.5e-4,
    "training.cooling_updates": 25_000,
}
_SEEN_PAST_REWARD = 1.25  # a policy must see a neighbour before its nearness costs anything
# What a training of format 1 did, in the settings that it does not hold.
_FORMAT_1: dict[str, dict[str, Any]] = {
    "reward": {"conflict_rate": 0},
    "training": {"disturbed_share": 0, "unlike_share": 0, "intruders": False, "whole_trips": True},
    "marl": {"encoded": False},
}


class TrainingPlan(Model):
    """A training's algorithm, seed, data, budget and settings, as kept in training.json."""

    format_version: Literal[2] = 2
    software_version: str = __version__
    algorithm: str
    preset: str | None
    seed: int
    cities: list[str]
    bags: list[Path]
    offline: bool
    steps: int | None
    minutes: float | None
    settings: Settings
    init: str | None = None  # the trained policy that it starts from
    reward: RewardTerms | None = None  # the user's own terms, which add to the learner's reward

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("format_version") == 1:
            own = given["settings"]
            sections = {name: own.get(name, {}) | old for name, old in _FORMAT_1.items()}
            return given | {"format_version": 2, "settings": own | sections}
        return given

    @property
    def features(self) -> FeatureSet:
        """The optional features that the residual policy observes."""
        training = self.settings.training
        usual = FeatureSet(training.wall_features, training.claim_features, self.algorithm == "bc")
        rewarded = 1.0 + self.settings.reward.proximity_m / self.settings.separation.hard_m
        return usual._replace(
            threat_miss=max(usual.threat_miss, _SEEN_PAST_REWARD * rewarded),
            lateness=bool(training.shielded_share and training.disturbed_share),
        )

    @property
    def budget(self) -> tuple[float, float]:
        """The most updates and the most seconds to train for; either may be infinite."""
        return self.steps or math.inf, 60 * (self.minutes or math.inf)

    def save(self, folder: Path) -> None:
        """Write the plan into a training's folder."""
        replace_file(folder / PLAN_FILE, self.model_dump_json(indent=1).encode())


def new_plan(options: Namespace) -> TrainingPlan:
    """Return the plan that the command line asks for.

    A small budget shortens the first stages, so that the training reaches the last.
    """
    updates = options.steps or _UPDATES_PER_MINUTE * (options.minutes or math.inf)
    usual = Settings().flat()
    stages = {name: int(min(usual[name], updates / 4)) for name in _STAGES}
    settings = Overrides(options.config, options.set, _defaults(options, stages)).settings()
    if options.algorithm in RECIPES and options.city:
        _check_3d(options.algorithm, settings)
    return _plan(options, settings)


def _defaults(options: Namespace, stages: Mapping[str, float]) -> dict[str, Any]:
    """Return the settings that an algorithm and its options imply, or refuse those options."""
    algorithm, preset = options.algorithm, options.preset
    if algorithm == "bc" and (given := _given(options, "reward", "init")):
        raise InputError(f"bc only clones and learns from no reward, so it takes no {given}")
    if algorithm not in RECIPES:
        own = {**stages, **_UNAIDED, **_ALGORITHM_SETTINGS[algorithm], **PRESETS.get(preset, {})}
        return own | (_FINE_TUNING if options.init else {})
    if given := _given(options, "bags", "offline", "init"):
        raise InputError(f"{algorithm} learns from its own flights alone, so it takes no {given}")
    if preset and (options.city or preset not in MARL_PRESETS):
        raise InputError(f"{algorithm} has only the preset paper, which takes no --city")
    return {**district.SETTINGS} if options.city else arena.SETTINGS | MARL_PRESETS.get(preset, {})


def _given(options: Namespace, *names: str) -> str | None:
    return next((f"--{name}" for name in names if getattr(options, name)), None)


def _plan(options: Namespace, settings: Settings) -> TrainingPlan:
    usual = () if options.algorithm in RECIPES else FLAT_CITIES if options.preset else BUNDLED
    cities = options.city or usual
    return TrainingPlan(
        algorithm=options.algorithm,
        preset=options.preset,
        seed=options.seed or 0,
        cities=[
            city if city in BUNDLED else str(Path(city).expanduser().resolve()) for city in cities
        ],
        bags=[path.resolve() for path in options.bags or ()],
        offline=options.offline,
        steps=options.steps or (None if options.minutes else DEFAULT_UPDATES),
        minutes=options.minutes,
        settings=settings,
        init=options.init and from_any_folder(options.init),
        reward=RewardTerms.read(options.reward) if options.reward else None,
    )


def _check_3d(algorithm: str, settings: Settings) -> None:
    if RECIPES[algorithm].has_barrier:
        raise InputError(f"{algorithm} takes no --city: its barrier function is for flat flight")
    if settings.airspace.is_flat or not settings.marl.ego_centric:
        raise InputError("with --city, the airspace must not be flat, nor marl.ego_centric false")


def resumed_plan(options: Namespace, folder: Path) -> TrainingPlan:
    """Return the folder's plan. The command may repeat any of it, and change only the budget."""
    try:
        with file_errors(folder / PLAN_FILE):
            plan = TrainingPlan.model_validate_json((folder / PLAN_FILE).read_bytes())
    except ValidationError as error:
        raise InputError(f"{folder / PLAN_FILE}: it is damaged, or of another format") from error
    asked = _plan(
        options, Overrides(options.config, options.set, plan.settings.as_written()).settings()
    )
    is_given = {
        "algorithm": True,
        "preset": options.preset,
        "seed": options.seed is not None,
        "cities": options.city,
        "bags": options.bags,
        "offline": options.offline,
        "init": options.init,
        "settings": options.config or options.set,
    }
    changed = [n for n in is_given if is_given[n] and getattr(asked, n) != getattr(plan, n)]
    if asked.reward and asked.reward.source != (plan.reward and plan.reward.source):
        changed.append("reward terms")  # the same ones may lie elsewhere by now
    if changed:
        raise InputError(
            f"{folder}: its training began with other {', '.join(changed)}. "
            "Only --steps or --minutes can change on --resume."
        )
    budget = {"steps": options.steps, "minutes": options.minutes}
    return plan.model_copy(update=budget) if any(budget.values()) else plan
