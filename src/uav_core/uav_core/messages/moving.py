"""Moving one column of bytes between arrays, at the speed of the processor's own moves."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uav_core.arrays import Ints
from uav_core.numeric.kernels import kernel, outlined_kernel

# Where a column lies: the address of its value in row 0, the bytes from row to row, and which rows.
Column = tuple[int, int, Ints]


@intrinsic  # type: ignore[untyped-decorator]
def _memcpy(_context: Any, target: Any, source: Any, size: Any) -> Any:
    """Copy bytes from one address to another. numba has no such function of its own."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        to, start = (builder.inttoptr(a, cgutils.voidptr_t) for a in arguments[:2])
        cgutils.raw_memcpy(builder, to, start, arguments[2], 1)

    return types.void(types.intp, types.intp, types.intp), generate


@kernel
def _move_each(source: Column, target: Column, size: int) -> None:
    for index in range(len(source[2])):
        _memcpy(
            target[0] + target[1] * target[2][index], source[0] + source[1] * source[2][index], size
        )


@outlined_kernel
def move_column(source: Column, target: Column, size: int) -> None:
    """Copy a value of `size` bytes for each row. The caller must have checked the bounds."""
    # With a size that the compiler knows, a copy is an instruction or two, and not a call.
    if size == 1:
        _move_each(source, target, 1)
    elif size == 4:
        _move_each(source, target, 4)
    elif size == 8:
        _move_each(source, target, 8)
    elif size == 24:
        _move_each(source, target, 24)
    else:
        _move_each(source, target, size)
