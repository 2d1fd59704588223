"""Settings from their sources: the defaults, then a scenario, then --config, then --set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uav_core.errors import InputError, suggest
from uav_core.scenario.checking import checked
from uav_core.scenario.yaml_file import Keys, YamlFile, read_yaml
from uav_core.settings import Settings


@dataclass(frozen=True)
class Overrides:
    config: Path | None = None
    assignments: Sequence[str] = ()  # each KEY=VALUE
    defaults: Mapping[str, float] = field(default_factory=dict)  # a preset's, by dotted name

    @classmethod
    def of(cls, values: Mapping[str, float] | None) -> "Overrides":
        """Take values by their dotted names, as --set does."""
        return cls(assignments=[f"{name}={value}" for name, value in (values or {}).items()])

    def settings(self, scenario: YamlFile | None = None) -> Settings:
        sections: dict[str, Any] = {}
        sources: dict[Keys, str] = {}

        def put(section: str, values: Any, where: Any) -> None:
            sources[(section,)] = where((section,))
            if isinstance(values, dict) and isinstance(sections.get(section, {}), dict):
                sections[section] = sections.get(section, {}) | values
                sources.update({(section, key): where((section, key)) for key in values})
            else:
                sections.setdefault(section, values)

        for name, default in self.defaults.items():
            section, key = name.split(".")
            put(section, {key: default}, lambda _: "the preset")
        if scenario:
            for section in Settings.model_fields:
                if section in scenario.data:
                    put(section, scenario.data[section], scenario.where)
        if self.config:
            config = read_yaml(self.config)
            for section, values in config.data.items():
                put(section, values, config.where)
        for assignment in self.assignments:
            section, key, value = _split(assignment)
            put(section, {key: value}, lambda _, typed=assignment: f"--set {typed}")
        return checked(Settings, sections, lambda keys: sources.get(keys[:2], "settings"))


def _split(assignment: str) -> tuple[str, str, str]:
    name, equals, value = (part.strip() for part in assignment.partition("="))
    known = Settings().flat()
    if name not in known:
        same_key = [other for other in known if other.endswith(f".{name.rpartition('.')[2]}")]
        advice = suggest(name, same_key) or suggest(name, known)
        raise InputError(f"--set {assignment}: unknown setting '{name}'.{advice}")
    if not equals:
        raise InputError(f"--set {assignment}: give it a value, as in {name}={known[name]:g}")
    section, key = name.split(".")
    return section, key, value
