"""A SIMD value for numba: `WIDTH` float32 lanes with the operators of one number.

numba vectorises only simple inner loops. With this type a kernel reads like the formula for one
word and runs on `WIDTH` words at once; LLVM lowers it to the AVX2, AVX-512 or NEON of the machine.
"""

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from fire_dist import forks
from fire_dist.kernels.cpu.processor import WIDTH

jit = numba.njit(cache=True, nogil=True, error_model="numpy")
# These two allocate nothing, so they skip numba's reference counting.
leaf = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inline = numba.njit(error_model="numpy", forceinline=True, _nrt=False)


def threaded(function: Any) -> Callable[..., Any]:
    """Compile a function whose `prange` runs on all threads, or in a forked process on one."""
    parallel = numba.njit(cache=True, nogil=True, error_model="numpy", parallel=True)(function)
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__qualname__}_serial"  # the key in numba's cache
    serial = jit(twin)
    return lambda *arguments: (serial if forks.is_child else parallel)(*arguments)


_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)
_INTEGERS = ir.VectorType(_INT32, WIDTH)
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)
_LANE_BITS = [1 << bit for bit in range(WIDTH.bit_length() - 1)]


class _SimdType(types.Type):
    def __init__(self) -> None:
        super().__init__("Simd")


_simd = _SimdType()
register_model(_SimdType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(_INTEGERS, picks))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _simd:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), number, _INT32(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _lanewise(emit: Any) -> Any:
    """Make a function of two SIMD values or numbers from the instructions that `emit` builds."""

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
    """Return -a where b is negative, else a."""
    is_negative = builder.fcmp_ordered("<", b, ir.Constant(_VECTOR, None))
    return builder.select(is_negative, builder.fneg(a), a)


@_lanewise
def add_to_exponent(builder: Any, a: Any, b: Any) -> Any:
    """Return a 2^n, where n is the integer in the nine lowest bits of b."""
    exponents = builder.shl(builder.bitcast(b, _INTEGERS), ir.Constant(_INTEGERS, [23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(a, _INTEGERS), exponents), _VECTOR)


_first = _lanewise(lambda builder, a, b: a)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return a pointer to flat element `values[1]` of the contiguous array `values[0]`."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing_context: Any, array: Any, element: Any) -> Any:
    """Load `WIDTH` numbers of a contiguous array, starting at the flat index `element`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_VECTOR)

    return _simd(array, types.int64), generate


@intrinsic
def store(typing_context: Any, array: Any, element: Any, value: Any) -> Any:
    """Store a SIMD value in a contiguous array, starting at the flat index `element`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.int64, _simd), generate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _mask(builder: Any, count: Any) -> Any:
    count = builder.trunc(count, _INT32)
    counts = builder.insert_element(ir.Constant(_INTEGERS, ir.Undefined), count, _INT32(0))
    lanes = ir.Constant(_INTEGERS, list(range(WIDTH)))
    return builder.icmp_signed("<", lanes, _shuffle(builder, counts, counts, [0] * WIDTH))


@intrinsic
def _masked_load(typing_context: Any, array: Any, element: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        arguments = address, _INT32(4), _mask(builder, values[2]), ir.Constant(_VECTOR, None)
        return _call(builder, f"llvm.masked.load.v{WIDTH}f32.p0", _VECTOR, *arguments)

    return _simd(array, types.int64, types.int64), generate


@intrinsic
def _masked_store(typing_context: Any, array: Any, element: Any, count: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        arguments = values[3], address, _INT32(4), _mask(builder, values[2])
        _call(builder, f"llvm.masked.store.v{WIDTH}f32.p0", ir.VoidType(), *arguments)

    return types.none(array, types.int64, types.int64, _simd), generate


@intrinsic
def square_root(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.sqrt.v{WIDTH}f32", _VECTOR, *values)

    return _simd(_simd), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, element: Any) -> Any:
    """Start loading the cache line that holds an element of the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        to_read, into_every_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
        hints = to_read, into_every_cache, as_data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    return types.none(array, types.int64), generate


def _load_square(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return the addresses of `WIDTH` consecutive SIMD values of an array, and those values."""
    first = _address(context, builder, signature, values)
    addresses = [builder.gep(first, [_INT32(i)]) for i in range(WIDTH)]
    return addresses, [builder.load(address, align=4, typ=_VECTOR) for address in addresses]


def _swap_lanes(builder: Any, a: Any, b: Any, bit: int) -> tuple[Any, Any]:
    """Swap the lanes of a whose index has this bit with the lanes of b whose index lacks it."""
    low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
    high = [WIDTH + lane if lane & bit else lane + bit for lane in range(WIDTH)]
    return _shuffle(builder, a, b, low), _shuffle(builder, a, b, high)


@intrinsic
def transpose(typing_context: Any, array: Any, element: Any) -> Any:
    """Transpose, in place, the `WIDTH` x `WIDTH` square that starts at `element`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses, rows = _load_square(context, builder, signature, values)
        for bit in _LANE_BITS:
            for i in range(WIDTH):
                if not i & bit:
                    rows[i], rows[i + bit] = _swap_lanes(builder, rows[i], rows[i + bit], bit)
        for address, row in zip(addresses, rows, strict=True):
            builder.store(row, address, align=4)

    return types.none(array, types.int64), generate


@intrinsic
def totals(typing_context: Any, array: Any, element: Any) -> Any:
    """Return the row sums of the `WIDTH` x `WIDTH` square at `element`, row i in lane i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, rows = _load_square(context, builder, signature, values)
        for bit in _LANE_BITS:
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [builder.fadd(*_swap_lanes(builder, a, b, bit)) for a, b in pairs]
        return rows[0]

    return _simd(array, types.int64), generate


@intrinsic
def total(typing_context: Any, value: Any) -> Any:
    """Return the sum of a SIMD value's lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for bit in reversed(_LANE_BITS):
            swapped = _shuffle(builder, sums, sums, [lane ^ bit for lane in range(WIDTH)])
            sums = builder.fadd(sums, swapped)
        return builder.extract_element(sums, _INT32(0))

    return types.float32(_simd), generate


@inline
def splat(number: Any) -> Any:
    """Return a SIMD value with the number in every lane."""
    return _first(number, number)


@inline
def load_some(array: Any, element: int, count: int) -> Any:
    """Load at most `count` numbers, and set the other lanes to 0."""
    return load(array, element) if count >= WIDTH else _masked_load(array, element, count)


@inline
def store_some(array: Any, element: int, count: int, value: Any) -> None:
    """Store at most `count` lanes. Some processors are slow with a mask, even a full one."""
    if count >= WIDTH:
        store(array, element, value)
    else:
        _masked_store(array, element, count, value)


@inline
def first_lanes(count: int) -> Any:
    """Return 1 in the first `count` lanes, and 0 in the others."""
    return minimum(maximum(count - load(_LANE_NUMBERS, 0), 0.0), 1.0)


@inline
def absolute(x: Any) -> Any:
    return times_sign(x, x)


@inline
def is_positive(x: Any) -> Any:
    """Return 1 where x > 0, else 0."""
    return 0.5 - times_sign(0.5, 0.0 - x)
