"""Sixteen float32 numbers that a kernel keeps in the processor's vector registers.

numba has no such type, and so stores a row of sums to memory after every term. Each lane is rounded
as a lone number would be, so every processor gives the same bits. Nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _start_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.bitcast(
        context.make_array(kind)(context, builder, array).data, _VECTOR.as_pointer()
    )


@intrinsic  # type: ignore[untyped-decorator]
def load_lanes(_context: Any, row: Any) -> Any:
    """Return the first numbers of a contiguous float32 array."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_start_of(context, builder, row, arguments[0]), align=4)

    return _LANES(row), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_lanes(_context: Any, row: Any, lanes: Any) -> Any:
    """Overwrite the first numbers of a contiguous float32 array."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], _start_of(context, builder, row, arguments[0]), align=4)

    return types.void(row, lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled_lanes(_context: Any, sums: Any, lanes: Any, factor: Any) -> Any:
    """Return sums + factor * lanes."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[2], ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.fadd(arguments[0], builder.fmul(arguments[1], factors))

    return _LANES(sums, lanes, types.float32), generate
