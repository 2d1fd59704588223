"""Merging settings in order of precedence: defaults, then a scenario, --config and --set."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uav_core.scenario.checking import validated
from uav_core.scenario.yaml_file import Keys, YamlFile, read_yaml
from uav_core.settings import Settings
from uav_core.support.errors import InputError, collecting, raise_if_any, suggest


@dataclass(frozen=True)
class Overrides:
    """Settings from outside a scenario: a --config file, --set assignments, and a preset."""

    config: Path | None = None
    assignments: Sequence[str] = ()  # each KEY=VALUE
    defaults: Mapping[str, Any] = field(default_factory=dict)  # a preset's, by dotted name

    @classmethod
    def of(cls, values: Mapping[str, Any] | None) -> "Overrides":
        """Build overrides from values by dotted name, such as "vehicle.max_speed_mps"."""
        return cls(assignments=[f"{name}={value}" for name, value in (values or {}).items()])

    def settings(self) -> Settings:
        """Return the default settings with these overrides, or raise InputError."""
        problems: list[str] = []
        settings = self.valid_settings(None, problems)
        raise_if_any(problems)
        return settings

    def valid_settings(self, scenario: YamlFile | None, problems: list[str]) -> Settings:
        """Return the merged settings. Bad ones stay at their defaults, and go to `problems`."""
        sections: dict[str, dict[str, Any]] = {}
        sources: dict[Keys, str] = {}

        def put(section: str, values: Any, where: Any) -> None:
            sources[(section,)] = place = where((section,))
            if section not in Settings.model_fields:
                problems.append(f"{place}: {unknown_key(section, Settings.model_fields)}")
            elif isinstance(values, dict):
                sections[section] = sections.get(section, {}) | values
                sources.update({(section, key): where((section, key)) for key in values})
            else:
                problems.append(f"{place}: {section}: it should be a set of 'key: value' entries")

        for name, default in self.defaults.items():
            section, key = name.split(".")
            put(section, {key: default}, lambda _: "the preset")
        if scenario:
            for section in Settings.model_fields:
                if section in scenario.data:
                    put(section, scenario.data[section], scenario.where)
        if self.config:
            with collecting(problems):
                config = read_yaml(self.config, problems)
                for section, values in config.data.items():
                    put(section, values, config.where)
        for assignment in self.assignments:
            with collecting(problems):
                section, key, value = _parse_assignment(assignment)
                put(section, {key: value}, lambda _, typed=assignment: f"--set {typed}")
        whole = str(scenario.path) if scenario else "settings"
        return _without_faults(sections, lambda keys: sources.get(keys[:2], whole), problems)


def _without_faults(
    sections: dict[str, dict[str, Any]], where: Callable[[Keys], str], problems: list[str]
) -> Settings:
    settings, faults = validated(Settings, sections, where)
    problems += [fault.message for fault in faults]
    while settings is None:  # a default may now clash with a value beside it
        for keys, _ in faults:
            if len(keys) > 1:
                sections[str(keys[0])].pop(str(keys[1]), None)
            else:
                sections = sections | {str(keys[0]): {}} if keys else {}
        settings, faults = validated(Settings, sections, where)
        problems += [fault.message for fault in faults if not fault.keys]  # between sections
    return settings


def unknown_key(key: str, known: Iterable[str]) -> str:
    """Return the message for a file's top-level key that is not among the `known` ones."""
    section, _, name = key.partition(".")
    if key in Settings().flat():
        return f"unknown key '{key}'. In a file, write '{section}: {{{name}: ...}}'"
    return f"unknown key '{key}'.{suggest(key, known) or _suggest_setting(key)}"


def _suggest_setting(name: str) -> str:
    """Return " Did you mean ...?" for a misspelt or misplaced setting's name, or else ""."""
    section, _, key = name.rpartition(".")
    known = [other.split(".") for other in Settings().flat()]
    in_section = [p for p in known if suggest(section, p[:1]) and suggest(key, p[1:])]
    # Elsewhere only the key itself will do, perhaps without its metres. One of a single word,
    # such as actual.wind, says too little outside its section.
    elsewhere = [p for p in known if "_" in p[1] and key in (p[1], p[1].removesuffix("_m"))]
    best = difflib.get_close_matches(name, map(".".join, in_section or elsewhere), n=1, cutoff=0)
    return f" Did you mean '{best[0]}'?" if best else ""


def _parse_assignment(assignment: str) -> tuple[str, str, str]:
    name, equals, value = (part.strip() for part in assignment.partition("="))
    known = Settings().flat()
    if name not in known:
        advice = _suggest_setting(name) or " 'uav settings' lists them all."
        raise InputError(f"--set {assignment}: unknown setting '{name}'.{advice}")
    if not equals:
        raise InputError(
            f"--set {assignment}: give it a value, as in {name}={Settings().as_written()[name]}"
        )
    section, key = name.split(".")
    return section, key, value
