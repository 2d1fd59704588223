"""Checking the parameters that a user gives against the constructor of their controller."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from uav_core.plugins.names import value_of
from uav_core.support.errors import InputError, suggest

_EMPTY = inspect.Parameter.empty
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
# With no annotation, the default tells the type. One of 1 seldom means that 0.5 is wrong.
_LIKE_DEFAULT = {bool: bool, int: float | int, float: float, str: str}


class Parameters:
    """The keyword arguments that a controller's constructor takes. None is a built-in one's."""

    def __init__(self, name: str, make: Callable[..., Any] | None) -> None:
        self._name, self.is_built_in = name, make is None
        every = _signature(make).parameters.values() if make else ()
        self._known = {own.name: own for own in every if own.kind in _BY_NAME}
        self._takes_any = any(own.kind is own.VAR_KEYWORD for own in every)

    def takes(self, key: str) -> bool:
        """Tell whether the constructor takes a parameter of this name."""
        return self._takes_any or key in self._known

    def read(self, key: str, written: Any) -> Any:
        """Return a value from a command line or a file. It stays text if the parameter is one."""
        for value in (value_of(written), written):
            with suppress(InputError):
                self._typed(key, value)
                return value
        return self._typed(key, value_of(written))  # which raises

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values in the constructor's own types, or raise InputError."""
        typed = {key: self._typed(key, value) for key, value in values.items()}
        for key, own in self._known.items():
            if own.default is _EMPTY and key not in values:
                raise self._refusal(f"needs the parameter '{key}', as in --param {key}=VALUE.")
        return typed

    def _typed(self, key: str, value: Any) -> Any:
        if not self.takes(key):
            raise self._refusal(f"has no parameter '{key}'.{suggest(key, self._known)}")
        own = self._known.get(key)
        if not own or (value is None and own.default is None) or not (adapter := _adapter(own)):
            return value
        try:
            # Read as JSON, a list may be a tuple and a text a path, but a truth is no number.
            return adapter.validate_json(json.dumps(value, default=list), strict=True)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].replace("Input should", "it should")
        except TypeError:
            cause = "it should be a plain value"
        raise self._refusal(f"cannot take {key}={value!r}: {cause}.")

    def _refusal(self, cause: str) -> InputError:
        known = ", ".join(map(str, self._known.values()))
        if self.is_built_in:
            advice = "Only your own controllers take any; this one follows the settings (--set)"
        else:
            advice = f"Its parameters are: {known}" if known else "Its constructor takes none"
        return InputError(f"controller '{self._name}' {cause} {advice}")


def _signature(make: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(make, eval_str=True)
    except (NameError, AttributeError, SyntaxError):  # an annotation that only a type checker reads
        return inspect.signature(make)
    except ValueError:  # a class on a compiled base does not tell
        return inspect.signature(lambda **_: None)


def _adapter(parameter: inspect.Parameter) -> TypeAdapter[Any] | None:
    """Return what checks a parameter's values, or None if its type is unknown or no plain one."""
    kind = parameter.annotation
    if kind is _EMPTY or isinstance(kind, str):
        kind = _LIKE_DEFAULT.get(type(parameter.default))
    try:
        return None if kind in (None, Any) else TypeAdapter(kind)
    except PydanticUserError:
        return None
