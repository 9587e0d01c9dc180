"""A SIMD value for numba: `WIDTH` float32 lanes with the operators of one number.

numba vectorises only simple inner loops. With this type a kernel reads like the formula for one
word and runs on `WIDTH` words at once; LLVM lowers it to the AVX2, AVX-512 or NEON of the machine.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8

jit = numba.njit(cache=True, nogil=True, error_model="numpy")
threaded = numba.njit(cache=True, nogil=True, error_model="numpy", parallel=True)
# These two allocate nothing, and so count no references.
leaf = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inline = numba.njit(error_model="numpy", forceinline=True, _nrt=False)

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)


class _SimdType(types.Type):
    def __init__(self) -> None:
        super().__init__("Simd")


_simd = _SimdType()
register_model(_SimdType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, WIDTH), picks))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _simd:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), number, _INT32(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _lanewise(emit: Any) -> Any:
    """A function of two SIMD values or numbers, from the instructions that `emit` builds."""

    @intrinsic
    def function(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left = _as_vector(context, builder, values[0], signature.args[0])
            right = _as_vector(context, builder, values[1], signature.args[1])
            return emit(builder, left, right)

        return _simd(a, b), generate

    return function


def _define(python_operator: Any, instruction: str) -> None:
    @_lanewise
    def function(builder: Any, a: Any, b: Any) -> Any:
        # "contract" allows fused multiply-adds and nothing else, so a NaN stays a NaN.
        return getattr(builder, instruction)(a, b, flags=["contract"])

    overload(python_operator)(
        lambda a, b: (lambda a, b: function(a, b)) if _simd in (a, b) else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@_lanewise
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", b, a), b, a)


@_lanewise
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", b, a), b, a)


@_lanewise
def times_sign(builder: Any, a: Any, b: Any) -> Any:
    """-a where b is negative, else a."""
    is_negative = builder.fcmp_ordered("<", b, ir.Constant(_VECTOR, None))
    return builder.select(is_negative, builder.fneg(a), a)


_first = _lanewise(lambda builder, a, b: a)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of element `values[1]` of the contiguous array `values[0]`, whatever its dimensions."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing_context: Any, array: Any, element: Any) -> Any:
    """load(array, element): the `WIDTH` numbers from that element of a contiguous array on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_VECTOR)

    return _simd(array, types.int64), generate


@intrinsic
def store(typing_context: Any, array: Any, element: Any, value: Any) -> Any:
    """store(array, element, value): the reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.int64, _simd), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, element: Any) -> Any:
    """prefetch(array, element): start bringing that element's cache line in."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, into_every_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [address, to_read, into_every_cache, as_data])

    return types.none(array, types.int64), generate


@intrinsic
def transpose(typing_context: Any, square: Any) -> Any:
    """A tuple of `WIDTH` values, with lane j of value i moved to lane i of value j."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, values[0], WIDTH)
        for bit in 1, 2, 4:  # swap this bit between the value's number and the lane's
            low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
            high = [WIDTH + lane if lane & bit else lane + bit for lane in range(WIDTH)]
            rows = [
                _shuffle(builder, rows[i & ~bit], rows[i | bit], high if i & bit else low)
                for i in range(WIDTH)
            ]
        return context.make_tuple(builder, square, rows)

    return square(square), generate


@intrinsic
def total(typing_context: Any, value: Any) -> Any:
    """total(value): the sum of its lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for bit in 4, 2, 1:
            swapped = _shuffle(builder, sums, sums, [lane ^ bit for lane in range(WIDTH)])
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT32(0))

    return types.float32(_simd), generate


@inline
def splat(number: Any) -> Any:
    """The number in every lane."""
    return _first(number, number)


@inline
def absolute(x: Any) -> Any:
    return times_sign(x, x)


@inline
def tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut after nine terms: within 7e-6, and never beyond 1."""
    x = minimum(maximum(x, -6.297), 6.297)
    s = x * x
    numerator = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    denominator = (((45.0 * s + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * numerator / denominator
