"""Compiling a kernel that another kernel calls only as far as its caller needs.

numba gives every function wrappers for Python and C, optimises it twice and makes its machine code.
A caller uses none of that: it links the callee's LLVM code into its own. So a callee stops there,
which halves the time of compiling.
"""

import logging
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher
from numba.extending import models, register_model

_UNNOTICED_CALLEES = 15  # about a second's work


class Kernel(CPUDispatcher):
    """A compiled function. Python calls its machine code, and other kernels link its LLVM code."""

    @cached_property
    def _numba_type_(self) -> "_Callee":
        return _Callee(self)


def is_cached(kernel: Any) -> bool:
    """Tell whether the cache holds machine code for today's source of a kernel."""
    return any(Path(kernel.stats.cache_path).glob(f"*.{kernel.__name__}-*.nbc"))


@cache
def announce_compiling() -> None:
    """Tell the user, once, why there is a wait."""
    logging.getLogger("uav").warning("Compiling kernels for their first use. They are then kept.")


class _Callee(types.Dispatcher):
    """The type that a kernel has inside another."""

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        declared, args = self.dispatcher.fold_argument_types(args, kws)
        args = tuple(map(types.unliteral, args))  # or each constant would get a version
        return _lowered(self.dispatcher, args).signature.replace(pysig=declared)

    def get_impl_key(self, sig: Any) -> Any:
        return self.dispatcher, sig.args


register_model(_Callee)(models.OpaqueModel)


class _Library(JITCodeLibrary):
    """LLVM code that is only tidied before it is linked, since it is optimised after that."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)


class Pipeline(compiler.Compiler):
    """numba's usual compiler, into a `_Library`."""

    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        library = _Library(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class _LinkedOnly(_Library):
    """LLVM code that is never run by itself, and that its caller optimises."""

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Return all that a caller has to link, with each library after one that calls it."""
        return [self, *dict.fromkeys(self._linking_libraries)]


@cache
def _lowered(kernel: Kernel, args: tuple[Any, ...]) -> Any:
    """Compile a kernel to LLVM code for these types, and let numba link calls to that."""
    if _lowered.cache_info().misses > _UNNOTICED_CALLEES:
        announce_compiling()
    flags, target = compiler.Flags(), kernel.targetctx
    kernel.targetdescr.options.parse_as_flags(flags, kernel.targetoptions)
    flags.no_compile = flags.no_cpython_wrapper = True
    library = _LinkedOnly(target.codegen(), kernel.__qualname__)
    lowered = compiler.compile_extra(
        kernel.typingctx, target, kernel.py_func, args, None, flags, {}, library
    )
    target.insert_user_function((kernel, args), lowered.fndesc, library.with_callees())
    return lowered
