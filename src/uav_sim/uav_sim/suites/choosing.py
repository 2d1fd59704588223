"""Resolving the name of a suite or scenario into a base mission and its cases."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from uav_core.city.catalogue import DEFAULT_CITY, load_city
from uav_core.city.importer import as_cuboids
from uav_core.mission.model import Mission, empty_mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_core.settings import Settings
from uav_core.support.errors import InputError, suggest
from uav_sim.suites import arena
from uav_sim.suites.catalogue import (
    PAPER_MAX_STEPS,
    SCHEDULE,
    SCHEDULE_3D,
    SUITE_SETTINGS,
    SUITES,
    Case,
    Family,
)
from uav_sim.suites.presets import MARL_PRESETS, PRESETS

_SCENARIO_EPISODES = 10
_MOST_PICTURED = 8
# The suites use Astana as a test course, whose tasks are drawn with this much open land around it.
_ASTANA_MARGIN_M = 100.0


def is_in_a_city(name: str) -> bool:
    """Tell whether a name is that of a suite whose tasks are drawn in a city."""
    return name in SUITES and name != SCHEDULE


def default_controller(name: str) -> str:
    """Return the controller that flies a suite or scenario if the user names none."""
    return "apf-maddpg" if name in (SCHEDULE, SCHEDULE_3D) else DEFAULT_CONTROLLER


def suite_mission(city: str, settings: Settings, suite: str, preset: str | None = None) -> Mission:
    """Return the mission, with no flights yet, in which a suite's tasks are drawn."""
    if not settings.world.max_steps:
        settings = settings.changed({"world.max_steps": PAPER_MAX_STEPS})
    if city == DEFAULT_CITY and settings.airspace.margin_m is None:
        settings = settings.changed({"airspace.margin_m": _ASTANA_MARGIN_M})
    buildings = load_city(city)
    return empty_mission(
        as_cuboids(buildings) if preset == "paper" else buildings, settings, title=suite
    )


def choose(
    name: str,
    city: str | None,
    case_names: Sequence[str] | None,
    overrides: Overrides,
    preset: str | None = None,
) -> tuple[Mission, list[Case]]:
    """Return the base mission of a suite or scenario file, and the named cases, or else all."""
    presets = MARL_PRESETS if name == SCHEDULE else PRESETS
    defaults = {**SUITE_SETTINGS.get(name, {}), **presets.get(preset, {})}
    overrides, cases = replace(overrides, defaults=defaults), SUITES.get(name, [])
    if name == SCHEDULE:
        if city or preset not in (None, *presets):
            raise InputError(
                f"{name} has its own arenas, so it takes no --city, and no preset but paper"
            )
        mission = arena.empty_arena(overrides.settings(), name)
    elif name in SUITES:
        mission = suite_mission(city or DEFAULT_CITY, overrides.settings(), name, preset)
    elif not Path(name).suffix and not Path(name).is_file():
        raise InputError(
            f"'{name}' is neither a scenario file nor one of the suites {', '.join(SUITES)}."
            + suggest(name, SUITES)
        )
    elif city or preset:
        raise InputError(
            f"{name}: a scenario has its own city, so --city and --preset cannot be used"
        )
    else:
        mission = load_scenario(Path(name), overrides)
        size = len(mission.spec.episodes[0].flights)
        family = Family("scenario", None, size, min(size, _MOST_PICTURED))
        cases = [Case("scenario", family, _SCENARIO_EPISODES)]
    known = [case.name for case in cases]
    for case_name in case_names or ():
        if case_name not in known:
            raise InputError(f"{name} has no case '{case_name}'; it has {', '.join(known)}")
    return mission, [case for case in cases if case.name in (case_names or known)]
