"""Giving controllers their parameters: a scenario's, then the name's own, --param and --sweep."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from uav_core.mission.model import Mission
from uav_core.plugins.loader import check_fit, load_controller, parameters_of
from uav_core.plugins.names import joined_name, listed, split_name
from uav_core.scenario.yaml_file import read_yaml
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_sim.suites.catalogue import SUITES

_KEY = "controller_parameters"


class Choice(NamedTuple):
    """A controller as the user named it, with the options that follow it."""

    name: str
    parameters: Sequence[str] = ()  # each NAME=VALUE
    sweeps: Sequence[str] = ()  # each NAME=VALUE,VALUE


def choices_of(names: Sequence[str], given: Sequence[tuple[int, str, str]]) -> list[Choice]:
    """Sort options to their controllers. Each is its count of controllers before, flag and text."""
    for before, flag, text in given:
        if not before and len(names) > 1:
            raise InputError(f"{flag} {text}: put it after the --controller that it is for")

    def texts(index: int, wanted: str) -> list[str]:
        return [text for before, flag, text in given if (max(before, 1), flag) == (index, wanted)]

    return [
        Choice(name, texts(index, "--param"), texts(index, "--sweep"))
        for index, name in enumerate(names, start=1)
    ]


def checked_names(
    choices: Sequence[Choice], mission: Mission | None, scenario: Path | None
) -> list[str]:
    """Return the full name of each controller to fly, once it is made and fits the mission."""
    defaults = _from_scenario([choice.name for choice in choices], scenario)
    names = []
    for choice, own in zip(choices, defaults, strict=True):
        bare, named = split_name(choice.name)
        names += [joined_name(bare, own | named | values) for values in _combinations(choice)]
    for name in (names := list(dict.fromkeys(names))):
        controller = load_controller(name)
        if mission:
            check_fit(controller, name, mission)
    return names


def _combinations(choice: Choice) -> list[dict[str, Any]]:
    parameters, values = parameters_of(choice.name), dict[str, list[Any]]()
    for flag, assignments in (("--param", choice.parameters), ("--sweep", choice.sweeps)):
        for assignment in assignments:
            key, equals, text = (part.strip() for part in assignment.partition("="))
            texts = listed(text) if flag == "--sweep" else [text]
            if not (equals and key and texts and all(texts)):
                example = "near_m=30,60,90" if flag == "--sweep" else "near_m=60"
                raise InputError(f"{flag} {assignment}: it should be as in {flag} {example}")
            if key in values:
                raise InputError(f"{flag} {assignment}: '{key}' is given twice for {choice.name}")
            limits.refuse_over(len(texts), limits.SWEPT, "values", f"{flag} {key}")
            try:
                values[key] = [parameters.read(key, own) for own in texts]
            except InputError as error:
                raise InputError(f"{flag} {assignment}: {error}") from error
    count = math.prod(map(len, values.values()))
    limits.refuse_over(count, limits.SWEPT, "combinations of values", "--sweep")
    return [dict(zip(values, own, strict=True)) for own in product(*values.values())]


def _from_scenario(names: Sequence[str], scenario: Path | None) -> list[dict[str, Any]]:
    """Return the scenario's parameters that each controller takes. One must know each of them."""
    every = list(map(parameters_of, names))
    found: list[dict[str, Any]] = [{} for _ in names]
    own = [index for index, parameters in enumerate(every) if not parameters.is_built_in]
    if not (scenario and own):
        return found
    file = read_yaml(scenario, [])
    for key, written in file.data.get(_KEY, {}).items():
        for index in [index for index in own if every[index].takes(key)] or own:
            try:
                found[index][key] = every[index].read(key, written)
            except InputError as error:
                raise InputError(f"{file.where((_KEY, key))}: {error}") from error
    return found


def scenario_of(suite: str) -> Path | None:
    """Return the scenario file that stands in a suite's place, if one does."""
    return None if suite in SUITES else Path(suite)
