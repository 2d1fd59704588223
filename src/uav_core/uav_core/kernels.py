"""The decorators that compile kernels, with a cache that follows imports.

There is no fastmath: both engines must give the same bits.
"""

import hashlib
import importlib.util
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(r"^from (uav_\w+)\.([\w.]+) import", re.MULTILINE)

# In a hot loop, this spares an index that is never negative the test for being so.
unsigned: Any = np.uint64


def kernel(function: Function) -> Function:
    """Compile a function that creates no array, and so can skip numba's reference counting.

    It becomes part of its callers: a call would copy every array's description, field by field.
    """
    return _compile(function, _nrt=False, forceinline=True)


def outlined_kernel(function: Function) -> Function:
    """As `kernel`, for one that is too large to copy into every caller."""
    return _compile(function, _nrt=False)


def threaded_kernel(function: Function) -> Function:
    """As `outlined_kernel`, and other threads run meanwhile. They must share no scratch array."""
    return _compile(function, _nrt=False, nogil=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True)


def inlined_kernel(function: Function) -> Function:
    """Compile a function into its callers. One that hands arrays on must count as they do."""
    return _compile(function, inline="always")


def _compile(function: Function, **options: bool | str) -> Function:
    locators = f"{__name__}._BesideSource,{__name__}._InUserCache"
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, locators
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


@cache
def _imported_files(source: Path) -> list[Path]:
    files = []
    for package, module in _OWN_IMPORT.findall(source.read_text(encoding="utf-8")):
        spec = importlib.util.find_spec(package)
        if spec and spec.origin:
            files.append(Path(spec.origin).resolve().parent / f"{module.replace('.', '/')}.py")
    return [file for file in files if file.exists()]


@cache
def source_stamp(source: Path) -> str:
    """Hash a file with all that it imports from the suite; numba alone hashes only the file."""
    files = [source]
    for file in files:
        files.extend(other for other in _imported_files(file) if other not in files)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class _FollowsImports:
    _py_file: str

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        # colcon reaches the same sources through links; both ways share one cache.
        super().__init__(function, str(Path(source).resolve()))  # type: ignore[call-arg]

    def get_source_stamp(self) -> str:
        return source_stamp(Path(self._py_file))


class _BesideSource(_FollowsImports, caching.InTreeCacheLocator):
    pass


class _InUserCache(_FollowsImports, caching.UserWideCacheLocator):
    pass
