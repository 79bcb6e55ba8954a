"""A block of 16-bit integers that numba keeps in vector registers.

numba's own loops widen small integers to 64 bits, which wastes most of each register. These few operations are
written in LLVM's vector instructions, and it compiles them for whichever processor it finds.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs do not know that callers leave out the first argument

WIDTH = 512  # elements in a block

_I16, _I32 = ir.IntType(16), ir.IntType(32)
_BLOCK = ir.VectorType(_I16, WIDTH)
# x86 multiplies this many 16-bit pairs and adds neighbouring products in one instruction.
_PAIRED_PRODUCTS = {"+avx512bw": (32, "llvm.x86.avx512.pmaddw.d.512"), "+avx2": (16, "llvm.x86.avx2.pmadd.wd")}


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
    """Σ a·b, which must fit 32 bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _partial_sums(context, builder, *arguments)
        return _call(builder, f"llvm.vector.reduce.add.v{lanes.type.count}i32", _I32, lanes)

    return types.int32(block, block), build


@intrinsic
def add_eight_dots(typing: Any, array: Any, first: Any, a: Any, sums: Any, row: Any) -> Any:
    """For i in first..first + 7: sums[row, i] += dot(a, load(array, i)), on a contiguous int64 `sums`.

    Adding up a register's lanes is slow, and eight registers can share that work.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, first, a, sums, row = arguments
        start = _address(context, builder, signature, arguments)
        others = (builder.load(builder.gep(start, [_I32(i)]), align=2) for i in range(8))
        parts = [_partial_sums(context, builder, a, other) for other in others]
        while len(parts) > 1:
            parts = [
                _add_neighbours(builder, *pair, pair[0].type.count)
                for pair in zip(parts[::2], parts[1::2], strict=True)
            ]
        totals = parts[0] if parts[0].type.count == 8 else _add_neighbours(builder, parts[0], parts[0], 8)
        sums = context.make_array(signature.args[3])(context, builder, sums)
        wide = ir.VectorType(ir.IntType(64), 8)
        place = builder.bitcast(
            cgutils.get_item_pointer(context, builder, signature.args[3], sums, [row, first]), wide.as_pointer()
        )
        builder.store(builder.add(builder.load(place, align=8), builder.sext(totals, wide)), place, align=8)

    return types.void(array, types.intp, block, sums, types.intp), build


def _partial_sums(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """One register of 32-bit integers that add up to Σ a·b."""
    features = context.codegen().magic_tuple()[2].split(",")
    lanes, instruction = next((found for name, found in _PAIRED_PRODUCTS.items() if name in features), (8, None))
    total = ir.VectorType(_I32, lanes // 2 if instruction else lanes)(None)
    for start in range(0, WIDTH, lanes):
        parts = [_pick(builder, factor, range(start, start + lanes)) for factor in (a, b)]
        if instruction:
            products = _call(builder, instruction, total.type, *parts)
        else:
            products = builder.mul(*(builder.sext(part, total.type) for part in parts))
        total = builder.add(total, products)
    return total


def _add_neighbours(builder: Any, a: Any, b: Any, n: int) -> Any:
    """The first n of a₀ + a₁, a₂ + a₃, ..., b₀ + b₁, ...."""
    masks = (ir.VectorType(_I32, n)(list(range(parity, 2 * n, 2))) for parity in (0, 1))
    return builder.add(*(builder.shuffle_vector(a, b, mask) for mask in masks))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _BLOCK.as_pointer()), [arguments[1]])


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(list(lanes)))
