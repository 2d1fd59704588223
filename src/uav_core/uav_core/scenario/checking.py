"""Validating data against a pydantic model, with each error reworded for the user."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from uav_core.scenario.yaml_file import Keys
from uav_core.support.errors import InputError, suggest

Checked = TypeVar("Checked", bound=BaseModel)

FORMS = ("~list", "~mapping", "~text")  # the tags of a value that has several forms


class Fault(NamedTuple):
    """One validation error: the path to the bad value, and the message for the user."""

    keys: Keys  # of the bad value, within the data
    message: str


def checked(model: type[Checked], data: Any, where: Callable[[Keys], str]) -> Checked:
    """Return the data as a model, or raise InputError. `where` names a value's file and line."""
    value, faults = validated(model, data, where)
    if value is None:
        raise InputError(*(fault.message for fault in faults))
    return value


def validated(
    model: type[Checked], data: Any, where: Callable[[Keys], str], within: Keys = ()
) -> tuple[Checked | None, list[Fault]]:
    """Return the data as a model, or else its faults. `within` are the data's own keys."""
    try:
        return model.model_validate(data), []
    except ValidationError as error:
        return None, [
            Fault(_keys(problem), _message(model, problem, where, within))
            for problem in error.errors()
        ]


def _keys(problem: Any) -> Keys:
    return tuple(key for key in problem["loc"] if key not in FORMS)


def _message(
    model: type[BaseModel], problem: Any, where: Callable[[Keys], str], within: Keys
) -> str:
    keys = within + _keys(problem)
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    if problem["type"] == "extra_forbidden":
        advice = suggest(str(keys[-1]), _allowed_keys(model, _keys(problem)))
        return f"{where(keys)}: unknown key '{name}'.{advice}"
    if problem["type"] == "missing":
        return f"{where(keys)}: '{name}' is missing"
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if problem["type"] in ("model_type", "dict_type"):
        cause = "it should be a set of 'key: value' entries"
    typed = f" is '{problem['input'][:60]}'" if isinstance(problem["input"], str) else ""
    return f"{where(keys)}: {name}{typed}: {cause}" if name else f"{where(keys)}: {cause}"


def _allowed_keys(model: type[BaseModel], keys: Keys) -> list[str]:
    """Return the keys that are allowed in the place of the last of `keys`."""
    models = [model]
    for key in keys[:-1]:
        fields = [m.model_fields[str(key)] for m in models if key in m.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for m in models for name, field in m.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
