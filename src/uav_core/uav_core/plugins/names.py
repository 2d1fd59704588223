"""Parameters as a part of a controller's name, as in `climb.py(near_m=60, side='left')`.

So whatever carries the name carries them too: a mission, a bag, a node, a table or a command.
"""

import ast
import math
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from uav_core.support.errors import InputError

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf}
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


class _BareWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        """Take a word without quotes as text, unless it is one such as `true`."""
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))


def _parsed(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):  # Python's advice on code, which this is not
        return ast.parse(text.strip(), mode="eval").body


def _literal(node: ast.expr) -> Any:
    return ast.literal_eval(_BareWords().visit(node))


def value_of(written: Any) -> Any:
    """Return the number, truth or list that a text spells, or else the text. Nothing is run."""
    if isinstance(written, list):
        return list(map(value_of, written))
    if isinstance(written, dict):
        return {key: value_of(own) for key, own in written.items()}
    if isinstance(written, str) and "#" not in written:  # Python would drop the rest as a comment
        with suppress(*_UNREADABLE):
            return _literal(_parsed(written))
    return written


def listed(text: str) -> list[str]:
    """Split a text at those commas that stand in no brackets or quotes."""
    source = f"[{text}]"
    with suppress(*_UNREADABLE):
        if isinstance(node := _parsed(source), ast.List):
            return [str(ast.get_source_segment(source, own)) for own in node.elts]
    return [part.strip() for part in text.split(",")]


def split_name(name: str) -> tuple[str, dict[str, Any]]:
    """Return a controller's name without its parameters, and those."""
    # A path may have brackets too, so each is tried in turn.
    starts = [index for index, letter in enumerate(name) if letter == "("]
    if not (starts and name.endswith(")")) or os.path.exists(name):  # noqa: PTH110 - Path's raises on long names
        return name, {}
    for start in starts:
        with suppress(*_UNREADABLE):
            match _parsed(f"_{name[start:]}"):
                case ast.Call(ast.Name(), [], given) if all(own.arg for own in given):
                    values = {str(own.arg): _literal(own.value) for own in given}
                    if len(values) == len(given):
                        return name[:start].rstrip(), values
    raise InputError(
        f"controller '{name}': there is no such file. If the brackets hold parameters, give each "
        "once, with a name and a plain value, as in climb.py(near_m=60, side='left')"
    )


def joined_name(name: str, parameters: Mapping[str, Any]) -> str:
    """Return a controller's name with these parameters, which go over any that it has."""
    bare, values = split_name(name)
    values |= {key: _plain(value) for key, value in parameters.items()}
    for key, value in values.items():
        if not _survives(key, value):
            raise InputError(
                f"controller '{bare}': {key}={value!r} cannot be recorded. A parameter has a "
                "Python name, and is a number, a truth, a text, None, or a list or dict of those"
            )
    written = ", ".join(f"{key}={value!r}" for key, value in values.items())
    return f"{bare}({written})" if values else bare


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers and arrays


def _survives(key: str, value: Any) -> bool:
    with suppress(InputError):
        return split_name(f"_({key}={value!r})")[1] == {key: value}
    return False
