"""Checking data against a model, with every problem worded for the user."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from uav_core.errors import raise_if_any, suggest
from uav_core.scenario.yaml_file import Keys

Checked = TypeVar("Checked", bound=BaseModel)

FORM_MARK = "~"  # begins the tag of one form of a value that has several


def checked(model: type[Checked], data: Any, where: Callable[[Keys], str]) -> Checked:
    """Return the data as a model. `where` names the place that a value came from."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise_if_any([_worded(model, problem, where) for problem in error.errors()])
        raise


def _worded(model: type[BaseModel], problem: Any, where: Callable[[Keys], str]) -> str:
    keys = tuple(key for key in problem["loc"] if not str(key).startswith(FORM_MARK))
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"{where(keys)}: unknown key '{name}'." + suggest(keys[-1], _siblings(model, keys))
    if problem["type"] == "missing":
        return f"{where(keys)}: '{name}' is missing"
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if problem["type"] in ("model_type", "dict_type"):
        cause = "it should be a set of 'key: value' entries"
    typed = f" is '{problem['input'][:60]}'" if isinstance(problem["input"], str) else ""
    return f"{where(keys)}: {name}{typed}: {cause}"


def _siblings(model: type[BaseModel], keys: Keys) -> list[str]:
    """Return the keys that are allowed in the place of the last of `keys`."""
    models = [model]
    for key in keys[:-1]:
        fields = [m.model_fields[str(key)] for m in models if key in m.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [name for candidate in models for name in candidate.model_fields]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
