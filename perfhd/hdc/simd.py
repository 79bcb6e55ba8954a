"""A block of 16-bit integers that numba keeps in vector registers.

numba's own loops widen small integers to 64 bits, which wastes most of each register. These few operations are
written in LLVM's portable vector instructions, and it compiles them for whichever processor it finds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 512  # elements in a block

_I16, _I32 = ir.IntType(16), ir.IntType(32)
_BLOCK = ir.VectorType(_I16, WIDTH)
_LANES = 32  # elements in the widest register


class _BlockType(types.Type):
    pass


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _BLOCK)


block = _BlockType("Block")


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous int16 array (n, WIDTH)."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=2)

    return block(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """The inverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return types.void(array, types.intp, block), build


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    """a + b."""
    return block(block, block), lambda context, builder, signature, arguments: builder.add(*arguments)


@intrinsic
def clip(typing: Any, a: Any, limit: Any) -> Any:
    """a, held within ±limit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        high = builder.insert_element(_BLOCK(None), arguments[1], _I32(0))
        high = _pick(builder, high, [0] * WIDTH)
        low = builder.neg(high)
        below = builder.select(builder.icmp_signed("<", arguments[0], high), arguments[0], high)
        return builder.select(builder.icmp_signed(">", below, low), below, low)

    return block(block, types.int16), build


@intrinsic
def dot(typing: Any, a: Any, b: Any) -> Any:
    """Σ a·b, which must fit 32 bits. Adding neighbouring products first is what x86 does in one instruction."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = ir.VectorType(_I32, _LANES // 2)(None)
        for start in range(0, WIDTH, _LANES):
            parts = (_pick(builder, factor, range(start, start + _LANES)) for factor in arguments)
            products = builder.mul(*(builder.sext(part, ir.VectorType(_I32, _LANES)) for part in parts))
            total = builder.add(total, builder.add(*(_pick(builder, products, range(i, _LANES, 2)) for i in (0, 1))))
        name = f"llvm.vector.reduce.add.v{_LANES // 2}i32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(_I32, [total.type]), name), [total]
        )

    return types.int32(block, block), build


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _BLOCK.as_pointer()), [arguments[1]])


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(list(lanes)))
