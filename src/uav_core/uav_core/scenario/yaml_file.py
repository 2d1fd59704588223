"""YAML files whose values stay text and remember their lines.

Plain YAML would read the id 007 as 7, and the time 8:30 as 510.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import read_text

Keys = tuple[str | int, ...]

_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass
class YamlFile:
    """A parsed YAML mapping with every scalar as text, and the line of each value by its keys."""

    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Keys, int] = field(default_factory=dict)

    def line_of(self, keys: Keys) -> int:
        """Return the line of a value, or of the nearest one around it; 0 for the whole file."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines[keys] if keys else 0

    def where(self, keys: Keys) -> str:
        """Return the file and line of a value, to begin a message with."""
        line = self.line_of(keys)
        return f"{self.path}, line {line}" if line else str(self.path)


def read_yaml(path: Path, problems: list[str]) -> YamlFile:
    """Read a YAML file. Raise InputError if it is unreadable; add lesser faults to `problems`."""
    text, file = read_text(path, limits.SCENARIO_BYTES), YamlFile(path)
    try:
        _check_size(text, path)
        root = yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        lines, cause = text.splitlines(), error.problem
        if "\t" in "".join(lines[line - 1 : line]):
            cause = "it has a tab, where YAML needs spaces"
        elif "\N{NO-BREAK SPACE}" in "".join(lines[max(line - 2, 0) : line]):
            cause = "it or the line above has a no-break space, where YAML needs a plain one"
        raise InputError(f"{path}, line {line}: not valid YAML: {cause}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: expected lines of 'key: value', such as 'flights:'")
    file.data = _plain(root, (), file, problems)
    return file


def _check_size(text: str, path: Path) -> None:
    """Measure the document as it would be with its aliases written out, without doing so."""
    total, deepest = 0, 0
    anchored: dict[str | None, tuple[float, int]] = {}  # values and levels under each anchor
    unfinished: list[tuple[str | None, float, int]] = []
    for event in yaml.parse(text, yaml.CBaseLoader):
        values, levels = 1.0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchored[event.anchor] = (limits.SCENARIO_VALUES, 0)  # it may not hold itself
            unfinished.append((event.anchor, total, deepest))
            deepest = 0
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, total_before, deepest_before = unfinished.pop()
            anchored[anchor] = (total - total_before, deepest - len(unfinished))
            values, deepest = 0, max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            values, levels = anchored.get(event.anchor, (1, 0))
        elif isinstance(event, yaml.ScalarEvent):
            values = 1 + len(event.value) // 100  # a long text weighs as several values
            anchored[event.anchor] = (values, 0)
        total, deepest = total + int(values), max(deepest, len(unfinished) + levels)
        limits.refuse_over(total, limits.SCENARIO_VALUES, "values, counting aliases", path)
        limits.refuse_over(deepest, limits.SCENARIO_DEPTH, "levels of nesting", path)


def _plain(node: yaml.Node, keys: Keys, file: YamlFile, problems: list[str]) -> Any:
    file.lines.setdefault(keys, node.start_mark.line + 1)
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in _NULLS else node.value.strip()
    if isinstance(node, yaml.SequenceNode):
        return [
            _plain(item, (*keys, index), file, problems) for index, item in enumerate(node.value)
        ]
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key, line = key_node.value, key_node.start_mark.line + 1
        if not isinstance(key, str):
            raise InputError(f"{file.path}, line {line}: a key must be plain text")
        if key in own:
            problems.append(f"{file.path}, line {line}: the key '{key}' is given twice")
            continue
        file.lines[*keys, key] = line
        value = _plain(value_node, (*keys, key), file, problems)
        sources = value if isinstance(value, list) else [value]
        if key == "<<" and all(isinstance(source, dict) for source in sources):
            for source in sources:
                merged = source | merged
        else:
            own[key] = value
    # A key left empty means the same as one left out.
    return {key: value for key, value in (merged | own).items() if value is not None}
