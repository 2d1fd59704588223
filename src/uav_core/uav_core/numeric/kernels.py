"""Decorators that compile functions with numba ("kernels"), and the cache that keeps them.

There is no fastmath, since both engines must give the same bits.
"""

import hashlib
import inspect
import shutil
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching

from uav_core.numeric.linking import Kernel, Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# In a hot loop, this spares an index that is never negative the test for being so.
unsigned: Any = np.uint64


def kernel(function: Function) -> Function:
    """Compile a function that creates no array, and so can skip numba's reference counting.

    It is inlined into its callers: a call would copy every array's description, field by field.
    """
    return _compile(function, _nrt=False, forceinline=True)


def outlined_kernel(function: Function) -> Function:
    """As `kernel`, but not inlined. Use it for a large function, or compiling grows slow."""
    return _compile(function, _nrt=False)


def threaded_kernel(function: Function) -> Function:
    """As `outlined_kernel`, and it releases the GIL. Threads must share no scratch array."""
    return _compile(function, _nrt=False, nogil=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True)


def inlined_kernel(function: Function) -> Function:
    """Compile a function with each caller's own options. One that returns an array needs that."""
    return _compile(function, inline="always")


def _compile(function: Function, **options: bool | str) -> Function:
    locators = f"{__name__}._BesideSource,{__name__}._InUserCache"
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, locators
    try:
        # An option that is left out would be that of whichever kernel called this one first.
        common = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        compiled = Kernel(
            function,
            targetoptions=common | {"forceinline": False} | options,
            pipeline_class=Pipeline,
        )
        compiled.enable_caching()
        return cast(Function, compiled)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


@cache
def _imports_and_source(module_name: str) -> tuple[list[str], bytes]:
    """Return the suite's modules that a module imports, as its bytecode names them."""
    known = vars(sys.modules[module_name])
    code: Any = SourceFileLoader(module_name, known["__file__"]).get_code(module_name)
    names = (known[n].__name__ if inspect.ismodule(known.get(n)) else n for n in code.co_names)
    imported = [name for name in names if name.startswith("uav_") and name in sys.modules]
    return imported, Path(known["__file__"]).read_bytes()


@cache
def _cache_key(module_name: str) -> str:
    """Hash a module's name and source with those of all that it imports from the suite."""
    names, digest = [module_name], hashlib.sha256()
    for name in names:
        imported, source = _imports_and_source(name)
        names.extend(other for other in dict.fromkeys(imported) if other not in names)
        digest.update(name.encode() + source)
    return digest.hexdigest()[:16]


class _KeyedByImports:
    """Gives each version of a module a cache folder of its own.

    numba alone notices only edits to the kernel's own file. It also unpickles its index before it
    checks that, which fails once a type that the index names has moved.
    """

    _cache_path: str

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        # colcon reaches the same sources through links; both ways share one cache.
        super().__init__(function, str(Path(source).resolve()))  # type: ignore[call-arg]
        self._key = _cache_key(function.__module__)
        self._versions = Path(self._cache_path, f"{Path(source).stem}.kernels")
        self._cache_path = str(self._versions / self._key)

    def get_source_stamp(self) -> str:
        """Return what numba stores in its index, and compares on loading."""
        return self._key

    def ensure_cache_path(self) -> None:
        """Make this version's folder, and delete those of other versions."""
        if not Path(self._cache_path).exists():
            for folder in self._versions.glob("*"):
                if folder.name != self._key:
                    shutil.rmtree(folder, ignore_errors=True)
        super().ensure_cache_path()  # type: ignore[misc]


class _BesideSource(_KeyedByImports, caching.InTreeCacheLocator):
    pass


class _InUserCache(_KeyedByImports, caching.UserWideCacheLocator):
    pass
