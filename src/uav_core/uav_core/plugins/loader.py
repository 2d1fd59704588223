"""Making a controller from its name. Built-in ones load as a user's own do."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import dropwhile
from pathlib import Path
from types import FrameType, ModuleType

from uav_core import PACKAGES
from uav_core.controller import Controller
from uav_core.mission.model import Mission
from uav_core.plugins.names import split_name
from uav_core.plugins.parameters import Parameters
from uav_core.plugins.trainings import policy_in
from uav_core.plugins.weights import SUFFIX, Weights, read_weights
from uav_core.support.errors import InputError, suggest
from uav_core.support.files import file_errors

DEFAULT_CONTROLLER = "ddpg"  # it measures best with the shield on
_RULES = {
    "reference": "uav_residual_policy.baselines.reference:Reference",
    "teacher": "uav_residual_policy.baselines.teacher:Teacher",
    "orca": "uav_residual_policy.baselines.orca:Orca",
    "apf-maddpg": "uav_marl.actor:FlatOr3d",  # it has two sets of weights
}
# Trained policies, by the package that ships their weights.
_SHIPPED = dict.fromkeys(
    ["td3", "td3-no-walls", "td3-paper", "ddpg", "ddpg-wide", "bc"], "uav_residual_policy"
)
_SHIPPED |= dict.fromkeys(
    ["apf-maddpg", "apf-maddpg-3d", "iddpg", "apf-iddpg", "maddpg", "matd3", "mappo", "cbf-maddpg"],
    "uav_marl",
)
BUILT_IN = _RULES | _SHIPPED
# A weights file names only its kind. It cannot make this program import anything else.
_FLYING_WEIGHTS = {"actor": "uav_residual_policy.actor:Actor", "pilot": "uav_marl.actor:MarlActor"}
_NOT_THE_USERS = (*PACKAGES, "importlib", "contextlib")


def load_controller(name: str) -> Controller:
    """Make the controller that a name stands for.

    `name` is built in, a weights file, a training's folder, `module:Class`, or `FILE.py` with or
    without `:Class`. The last two may end in parameters, as in `climb.py(near_m=60)`.
    """
    bare, values = split_name(name)
    arguments = parameters_of(bare).arguments(values)
    if bare not in _RULES and (path := weights_path(bare)):
        weights = read_weights(path, _FLYING_WEIGHTS)
        return _made(name, _maker(bare, _FLYING_WEIGHTS[weights.kind]), weights)
    return _made(name, _maker(bare, _RULES.get(bare, bare)), **arguments)


def parameters_of(name: str) -> Parameters:
    """Return the parameters that a controller takes."""
    bare = split_name(name)[0]
    return Parameters(bare, None if bare in BUILT_IN or weights_path(bare) else _maker(bare, bare))


def weights_path(name: str) -> Path | None:
    """Return the weights file that a name stands for, or None if it names code."""
    if name in _SHIPPED:
        return shipped_weights(name)
    if is_folder(name):
        return policy_in(Path(name))
    return Path(name) if _is_weights_file(name) else None


def is_folder(name: str) -> bool:
    """Tell whether a name is a folder's. A built-in name goes before a folder called the same."""
    return name not in BUILT_IN and os.path.isdir(name)  # noqa: PTH112 - Path's raises on long names


def shipped_weights(name: str) -> Path:
    """Return the weights file of a built-in policy."""
    return Path(importlib.import_module(_SHIPPED[name]).__path__[0], "weights", f"{name}{SUFFIX}")


def check_fit(controller: Controller, name: str, mission: Mission) -> None:
    """Let a controller refuse a mission that it cannot fly."""
    if check := getattr(controller, "check", None):
        try:
            with user_code_errors():
                check(mission)
        except InputError as error:
            raise InputError(f"controller '{name}': {error}") from error


def from_any_folder(name: str) -> str:
    """Return a controller's name with its path, if it has one, made absolute."""
    bare = split_name(name)[0]
    is_path = is_folder(bare) or _is_weights_file(bare) or _split(bare)[0].endswith(".py")
    return str(Path(bare).absolute()) + name.removeprefix(bare) if is_path else name


@contextmanager
def user_code_errors() -> Iterator[None]:
    """Turn an exception from a user's own code into a message that names its line."""
    try:
        yield
    except SyntaxError as error:
        raise InputError(
            f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
        ) from error
    except Exception as error:
        walked = dropwhile(_is_ours, traceback.walk_tb(error.__traceback__))
        frames = traceback.StackSummary.extract(walked)
        if not frames or isinstance(error, InputError):
            raise
        # The innermost line among the user's files, rather than in a library that they call.
        last = [f for f in frames if Path(f.filename).parent == Path(frames[0].filename).parent][-1]
        cause = f"{type(error).__name__}: {error}\n    {last.line}"
        raise InputError(f"{last.filename}, line {last.lineno}, in {last.name}: {cause}") from error


def _is_ours(entry: tuple[FrameType, int]) -> bool:
    return entry[0].f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USERS


def _is_weights_file(name: str) -> bool:
    if name in BUILT_IN or name.endswith(".py"):
        return False
    return name.endswith(SUFFIX) or os.path.isfile(name)  # noqa: PTH113 - Path's raises on long names


def _split(target: str) -> tuple[str, str]:
    source, _, class_name = target.rpartition(":")
    return (target, "") if target.endswith(".py") else (source, class_name)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with user_code_errors():
            yield
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(f"controller '{name}' cannot be loaded: {error}") from error


def _maker(name: str, target: str) -> Callable[..., Controller]:
    source, class_name = _split(target)
    is_file = source.endswith(".py")
    if not (is_file or all(map(str.isidentifier, [*source.split("."), class_name]))):
        raise InputError(
            f"controller '{name}' is not a weights file, a .py file, module:Class or one of "
            f"{', '.join(BUILT_IN)}." + suggest(name, BUILT_IN)
        )
    with _loading(name):
        module = file_module(Path(source)) if is_file else _named_module(source)
        if not callable(make := getattr(module, class_name or _only_controller(module, name))):
            raise TypeError(f"{class_name} is no class")
        return make


def _made(
    name: str, make: Callable[..., Controller], /, *weights: Weights, **arguments: object
) -> Controller:
    with _loading(name):
        controller = make(*weights, **arguments)
    if not callable(getattr(controller, "act", None)):
        raise InputError(f"controller '{name}' has no act(batch) method")
    return controller


def _search_last(folder: Path) -> None:
    """Let imports find a folder's modules, without any of them replacing an installed one."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _named_module(name: str) -> ModuleType:
    if name.partition(".")[0] not in _NOT_THE_USERS:
        _search_last(Path.cwd())
    return importlib.import_module(name)


def file_module(path: Path) -> ModuleType:
    """Run a user's Python file, once for each time that it was saved, and return its module."""
    with file_errors(path):
        changed_ns = path.stat().st_mtime_ns
    return _executed(path.absolute(), changed_ns)


@cache
def _executed(path: Path, changed_ns: int) -> ModuleType:
    _search_last(path.parent)
    spec = importlib.util.spec_from_file_location(f"controller_{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _only_controller(module: ModuleType, name: str) -> str:
    found = [
        key
        for key, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and hasattr(value, "act")
    ]
    if not found:
        raise InputError(f"{name}: it defines no class with an act(batch) method")
    if len(found) > 1:
        raise InputError(
            f"{name}: it defines {' and '.join(found)}. Name one, as in {name}:{found[0]}"
        )
    return found[0]
