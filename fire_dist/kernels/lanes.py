"""A SIMD value for numba: `WIDTH` float32 lanes with the operators of one number.

numba vectorises only simple inner loops. With this type a kernel reads like the formula for one word and runs on
`WIDTH` words at once; LLVM lowers it to the AVX2, AVX-512 or NEON of the machine.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8

jit = numba.njit(cache=True, nogil=True, error_model="numpy")
leaf = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)  # allocates nothing, counts no references
threaded = numba.njit(cache=True, nogil=True, error_model="numpy", parallel=True)
inline = numba.njit(error_model="numpy", forceinline=True, _nrt=False)

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), picks))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _lanewise(emit: Any) -> Any:
    """A function of two values, lanes or numbers, from the instructions that `emit` builds."""

    @intrinsic
    def function(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(_as_vector(context, builder, *x) for x in zip(values, signature.args, strict=True)))

        return _lanes(a, b), generate

    return function


def _define(python_operator: Any, instruction: str) -> None:
    # "contract" allows fused multiply-adds and nothing else, so a NaN stays a NaN.
    function = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(python_operator)(lambda a, b: (lambda a, b: function(a, b)) if _lanes in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
times_sign = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, ir.Constant(_VECTOR, None)), builder.fneg(a), a)
)
_first = _lanewise(lambda builder, a, b: a)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of element `values[1]` of the contiguous array `values[0]`, whatever its dimensions."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing_context: Any, array: Any, element: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_VECTOR)

    return _lanes(array, types.int64), generate


@intrinsic
def store(typing_context: Any, array: Any, element: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.int64, _lanes), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, element: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, word = (
            builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, into every cache, as data

    return types.none(array, types.int64), generate


@intrinsic
def transpose(typing_context: Any, square: Any) -> Any:
    """A tuple of `WIDTH` values, with lane j of value i moved to lane i of value j."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, values[0], WIDTH)
        for bit in 1, 2, 4:  # swap this bit between the value's number and the lane's
            low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
            high = [WIDTH + lane if lane & bit else lane + bit for lane in range(WIDTH)]
            rows = [_shuffle(builder, rows[i & ~bit], rows[i | bit], high if i & bit else low) for i in range(WIDTH)]
        return context.make_tuple(builder, square, rows)

    return square(square), generate


@inline
def splat(number: Any) -> Any:
    return _first(number, number)


@inline
def tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut after nine terms: within 7e-6 of tanh, and never beyond 1."""
    x = minimum(maximum(x, -6.297), 6.297)
    s = x * x
    numerator = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    denominator = (((45.0 * s + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * numerator / denominator
