"""Folders and controllers as bytes, for workers that share no disk with this machine."""

import sys
import sysconfig
from pathlib import Path
from types import ModuleType

from uav_core import PACKAGES
from uav_core.controller import Controller
from uav_core.support.errors import InputError
from uav_core.support.files import replace_file

Files = dict[str, bytes]  # by their path below a folder


def read_files(folder: Path) -> Files:
    """Return the content of every file below a folder."""
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write_files(folder: Path, files: Files) -> None:
    """Write files below a folder, each atomically. Refuse a path that leads outside it."""
    for name, content in files.items():
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"a worker sent the file {name}, which lies outside {folder}")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(folder / name, content)


def _home(module: ModuleType | None) -> Path | None:
    """Return the folder from which a module's top package was imported."""
    top = sys.modules.get(module.__name__.partition(".")[0]) if module else None
    places = [*(vars(top).get("__path__") or ()), vars(top).get("__file__")] if top else [None]
    return Path(places[0]).resolve().parent if places[0] else None


def users_modules(controller: Controller) -> list[ModuleType]:
    """Return a controller's module, and those loaded from beside it; none if it is installed."""
    own = sys.modules.get(type(controller).__module__)
    installed = {Path(path).resolve() for path in sysconfig.get_paths().values()}
    home = _home(own)
    if not own or not home or home in installed or own.__name__.partition(".")[0] in PACKAGES:
        return []
    modules = (m for m in list(sys.modules.values()) if isinstance(m, ModuleType))
    return [m for m in modules if m.__name__.partition(".")[0] not in PACKAGES and _home(m) == home]


def pickled_controller(name: str, controller: Controller) -> bytes:
    """Pickle a controller as it was constructed, together with the user's own modules.

    Whatever it has read from files thus travels with it.
    """
    import cloudpickle

    modules = set(users_modules(controller))
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(controller))
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise InputError(
            f"controller '{name}' cannot be sent to the cluster: {error}. "
            "Make that part in its reset() instead."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
